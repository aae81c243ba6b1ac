"""Words the few lines under a cell."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from .._native import format_duration, format_size
from ._cells import Cells

Summary = dict[str, Any]

PHASE = "cell"
_MOST_SOURCE_CHARACTERS = 100
# A kernel's own memory moves by less.
_LEAST_TOLD_BYTES = 1 << 20
_LEAST_DOUBT_BYTES, _LEAST_DOUBT_SHARE = 16 << 20, 0.1
# Starting and stopping take about 1 ms of CPU time, which would be most of a briefer cell's.
_LEAST_SECONDS_FOR_CPU = 0.01
_GPU_METERS = re.compile(r"^  (?:GPU|Tensors).*\n?(?:   .*\n?)*", re.MULTILINE)
_CAUSES = {
    "oom_kill": "lost a process to the OOM killer",
    "gpu_oom": "ran out of GPU memory",
    "memory_error": "ran out of memory",
}


def join(lines: Iterable[str]) -> str:
    """Control characters are spelled out, since a terminal or a notebook would act on them."""
    return "\n".join(
        "".join(each if each.isprintable() else ascii(each)[1:-1] for each in line)
        for line in lines
    )


def _probably(summary: Summary) -> str:
    return "probably " if summary["outcome"]["confidence"] == "probable" else ""


def headline(
    subject: str, summary: Summary, seconds: float, error: type[BaseException] | None
) -> str:
    if cause := _CAUSES.get(summary["outcome"]["kind"]):
        ending = f"{_probably(summary)}{cause} after"
    elif error is None:
        ending = "finished in"
    elif error.__name__ in ("KeyboardInterrupt", "CancelledError"):
        ending = "was interrupted after"
    else:
        ending = f"raised {error.__name__} after"
    return f"{subject} {ending} {format_duration(seconds)}"


def headline_of_death(summary: Summary) -> str:
    is_oom = summary["outcome"]["kind"] == "oom_kill"
    ending = f"{_probably(summary)}ran out of memory and was killed" if is_oom else "ended"
    duration = format_duration(summary["wall_seconds"] or 0)
    return f"An earlier kernel {ending} in its cell {summary['name']}, after {duration}"


def _change(added: float, kept: float) -> str:
    text = "nothing added" if added < _LEAST_TOLD_BYTES else f"{format_size(added)} added"
    if abs(kept) >= _LEAST_TOLD_BYTES:
        return f"{text}, {format_size(abs(kept))} {'kept' if kept > 0 else 'freed'}"
    return text if added < _LEAST_TOLD_BYTES else f"{text}, none kept"


def _memory(
    summary: Summary, start_bytes: float | None, end_bytes: float | None, room_bytes: float
) -> str:
    peak, limit = summary["memory"]["peak_bytes"], summary["allocation"]["memory_bytes"]
    text = f"  Memory   peak {format_size(peak)}"
    if limit and summary["allocation"]["memory_is_enforced"]:
        text += f" of {format_size(limit)}"
    if start_bytes is not None and end_bytes is not None:
        text += f", {_change(peak - start_bytes, end_bytes - start_bytes)}"
    possible = summary["memory"]["possible_peak_bytes"] or 0
    reachable = min(possible, (start_bytes or peak) + room_bytes)
    if reachable - peak > max(_LEAST_DOUBT_BYTES, _LEAST_DOUBT_SHARE * peak):
        text += f"; between readings it may have reached {format_size(possible)}"
    return text


def figures(
    summary: Summary,
    run: object,
    seconds: float,
    start_bytes: float | None = None,
    end_bytes: float | None = None,
    room_bytes: float = float("inf"),
) -> Iterator[str]:
    """The GPUs' lines are those of the report, which is the `str` of `run`.

    `room_bytes` is the most that the cell can have taken.
    """
    cpu_seconds = summary["cpu"]["seconds"]
    if cpu_seconds is not None and seconds >= _LEAST_SECONDS_FOR_CPU:
        yield f"  CPU      {format_duration(cpu_seconds)}, {cpu_seconds / seconds:.2f} cores"
    if summary["memory"]["peak_bytes"] is not None:
        yield _memory(summary, start_bytes, end_bytes, room_bytes)
    if summary["gpus"] or summary["allocators"]:
        meters = "".join(str(run).split("\n\n")[1:2])
        yield from "".join(_GPU_METERS.findall(meters)).splitlines()


def _place(label: str, place: dict[str, Any] | None, cells: Cells) -> Iterator[str]:
    if not place:
        return
    in_cells = [frame for frame in place["stack"] if frame["file"] in cells.numbering]
    if not in_cells and any("/IPython/" in frame["file"] for frame in place["stack"]):
        return  # IPython's own work, such as displaying a value
    text = f"  {label:8} {cells.name(place)}"
    if in_cells and any(in_cells[-1][key] != place[key] for key in ("file", "line")):
        text += f", called from {cells.name(in_cells[-1])}"
    if place.get("added_bytes"):
        text += f", grew by {format_size(place['added_bytes'])}"
    yield text
    if source := cells.source(place):
        is_long = len(source) > _MOST_SOURCE_CHARACTERS
        yield f"{'':13}{source[:_MOST_SOURCE_CHARACTERS]}{'...' * is_long}"


def explanations(summary: Summary, cells: Cells, has_died: bool = False) -> Iterator[str]:
    outcome, peak = summary["outcome"], summary["code"]["peak"]
    yield from _place("Peak at", peak, cells)
    # The traceback explains any other failure.
    if has_died or outcome["kind"] not in ("success", "failure") or outcome["limit"]:
        where = outcome["where"]
        if where and not outcome["exception"] and not (peak and peak["stack"] == where["stack"]):
            yield from _place("Last at", where, cells)
        for sentence in outcome["evidence"]:
            if not sentence.startswith("The tracked block"):
                yield f"  {cells.rename(sentence)}"
    for finding in summary["findings"]:
        yield "  " + cells.rename(finding["message"]).replace(f', during "{PHASE}"', "")
        yield f"    {cells.rename(finding['suggestion'])}"
