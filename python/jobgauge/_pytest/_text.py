"""The words of the plugin: a failure's message, and the tables at the end."""

from collections.abc import Iterator, Sequence
from pathlib import PurePath

from .._native import format_duration, format_size
from ._meter import Place, Usage

_HEAVIEST = 5
_LEAST_HEAVY_BYTES = 1 << 20


def printable(text: str) -> str:
    """A test's id or a file's name may hold anything, which a terminal must not act on."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def _place(place: Place, root: PurePath) -> str:
    path = PurePath(place["file"])
    shown = path.relative_to(root) if path.is_relative_to(root) else path
    return printable(f"{shown}:{place['line']} in {place['function']}")


def _lines(usage: Usage, root: PurePath) -> list[str]:
    lines = [f"{format_size(each['bytes'])} at {_place(each, root)}" for each in usage["lines"]]
    if usage["waiting"]:
        lines.append(f"while the test waited at {_place(usage['waiting'], root)}")
    return lines


def excess(usage: Usage, limit: int, root: PurePath, test: str) -> str:
    """The start of its first line is all that pytest's short summary shows."""
    added, allowed = format_size(usage["added_bytes"]), format_size(limit)
    over = format_size(usage["added_bytes"] - limit)
    verdict = f"added {added}, over max_memory of {allowed} by {over}"
    lines = _lines(usage, root) or [f"in the test at {printable(test)}; no sample caught the line"]
    return "\n  ".join([verdict, *lines])


def table(tests: Sequence[tuple[str, float, Usage]]) -> Iterator[str]:
    """Takes each test's id, duration and usage."""
    yield f"{'Added':>10}{'Peak':>11}{'CPU time':>11}{'Time':>11}  Test"
    for name, seconds, usage in tests:
        sizes = f"{format_size(usage['added_bytes']):>10}{format_size(usage['peak_bytes']):>11}"
        times = f"{format_duration(usage['cpu_seconds']):>11}{format_duration(seconds):>11}"
        yield f"{sizes}{times}  {printable(name)}"


def heaviest(tests: Sequence[tuple[str, float, Usage]], root: PurePath) -> Iterator[str]:
    for name, _, usage in sorted(tests, key=lambda test: -test[2]["added_bytes"])[:_HEAVIEST]:
        if usage["added_bytes"] >= _LEAST_HEAVY_BYTES:
            yield f"{format_size(usage['added_bytes']):>10}  {printable(name)}"
            yield from (f"{'':14}{line}" for line in _lines(usage, root))
