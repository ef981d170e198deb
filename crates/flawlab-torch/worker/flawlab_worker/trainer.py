"""A model that is being trained: its passes, its optimizer and its state."""

import math
from contextlib import nullcontext
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.parallel import DistributedDataParallel

from . import distributed, saving, trainable
from .architecture import Architecture
from .batching import longest_with_usual_rope, padding_matters
from .contrast import contrastive_loss
from .errors import UnsupportedError
from .forward import Model, pool
from .loading import has_bf16
from .protocol import Pass, Row, TrainerSpec

# Gradients are too small for f16 unless the loss is scaled up. The scale is halved when they overflow.
FIRST_F16_SCALE = 2.0**14


class Trainer:
    def __init__(self, spec: TrainerSpec, device: torch.device) -> None:
        architecture = Architecture(spec["model"])
        network, self._adapter = trainable.build(spec, architecture, device)
        self._model = Model(network, architecture, device)
        self._clip = spec["clip"] or math.inf
        # Weights that are trained stay in f32, and the arithmetic has the type of those that are frozen.
        frozen = {parameter.dtype for parameter in network.parameters()}
        is_mixed = has_bf16(device) and (spec["lora"] is None or spec["dtype"] != "f32")
        halves = [dtype for dtype in (torch.bfloat16, torch.float16) if dtype in frozen]
        self._arithmetic = torch.bfloat16 if is_mixed else next(iter(halves), None)
        self._loss_scale = FIRST_F16_SCALE if self._arithmetic == torch.float16 else 1.0
        self._passes_of_step: list[Pass] = []

        if spec["checkpoints_activations"]:
            self.checkpoint_activations()
        self._replicas: DistributedDataParallel | None = None
        if spec["is_sharded"]:
            distributed.shard(network, device)
        elif distributed.size() > 1:
            self._replicas = distributed.replicate(network)
        self._parameters = {
            name: weights for name, weights in network.named_parameters() if weights.requires_grad
        }
        self._optimizer = _adamw(list(self._parameters.values()), spec["weight_decay"], device)

        network.eval()
        with self._autocast():
            # A part of a sharded model cannot be run by itself.
            runs_alone = not spec["is_sharded"] and padding_matters(self._model)
        self.summary = {
            "trainable_parameters": sum(weights.numel() for weights in self._parameters.values()),
            "longest_batched": 0 if runs_alone else longest_with_usual_rope(self._model),
        }

    def checkpoint_activations(self) -> tuple[None, list[Tensor]]:
        network = self._model.network
        if not network.supports_gradient_checkpointing:
            raise UnsupportedError(
                f"Transformers cannot checkpoint the activations of {type(network).__name__}"
            )
        if not network.is_gradient_checkpointing:
            network.gradient_checkpointing_enable({"use_reentrant": False})
        return None, []

    def _autocast(self) -> torch.autocast:
        return torch.autocast(self._model.device.type, self._arithmetic, enabled=self._arithmetic is not None)

    def accumulate(self, work: Pass, is_last: bool) -> tuple[None, list[Tensor]]:
        """Adds a pass's gradients to those of the step, and returns its part of the step's loss."""
        model, contrast = self._model, work["contrast"]
        self._passes_of_step.append(work)
        model.network.train()
        torch.manual_seed(work["seed"])
        states: list[Tensor] = []
        keeps_states = model.network.base_model.register_forward_hook(
            lambda _, __, out: states.append(out[0])
        )
        with nullcontext() if is_last or self._replicas is None else self._replicas.no_sync():
            with keeps_states, self._autocast():
                logits = model.outputs(work["rows"], self._replicas)
            targets = torch.tensor(work["targets"], device=logits.device)
            weights = torch.tensor(work["weights"], device=logits.device)
            loss = (functional.cross_entropy(logits, targets, reduction="none") * weights).sum()
            if contrast is not None:
                loss = loss + contrastive_loss(contrast, logits, pool(states[0], work["rows"]))
            # PyTorch averages the gradients of the processes, and each loss is already a part of the mean.
            (loss * distributed.size() * self._loss_scale).backward()
        return None, [loss]

    def update(self, learning_rate: float, is_loss_finite: bool) -> tuple[None, list[Tensor]]:
        """Takes the optimizer's step unless training has diverged, and returns the gradients' norm."""
        norm = self._clip_gradients()
        while is_loss_finite and not norm.isfinite() and self._loss_scale > 1:
            passes = self._passes_of_step
            self.release()
            self._loss_scale /= 2
            for work in passes:
                self.accumulate(work, is_last=work is passes[-1])
            norm = self._clip_gradients()
        if is_loss_finite and norm.isfinite():
            for group in self._optimizer.param_groups:
                group["lr"] = learning_rate
            self._optimizer.step()
        self.release()
        return None, [norm]

    def _clip_gradients(self) -> Tensor:
        """Returns their norm before clipping."""
        if self._loss_scale > 1:
            for weights in self._parameters.values():
                if weights.grad is not None:
                    weights.grad /= self._loss_scale
        return distributed.whole(torch.nn.utils.clip_grad_norm_(self._parameters.values(), self._clip))

    def release(self) -> None:
        self._passes_of_step = []
        self._optimizer.zero_grad()

    @torch.no_grad()
    def evaluate(self, rows: list[Row], targets: list[int]) -> tuple[None, list[Tensor]]:
        """Returns each target's loss, and then a classifier's logits."""
        self._model.network.eval()
        with self._autocast():
            logits = self._model.outputs(rows)
        losses = functional.cross_entropy(
            logits, torch.tensor(targets, device=logits.device), reduction="none"
        )
        return None, [losses] if self._model.architecture.head == "language" else [losses, logits]

    def save_state(self, path: str) -> tuple[None, list[Tensor]]:
        saving.write_tensors(self._state(), Path(path))
        return None, []

    def restore_state(self, path: str) -> tuple[None, list[Tensor]]:
        saving.read_tensors(Path(path), self._state())
        return None, []

    def _state(self) -> dict[str, Tensor]:
        state = {}
        for name, weights in self._parameters.items():
            state[f"{name}/weights"] = weights
            state |= {f"{name}/{part}": tensor for part, tensor in self._optimizer.state[weights].items()}
        return state

    def export(self, folder: str) -> tuple[None, list[Tensor]]:
        saving.export(self._model.network, self._adapter, Path(folder))
        return None, []


def _adamw(parameters: list[Tensor], weight_decay: float, device: torch.device) -> torch.optim.AdamW:
    groups = [
        {"params": [weights for weights in parameters if weights.ndim > 1], "weight_decay": weight_decay},
        {"params": [weights for weights in parameters if weights.ndim <= 1], "weight_decay": 0.0},
    ]
    optimizer = torch.optim.AdamW([group for group in groups if group["params"]], fused=True)
    # With the moments made now, memory cannot run out in the middle of an update.
    for weights in parameters:
        optimizer.state[weights] = {
            "step": torch.zeros((), device=device),
            "exp_avg": torch.zeros_like(weights),
            "exp_avg_sq": torch.zeros_like(weights),
        }
    return optimizer
