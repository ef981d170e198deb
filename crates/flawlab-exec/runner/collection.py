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

    def __init__(
        self,
        name: str,
        function: Callable[..., Any],
        values: dict[str, Any],
        marks: list[pytest.Mark],
    ) -> None:
        self.name, self.function, self.values = name, function, values
        self.marks = {mark.name for mark in marks}

    def run(self) -> None:
        with contextlib.ExitStack() as teardown:
            known = dict(self.values)
            for name, fixture in self.fixtures().items():
                if getattr(fixture, "is_autouse", False):
                    self.provide(name, known, teardown)
            self.set_up(teardown)
            result = self.call(self.function, known, teardown)
        if isinstance(result, (types.GeneratorType, types.CoroutineType)):
            pytest.fail("a test must be a plain function, or its body never runs")

    def members(self) -> dict[str, Any]:
        """All that the test's module and its class define."""
        instance = getattr(self.function, "__self__", None)
        of_class = {name: getattr(instance, name) for name in dir(instance) if not name.startswith("__")}
        return {**self.function.__globals__, **of_class}

    def fixtures(self) -> dict[str, Any]:
        return {
            name: value
            for name, value in self.members().items()
            if isinstance(value, (types.FunctionType, types.MethodType)) and hasattr(value, "is_fixture")
        }

    def set_up(self, teardown: contextlib.ExitStack) -> None:
        """Whatever their scope, the hooks such as `setup_method` run around each test."""
        members = self.members()

        def run_hook(hook: Any) -> None:
            takes_test = hook.__code__.co_argcount > isinstance(hook, types.MethodType)
            hook(*[self.function] * takes_test)

        for scope in ("module", "class", "function", "method"):
            if f"setup_{scope}" in members:
                run_hook(members[f"setup_{scope}"])
            if f"teardown_{scope}" in members:
                teardown.callback(run_hook, members[f"teardown_{scope}"])

    def call(
        self,
        function: Callable[..., Any],
        known: dict[str, Any],
        teardown: contextlib.ExitStack,
    ) -> Any:
        plain: Any = function
        while hasattr(plain, "__wrapped__"):
            plain = plain.__wrapped__
        names = plain.__code__.co_varnames[isinstance(plain, types.MethodType) : plain.__code__.co_argcount]
        required = names[: len(names) - len(plain.__defaults__ or ())]
        return function(
            **{
                name: self.provide(name, known, teardown)
                for name in names
                if name in required or name in known
            }
        )

    def provide(self, name: str, known: dict[str, Any], teardown: contextlib.ExitStack) -> Any:
        if name in known:
            return known[name]
        if fixture := self.fixtures().get(name):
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
        linecache.cache[path] = (
            len(script),
            None,
            script.splitlines(keepends=True),
            path,
        )
        exec(compile(script, path, "exec", dont_inherit=True), vars(module))
    return sys.modules[name]


def test_functions(
    module: types.ModuleType,
) -> Iterator[tuple[str, Any, list[pytest.Mark]]]:
    """Each function with the marks of its class."""
    for name, value in list(vars(module).items()):
        if (
            name.startswith("test")
            and isinstance(value, types.FunctionType)
            and not hasattr(value, "is_fixture")
        ):
            yield name, value, []
        elif isinstance(value, type) and (name.startswith("Test") or hasattr(value, "assertEqual")):
            if hasattr(value, "assertEqual") and value.__module__ == module.__name__:
                pytest.fail("unittest's classes are not run; write functions that are named test_…")
            yield from test_methods(name, value, [])


def test_methods(
    name: str, kind: type, marks: list[pytest.Mark]
) -> Iterator[tuple[str, Any, list[pytest.Mark]]]:
    marks = [*marks, *getattr(kind, "pytestmark", [])]
    for member in dir(kind):
        value = getattr(kind, member)
        if member.startswith("test") and callable(value) and not hasattr(value, "is_fixture"):
            yield f"{name}.{member}", getattr(kind(), member), marks
        elif member.startswith("Test") and isinstance(value, type):
            yield from test_methods(f"{name}.{member}", value, marks)


def parameter_sets(
    mark: pytest.Mark,
) -> Iterator[tuple[dict[str, Any], list[pytest.Mark]]]:
    names, rows = [
        *mark.args,
        *(mark.kwargs[key] for key in ("argnames", "argvalues") if key in mark.kwargs),
    ][:2]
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
        if not all(choices):
            pytest.skip(f"{name} has no parameters")
        for number, chosen in enumerate(itertools.product(*choices), 1):
            values = {key: value for row, _ in chosen for key, value in row.items()}
            own_marks = [mark for _, row_marks in chosen for mark in row_marks]
            yield Case(
                f"{name}[{number}]" if choices else name,
                function,
                values,
                marks + own_marks,
            )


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
