"""The ways of batching that leave a model's results as they are.

A config tells some of this. But encoders may convolve over their padding, and recurrent models treat
masks and caches in ways of their own, so each shortcut is also tried once against the plain way.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from .decoding import DecodingBatch
from .forward import Model
from .prefixes import Prefixes
from .protocol import Row

ATTENTION_LAYERS = {"full_attention", "sliding_attention", "chunked_attention"}
WINDOW_KEYS = ("sliding_window", "attention_chunk_size", "window_size")
# The tokens of the trials.
SHORT, LONG = list(range(10, 16)), list(range(20, 34))


@torch.no_grad()
def find_rules(model: Model) -> dict[str, Any]:
    """Returns Rust's `BatchingRules`, and turns off the model's KV cache if that does not work."""
    is_decoder, writes = model.architecture.kind == "decoder", model.architecture.head == "language"
    config = model.network.config.get_text_config()
    layers = set(getattr(config, "layer_types", None) or [])
    pads_on_left = not is_decoder or model.takes("position_ids")
    if is_decoder and writes and not (pads_on_left and _decodes_rightly(model, [SHORT, LONG])):
        pads_on_left = False
        model.uses_cache = model.uses_cache and _decodes_rightly(model, [SHORT])

    # A recurrent layer may go on from its state only one token at a time.
    is_recurrent = getattr(model.network, "_is_stateful", False) or not layers <= ATTENTION_LAYERS
    # Padding between a prefix and the rest of a prompt takes up a part of such a window.
    windows = [] if layers == {"full_attention"} else [getattr(config, key, None) for key in WINDOW_KEYS]
    return {
        "shares_prefixes": is_decoder and model.uses_cache and not is_recurrent and _reads_on_rightly(model),
        "pads_on_left": pads_on_left,
        "longest_with_gap": min((size for size in windows if isinstance(size, int)), default=None),
        "longest_batched": 0 if padding_matters(model) else longest_with_usual_rope(model),
    }


def longest_with_usual_rope(model: Model) -> int | None:
    """Some rotary embeddings choose their frequencies by the longest sequence of the batch."""
    config = model.network.config.get_text_config()
    rope = getattr(config, "rope_parameters", None) or {}
    if rope.get("rope_type") not in ("longrope", "dynamic"):
        return None
    return int(rope.get("original_max_position_embeddings", config.max_position_embeddings))


@torch.no_grad()
def padding_matters(model: Model) -> bool:
    # An encoder-decoder's head reads the end token.
    config = model.network.config
    end = getattr(config, "eos_token_id", None) if config.is_encoder_decoder else None
    short, long = (_row(tokens + ([end] if isinstance(end, int) else [])) for tokens in (SHORT, LONG))
    run = model.outputs if model.architecture.head == "sequence_classes" else model.run_text_stack
    alone = run([short])[0]
    return not _agree(model, alone, lambda: run([short, long])[0, : len(alone)])


def _decodes_rightly(model: Model, prompts: list[list[int]]) -> bool:
    def decode() -> Tensor:
        batch, rows = DecodingBatch(model), [_row(tokens[:-1]) for tokens in prompts]
        batch.start(Prefixes(model), [], rows, columns=len(LONG))
        return batch.step(list(range(len(prompts))), [tokens[-1] for tokens in prompts])[0]

    return _agree(model, model.outputs([_row(prompts[0])])[0], decode)


def _reads_on_rightly(model: Model) -> bool:
    def after_prefix() -> Tensor:
        cache = Prefixes(model).cache([LONG[:4]], rows=2)
        return model.run_text_stack([_row(LONG[4:])] * 2, cache=cache, use_cache=True)[1]

    return _agree(model, model.run_text_stack([_row(LONG)])[0, 4:], after_prefix)


def _row(tokens: list[int]) -> Row:
    last = len(tokens) - 1
    return {"encoder": [], "tokens": tokens, "reads": [{"start": last, "end": last + 1}], "probe": None}


def _agree(model: Model, plain: Tensor, shortcut: Callable[[], Tensor]) -> bool:
    try:
        difference = (shortcut().float() - plain.float()).abs().max()
    except torch.OutOfMemoryError:
        raise
    except (AttributeError, IndexError, RuntimeError, TypeError, ValueError):
        return False
    is_exact = model.network.dtype == torch.float32 and not torch.is_autocast_enabled(model.device.type)
    rounding = 1e-4 if is_exact else 0.1
    return bool(difference <= rounding * plain.abs().max().clamp(min=1))
