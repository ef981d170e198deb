"""Hooks on every layer, which steer the hidden states and pool them."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor

from .architecture import layers_of, text_stack
from .forward import Model
from .protocol import Change, Probe


class Recorder:
    """Records the activations of the rows that have a probe, by each row's index in the batch."""

    def __init__(self, probes: dict[int, Probe]) -> None:
        self._probes = probes
        self._pooled: list[Tensor] = []
        self._segments: dict[int, Tensor] = {}

    @contextmanager
    def watching(self, model: Model) -> Iterator[None]:
        with ExitStack() as hooks:
            layers = layers_of(text_stack(model.network)) if self._probes else []
            for index, layer in enumerate(layers):
                hooks.enter_context(layer.register_forward_hook(partial(self._after_layer, index)))
            yield

    def numbers(self) -> list[Tensor]:
        """For one row after another, Rust's `Activations::pooled` and `Activations::segment`."""
        if not self._probes:
            return []
        pooled = torch.stack([layer.to(self._pooled[0].device) for layer in self._pooled], dim=1).cpu()
        return [
            part
            for row, sites in zip(self._probes, pooled, strict=True)
            for part in (sites, self._segments[row])
        ]

    def _after_layer(self, layer: int, _module: torch.nn.Module, _inputs: Any, output: Any) -> None:
        states: Tensor = output[0] if isinstance(output, tuple | list) else output
        pooled = []
        for row, probe in self._probes.items():
            marked, change = probe["marked"], probe["change"]
            if change is not None and change["layer"] == layer:
                _apply(change, states[row, marked["start"] : probe["end"]])
            last = states[row, probe["end"] - 1].float()
            pooled += [last, states[row, marked["start"] : marked["end"]].mean(0, dtype=torch.float32)]
            if layer == probe["segment_layer"]:
                segment = states[row, probe["segment"]["start"] : probe["segment"]["end"]]
                self._segments[row] = segment.to(torch.float32, copy=True)
        self._pooled.append(torch.stack(pooled).view(len(self._probes), 2, -1))


def _apply(change: Change, states: Tensor) -> None:
    """Changes, in place, the states from the first marked token on."""
    vectors = torch.tensor(change["vectors"], device=states.device).view(-1, states.shape[-1])
    if change["is_injected"]:
        states = states[: len(vectors)]
        lengths = states.float().norm(dim=-1, keepdim=True)
        vectors = vectors * lengths / vectors.norm(dim=-1, keepdim=True).clamp(min=1e-12)
    states.copy_(states.float() + vectors)
