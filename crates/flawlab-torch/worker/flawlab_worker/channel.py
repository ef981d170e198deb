"""The pipes to flawlab. A request is a line of JSON. A reply is another, and then raw f32 numbers."""

import json
import os
import queue
import shutil
import signal
import sys
import threading
from pathlib import Path
from typing import Any, NoReturn

# flawlab unpacks the worker into a folder of its own, which also holds the worker's scratch files.
SCRATCH = Path(__file__).parent.parent


class Channel:
    def __init__(self) -> None:
        # Libraries print, so standard output is pointed away from the replies.
        self._replies = os.fdopen(os.dup(1), "wb")
        os.dup2(2, 1)
        self._requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._leaving = threading.Lock()
        # Slurm signals every process of a job, and flawlab then needs the worker to save its state.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        threading.Thread(target=self._read_requests, daemon=True).start()

    def _read_requests(self) -> None:
        """Ends the worker as soon as flawlab has gone, however it went and whatever is being computed."""
        # A reader of its own holds no lock that a forked child would inherit with `sys.stdin`.
        with open(sys.stdin.fileno(), "rb", closefd=False) as lines:
            for line in lines:
                # A request that flawlab was killed in the middle of has no line end.
                if line.endswith(b"\n"):
                    self._requests.put(line)
        self.leave()

    def leave(self) -> NoReturn:
        """Removes the worker's folder, and ends the process."""
        # Both threads can notice that flawlab has gone, and neither may cut the other's work short.
        with self._leaving:
            if (SCRATCH / "unpacked").exists():
                shutil.rmtree(SCRATCH, ignore_errors=True)
            os._exit(0)

    def receive(self) -> dict[str, Any]:
        request: dict[str, Any] = json.loads(self._requests.get())
        return request

    def send(self, header: dict[str, Any], numbers: bytes | memoryview = b"") -> None:
        self._replies.write(json.dumps({**header, "bytes": memoryview(numbers).nbytes}).encode() + b"\n")
        self._replies.write(numbers)
        self._replies.flush()
