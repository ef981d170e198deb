"""Writing weights, which may be sharded. Every process takes part, and the first one writes."""

from pathlib import Path

import peft
import safetensors.torch
import torch
from peft.tuners.lora import LoraLayer
from torch import Tensor
from transformers import PreTrainedModel

from . import distributed
from .errors import CheckpointError


@torch.no_grad()
def _gathered(tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    """The tensors in main memory. Tied weights stay one tensor, which is how Transformers knows them."""
    copies: dict[int, Tensor] = {}
    for tensor in tensors.values():
        if id(tensor) not in copies:
            whole = distributed.whole(tensor.detach())
            copies[id(tensor)] = whole.cpu().contiguous() if distributed.is_first() else torch.empty(0)
    return {name: copies[id(tensor)] for name, tensor in tensors.items()}


def write_tensors(tensors: dict[str, Tensor], path: Path) -> None:
    gathered = _gathered(tensors)
    if distributed.is_first():
        safetensors.torch.save_file(gathered, path)


@torch.no_grad()
def read_tensors(path: Path, targets: dict[str, Tensor]) -> None:
    with safetensors.safe_open(path, "pt") as stored:
        if set(stored.keys()) != set(targets):
            raise CheckpointError(f"{path} holds the state of another model")
        for name, target in targets.items():
            distributed.fill(target, stored.get_tensor(name))


def export(network: PreTrainedModel, adapter: peft.PeftModel | None, folder: Path) -> None:
    if adapter is not None:
        trained = _gathered(
            {name: weights for name, weights in adapter.named_parameters() if weights.requires_grad}
        )
        if distributed.is_first():
            adapter.save_pretrained(str(folder), state_dict=trained, save_embedding_layers=False)
        return
    weights = _merged(network, _gathered(network.state_dict(keep_vars=True)))
    if distributed.is_first():
        # One file can replace the last epoch's in one step.
        network.save_pretrained(folder, state_dict=weights, max_shard_size=1 << 60, save_peft_format=False)


def _merged(network: PreTrainedModel, weights: dict[str, Tensor]) -> dict[str, Tensor]:
    """Adds LoRA's updates to a copy of their weights, since merging in place would round those."""
    for name, module in network.named_modules():
        if isinstance(module, LoraLayer) and distributed.is_first():
            down, up = (weights.pop(f"{name}.lora_{factor}.default.weight") for factor in "AB")
            update = module.scaling["default"] * up @ down
            weights[f"{name}.weight"] = weights.pop(f"{name}.base_layer.weight").float() + update
            if f"{name}.base_layer.bias" in weights:
                weights[f"{name}.bias"] = weights.pop(f"{name}.base_layer.bias")
    return weights
