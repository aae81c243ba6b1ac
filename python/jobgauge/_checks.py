"""Checks the arguments of public functions. A check returns the value, or raises and names it."""

import math
import numbers
import os
from collections.abc import Collection, Mapping
from typing import Any

# The intervals that a recorder accepts.
MIN_INTERVAL_SECONDS, MAX_INTERVAL_SECONDS = 0.01, 86400
MAX_METADATA_DEPTH = 8


def _wrong(name: str, valid: str, value: object) -> str:
    return f"{name} must be {valid}, not {value!r}"


def whole(name: str, value: object, least: int | None = None) -> int:
    valid = "a whole number" if least is None else f"a whole number of {least} or more"
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(_wrong(name, valid, value))
    if not float(value).is_integer() or (least is not None and float(value) < least):
        raise ValueError(_wrong(name, valid, value))
    return int(float(value))


def number(name: str, value: object, valid: str, low: float, high: float) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(_wrong(name, valid, value))
    if not low <= float(value) <= high:
        raise ValueError(_wrong(name, valid, value))
    return float(value)


def seconds(name: str, value: object) -> float:
    return number(name, value, "a number of seconds above 0", 1e-9, 1e9)


def seconds_between(name: str, value: object, low: float, high: float) -> float:
    return number(name, value, f"a number of seconds from {low:g} to {high:g}", low, high)


def choice(name: str, value: object, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(_wrong(name, f"one of {', '.join(choices)}", value))
    return value


def path(name: str, value: object) -> str:
    if not isinstance(value, (str, os.PathLike)):
        raise TypeError(_wrong(name, "a path", value))
    if "\0" in os.fsdecode(value):
        raise ValueError(_wrong(name, "a path", value))
    return os.fsdecode(value)


def folder(name: str, value: object) -> str:
    """Absolute, so that it stays the same folder in a worker, or after the job's chdir."""
    return os.path.abspath(os.path.expanduser(path(name, value)))


def mapping(value: object) -> Mapping[Any, Any]:
    if value is not None and not isinstance(value, Mapping):
        raise TypeError(f"metadata must be a mapping or None, not {type(value).__name__}")
    return value or {}


def _plain(value: Any, depth: int) -> Any:
    if value is None or type(value) in (str, int, bool):
        return value
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, numbers.Real) and math.isfinite(value):
        return float(value)
    if isinstance(value, Mapping) and depth:
        return {str(key): _plain(item, depth - 1) for key, item in value.items()}
    if isinstance(value, (list, tuple)) and depth:
        return [_plain(item, depth - 1) for item in value]
    try:
        return str(value)
    except Exception:  # Printing a tensor needs GPU memory, of which there may be none.
        return f"<{type(value).__name__}>"


def metadata(given: object) -> dict[str, Any]:
    """A copy that JSON can hold, and that keeps none of the job's tensors alive."""
    return {str(key): _plain(item, MAX_METADATA_DEPTH) for key, item in mapping(given).items()}
