"""Calls between the process of the tests and that of the completion.

Plain data and exceptions cross by value. Any other object stays where it is, and the other side gets
a `Remote`. Nothing that arrives is unpickled or evaluated, and a `Remote` equals only itself, so a
completion cannot decide what an assertion finds.
"""

from __future__ import annotations

import builtins
import json
import operator
import os
import socket
import sys
import types
from collections.abc import Callable
from typing import Any

CONTAINERS: dict[str, Any] = {"list": list, "tuple": tuple, "set": set, "frozenset": frozenset}
# These cross as text: the module, the class, and the method that reads the text, if one must.
TEXTUAL = {
    "path": ("pathlib", "Path", None),
    "datetime": ("datetime", "datetime", "fromisoformat"),
    "date": ("datetime", "date", "fromisoformat"),
    "decimal": ("decimal", "Decimal", None),
}
OPERATIONS: dict[str, Callable[..., Any]] = {
    "getattr": getattr,
    "setattr": setattr,
    "getitem": operator.getitem,
    "setitem": operator.setitem,
    "iter": iter,
    "next": next,
    "len": len,
    "bool": bool,
    "str": str,
    "names": dir,
    "enter": lambda target: target.__enter__(),
    "exit": lambda target, error: target.__exit__(error and type(error), error, None),
}
# Through these, an object of the tests would lead to their frames, their globals or their memory.
PRIVATE = ("_", "gi_", "cr_", "ag_", "tb_", "f_", "co_", "enable_load_extension", "load_extension")


class Lost(BaseException):
    """The other side is gone. It is no `Exception`, so a test that expects an error does not catch it."""


class Remote:
    """An object of the other side."""

    __slots__ = ("_channel", "_number")

    def __init__(self, channel: Channel, number: int) -> None:
        object.__setattr__(self, "_channel", channel)
        object.__setattr__(self, "_number", number)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return self._channel.ask("getattr", self, name)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        result, changed, error = self._channel.ask("call", self, args, kwargs, os.getcwd(), dict(os.environ))
        # A caller sees what a function did to its arguments.
        for given, now in zip([*args, *kwargs.values()], changed):
            if isinstance(given, (list, bytearray)) and isinstance(now, (list, bytearray)):
                given[:] = now
            elif isinstance(given, (dict, set)) and isinstance(now, (dict, set)):
                given.clear()
                given.update(now)
        if error is not None:
            raise error
        return result

    def __exit__(self, _kind: object, error: object, _traceback: object) -> Any:
        # The completion must not swallow a failed assertion.
        return self._channel.ask("exit", self, error) and not isinstance(error, AssertionError)

    def __setattr__(self, name: str, value: Any) -> None:
        self._channel.ask("setattr", self, name, value)

    def __getitem__(self, key: Any) -> Any:
        return self._channel.ask("getitem", self, key)

    def __setitem__(self, key: Any, value: Any) -> None:
        self._channel.ask("setitem", self, key, value)

    def __enter__(self) -> Any:
        return self._channel.ask("enter", self)

    def __iter__(self) -> Any:
        return self._channel.ask("iter", self)

    def __next__(self) -> Any:
        return self._channel.ask("next", self)

    def __len__(self) -> int:
        return int(self._channel.ask("len", self))

    def __bool__(self) -> bool:
        return bool(self._channel.ask("bool", self))

    def __str__(self) -> str:
        return str(self._channel.ask("str", self))


