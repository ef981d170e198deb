"""Training in several processes, with PyTorch's DDP or FSDP."""

from datetime import timedelta

import torch
import torch.distributed as dist
from torch import Tensor
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.tensor import DTensor, distribute_tensor
from transformers import PreTrainedModel

from .architecture import layers_of, text_stack
from .channel import SCRATCH

# The others wait for as long as the slowest process takes to read a large model from a shared disk.
TIMEOUT = timedelta(hours=2)


def join(rank: int, size: int, device: torch.device) -> None:
    """The processes meet through a file, so that no port has to be chosen."""
    backend = dist.get_default_backend_for_device(device)
    store = (SCRATCH / "rendezvous").as_uri()
    dist.init_process_group(backend, init_method=store, rank=rank, world_size=size, timeout=TIMEOUT)


def size() -> int:
    return dist.get_world_size() if dist.is_initialized() else 1


def is_first() -> bool:
    return not dist.is_initialized() or dist.get_rank() == 0


def replicate(network: PreTrainedModel) -> torch.nn.parallel.DistributedDataParallel:
    # A pass may reach no pooler, no vision tower and only some of the experts.
    return torch.nn.parallel.DistributedDataParallel(
        network, find_unused_parameters=True, broadcast_buffers=False, gradient_as_bucket_view=True
    )


def shard(network: PreTrainedModel, device: torch.device) -> None:
    """Leaves each process a part of every weight, on its device."""
    mesh = init_device_mesh(device.type, (size(),))
    layers = layers_of(text_stack(network))
    if network.config.is_encoder_decoder and network.can_generate():
        layers += layers_of(network.get_decoder())
    for layer in layers:
        fully_shard(layer, mesh=mesh)
    fully_shard(network, mesh=mesh, reshard_after_forward=True)


def whole(tensor: Tensor) -> Tensor:
    """All of a tensor that may be sharded. Every process must call this."""
    return tensor.full_tensor() if isinstance(tensor, DTensor) else tensor


def fill(target: Tensor, values: Tensor) -> None:
    """Copies a whole tensor into one that may be sharded."""
    if isinstance(target, DTensor):
        values = distribute_tensor(
            values.to(target.device), target.device_mesh, target.placements, src_data_rank=None
        )
    target.copy_(values)


class SumOverProcesses(torch.autograd.Function):
    """The sum of every process's tensor, whose gradient goes back to each of them."""

    @staticmethod
    def forward(_context: object, tensor: Tensor) -> Tensor:
        return _summed(tensor)

    @staticmethod
    def backward(_context: object, gradient: Tensor) -> Tensor:
        return _summed(gradient)


def _summed(tensor: Tensor) -> Tensor:
    tensor = tensor.clone(memory_format=torch.contiguous_format)
    if size() > 1:
        dist.all_reduce(tensor)
    return tensor
