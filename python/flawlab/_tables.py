"""Writing a DataFrame or a `datasets` data set as JSON Lines, which the binary reads as it does any file."""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from flawlab._plain import is_instance, plain
from flawlab.errors import InvalidInputError

Row = dict[str, Any]

# Names such as these say no more than the numbers of the classes do.
NUMBERED_CLASS = re.compile(r"(?:label|class)[ _-]?(\d+)", re.IGNORECASE)
SIGNED_CLASSES = {"neg": 0, "negative": 0, "pos": 1, "positive": 1}


def is_table(value: object) -> bool:
    return is_instance(value, "pandas", "DataFrame") or is_instance(
        value, "datasets", "Dataset", "DatasetDict", "IterableDataset", "IterableDatasetDict"
    )


def write_table(table: Any, path: Path) -> None:
    """Writes the table's rows to `path`, whose last part is what errors call the table."""
    count = 0
    with path.open("wb") as file:
        for count, row in enumerate(_rows(table), start=1):
            line = json.dumps(plain(row, _as_text), ensure_ascii=False)
            try:
                # Bytes that are not UTF-8 go into the file as they are, for the binary to decode.
                file.write(line.encode("utf-8", "surrogateescape") + b"\n")
            except UnicodeEncodeError as error:
                raise InvalidInputError(f"{path.name}: row {count} holds text that is not Unicode") from error
    if count == 0:
        raise InvalidInputError(f"{path.name} has no rows")


def _as_text(value: object) -> str:
    return value.decode("utf-8", "surrogateescape") if isinstance(value, bytes | bytearray) else str(value)


def _rows(table: Any) -> Iterator[Row]:
    if is_instance(table, "pandas", "DataFrame"):
        return _frame_rows(table)
    return _split_rows(table) if isinstance(table, Mapping) else _dataset_rows(table)


def _frame_rows(frame: Any) -> Iterator[Row]:
    """An index with a name counts as a column, as after `set_index("id")`. Any other is left out."""
    columns = {}
    for name, column in frame.items():
        if str(name) in columns:
            raise InvalidInputError(f"the DataFrame has two columns named `{name}`; drop or rename one")
        # Going by columns keeps their types, where going by rows would make floats of integers.
        columns[str(name)] = column.array
    for level, name in enumerate(frame.index.names):
        if name is not None:
            columns.setdefault(str(name), frame.index.get_level_values(level).array)
    for cells in zip(*columns.values(), strict=True):
        yield dict(zip(columns, cells, strict=True))


def _split_rows(splits: Mapping[str, Any]) -> Iterator[Row]:
    """The keys name the splits, and replace a `split` column."""
    # `load_dataset` calls a whole file `train`, which says nothing of the splits in it.
    if list(splits) == ["train"]:
        yield from _dataset_rows(splits["train"])
        return
    for split, dataset in splits.items():
        for row in _dataset_rows(dataset):
            others = {name: cell for name, cell in row.items() if name.strip().lower() != "split"}
            yield {**others, "split": str(split)}


def _dataset_rows(dataset: Any) -> Iterator[Row]:
    features = dataset.features or {}
    # A format such as `torch` may hide columns.
    for row in dataset.with_format(None):
        yield {name: _decoded(cell, features.get(name)) for name, cell in row.items()}


def _decoded(cell: Any, feature: Any) -> Any:
    if cell is None:
        return None
    if isinstance(cell, list):
        return [_decoded(item, getattr(feature, "feature", None)) for item in cell]
    if is_instance(feature, "datasets", "ClassLabel"):
        # The number alone would be wrong where class 0 is the vulnerable one.
        return _class_value(feature.int2str(cell)) if cell >= 0 else None
    if getattr(feature, "dtype", None) == "float32":
        import numpy

        return numpy.float32(cell)
    return cell


def _class_value(name: str) -> int | str:
    if numbered := NUMBERED_CLASS.fullmatch(name):
        return int(numbered[1])
    return SIGNED_CLASSES.get(name.lower(), name)