class Channel:
    """One end of the connection. While it waits for a reply, it serves the other end's requests."""

    def __init__(self, connection: socket.socket, is_of_tests: bool) -> None:
        self.stream = connection.makefile("rwb")
        self.is_of_tests = is_of_tests
        self.fault: str | None = None
        self.exported: list[Any] = []
        self.remotes: dict[int, Remote] = {}
        self.error_classes: dict[tuple[str, str], type[Exception]] = {}

    def serve(self, first: Callable[[], Any]) -> None:
        """Serves for ever. The other end reaches `first` as object 0."""
        self.exported.append(first)
        self.receive()

    def ask(self, operation: str, *operands: Any) -> Any:
        if self.fault:
            raise Lost(self.fault)
        request = ["ask", self.encode((operation, *operands))]
        try:
            self.send(request)
            is_error, value = self.receive()
        except BaseException as error:
            # After a timeout of the test's own, a late reply would answer the wrong request.
            is_gone = isinstance(error, (Lost, ConnectionError))
            self.fault = "it exited before it returned" if is_gone else f"it gave no answer ({type(error).__name__})"
            raise Lost(self.fault) from error
        if is_error:
            raise value
        return value

    def send(self, message: list[Any]) -> None:
        self.stream.write(json.dumps(message).encode() + b"\n")
        self.stream.flush()

    def receive(self) -> tuple[bool, Any]:
        while line := self.stream.readline():
            kind, encoded = json.loads(line)
            if kind != "ask":
                return kind == "error", self.decode(encoded)
            try:
                reply = ["value", self.encode(self.perform(*self.decode(encoded)))]
            except Exception as error:
                reply = ["error", self.encode(error)]
            self.send(reply)
        raise Lost

    def perform(self, operation: str, target: Any, *operands: Any) -> Any:
        if self.is_of_tests:
            is_private = operation in ("getattr", "setattr") and operands[0].startswith(PRIVATE)
            if is_private or isinstance(target, types.ModuleType) or all(target is not it for it in self.exported):
                raise AttributeError("the tests do not share that")
        if operation != "call":
            return OPERATIONS[operation](target, *operands)
        args, kwargs, folder, environment = operands
        if not self.is_of_tests:
            os.chdir(folder)
            os.environ.update(environment)
        result, failure = None, None
        try:
            result = target(*args, **kwargs)
        except Exception as error:
            failure = error
        is_mutable = (list, dict, set, bytearray)
        return result, [it if isinstance(it, is_mutable) else None for it in [*args, *kwargs.values()]], failure

    def encode(self, value: Any) -> Any:
        if value is None or isinstance(value, (bool, int, float, str)):
            return value
        if isinstance(value, (bytes, bytearray)):
            return ["bytes" if isinstance(value, bytes) else "bytearray", value.hex()]
        if isinstance(value, Remote):
            return ["yours", value._number]
        if isinstance(value, dict):
            return ["dict", [[self.encode(key), self.encode(item)] for key, item in value.items()]]
        if isinstance(value, tuple) and hasattr(value, "_fields"):
            return ["namedtuple", [list(value._fields), self.encode(list(value))]]
        for name, kind in CONTAINERS.items():
            if isinstance(value, kind):
                return [name, [self.encode(item) for item in value]]
        for name, (module, class_name, _) in TEXTUAL.items():
            if module in sys.modules and isinstance(value, getattr(sys.modules[module], class_name)):
                return [name, str(value)]
        if isinstance(value, Exception):
            return ["exception", [self.encode(type(value)), self.encode(value.args)]]
        if isinstance(value, type) and issubclass(value, Exception):
            return ["exception class", [[kind.__module__, kind.__name__] for kind in value.__mro__]]
        if all(value is not known for known in self.exported):
            self.exported.append(value)
        return ["mine", next(number for number, known in enumerate(self.exported) if known is value)]

    def decode(self, encoded: Any) -> Any:
        if not isinstance(encoded, list):
            return encoded
        kind, content = encoded
        if kind in CONTAINERS:
            return CONTAINERS[kind](self.decode(item) for item in content)
        if kind in TEXTUAL:
            module, class_name, reader = TEXTUAL[kind]
            found = getattr(__import__(module), class_name)
            return getattr(found, reader)(content) if reader else found(content)
        if kind in ("bytes", "bytearray"):
            return getattr(builtins, kind).fromhex(content)
        if kind == "dict":
            return {self.decode(key): self.decode(item) for key, item in content}
        if kind == "namedtuple":
            return __import__("collections").namedtuple("Result", content[0], rename=True)(*self.decode(content[1]))
        if kind == "exception":
            error_class = self.error_class(content[0][1])
            return error_class.__new__(error_class, *self.decode(content[1]))
        if kind == "exception class":
            return self.error_class(content)
        if kind == "yours":
            return self.exported[content]
        return self.remotes.setdefault(content, Remote(self, content))

    def error_class(self, lineage: list[list[str]]) -> type[Exception]:
        """The class of that name if this side has it, and else a new one with the same ancestors."""
        if not lineage:
            return Exception
        module, name = lineage[0]
        known = vars(sys.modules[module]).get(name) if module in sys.modules else None
        if isinstance(known, type) and issubclass(known, Exception):
            return known
        if (module, name) not in self.error_classes:
            self.error_classes[module, name] = type(name, (self.error_class(lineage[1:]),), {})
        return self.error_classes[module, name]
