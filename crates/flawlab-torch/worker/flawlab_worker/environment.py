"""The installed libraries, and the device that models run on."""

from __future__ import annotations

from importlib import metadata
from typing import TYPE_CHECKING, Any

from .errors import DeviceError, MissingPackageError

if TYPE_CHECKING:
    import torch

# The oldest release of each library that has what the worker uses.
REQUIRED = {"torch": (2, 9), "transformers": (5, 27), "peft": (0, 22), "accelerate": (1, 16)}
# It is needed only for weights of four bits.
OPTIONAL = "bitsandbytes"


def inspect(device: str | None, local_rank: int | None) -> tuple[dict[str, Any], torch.device]:
    """Returns Rust's `Environment`, and the device."""
    versions = _versions()
    import torch

    chosen = _choose_device(device, local_rank)
    found: dict[str, Any] = {"device": chosen.type, "versions": versions, "has_bf16": False, "memory": None}
    found["device_name"] = chosen.type
    if chosen.type in ("cuda", "xpu"):
        backend = torch.get_device_module(chosen)
        properties = backend.get_device_properties(chosen)
        found["device_name"] = f"{chosen.type} ({properties.name})"
        found["memory"] = properties.total_memory
        found["has_bf16"] = backend.is_bf16_supported(including_emulation=False)
    return found, chosen


def _versions() -> dict[str, str]:
    versions = {}
    for name in [*REQUIRED, OPTIONAL]:
        try:
            versions[name] = metadata.version(name)
        except metadata.PackageNotFoundError:
            continue
    missing = [name for name in REQUIRED if name not in versions]
    if missing:
        raise MissingPackageError(f"it lacks {', '.join(missing)}")
    for name, oldest in REQUIRED.items():
        if tuple(int(part) for part in versions[name].split(".")[:2]) < oldest:
            needed = ".".join(map(str, oldest))
            raise MissingPackageError(f"its {name} is {versions[name]}, and flawlab needs {needed} or later")
    return versions


def _choose_device(name: str | None, local_rank: int | None) -> torch.device:
    """The named device, or else the best one. In a group of processes, each takes a GPU of its own."""
    import torch

    accelerator = torch.accelerator.current_accelerator(check_available=True)
    try:
        device = torch.device(name or accelerator or "cpu")
    except RuntimeError as error:
        raise DeviceError(f"{name} is no device: name one such as cpu, cuda, cuda:1 or mps") from error
    if device.type == "cpu":
        return torch.device("cpu")
    if accelerator is None or device.type != accelerator.type:
        seen = "no GPU" if accelerator is None else f"only {accelerator.type} and cpu"
        raise DeviceError(f"PyTorch {torch.__version__} cannot use {name}, since it sees {seen}")
    if device.index is None and local_rank is None:
        return device
    index, count = (device.index or 0) + (local_rank or 0), torch.accelerator.device_count()
    if index >= count:
        raise DeviceError(f"{device.type}:{index} is needed, and PyTorch sees only {count} such GPUs")
    torch.accelerator.set_device_index(index)
    return torch.device(device.type, index)
