"""Turning the values of NumPy, pandas and PyTorch into those that JSON has."""

import datetime
import enum
import math
import numbers
import sys
from collections.abc import Callable, Mapping
from collections.abc import Set as AbstractSet
from decimal import Decimal
from typing import Any


def plain(value: Any, convert_other: Callable[[Any], Any]) -> Any:
    """Returns `value` as JSON's types, with `None` for whatever is missing or is no finite number.

    `convert_other` gets each value of a type that is not known here.
    """
    if isinstance(value, enum.Enum):
        return plain(value.value, convert_other)
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if _is_missing_in_pandas(value):
        return None
    if is_instance(value, "numpy", "floating"):
        # Through its shortest text, a 32-bit 4.3 stays 4.3 and does not become 4.300000190734863.
        return plain(float(str(value)), convert_other)
    if is_instance(value, "numpy", "datetime64"):
        return plain(value.astype("datetime64[s]").item(), convert_other)
    if isinstance(value, Mapping):
        return {str(key): plain(item, convert_other) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [plain(item, convert_other) for item in value]
    if isinstance(value, AbstractSet):
        # A set's own order differs from one process to the next.
        return sorted((plain(item, convert_other) for item in value), key=_numbers_before_text)
    if isinstance(value, datetime.date):
        return value.isoformat()
    if hasattr(value, "tolist") and type(listed := value.tolist()) is not type(value):
        return plain(listed, convert_other)
    if isinstance(value, Decimal | numbers.Real):
        return plain(float(value), convert_other)
    return convert_other(value)


def is_instance(value: object, module: str, *classes: str) -> bool:
    """Works as `isinstance` without importing `module`, whose objects exist only once it is imported."""
    found = (getattr(sys.modules.get(module), name, None) for name in classes)
    return any(isinstance(kind, type) and isinstance(value, kind) for kind in found)


def _is_missing_in_pandas(value: object) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and (value is pandas.NA or value is pandas.NaT)


def _numbers_before_text(item: object) -> tuple[float, str]:
    return (item if isinstance(item, int | float) else math.inf, str(item))
