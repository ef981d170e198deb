"""The commands that evaluate, train, report and scan."""

from collections.abc import Sequence
from typing import Any

from flawlab._call import DEFAULT_BATCH_SIZE, call, saved_at
from flawlab._request import as_list
from flawlab._results import Report, Result, Saved, Scan
from flawlab._types import Columns, Data, Model, PathLike
from flawlab.errors import InvalidInputError


def evaluate(
    data: Data,
    models: Model | Sequence[Model],
    task: str | Sequence[str] = "detect",
    *,
    split: str | None = None,
    paired: bool | None = None,
    limit: int | None = None,
    seed: int | None = None,
    threshold: float | None = None,
    map: Columns | None = None,
    out: PathLike | None = None,
    function_batch_size: int = DEFAULT_BATCH_SIZE,
    quiet: bool = False,
    **options: Any,
) -> Report:
    """Asks models about a data set, and scores them beside baselines, as `flawlab eval` does.

    Args:
        data: A path, a hub address, `"starter"`, a DataFrame or a data set of the `datasets` library.
        models: Names such as `"hf:ORG/NAME"`, trained models, or functions. A function takes a list of
            code strings, and returns as many scores, verdicts or answer dictionaries. It is asked anew
            in every call, while a named model's stored answers are reused.
        task: `"detect"`, `"assess"`, `"locate"`, `"describe"`, `"classify"` or several of them.
            `"all"` is the first four, and `"complete"` stands alone.
        split: The split to test on, or `"all"`. The default is `"test"` where the data has one.
        paired: Adds each function's fix as a safe sample.
        limit: Draws at most this many samples, in whole pairs.
        seed: Decides every random draw.
        threshold: The score from which a function is flagged. The default is 0.5.
        map: The column that holds a field, such as `{"code": "func"}`.
        out: The run's folder. The default is one under `flawlab-runs/`.
        function_batch_size: The most code strings that a function gets at once.
        quiet: Shows no progress and no messages.
        options: Any other flag of `flawlab eval`, such as `max_input=512`.
    """
    arguments = dict(
        data=data,
        model=_models(models, options),
        task=task,
        split=split,
        paired=paired,
        limit=limit,
        seed=seed,
        threshold=threshold,
        map=map,
        out=out,
        **options,
    )
    return call("eval", arguments, Report, quiet, function_batch_size)


def estimate(
    data: Data,
    models: Model | Sequence[Model],
    task: str | Sequence[str] = "detect",
    *,
    quiet: bool = False,
    **options: Any,
) -> Result:
    """Says what `evaluate` would still ask and what that may cost, as `flawlab eval --dry-run` does.

    It takes the arguments of `evaluate`, such as `price="openai:NAME=1.25,10"`, and sends nothing.
    """
    arguments = dict(data=data, model=_models(models, options), task=task, **options)
    return call("estimate", arguments, Result, quiet)


def train(
    data: Data,
    out: PathLike,
    *,
    task: str | None = None,
    method: str | None = None,
    base: PathLike | None = None,
    epochs: int | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    seed: int | None = None,
    quiet: bool = False,
    **options: Any,
) -> Saved:
    """Trains a model into the folder `out`, as `flawlab train` does. `evaluate` takes the result as a model.

    Args:
        data: What `evaluate` takes. Its train and validation splits are used.
        out: The model's folder. After an interruption, the same call goes on in it.
        task: What to learn. The default is `"detect"`.
        method: Such as `"full"`, `"lora"`, `"linevul"` or `"devign"`.
        base: The model to start from, as `"hf:ORG/NAME"` or a folder.
        epochs: The most passes over the data. This and the next two have defaults by method.
        batch_size: The samples in each step.
        learning_rate: The optimizer's highest rate.
        seed: Decides every random draw.
        quiet: Shows no progress and no messages.
        options: Any other flag of `flawlab train`, such as `lora_rank=8`.
    """
    arguments = dict(
        data=data,
        out=out,
        task=task,
        method=method,
        base=base,
        epochs=epochs,
        seed=seed,
        batch_size=batch_size,
        learning_rate=learning_rate,
        **options,
    )
    return call("train", arguments, saved_at(out), quiet)


def report(
    runs: PathLike | Report | Sequence[PathLike | Report],
    *,
    output: PathLike | None = None,
    format: str | None = None,
    labels: Data | None = None,
    threshold: float | None = None,
    missing: str | None = None,
    quiet: bool = False,
    **options: Any,
) -> Report:
    """Scores and compares stored runs without asking their models, as `flawlab report` does.

    Args:
        runs: The folders of runs. A report stands for the folders that it was made from.
        output: A file to write the report to, such as `"report.html"`.
        format: The format of `output`, where its ending does not tell.
        labels: A data set whose ground truth the answers are scored against.
        threshold: The score from which a function is flagged.
        missing: What a question without an answer counts as.
        quiet: Shows no progress and no messages.
        options: Any other flag of `flawlab report`.
    """
    if format is not None and output is None and "out" not in options:
        raise InvalidInputError("`format` is the format of a file, so it needs `output`")
    if options.get("figure") is not None and output is None and "out" not in options:
        raise InvalidInputError("`figure` is written to a file, so it needs `output`")
    folders = [folder for run in as_list(runs) for folder in (run.runs if isinstance(run, Report) else [run])]
    arguments = dict(
        runs=folders,
        output=output,
        format=format,
        labels=labels,
        threshold=threshold,
        missing=missing,
        **options,
    )
    return call("report", arguments, Report, quiet)


def scan(
    paths: PathLike | Sequence[PathLike],
    *,
    models: Model | Sequence[Model] = (),
    analyzers: Sequence[str] | None = None,
    fix: bool | None = None,
    diff: bool | None = None,
    output: PathLike | None = None,
    function_batch_size: int = DEFAULT_BATCH_SIZE,
    quiet: bool = False,
    **options: Any,
) -> Scan:
    """Runs static analyzers over C and C++ files, as `flawlab scan` does. Findings raise no error.

    Args:
        paths: Files, folders or a `compile_commands.json`.
        models: Models or functions that also rank the files' functions, under the result's `functions`.
        analyzers: Runs only these. The default is all that are installed.
        fix: Repairs in place what needs no model.
        diff: Gives those repairs under each file's `diff`, and changes no file.
        output: A file to write the findings to, such as `"findings.sarif"`.
        function_batch_size: The most code strings that a function gets at once.
        quiet: Shows no progress and no messages.
        options: Any other flag of `flawlab scan`, such as `include=["src"]`.
    """
    arguments = dict(
        paths=paths,
        model=_models(models, options),
        analyzers=analyzers,
        fix=fix,
        diff=diff,
        output=output,
        **options,
    )
    return call("scan", arguments, Scan, quiet, function_batch_size)


def _models(models: Any, options: dict[str, Any]) -> list[Any]:
    if "model" in options:
        raise InvalidInputError("the argument is called `models`, and takes one model or a list of them")
    return list(as_list(models))
