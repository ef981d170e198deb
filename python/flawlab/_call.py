"""One call of a command: its request, the events that come back, and its result or error."""

import contextlib
import difflib
import itertools
import operator
import os
import tempfile
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from flawlab._process import Process
from flawlab._progress import Progress, choose_progress
from flawlab._request import Request
from flawlab._results import Result, Saved
from flawlab.errors import (
    FlawlabError,
    FlawlabWarning,
    InvalidInputError,
    NotAnalysedError,
    UnfinishedError,
    UnknownOptionError,
)

ResultType = TypeVar("ResultType", bound=Result)
Event = dict[str, Any]

DEFAULT_BATCH_SIZE = 32
ERRORS = {"invalid": InvalidInputError, "unfinished": UnfinishedError, "not_analysed": NotAnalysedError}


def call(
    command: str,
    arguments: Mapping[str, Any],
    make_result: Callable[[Event], ResultType],
    quiet: bool,
    function_batch_size: int = DEFAULT_BATCH_SIZE,
) -> ResultType:
    """Runs a command in the binary, and returns what `make_result` makes of its result."""
    batch_size = operator.index(function_batch_size)
    if batch_size < 1:
        raise InvalidInputError(f"`function_batch_size` must be at least 1, and is {batch_size}")
    progress = choose_progress(quiet)
    with tempfile.TemporaryDirectory(prefix="flawlab-") as folder:
        request = Request(arguments, Path(folder))
        with contextlib.closing(Process()) as process:
            functions = dict.fromkeys(request.functions, batch_size)
            process.send(
                {
                    "command": command,
                    "request": request.keys,
                    "functions": functions,
                    "tables": request.tables,
                }
            )
            try:
                endings = _follow(process, request, progress)
            finally:
                progress.end()
            status = process.wait()

    result = make_result(endings["result"]) if "result" in endings else None
    if result is not None and status == 0:
        return result
    error = _error(endings, status, folder)
    error.result = result
    raise error


def saved_at(path: str | os.PathLike[str]) -> Callable[[Event], Saved]:
    absolute = Path(path).expanduser().absolute()
    return lambda rendered: Saved(rendered, absolute)


def _follow(process: Process, request: Request, progress: Progress) -> dict[str, Event]:
    """Serves the binary until it ends. Returns its result and its error, by their kind."""
    endings: dict[str, Event] = {}
    for event in process.events():
        match event.get("event", ""):
            case "questions":
                process.send(request.functions[event["function"]].answer(event["code"]))
                progress.advance(answered=len(event["code"]))
            case "begin":
                progress.begin(event["work"], event["reused"], event["to_do"])
            case "advance":
                progress.advance(stored=1, from_cache=event["from_cache"])
            case "end":
                progress.end()
            case "message":
                progress.message(event["text"])
            case "warning":
                # The level is that of the user's call.
                warnings.warn(event["text"], FlawlabWarning, stacklevel=4)
            case kind:
                endings[kind] = event
    return endings


def _error(endings: Mapping[str, Event], status: int, folder: str) -> FlawlabError:
    if "unknown_key" in endings:
        return _unknown_option(endings["unknown_key"])
    if "error" not in endings:
        ending = f"was ended by signal {-status}" if status < 0 else f"ended with status {status}"
        return FlawlabError(f"the flawlab binary {ending} before it had finished")
    event = endings["error"]
    # A table is known by its name alone, and its temporary folder is gone.
    message, *causes = (text.replace(folder + os.sep, "") for text in [event["message"], *event["causes"]])
    error: FlawlabError = ERRORS[event["kind"]](message)
    for effect, cause in itertools.pairwise([error, *map(FlawlabError, causes)]):
        effect.__cause__ = cause
    return error


def _unknown_option(event: Event) -> UnknownOptionError:
    given, *known = (key.replace("-", "_") for key in [event["key"], *event["known"]])
    close = difflib.get_close_matches(given, known, n=1)
    advice = f"did you mean `{close[0]}`?" if close else f"the options are {', '.join(sorted(known))}"
    return UnknownOptionError(f"there is no option `{given}`; {advice}")
