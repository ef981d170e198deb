"""The loop that answers flawlab's requests."""

import traceback
from typing import Any

from . import environment
from .channel import Channel
from .errors import WorkerError

# PyTorch has an exception for a full CUDA device. On others it raises a RuntimeError with these words.
OUT_OF_MEMORY = ("out of memory", "can't allocate memory", "ALLOC_FAILED", "OUT_OF_DEVICE_MEMORY")


def serve() -> None:
    channel = Channel()
    try:
        _answer_requests(channel)
    except BrokenPipeError:
        # flawlab was killed before it read a reply, or a line of the log.
        channel.leave()


def _answer_requests(channel: Channel) -> None:
    try:
        found, device = environment.inspect(**channel.receive())
    except Exception as error:  # noqa: BLE001 (flawlab reports it)
        channel.send({"error": _describe(error)})
        return
    channel.send({"value": found})

    session = None
    while True:
        request = channel.receive()
        try:
            # Transformers takes seconds to import, and flawlab may only have asked about the device.
            from .session import Session

            session = session or Session(device)
            value, numbers = session.answer(request)
        except Exception as error:  # noqa: BLE001 (flawlab reports it)
            channel.send({"error": _describe(error)})
        else:
            channel.send({"value": value}, numbers)


def _describe(error: Exception) -> dict[str, Any]:
    traceback.print_exc()
    if isinstance(error, WorkerError):
        return {"kind": error.kind, "message": str(error)}
    kind = "other"
    if isinstance(error, ImportError):
        kind = "missing_package"
    elif isinstance(error, MemoryError) or any(words in str(error) for words in OUT_OF_MEMORY):
        kind = "out_of_memory"
    return {"kind": kind, "message": f"{type(error).__name__}: {error}"}
