"""The verdict of a leak check, and how it follows from the trend of each kind of resource."""

import linecache
import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from .._native import format_size
from ._lines import ARGUMENTS, Line
from ._trend import Shape, Trend

Kind = Literal["python", "native", "gpu", "descriptors", "threads"]

_NOUNS: dict[Kind, str] = {
    "threads": "threads",
    "descriptors": "file descriptors",
    "gpu": "GPU memory",
    "python": "Python memory",
    "native": "native memory",
}
_COUNTED = ("threads", "descriptors")
_MAX_LINES = 5
# A line with a smaller share of the growth is not worth naming.
MIN_LINE_SHARE = 1 / 20
# Beside a Python leak, the rest of malloc's growth is a native leak only above all of these: bytes
# a call, a multiple of the heap's resolution, and a share of the Python leak. Tracing itself
# disturbs the heap by less.
_NATIVE_MIN_BYTES, _NATIVE_MIN_RESOLUTIONS, _NATIVE_MIN_SHARE = 64, 8, 1 / 10
# Pages come and go for many reasons. Resident memory counts only if it grows by more than this
# multiple of what the allocators report, plus so many bytes a call.
_RESIDENT_MIN_RATIO, _RESIDENT_MIN_BYTES = 2, 512


@dataclass(frozen=True)
class Verdict:
    """Prints as a short explanation."""

    leaks: bool | None  # None if it cannot tell
    calls: int
    explanation: str = field(repr=False)
    kind: Kind | None = None
    bytes_per_call: int | None = None  # 0 without a leak, None if it cannot tell
    count_per_call: float | None = None  # of descriptors or threads, if that is the kind
    where: list[str] = field(default_factory=list)  # "file:line", the largest first

    def __str__(self) -> str:
        return self.explanation

    def __bool__(self) -> bool:
        raise TypeError("a verdict has three answers: read .leaks, which is True, False or None")


def _size(amount: float) -> str:
    """Rounded up, since a fraction of a byte for each call is not nothing."""
    return format_size(math.ceil(amount))


def _amount(kind: Kind, per_call: float) -> str:
    if kind in _COUNTED:
        return f"{_NOUNS[kind]}, {per_call:.3g} a call"
    return f"{_NOUNS[kind]}, {_size(per_call)} a call"


def by_kind(meters: Mapping[str, Trend]) -> dict[Kind, Trend]:
    """The meters overlap. This counts each byte once, and puts the kinds in order of blame."""
    python, heap, resident = meters["python"], meters["heap"], meters["resident"]
    native = heap
    if python.shape is Shape.RISING:
        rest = heap.per_call - python.per_call
        least = max(_NATIVE_MIN_BYTES, _NATIVE_MIN_RESOLUTIONS * heap.resolution_per_call)
        least = max(least, _NATIVE_MIN_SHARE * python.per_call)
        is_more = heap.shape is Shape.RISING and rest > least
        native = heap._replace(per_call=rest, shape=Shape.RISING if is_more else Shape.SETTLED)
    explained = sum(one.per_call for one in (python, native) if not one.has_stopped)
    least = _RESIDENT_MIN_RATIO * explained + _RESIDENT_MIN_BYTES
    if resident.shape is Shape.RISING and resident.per_call > least:
        own = python.per_call if python.shape is Shape.RISING else 0
        native = resident._replace(per_call=resident.per_call - own)
    host: list[tuple[Kind, Trend]] = [("python", python), ("native", native)]
    return {
        "threads": meters["threads"],
        "descriptors": meters["descriptors"],
        "gpu": meters["gpu"],
        **dict(sorted(host, key=lambda item: -item[1].per_call)),
    }


def undecided(name: str, calls: int, reason: str) -> Verdict:
    return Verdict(None, calls, f"Cannot tell whether {name} leaks: {reason}.")


def quote(line: Line) -> str:
    text = f"{line[0]}:{line[1]}  {linecache.getline(*line).strip()}"
    return "".join(letter if letter.isprintable() else "?" for letter in text)


def _blame(grown: Counter[Line]) -> tuple[list[str], list[str]]:
    where, text, total = [], [], sum(grown.values())
    for (path, number), size in grown.most_common(_MAX_LINES):
        if size < MIN_LINE_SHARE * total:
            break
        if (path, number) == ARGUMENTS:
            text.append(f"  {size / total:4.0%}  its arguments, which it keeps")
            continue
        where.append(f"{path}:{number}")
        text.append(f"  {size / total:4.0%}  {quote((path, number))}")
    return where, text


def judge(
    name: str, calls: int, kinds: Mapping[Kind, Trend], grown: Counter[Line], history: float = 0
) -> Verdict:
    """`grown` is what each line has added in the last of the calls. `history` is bytes a call."""
    rising = {kind: one.per_call for kind, one in kinds.items() if one.shape is Shape.RISING}
    if rising:
        kind = next(iter(rising))
        sizes = {other: size for other, size in rising.items() if other not in _COUNTED}
        where, lines = _blame(grown) if "python" in rising else ([], [])
        amounts = "; ".join(_amount(*item) for item in rising.items())
        caveat = (
            f"It was still growing after {calls} calls. "
            "A cache that takes more calls than that to fill would look the same."
        )
        return Verdict(
            True,
            calls,
            "\n".join([f"{name} leaks {amounts}.", *lines, caveat]),
            kind,
            round(rising[kind] if kind == "gpu" else sum(sizes.values())),
            rising[kind] if kind in _COUNTED else None,
            where,
        )
    for kind, one in kinds.items():
        if not one.has_stopped:
            how = "ever more slowly, as a cache does" if one.shape is Shape.SLOWING else "unevenly"
            reason = f"in {calls} calls, {_NOUNS[kind]} grew {how}. More calls may give an answer"
            return undecided(name, calls, reason)
    unseen = _size(max(kinds["python"].resolution_per_call, kinds["native"].resolution_per_call))
    text = f"{name} does not leak: in {calls} calls, any growth was below {unseen} a call."
    if history:
        text += f"\nNot counted: about {_size(history)} a call for a history of numbers or text."
    return Verdict(False, calls, text, bytes_per_call=0)
