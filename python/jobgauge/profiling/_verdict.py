"""The answer of a leak check, and how it follows from the trends of the meters."""

import linecache
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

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
_MOST_LINES = 5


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
    for unit in ("B", "KiB", "MiB"):
        if amount < 999.5:
            return f"{amount:.3g} {unit}"
        amount /= 1024
    return f"{amount:.3g} GiB"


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
        least = max(64, 8 * heap.unseen_per_call)  # tracing itself disturbs the heap
        is_more = heap.shape is Shape.RISING and rest > max(python.per_call / 10, least)
        native = heap._replace(per_call=rest, shape=Shape.RISING if is_more else Shape.SETTLED)
    explained = sum(one.per_call for one in (python, native) if not one.is_still)
    # Pages come and go for many reasons, so they count only for what no allocator admits to.
    if resident.shape is Shape.RISING and resident.per_call > 2 * explained + 512:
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
    for (path, number), size in grown.most_common(_MOST_LINES):
        if size < total / 20:
            break
        if (path, number) == ARGUMENTS:
            text.append(f"  {size / total:4.0%}  its arguments, which it keeps")
            continue
        where.append(f"{path}:{number}")
        text.append(f"  {size / total:4.0%}  {quote((path, number))}")
    return where, text


def judge(name: str, calls: int, kinds: Mapping[Kind, Trend], grown: Counter[Line]) -> Verdict:
    """`grown` is what each line has added in the last of the calls."""
    rising = {kind: one.per_call for kind, one in kinds.items() if one.shape is Shape.RISING}
    if rising:
        kind = next(iter(rising))
        sizes = {other: size for other, size in rising.items() if other not in _COUNTED}
        where, lines = _blame(grown) if "python" in rising else ([], [])
        amounts = "; ".join(_amount(*item) for item in rising.items())
        caveat = f"It still grew after {calls} calls; only a cache of more entries would do so too."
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
        if not one.is_still:
            how = "ever more slowly, as a cache does" if one.shape is Shape.SLOWING else "unevenly"
            reason = f"in {calls} calls, {_NOUNS[kind]} grew {how}. More calls may settle it"
            return undecided(name, calls, reason)
    unseen = _size(max(kinds["python"].unseen_per_call, kinds["native"].unseen_per_call))
    text = f"{name} does not leak: after {calls} calls nothing grows, to within {unseen} a call."
    return Verdict(False, calls, text, bytes_per_call=0)
