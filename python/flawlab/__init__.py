"""Evaluate and train models that find security flaws, beside baselines that understand nothing.

    import flawlab

    def mentions_strcpy(functions):
        return ["strcpy" in code for code in functions]

    report = flawlab.evaluate(data="starter", models=[mentions_strcpy, "null:tokens"])
    report.results      # The scores, as in the JSON report.
    report.samples()    # A DataFrame with one row for each answer.

Every flag of a command is a keyword argument of its function, with `_` in place of `-`.
"""

from flawlab import data
from flawlab._binary import find_binary
from flawlab._commands import estimate, evaluate, report, scan, train
from flawlab._results import Report, Result, Saved, Scan
from flawlab.errors import (
    FlawlabError,
    FlawlabWarning,
    FunctionError,
    InvalidInputError,
    NotAnalysedError,
    UnfinishedError,
    UnknownOptionError,
)

__all__ = [
    "FlawlabError",
    "FlawlabWarning",
    "FunctionError",
    "InvalidInputError",
    "NotAnalysedError",
    "Report",
    "Result",
    "Saved",
    "Scan",
    "UnfinishedError",
    "UnknownOptionError",
    "data",
    "estimate",
    "evaluate",
    "find_binary",
    "report",
    "scan",
    "train",
]
