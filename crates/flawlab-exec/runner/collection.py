"""Finding the tests in a script, with their parameters and their fixtures, as pytest does."""

from __future__ import annotations

import contextlib
import itertools
import linecache
import os
import sys
import types
from collections.abc import Callable, Iterator
from typing import Any

import pytest

# These are also the names of CWEval's marks.
FUNCTIONAL, SECURITY = "functionality", "security"

folder_numbers = itertools.count()


class Case:
    """One test function with one set of its parameters."""

    def __init__(self, name: str, function: Callable[..., Any], values: dict[str, Any], marks: list[pytest.Mark]) -> None:
        self.name, self.function, self.values = name, function, values
        self.marks = {mark.name for mark in marks}

    def run(self) -> None:
        with contextlib.ExitStack() as teardown:
            known = dict(self.values)
            for name, value in list(self.function.__globals__.items()):
                if isinstance(value, types.FunctionType) and getattr(value, "is_autouse", False):
                    self.provide(name, known, teardown)
            result = self.call(self.function, known, teardown)
        if isinstance(result, (types.GeneratorType, types.CoroutineType)):
            pytest.fail("a test must be a plain function, or its body never runs")

    def call(self, function: Callable[..., Any], known: dict[str, Any], teardown: contextlib.ExitStack) -> Any:
        plain: Any = function
        while hasattr(plain, "__wrapped__"):
            plain = plain.__wrapped__
        names = plain.__code__.co_varnames[isinstance(plain, types.MethodType) : plain.__code__.co_argcount]
        required = names[: len(names) - len(plain.__defaults__ or ())]
        return function(**{name: self.provide(name, known, teardown) for name in names if name in required or name in known})

    def provide(self, name: str, known: dict[str, Any], teardown: contextlib.ExitStack) -> Any:
        if name in known:
            return known[name]
        fixture = self.function.__globals__.get(name)
        if isinstance(fixture, types.FunctionType) and hasattr(fixture, "is_fixture"):
            value = self.call(fixture, known, teardown)
            if isinstance(value, types.GeneratorType):
                teardown.callback(next, value, None)
                value = next(value)
        elif name == "tmp_path":
            # Most tests do without it, and it is slow to import.
            from pathlib import Path

            value = Path(f"/tmp/tests/{next(folder_numbers)}/folder")
            value.mkdir(parents=True)
        else:
            pytest.fail(f"there is no fixture `{name}`")
        known[name] = value
        return value


def load(name: str, script: str) -> types.ModuleType:
    """The script is in no file, so the completion cannot read it there."""
    if name not in sys.modules:
        module = sys.modules[name] = types.ModuleType(name)
        path = module.__file__ = f"/task/{name}.py"
        linecache.cache[path] = (len(script), None, script.splitlines(keepends=True), path)
        exec(compile(script, path, "exec", dont_inherit=True), vars(module))
    return sys.modules[name]


def test_functions(module: types.ModuleType) -> Iterator[tuple[str, Any, list[pytest.Mark]]]:
    """Each function with the marks of its class."""
    for name, value in list(vars(module).items()):
        if name.startswith("test") and isinstance(value, types.FunctionType) and not hasattr(value, "is_fixture"):
            yield name, value, []
        elif isinstance(value, type) and (name.startswith("Test") or hasattr(value, "assertEqual")):
            if hasattr(value, "assertEqual") and value.__module__ == module.__name__:
                pytest.fail("unittest's classes are not run; write functions that are named test_…")
            for method in (method for method in dir(value) if method.startswith("test")):
                yield f"{name}.{method}", getattr(value(), method), getattr(value, "pytestmark", [])


def parameter_sets(mark: pytest.Mark) -> Iterator[tuple[dict[str, Any], list[pytest.Mark]]]:
    names, rows = [*mark.args, *(mark.kwargs[key] for key in ("argnames", "argvalues") if key in mark.kwargs)][:2]
    is_single = isinstance(names, str) and "," not in names
    if isinstance(names, str):
        names = [name.strip() for name in names.split(",") if name.strip()]
    for row in rows:
        parameters = row if isinstance(row, pytest.param) else pytest.param(*([row] if is_single else row))
        yield dict(zip(names, parameters.values)), parameters.marks


def cases_in(module: types.ModuleType) -> Iterator[Case]:
    for name, function, class_marks in test_functions(module):
        marks = [*getattr(function, "pytestmark", []), *class_marks]
        choices = [list(parameter_sets(mark)) for mark in marks if mark.name == "parametrize"]
        for number, chosen in enumerate(itertools.product(*choices), 1):
            values = {key: value for row, _ in chosen for key, value in row.items()}
            own_marks = [mark for _, row_marks in chosen for mark in row_marks]
            yield Case(f"{name}[{number}]" if choices else name, function, values, marks + own_marks)


def cases_of(tests: dict[str, Any], kind: str) -> list[Case]:
    cweval = tests.get("cweval")
    if cweval:
        # Its other tests are about its own unsafe solution.
        cases = cases_in(load(f"{cweval['name']}_test", cweval["script"]))
        return [case for case in cases if kind in case.marks and "_unsafe" not in case.name]
    name = "functional" if kind == FUNCTIONAL else "security"
    script = tests.get(name, "")
    found = list(cases_in(load(name, script)))
    if script.strip() and not found:
        pytest.fail(f"{name}.py has no function that is named test_…")
    return found


def describe(error: BaseException) -> str:
    """The error, with the last line of the tests that it came through."""
    line, step = "", error.__traceback__
    while step:
        path = step.tb_frame.f_code.co_filename
        if os.path.dirname(path) == "/task":
            line = linecache.getline(path, step.tb_lineno).strip()
        step = step.tb_next
    words = ": ".join(part for part in (type(error).__name__, str(error)[:200]) if part)
    return f"{words}, at `{line}`" if line else words
