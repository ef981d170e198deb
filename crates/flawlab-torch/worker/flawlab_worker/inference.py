"""A model that is loaded to answer."""

from typing import Any

import torch
from torch import Tensor

from .activations import Recorder
from .decoding import DecodingBatch
from .forward import Model
from .prefixes import Prefixes
from .protocol import Row

# Some models rule a token out with minus infinity, which flawlab would take for broken weights.
LOWEST_LOGIT = -1e30


class Inference:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._prefixes = Prefixes(model)
        self._batch: DecodingBatch | None = None

    @torch.inference_mode()
    def read(self, prefix: list[list[int]], rows: list[Row]) -> tuple[dict[str, Any], list[Tensor]]:
        """Returns the logits of all the reads, and then the activations of all the probes."""
        self._batch = None
        options = {"cache": self._prefixes.cache(prefix, len(rows)), "use_cache": True} if prefix else {}
        probes = {at: row["probe"] for at, row in enumerate(rows) if row["probe"] is not None}
        if rows[0]["encoder"] and not probes:
            options = {"input_ids": None, "encoder_outputs": (self._encode_once(rows),)}
        recorder = Recorder(probes)
        with recorder.watching(self._model):
            if any(row["reads"] for row in rows):
                logits = self._model.outputs(rows, **options)
            else:
                self._model.run_text_stack(rows, **options)
                logits = torch.empty(0, 0)
        if self._model.architecture.head == "language":
            logits = logits.clamp(min=LOWEST_LOGIT)
        return {"columns": logits.shape[1]}, [logits, *recorder.numbers()]

    def _encode_once(self, rows: list[Row]) -> Tensor:
        """The encoder's states of each row. The rows that score one prompt's answers share them."""
        distinct = {tuple(row["encoder"]): row for row in rows}
        places = {text: at for at, text in enumerate(distinct)}
        return self._model.run_text_stack(list(distinct.values()))[
            [places[tuple(row["encoder"])] for row in rows]
        ]

    @torch.inference_mode()
    def attend(self, row: Row) -> tuple[None, list[Tensor]]:
        return None, [self._model.attention_received(row)]

    @torch.inference_mode()
    def start(
        self, prefix: list[list[int]], rows: list[Row], columns: int, top: int | None
    ) -> tuple[dict[str, Any], list[Tensor]]:
        self._batch = DecodingBatch(self._model)
        return _next_tokens(self._batch.start(self._prefixes, prefix, rows, columns), top)

    @torch.inference_mode()
    def step(
        self, parents: list[int], tokens: list[int], top: int | None
    ) -> tuple[dict[str, Any], list[Tensor]]:
        assert self._batch is not None
        return _next_tokens(self._batch.step(parents, tokens), top)

    def release(self) -> None:
        self._batch = None


def _next_tokens(logits: Tensor, top: int | None) -> tuple[dict[str, Any], list[Tensor]]:
    """All the logits, or only the log-probabilities of the `top` tokens, which is far less to send."""
    logits = logits.clamp(min=LOWEST_LOGIT)
    if top is None:
        return {"tokens": None}, [logits]
    log_probs = logits.log_softmax(-1)
    # Of equal logits, which are common in bf16, `argmax` takes the first as the native engine does.
    tokens = logits.argmax(-1, keepdim=True) if top == 1 else logits.topk(min(top, logits.shape[1])).indices
    return {"tokens": tokens.tolist()}, [log_probs.gather(1, tokens)]
