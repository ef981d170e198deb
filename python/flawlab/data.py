"""Counting, checking, mining, converting, splitting and pooling data sets, as `flawlab data` does.

Each function takes the data that `flawlab.evaluate` does, and any flag of its command as a keyword.
"""

from collections.abc import Sequence
from typing import Any

from flawlab._call import call, saved_at
from flawlab._results import Result, Saved
from flawlab._types import Columns, Data, PathLike

__all__ = ["check", "convert", "mine", "pool", "split", "stats"]


def stats(data: Data, *, map: Columns | None = None, quiet: bool = False, **options: Any) -> Result:
    """Counts a data set's rows, samples, classes and pairs, and says which columns were read."""
    return call("stats", dict(data=data, map=map, **options), Result, quiet)


def check(
    data: Data | Sequence[Data], *, map: Columns | None = None, quiet: bool = False, **options: Any
) -> Result:
    """Finds duplicates, contradictions, leaks across splits or data sets, and shortcuts to the label."""
    return call("check", dict(data=data, map=map, **options), Result, quiet)


def mine(
    repo: PathLike | Sequence[PathLike],
    advisories: PathLike | Sequence[PathLike],
    output: PathLike,
    *,
    since: str | None = None,
    quiet: bool = False,
    **options: Any,
) -> Saved:
    """Adds the pairs that the advisories' fixes give to the JSON Lines file `output`."""
    request = dict(repo=repo, advisories=advisories, output=output, since=since, **options)
    return call("mine", request, saved_at(output), quiet)


def convert(
    data: Data, output: PathLike, *, paired: bool | None = None, quiet: bool = False, **options: Any
) -> Saved:
    """Writes a data set to the JSON Lines file `output`, in flawlab's own layout."""
    return call("convert", dict(data=data, output=output, paired=paired, **options), saved_at(output), quiet)


def split(
    data: Data,
    output: PathLike,
    *,
    by: str | None = None,
    seed: int | None = None,
    quiet: bool = False,
    **options: Any,
) -> Saved:
    """Splits a data set 80/10/10 into the JSON Lines file `output`. Related samples stay together."""
    return call("split", dict(data=data, output=output, by=by, seed=seed, **options), saved_at(output), quiet)


def pool(data: Sequence[Data], output: PathLike, *, quiet: bool = False, **options: Any) -> Saved:
    """Merges data sets into the JSON Lines file `output`, without duplicates and contradictions."""
    return call("pool", dict(data=data, output=output, **options), saved_at(output), quiet)
