"""Python functions as models."""

import functools
import re
import reprlib
from collections.abc import Callable, Iterable, Mapping
from collections.abc import Set as AbstractSet
from dataclasses import dataclass
from typing import Any, NoReturn

from flawlab._plain import is_instance, plain
from flawlab.errors import FunctionError, InvalidInputError

Function = Callable[[list[str]], Any]
"""Takes a list of code strings, and returns as many scores, verdicts or answer dictionaries."""


def name_of(function: Function) -> str:
    """Returns a name with no `:` or `/`, by which it could be taken for another kind of model."""
    while isinstance(function, functools.partial) and not hasattr(function, "__name__"):
        function = function.func
    name = str(getattr(function, "__name__", type(function).__name__))
    return re.sub(r"[^\w.-]+", "-", name).strip("-.") or "function"


@dataclass(frozen=True)
class FunctionModel:
    name: str
    function: Function

    def answer(self, code: list[str]) -> list[Any]:
        """Returns the function's answers as JSON's types. The binary counts them and reads each."""
        given = list(code)
        try:
            returned = self.function(given)
            # A generator does its work only now.
            answers = _as_list(returned)
        except (Exception, SystemExit) as error:
            raise FunctionError(f"{self.name} raised {type(error).__name__}: {error}") from error
        if answers is None:
            raise InvalidInputError(
                f"{self.name} must return a list with an answer for each of its {len(code)} code strings, "
                f"and returned {reprlib.repr(returned)}"
            )
        if given != code and sorted(map(str, given)) == sorted(code):
            raise InvalidInputError(
                f"{self.name} reordered the list that it was given, so its answers may be in either "
                "order; sort a copy, and answer in the order given"
            )
        return [plain(answer, self._refuse) for answer in answers]

    def _refuse(self, value: object) -> NoReturn:
        raise InvalidInputError(
            f"{self.name} returned a {type(value).__name__}, which is no score, verdict or answer "
            f"dictionary: {reprlib.repr(value)}"
        )


def _as_list(returned: Any) -> list[Any] | None:
    """Returns `None` for what has no items, or none in an order that follows the questions."""
    if is_instance(returned, "pandas", "DataFrame"):
        return list(returned.to_dict("records"))
    if getattr(returned, "ndim", None) == 0:
        # `squeeze` makes this of a batch of one.
        return [returned]
    if isinstance(returned, str | bytes | Mapping | AbstractSet) or not isinstance(returned, Iterable):
        return None
    return list(returned)
