"""What the commands return."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

# pandas is slow to import, and `python -m flawlab` does not need it.
if TYPE_CHECKING:
    import pandas

SAMPLE_COLUMNS = [
    "id",
    "name",
    "model",
    "task",
    "variant",
    "repeat",
    "outcome",
    "truth",
    "answer",
    "score",
    "pair",
    "group",
    "text",
]
FINDING_COLUMNS = ["path", "line", "column", "cwe", "message", "analyzer", "rule", "also", "origin", "advice"]


class Result(Mapping[str, Any]):
    """A read-only dictionary of what the command prints with `--json`. It shows as the command's text."""

    def __init__(self, rendered: Mapping[str, Any]) -> None:
        self._value: dict[str, Any] = json.loads(rendered["json"])
        self._text: str = rendered["text"].rstrip()

    def __getitem__(self, key: str) -> Any:
        return self._value[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._value)

    def __len__(self) -> int:
        return len(self._value)

    def __repr__(self) -> str:
        return self._text


class Saved(Result):
    """The result of a command that wrote a model or a data set. It can be passed wherever its path can."""

    def __init__(self, rendered: Mapping[str, Any], path: Path) -> None:
        super().__init__(rendered)
        self.path = path

    def __fspath__(self) -> str:
        return str(self.path)


class Report(Result):
    """Scores with their intervals and baselines. It does not change when its runs' folders do."""

    def __init__(self, rendered: Mapping[str, Any]) -> None:
        super().__init__(rendered)
        self._html: str = rendered["html"]
        self._samples: str = rendered["samples"]
        self.runs = [Path(folder).absolute() for folder in rendered["runs"]]
        """The folders that hold the answers."""

    @property
    def results(self) -> list[dict[str, Any]]:
        """One dictionary for each model, task and variant, with its `metrics` and `baselines`."""
        return list(self["results"])

    @property
    def comparisons(self) -> list[dict[str, Any]]:
        """The difference between every two models, with its interval and p-value."""
        return list(self["comparisons"])

    @property
    def warnings(self) -> list[dict[str, Any]]:
        """What a reader of the scores should know."""
        return list(self["warnings"])

    def samples(self) -> pandas.DataFrame:
        """Returns one row for each answer, as `flawlab report --format samples` does."""
        # `splitlines` would also split at the separators that JSON leaves in a string.
        rows = [json.loads(line) for line in self._samples.split("\n") if line]
        return _frame(rows, list(rows[0]) if rows else SAMPLE_COLUMNS).astype({"score": "float64"})

    def _repr_html_(self) -> str:
        return self._html


class Scan(Result):
    """What the analyzers found in each of the `files`, and how any model ranks the functions."""

    def findings(self) -> pandas.DataFrame:
        """Returns one row for each finding. Its `path` is that of the header, if the flaw lies in one."""
        rows = [
            {**finding, "path": finding.get("file", file["path"])}
            for file in self["files"]
            for finding in file["findings"]
        ]
        return _frame(rows, FINDING_COLUMNS)


def _frame(rows: Sequence[Mapping[str, Any]], columns: Sequence[str]) -> pandas.DataFrame:
    import pandas

    return pandas.DataFrame(rows, columns=columns)
