"""Finds the source lines that allocated what Python still holds."""

import _tracemalloc
import itertools
import os
import sysconfig
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

# Each frame slows each allocation, so stacks are traced deeply only to find a library's caller.
FRAMES = 10
DEEP_FRAMES = 200
ARGUMENTS = ("", 0)  # stands for the copies of the arguments that the calls were given
ELSEWHERE = ("", 1)  # and this for a thread that runs only a library's code

_OURS = os.path.dirname(os.path.dirname(__file__)) + os.sep
# Dask's own profiler keeps a little all the time, and a worker weighs its messages, both from
# stacks too deep to be seen whole.
_CLUSTER = ("/distributed/", "/tornado/", "/dask/sizeof.py")
_MEASURING = tuple(
    f"_{name}.py"
    for name in (
        *("caches", "histories", "lines", "meters", "reach", "readings", "stepping", "tensors"),
        *("trend", "verdict", "watch"),
    )
)
_STANDARD = (sysconfig.get_path("stdlib") + os.sep, "<frozen ")
_INSTALLED = (f"{os.sep}site-packages{os.sep}", f"{os.sep}dist-packages{os.sep}")
# Python's allocator leaves larger blocks to malloc.
MAX_POOLED = 512
_PARTS = 8

Line = tuple[str, int]


class Census(NamedTuple):
    """The traced bytes, by whose they are."""

    own: int
    elsewhere: int
    elsewhere_in_heap: int


def _is_users(path: str) -> bool:
    return not path.startswith(_STANDARD) and not any(part in path for part in _INSTALLED)


def _line_of(frames: Sequence[Line], is_whole: bool) -> Line | None:
    """The innermost that the user wrote: `np.ones` allocates, but its caller is to blame."""
    inside = list(itertools.takewhile(lambda frame: not frame[0].startswith(_OURS), frames))
    users = [frame for frame in inside if _is_users(frame[0])]
    if len(inside) < len(frames):
        caller = frames[len(inside)][0]
        if not inside or caller.endswith(_MEASURING):
            return None
        if caller.endswith("_loop.py") and inside[-1][0].endswith(f"{os.sep}copy.py"):
            return ARGUMENTS
    elif (is_whole and not users) or any(part in path for path, _ in inside for part in _CLUSTER):
        return ELSEWHERE
    return (users or inside)[0]


def is_in_library(line: Line) -> bool:
    return not _is_users(line[0])


def _origins(thing: object) -> Iterator[Line | None]:
    traced = _tracemalloc._get_object_traceback
    # A tuple is often an old block from a free list, with no trace. Then its parts tell.
    parts = thing[:_PARTS] if type(thing) is tuple and not traced(thing) else (thing,)
    for frames in filter(None, map(traced, parts)):
        yield _line_of(frames, is_whole=len(frames) < FRAMES)


def is_traced(thing: object) -> bool:
    return _tracemalloc._get_object_traceback(thing) is not None


def origin(thing: object) -> Line | None:
    return next(_origins(thing), None)


def are_from_elsewhere(things: Iterable[object]) -> bool:
    """Whether, as far as is known, all were made on threads that run only a library's code."""
    return {line for thing in things for line in _origins(thing) if line} == {ELSEWHERE}


def callers() -> dict[Line, Line]:
    """From deep stacks: for a line that is blamed in shallow ones, the user's line behind it."""
    held: Counter[tuple[Line | None, Line | None]] = Counter()
    for trace, count in Counter(_tracemalloc._get_traces()).items():
        held[_line_of(trace[2][:FRAMES], False), _line_of(trace[2], False)] += trace[1] * count
    return {
        shallow: deep
        for (shallow, deep), _ in reversed(held.most_common())
        if shallow and deep and deep[0] and is_in_library(shallow)
    }


def _blocks() -> Iterator[tuple[Line, int, int]]:
    """Their line, their size and how many there are."""
    # What a Snapshot is made of. Its statistics take 10 µs for each block, and this a twentieth.
    for trace, count in Counter(_tracemalloc._get_traces()).items():
        if line := _line_of(trace[2], is_whole=len(trace[2]) == trace[-1]):
            yield line, trace[1], count


def held_by_line(except_for: Counter[int] | None = None) -> Counter[Line]:
    """`except_for` says how many blocks of each size to leave out."""
    held: Counter[Line] = Counter()
    skipped = Counter(except_for)
    for line, size, count in _blocks():
        # A line with more of them has blocks of its own that happen to be as large.
        if count <= skipped[size]:
            skipped[size] -= count
        else:
            held[line] += size * count
    return held


def census() -> Census:
    own = elsewhere = in_heap = 0
    for line, size, count in _blocks():
        if line != ELSEWHERE:
            own += size * count
            continue
        elsewhere += size * count
        if size > MAX_POOLED:
            in_heap += size * count
    return Census(own, elsewhere, in_heap)
