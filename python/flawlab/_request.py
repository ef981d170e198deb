"""From a function's arguments to the request that the binary takes."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NoReturn

from flawlab._functions import FunctionModel, name_of
from flawlab._plain import plain
from flawlab._tables import is_table, write_table
from flawlab.errors import InvalidInputError

# A shell would expand a `~` in the values of these.
PATH_KEYS = {
    "base",
    "data",
    "exclude",
    "labels",
    "model",
    "out",
    "output",
    "paths",
    "prices",
    "prompts",
    "runs",
    "train",
}
MODEL_KEYWORDS = ["model", "judge", "draft_model"]


class Request:
    """A request's keys, with the functions and tables that some of its values stand for."""

    def __init__(self, arguments: Mapping[str, Any], folder: Path) -> None:
        """Writes any tables into `folder`. An argument that is `None` keeps its default."""
        self.keys: dict[str, Any] = {}
        self.functions: dict[str, FunctionModel] = {}
        self.tables: dict[str, str] = {}
        self._folder = folder
        self._model_names = _names_in(arguments.get(keyword) for keyword in MODEL_KEYWORDS)
        self._all_names = _names_in(arguments.values())
        for keyword, value in arguments.items():
            if value is not None:
                key = keyword.replace("_", "-")
                self.keys[key] = self._value(key, value)

    def _value(self, key: str, value: Any) -> Any:
        def refuse(item: object) -> NoReturn:
            raise InvalidInputError(f"`{key.replace('-', '_')}` cannot take a {type(item).__name__}")

        if isinstance(value, str | os.PathLike):
            return os.path.expanduser(os.fsdecode(value)) if key in PATH_KEYS else os.fsdecode(value)
        if is_table(value):
            return self._add_table(value)
        if isinstance(value, list | tuple):
            return [self._value(key, item) for item in value]
        if isinstance(value, Mapping) and all(isinstance(item, str) for item in value.values()):
            return [f"{field}={column}" for field, column in value.items()]
        if callable(value) and key == "model":
            name = _claim(name_of(value), self._model_names)
            self.functions[name] = FunctionModel(name, value)
            return name
        converted = plain(value, refuse)
        if converted is None:
            raise InvalidInputError(f"`{key.replace('-', '_')}` cannot take {value}")
        return converted

    def _add_table(self, table: Any) -> str:
        name = _claim(type(table).__name__, self._all_names)
        write_table(table, self._folder / name)
        self.tables[name] = str(self._folder / name)
        return name


def _names_in(values: Iterable[Any]) -> set[str]:
    items = (item for value in values for item in as_list(value))
    return {os.fsdecode(item) for item in items if isinstance(item, str | os.PathLike)}


def _claim(wanted: str, taken: set[str]) -> str:
    """Returns `wanted`, with a number if it is taken, and adds that name to the taken ones."""
    name, number = wanted, 1
    while name in taken:
        number += 1
        name = f"{wanted}-{number}"
    taken.add(name)
    return name


def as_list(value: Any) -> Sequence[Any]:
    """Takes a single value as a list of one."""
    return value if isinstance(value, list | tuple) else [value]
