"""Calls between the process of the tests and that of the completion.

Plain data and exceptions cross by value. Any other object stays where it is, and the other side gets
a `Remote`. Nothing that arrives is unpickled or evaluated, and a `Remote` of the completion never equals a
value of the tests, so a completion cannot decide what an assertion finds.
"""

from __future__ import annotations

import builtins
import collections
import contextlib
import json
import operator
import os
import socket
import sys
import threading
import types
from collections.abc import Callable, ItemsView, KeysView
from typing import Any

CONTAINERS: dict[str, Any] = {
    "list": list,
    "tuple": tuple,
    "set": set,
    "frozenset": frozenset,
}
# These cross as text: the module, the class, and the method that reads the text, if one must.
TEXTUAL = {
    "path": ("pathlib", "Path", None),
    "datetime": ("datetime", "datetime", "fromisoformat"),
    "date": ("datetime", "date", "fromisoformat"),
    "time": ("datetime", "time", "fromisoformat"),
    "decimal": ("decimal", "Decimal", None),
    "fraction": ("fractions", "Fraction", None),
    "uuid": ("uuid", "UUID", None),
}
# Both sides pass these operators on to the object.
OPERATORS = (
    "getitem",
    "setitem",
    "delitem",
    "contains",
    "add",
    "sub",
    "mul",
    "truediv",
    "floordiv",
    "mod",
)
NAMES = ("__name__", "__qualname__", "__doc__")
ERROR_FIELDS = ("errno", "strerror", "filename", "code")

OPERATIONS: dict[str, Callable[..., Any]] = {
    "getattr": getattr,
    "setattr": setattr,
    **{name: getattr(operator, name) for name in (*OPERATORS, "eq")},
    "iter": iter,
    "next": next,
    "len": len,
    "bool": bool,
    "str": str,
    "repr": repr,
    "names": dir,
    "class": lambda target: (type(target).__module__, type(target).__name__),
    "has_instance": lambda target, value: isinstance(value, target),
    "await": lambda target: __import__("asyncio").run(target),
    "enter": lambda target: target.__enter__(),
    "exit": lambda target, error: target.__exit__(error and type(error), error, None),
}
# Through these, an object of the tests would lead to their frames, their globals or their memory.
PRIVATE = (
    "_",
    "gi_",
    "cr_",
    "ag_",
    "tb_",
    "f_",
    "co_",
    "enable_load_extension",
    "load_extension",
)


class Lost(BaseException):
    """The other side is gone. It is no `Exception`, so a test that expects an error does not catch it."""


class Remote:
    """An object of the other side."""

    __slots__ = ("_channel", "_number")

    def __init__(self, channel: Channel, number: int) -> None:
        object.__setattr__(self, "_channel", channel)
        object.__setattr__(self, "_number", number)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") and name not in NAMES:
            raise AttributeError(name)
        return self._channel.ask("getattr", self, name)

    def __getattribute__(self, name: str) -> Any:
        # The completion may check the class of what the tests hand it.
        if name == "__class__" and not self._channel.is_of_tests:
            return known_class(*self._channel.ask("class", self)) or Remote
        return object.__getattribute__(self, name)

    def __eq__(self, other: object) -> bool:
        return self is other or type(other) is Remote and bool(self._channel.ask("eq", self, other))

    def __hash__(self) -> int:
        return 0

    def __instancecheck__(self, value: object) -> bool:
        return bool(self._channel.ask("has_instance", self, value))

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        result, changed, error = self._channel.ask("call", self, args, kwargs, os.getcwd(), dict(os.environ))
        # A caller sees what a function did to its arguments.
        for given, now in zip([*args, *kwargs.values()], changed):
            updated(given, now)
        if error is not None:
            raise error
        return result

    def __exit__(self, _kind: object, error: object, _traceback: object) -> Any:
        # The completion must not swallow a failed assertion.
        return self._channel.ask("exit", self, error) and not isinstance(error, AssertionError)

    def __setattr__(self, name: str, value: Any) -> None:
        self._channel.ask("setattr", self, name, value)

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

    def __repr__(self) -> str:
        return str(self._channel.ask("repr", self))


def passing_on(operation: str) -> Callable[..., Any]:
    return lambda remote, *operands: remote._channel.ask(operation, remote, *operands)


for operator_name in OPERATORS:
    setattr(Remote, f"__{operator_name}__", passing_on(operator_name))


def known_class(module: str, name: str) -> type | None:
    found = vars(sys.modules[module]).get(name) if module in sys.modules else None
    return found if isinstance(found, type) else None


def updated(given: Any, now: Any) -> Any:
    """`given` with the content of `now`, if it is a container that can be changed in place. Else `now`."""
    if isinstance(given, list) and type(now) is list:
        given[:] = [updated(*pair) for pair in zip(given, now)] + now[len(given) :]
    elif isinstance(given, bytearray) and type(now) is bytearray:
        given[:] = now
    elif isinstance(given, (dict, set)) and isinstance(now, (dict, set)):
        content: Any = now
        if isinstance(given, dict) and isinstance(now, dict):
            content = {key: updated(given.get(key), item) for key, item in now.items()}
        given.clear()
        given.update(content)
    else:
        return now
    return given


