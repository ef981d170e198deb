"""The types of the commands' arguments."""

import os
from collections.abc import Mapping
from typing import Any, Protocol, TypeAlias

from flawlab._functions import Function


class Frame(Protocol):
    """A `pandas.DataFrame`."""

    @property
    def columns(self) -> Any: ...


class Dataset(Protocol):
    """A `Dataset`, `DatasetDict` or `IterableDataset` of the `datasets` library."""

    @property
    def column_names(self) -> Any: ...


PathLike: TypeAlias = str | os.PathLike[str]
Data: TypeAlias = PathLike | Frame | Dataset
Model: TypeAlias = PathLike | Function
Columns: TypeAlias = Mapping[str, str]
"""The column that holds each field, such as `{"code": "func"}`."""
