"""Forward passes over a batch of rows, which are padded on the right."""

import inspect
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import Tensor
from transformers import PreTrainedModel

from .architecture import Architecture, text_stack
from .errors import UnsupportedError
from .protocol import Row


def pad(rows: list[list[int]], token: int, on_left: bool = False) -> tuple[Tensor, Tensor]:
    """Returns the token ids and the attention mask."""
    longest = max(map(len, rows))
    gaps = [[token] * (longest - len(row)) for row in rows]
    ids = torch.tensor([gap + row if on_left else row + gap for row, gap in zip(rows, gaps, strict=True)])
    mask = torch.arange(longest) < torch.tensor([len(row) for row in rows])[:, None]
    return ids, (mask.flip(1) if on_left else mask).long()


class Model:
    """A loaded model, with what a forward pass must know of it."""

    def __init__(self, network: PreTrainedModel, architecture: Architecture, device: torch.device) -> None:
        self.network = network
        self.architecture = architecture
        self.device = device
        # Without a KV cache, each step of decoding reads the whole sequence again.
        self.uses_cache = self.takes("cache")

    def takes(self, argument: str) -> bool:
        return argument in inspect.signature(self.network.forward).parameters

    @property
    def padding(self) -> int:
        """Any token will do under a mask, but an encoder-decoder's head counts its end tokens."""
        token = getattr(self.network.config, "pad_token_id", None)
        return token if self.architecture.kind != "decoder" and isinstance(token, int) and token >= 0 else 0

    def inputs(self, rows: list[Row]) -> dict[str, Any]:
        """The arguments of the whole network."""
        tokens = [row["tokens"] for row in rows]
        if rows[0]["encoder"]:
            decoder_ids, _ = pad(tokens, self.padding)
            inputs = self.stack_inputs([row["encoder"] for row in rows])
            return {**inputs, "decoder_input_ids": decoder_ids.to(self.device), "use_cache": False}
        if self.architecture.kind != "decoder":
            return self.stack_inputs(tokens)
        padding = self.padding
        if self.architecture.head == "sequence_classes":
            # Such a head reads the last token that is not padding.
            padding = min(set(range(len(rows) + 1)) - {row[-1] for row in tokens})
            self.network.config.pad_token_id = self.network.config.get_text_config().pad_token_id = padding
        # No token of a decoder sees the padding after it, and without a mask attention is faster.
        ids, _ = pad(tokens, padding)
        return {"input_ids": ids.to(self.device), "use_cache": False}

    def stack_inputs(self, tokens: list[list[int]]) -> dict[str, Any]:
        ids, mask = pad(tokens, self.padding)
        return {"input_ids": ids.to(self.device), "attention_mask": mask.to(self.device)}

    def run_text_stack(self, rows: list[Row], **options: Any) -> Tensor:
        """Runs only the layers that read the text, and returns their last hidden states."""
        if self.architecture.kind == "decoder":
            inputs = self.inputs(rows)
        else:
            inputs = self.stack_inputs([row["encoder"] or row["tokens"] for row in rows])
        states: Tensor = text_stack(self.network)(**{**inputs, **options})[0]
        return states

    def outputs(self, rows: list[Row], wrapper: torch.nn.Module | None = None, **options: Any) -> Tensor:
        """The logits of each read of each row. `wrapper` is called in the network's place."""
        call, inputs = wrapper or self.network, {**self.inputs(rows), **options}
        with self._logits_in_f32():
            if self.architecture.head == "language":
                places = [(at, read["start"]) for at, row in enumerate(rows) for read in row["reads"]]
                with self.logits_only_at(places):
                    logits: Tensor = call(**inputs).logits[0]
                return logits.float()
            logits = call(**inputs).logits.float()
        return logits if self.architecture.head == "sequence_classes" else pool(logits, rows)

    @contextmanager
    def _logits_in_f32(self) -> Iterator[None]:
        """Logits of sixteen bits are so coarse that most scores would tie, which lowers an AUC."""
        network = self.network
        if self.architecture.head == "language":
            heads = [network.get_output_embeddings()]
        else:
            outside = (child for child in network.children() if child is not network.base_model)
            heads = [module for child in outside for module in child.modules()]
            heads = [
                head for head in heads if getattr(head, "out_features", None) == network.config.num_labels
            ]
        with ExitStack() as hooks:
            for head in heads:
                if type(head) is torch.nn.Linear and not network.training:
                    hooks.enter_context(head.register_forward_hook(_again_in_f32))
            yield

    @contextmanager
    def logits_only_at(self, places: list[tuple[int, int]]) -> Iterator[None]:
        """Gives the head only the states at these rows and columns, as one sequence.

        Logits for every token would take more memory than all the rest. The model still does what
        it does to its logits, such as scaling or capping them.
        """
        rows, columns = (list(indices) for indices in zip(*places, strict=True))

        def select(_: torch.nn.Module, inputs: tuple[Tensor, ...]) -> Tensor:
            return inputs[0][rows, columns].unsqueeze(0)

        with self.network.get_output_embeddings().register_forward_pre_hook(select):
            yield

    def attention_received(self, row: Row) -> Tensor:
        """The attention that each token receives in the first layer, from all heads and tokens."""
        fused = self.network.config._attn_implementation
        # Fused attention never forms the weights.
        self.network.set_attn_implementation("eager")
        try:
            inputs = self.stack_inputs([row["tokens"]])
            first: Tensor = text_stack(self.network)(**inputs, output_attentions=True).attentions[0]
        finally:
            self.network.set_attn_implementation(fused)
        if first.shape[-2:] != (len(row["tokens"]),) * 2:
            raise UnsupportedError(
                "its attention is not from each token to each, so LineVul cannot rank lines"
            )
        return first[0].float().sum((0, 1))


def _again_in_f32(head: torch.nn.Linear, inputs: tuple[Tensor, ...], output: Tensor) -> Tensor:
    # Weights that Accelerate has moved off the device are no longer at hand.
    if output.dtype == torch.float32 or head.weight.is_meta:
        return output
    with torch.autocast(output.device.type, enabled=False):
        states = inputs[0].to(head.weight.device, torch.float32)
        # A large vocabulary is widened a part at a time.
        logits = torch.cat([states @ part.float().T for part in head.weight.split(16_384)], dim=-1)
    return (logits if head.bias is None else logits + head.bias).to(output.device)


def pool(values: Tensor, rows: list[Row]) -> Tensor:
    """The mean of the tokens' values in each read of each row."""
    reads = [(at, read["start"], read["end"]) for at, row in enumerate(rows) for read in row["reads"]]
    if all(end == start + 1 for _, start, end in reads):
        return values[[at for at, _, _ in reads], [start for _, start, _ in reads]]
    return torch.stack([values[at, start:end].mean(0) for at, start, end in reads])