class Channel:
    """One end of the connection. While it waits for a reply, it serves the other end's requests."""

    def __init__(self, connection: socket.socket, is_of_tests: bool) -> None:
        self.stream = connection.makefile("rwb")
        self.is_of_tests = is_of_tests
        self.fault: str | None = None
        # Threads take turns, or one would read the reply to another.
        self.turn = threading.RLock()
        self.environment = dict(os.environ)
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
            with self.turn:
                self.send(request)
                is_error, value = self.receive()
        except BaseException as error:
            # After a timeout of the test's own, a late reply would answer the wrong request.
            is_gone = isinstance(error, (Lost, ConnectionError))
            self.fault = (
                "it exited before it returned" if is_gone else f"it gave no answer ({type(error).__name__})"
            )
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
            is_private = is_private and not (operation == "getattr" and operands[0] in NAMES)
            if (
                is_private
                or isinstance(target, types.ModuleType)
                or all(target is not it for it in self.exported)
            ):
                raise AttributeError("the tests do not share that")
        if operation != "call":
            return OPERATIONS[operation](target, *operands)
        args, kwargs, folder, environment = operands
        if not self.is_of_tests:
            os.chdir(folder)
            for name in self.environment.keys() - environment.keys():
                os.environ.pop(name, None)
            os.environ.update(environment.items() - self.environment.items())
            self.environment = environment
        result, failure = None, None
        try:
            result = target(*args, **kwargs)
        except Exception as error:
            failure = error
        is_mutable = (list, dict, set, bytearray)
        return (
            result,
            [it if isinstance(it, is_mutable) else None for it in [*args, *kwargs.values()]],
            failure,
        )

    def encode(self, value: Any) -> Any:
        if type(value) is Remote:
            return ["yours", value._number]
        if isinstance(value, int) and value.bit_length() > 64:
            return ["int", hex(value)]
        if value is None or isinstance(value, (bool, int, float, str)):
            return value
        if isinstance(value, (bytes, bytearray)):
            return ["bytes" if isinstance(value, bytes) else "bytearray", value.hex()]
        if isinstance(value, KeysView):
            return ["keys", self.encode(dict.fromkeys(value))]
        if isinstance(value, ItemsView):
            return ["items", self.encode(dict(value))]
        if "datetime" in sys.modules and isinstance(value, sys.modules["datetime"].timedelta):
            return ["timedelta", [value.days, value.seconds, value.microseconds]]
        if isinstance(value, dict):
            kind_name = "counter" if isinstance(value, collections.Counter) else "dict"
            return [
                kind_name,
                [[self.encode(key), self.encode(item)] for key, item in value.items()],
            ]
        if isinstance(value, tuple) and hasattr(value, "_fields"):
            return ["namedtuple", [list(value._fields), self.encode(list(value))]]
        for name, kind in CONTAINERS.items():
            if isinstance(value, kind):
                return [name, [self.encode(item) for item in value]]
        for name, (module, class_name, _) in TEXTUAL.items():
            if module in sys.modules and isinstance(value, getattr(sys.modules[module], class_name)):
                return [name, str(value)]
        if isinstance(value, Exception):
            fields = {
                name: getattr(value, name) for name in ERROR_FIELDS if getattr(value, name, None) is not None
            }
            return [
                "exception",
                self.encode((type(value), value.args, {**fields, **vars(value)}, str(value))),
            ]
        if isinstance(value, type) and issubclass(value, Exception):
            parents = [self.encode(kind) for kind in value.__bases__ if issubclass(kind, Exception)]
            return ["exception class", [value.__module__, value.__name__, parents]]
        if all(value is not known for known in self.exported):
            self.exported.append(value)
        number = next(number for number, known in enumerate(self.exported) if known is value)
        return [
            "coroutine" if isinstance(value, types.CoroutineType) else "mine",
            number,
        ]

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
        if kind == "int":
            return int(content, 16)
        if kind in ("keys", "items"):
            return getattr(dict(self.decode(content)), kind)()
        if kind == "timedelta":
            return __import__("datetime").timedelta(*content)
        if kind in ("dict", "counter"):
            items = {self.decode(key): self.decode(item) for key, item in content}
            return items if kind == "dict" else collections.Counter(items)
        if kind == "namedtuple":
            named: Any = collections.namedtuple
            return named("Result", content[0], rename=True)(*self.decode(content[1]))
        if kind == "exception":
            return rebuilt_error(*self.decode(content))
        if kind == "exception class":
            return self.error_class(*content)
        if kind == "yours":
            return self.exported[content]
        remote = self.remotes.setdefault(content, Remote(self, content))
        return self.awaited(remote) if kind == "coroutine" else remote

    async def awaited(self, remote: Remote) -> Any:
        return self.ask("await", remote)

    def error_class(self, module: str, name: str, parents: list[Any]) -> type[Exception]:
        """The class of that name if this side has it, and else a new one with the same ancestors."""
        known = known_class(module, name)
        if known and issubclass(known, Exception):
            return known
        if (module, name) not in self.error_classes:
            bases = tuple(self.error_class(*parent) for _, parent in parents) or (Exception,)
            self.error_classes[module, name] = type(name, bases, {})
        return self.error_classes[module, name]


def rebuilt_error(
    kind: type[Exception], args: tuple[Any, ...], fields: dict[str, Any], text: str
) -> Exception:
    """No constructor runs, since its parameters are unknown."""
    if not (isinstance(kind, type) and issubclass(kind, Exception)):
        raise TypeError("that is no exception")
    error = kind.__new__(kind, *args)
    for name in (name for name in fields if not name.startswith("_")):
        with contextlib.suppress(AttributeError, TypeError):
            setattr(error, name, fields[name])
    with contextlib.suppress(Exception):
        if str(error) == text:
            return error
    text = str(text)
    return rebuilt_error(type(kind.__name__, (kind,), {"__str__": lambda _: text}), args, fields, text)
