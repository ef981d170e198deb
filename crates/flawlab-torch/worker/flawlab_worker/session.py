"""The worker's state, and the method that serves each request."""

from typing import Any

import torch
import transformers
from accelerate.utils.memory import clear_device_cache
from torch import Tensor

from . import distributed
from .architecture import Architecture
from .batching import find_rules
from .forward import Model
from .inference import Inference
from .loading import load_for_inference
from .protocol import Dtype, ModelFiles, TrainerSpec
from .trainer import Trainer


class Session:
    """It holds one model at a time, so that the models of a run need not fit the device together."""

    def __init__(self, device: torch.device) -> None:
        transformers.logging.disable_progress_bar()
        self._device = device
        self._loaded: Inference | Trainer | None = None

    def answer(self, request: dict[str, Any]) -> tuple[Any, memoryview]:
        """Calls the method that the request names, which is the session's or else the loaded model's."""
        name = request.pop("method")
        value, tensors = getattr(self if hasattr(self, name) else self._loaded, name)(**request)
        if not tensors:
            return value, memoryview(b"")
        numbers = torch.cat([tensor.detach().flatten().to("cpu", torch.float32) for tensor in tensors])
        return value, memoryview(numbers.numpy())

    def describe(self, model: ModelFiles) -> tuple[dict[str, Any], list[Tensor]]:
        return Architecture(model).describe(), []

    def load(self, model: ModelFiles, dtype: Dtype, needs_head: bool) -> tuple[dict[str, Any], list[Tensor]]:
        self._unload()
        architecture = Architecture(model)
        network = load_for_inference(model, architecture, dtype, self._device, needs_head)
        loaded = Model(network, architecture, network.device)
        self._loaded = Inference(loaded)
        return find_rules(loaded), []

    def join(self, rank: int, size: int) -> tuple[None, list[Tensor]]:
        distributed.join(rank, size, self._device)
        return None, []

    def load_trainer(self, spec: TrainerSpec) -> tuple[dict[str, Any], list[Tensor]]:
        self._unload()
        self._loaded = Trainer(spec, self._device)
        return self._loaded.summary, []

    def recover(self) -> tuple[None, list[Tensor]]:
        """Frees what a request that failed or was given up has left behind."""
        if self._loaded is not None:
            self._loaded.release()
        clear_device_cache(garbage_collection=True)
        return None, []

    def _unload(self) -> None:
        if self._loaded is not None:
            self._loaded = None
            clear_device_cache(garbage_collection=True)
