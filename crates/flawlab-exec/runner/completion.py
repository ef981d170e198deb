"""The module that tests import in place of the completion."""

from __future__ import annotations

import importlib.machinery
import os
import signal
import socket
import sys
import types
from typing import Any

from channel import Channel, Remote

PROGRAM = "/task/compiled/solution"

channels: list[Channel] = []


def fault() -> str | None:
    """Why the completion stopped answering, if it did."""
    return next((channel.fault for channel in channels if channel.fault), None)


def run(*arguments: object, input: str | bytes = "") -> Any:
    """Runs a compiled completion. Its output is text, unless `input` is bytes."""
    import subprocess

    as_text: dict[str, Any] = {"errors": "replace"} if isinstance(input, str) else {}
    words = [word if isinstance(word, bytes) else str(word) for word in arguments]
    return subprocess.run([PROGRAM, *words], input=input, capture_output=True, check=False, **as_text)


def execute(code: str, module: types.ModuleType) -> types.ModuleType:
    module.__file__ = f"/tmp/{module.__name__}.py"
    exec(compile(code, "completion", "exec", dont_inherit=True), vars(module))
    return module


def serve(name: str, code: str, own_end: socket.socket) -> None:
    """This is the completion's process. It keeps no descriptor of the tests, and never returns."""
    try:
        os.closerange(3, own_end.fileno())
        os.closerange(own_end.fileno() + 1, 1 << 12)
        signal.alarm(0)
        module = sys.modules[name] = types.ModuleType(name)
        Channel(own_end, is_of_tests=False).serve(lambda: execute(code, module))
    finally:
        os._exit(1)


class Importer:
    """Starts the completion only when a test imports it, so that it inherits what the test has patched."""

    def __init__(self, name: str, code: str | None, is_shared: bool) -> None:
        self.name, self.code, self.is_shared = name, code, is_shared

    def find_spec(self, name: str, *_: object) -> importlib.machinery.ModuleSpec | None:
        loader: Any = self
        return importlib.machinery.ModuleSpec(name, loader) if name == self.name else None

    def create_module(self, _spec: object) -> None:
        return None

    def exec_module(self, module: types.ModuleType) -> None:
        if self.code is None:
            vars(module)["run"] = run
            return
        if self.is_shared:
            execute(self.code, module)
            return
        tests_end, its_end = socket.socketpair()
        if os.fork() == 0:
            serve(self.name, self.code, its_end)
        its_end.close()
        channels.append(Channel(tests_end, is_of_tests=True))
        remote = Remote(channels[-1], 0)()

        def look_up(name: str) -> Any:
            if name == "__all__":
                return [name for name in channels[-1].ask("names", remote) if not name.startswith("_")]
            if name.startswith("__"):
                raise AttributeError(name)
            return getattr(remote, name)

        vars(module)["__getattr__"] = look_up


def install(name: str, code: str | None, is_shared: bool) -> None:
    """`code` is a completion in Python, or `None` for one that was compiled."""
    finder: Any = Importer(name, code, is_shared)
    sys.meta_path.insert(0, finder)
