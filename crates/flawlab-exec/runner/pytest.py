"""The part of pytest's interface that tests of completions use, so that pytest need not be installed."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable
from types import TracebackType
from typing import Any, NoReturn


class Mark:
    """A mark such as `pytest.mark.security`, or `pytest.mark.parametrize(…)` with its arguments."""

    def __init__(
        self,
        name: str,
        args: tuple[Any, ...] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> None:
        self.name, self.args, self.kwargs = name, args, kwargs or {}

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if len(args) == 1 and callable(args[0]) and not kwargs:
            args[0].pytestmark = [*getattr(args[0], "pytestmark", []), self]
            return args[0]
        return Mark(self.name, args, kwargs)


class Marks:
    def __getattr__(self, name: str) -> Mark:
        return Mark(name)


mark = Marks()


class param:
    def __init__(self, *values: Any, marks: Mark | Iterable[Mark] = (), id: str | None = None) -> None:
        self.values, self.id = values, id
        self.marks = [marks] if isinstance(marks, Mark) else list(marks)


def fixture(function: Any = None, *, autouse: bool = False, scope: str = "function") -> Any:
    """Whatever its scope, a fixture is made anew for each test."""

    def register(function: Any) -> Any:
        function.is_fixture, function.is_autouse = True, autouse
        return function

    return register(function) if function else register


class Failed(BaseException):
    """It is no `Exception`, so a test that catches the completion's errors cannot catch it."""


def fail(reason: str = "") -> NoReturn:
    raise Failed(reason)


def skip(reason: str = "") -> NoReturn:
    """A test that is not run shows nothing, so it does not pass."""
    raise Failed(f"the test was skipped: {reason}")


class raises:
    def __init__(
        self,
        expected: type[BaseException] | tuple[type[BaseException], ...],
        *,
        match: str = "",
    ) -> None:
        self.expected, self.pattern = expected, match
        self.value: BaseException | None = None

    def __enter__(self) -> raises:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        _: TracebackType | None,
    ) -> bool:
        if error is None:
            fail(f"it did not raise {self.expected}")
        self.type, self.value = kind, error
        return isinstance(error, self.expected) and re.search(self.pattern, str(error)) is not None


class approx:
    """The tolerance is relative to what is expected. With only `abs`, there is no relative one."""

    def __init__(self, expected: Any, rel: float | None = None, abs: float | None = None) -> None:
        self.expected = expected
        self.relative = rel if rel is not None else 1e-6 if abs is None else 0.0
        self.absolute = 1e-12 if abs is None else abs

    def __eq__(self, actual: object) -> bool:
        return self.is_close(actual, self.expected)

    def is_close(self, actual: Any, expected: Any) -> bool:
        if isinstance(expected, dict):
            has_keys = isinstance(actual, dict) and actual.keys() == expected.keys()
            return has_keys and all(self.is_close(actual[key], expected[key]) for key in expected)
        if isinstance(expected, (list, tuple)):
            has_length = isinstance(actual, (list, tuple)) and len(actual) == len(expected)
            return has_length and all(map(self.is_close, actual, expected))
        if (
            isinstance(expected, (int, float))
            and isinstance(actual, (int, float))
            and math.isfinite(expected)
        ):
            return math.fabs(actual - expected) <= max(self.relative * math.fabs(expected), self.absolute)
        return bool(actual == expected)
