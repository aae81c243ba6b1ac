"""The readings of a leak check, and what grows in them by more than the meters' noise."""

import itertools
import statistics
from array import array
from collections.abc import Iterator, Sequence

from . import _histories
from ._histories import Added
from ._lines import Census
from ._meters import Reading
from ._trend import SIGNIFICANT, Shape, Trend, after_warm_up, trend_of
from ._verdict import Kind, by_kind

# What each meter may drift by. malloc counts the chunks in its per-thread caches as in use.
_NOISE = Reading(
    python=256, objects=2, heap=2048, resident=128 << 10, gpu=0, descriptors=0, threads=0
)
# What a library's threads take from malloc themselves cannot be told from the function's.
_NOISE_BESIDE_THREADS = _NOISE._replace(python=1024, heap=48 << 10, resident=512 << 10)
# The heap may grow by this many times what those threads were seen to take from malloc.
_THREADS_HEAP_MARGIN = 2
# A small Python leak is real if malloc's heap grows by this share of it.
_MIN_HEAP_SHARE = 1 / 4
# What tracing a block takes from malloc is known to within this many bytes.
_TRACING_ERROR = 16


def _spread(values: Sequence[int]) -> int:
    later = after_warm_up(values)
    return max(later) - min(later)


def _without(values: Sequence[int], entries: Sequence[int], tables: Sequence[int]) -> list[int]:
    """A meter's readings, less what each call added to the histories.

    A table that grows adds anything up to its whole size, depending on the meter and on whether the
    old table was traced. So up to that much is taken off, until the call is like the usual one.
    """
    steps = [b - a - own for (a, b), own in zip(itertools.pairwise(values), entries, strict=True)]
    pairs = list(zip(steps, tables, strict=True))
    usual = statistics.median_low([step for step, table in pairs if not table] or [0])
    rest = (step - min(max(step - usual, 0), table) for step, table in pairs)
    return list(itertools.accumulate(rest, initial=values[0]))


class Readings:
    """All their room is taken at the start, so that they do not grow themselves."""

    def __init__(self, most: int) -> None:
        self.count = 0
        self._columns = [array("q", [0]) * most for _ in Reading._fields]
        self._elsewhere = array("q", [0]) * most
        self._elsewhere_in_heap = array("q", [0]) * most
        self._histories = [array("q", [0]) * most for _ in Added._fields]
        self._has_library_threads = False

    def add(self, reading: Reading, census: Census | None, added: Added) -> None:
        if census:
            reading = reading._replace(python=census.own)
            self._elsewhere[self.count] = census.elsewhere
            self._elsewhere_in_heap[self.count] = census.elsewhere_in_heap
            self._has_library_threads |= census.elsewhere > 0
        for column, value in zip(self._columns + self._histories, reading + added, strict=True):
            column[self.count] = value
        self.count += 1

    def last(self) -> Reading:
        return Reading(*(column[self.count - 1] for column in self._columns))

    def added(self, since: int, until: int) -> Reading:
        return Reading(*(column[until] - column[since] for column in self._columns))

    def histories(self) -> Added | None:
        """What they gained in all, unless that is nothing, or too much to be bookkeeping."""
        total = Added(*(sum(column[1 : self.count]) for column in self._histories))
        is_small = total.size <= _histories.MAX_BYTES * (self.count - 1)
        return total if any(total) and is_small else None

    def _judged(self) -> dict[str, Sequence[int]]:
        """Each meter's readings, without the histories."""
        meters: dict[str, Sequence[int]] = {
            name: column[: self.count]
            for name, column in zip(Reading._fields, self._columns, strict=True)
        }
        if self.histories():
            size, blocks, in_heap, tables = (column[1 : self.count] for column in self._histories)
            own = {"python": size, "objects": blocks, "heap": in_heap, "resident": size}
            for name, entries in own.items():
                meters[name] = _without(meters[name], entries, tables)
        return meters

    def is_conclusive(self) -> bool:
        return all(trend.is_conclusive for _, trend in self._trends(self._noise()))

    def kinds(self) -> dict[Kind, Trend]:
        noise = self._wider_noise() if self._native_grows_elsewhere() else self._noise()
        kinds = self._kinds_above(noise)
        # What a library's threads add is not judged, and what they free can hide a leak.
        elsewhere = self._elsewhere[: self.count]
        hidden = trend_of(elsewhere, _spread(elsewhere)).resolution_per_call
        if histories := self.histories():
            hidden += _histories.ROUNDING * histories.blocks / self.count
        native = kinds["native"]
        kinds["native"] = native._replace(resolution_per_call=native.resolution_per_call + hidden)
        return kinds

    def grows_elsewhere(self) -> bool:
        """Such memory may be a library's own, or what a pool made for the function to keep."""
        trend = trend_of(self._elsewhere[: self.count], _NOISE_BESIDE_THREADS.heap)
        return trend.shape is Shape.RISING or self._native_grows_elsewhere()

    def _native_grows_elsewhere(self) -> bool:
        return (
            self._has_library_threads
            and not self._kinds_above(self._noise())["native"].has_stopped
            and self._kinds_above(self._wider_noise())["native"].has_stopped
        )

    def _noise(self) -> Reading:
        noise = _NOISE_BESIDE_THREADS if self._has_library_threads else _NOISE
        blocks = (self.histories() or Added()).blocks
        return noise._replace(heap=noise.heap + _TRACING_ERROR * blocks // SIGNIFICANT)

    def _wider_noise(self) -> Reading:
        """What a library's threads allocate also counts in malloc's heap and in resident memory."""
        noise, columns = self._noise(), (self._elsewhere, self._elsewhere_in_heap)
        pages, heap = (_spread(column[: self.count]) for column in columns)
        heap = _THREADS_HEAP_MARGIN * heap // SIGNIFICANT
        # Small objects take twice their size in pages, so pages get twice that margin.
        return noise._replace(heap=max(noise.heap, heap), resident=max(noise.resident, pages))

    def _trends(self, noises: Reading) -> Iterator[tuple[str, Trend]]:
        for (name, values), noise in zip(self._judged().items(), noises, strict=True):
            yield name, trend_of(values, noise)

    def _always_gains_objects(self) -> bool:
        """In a few calls, one object for each is within the noise."""
        counts = after_warm_up(self._judged()["objects"])
        return all(before < after for before, after in itertools.pairwise(counts))

    def _kinds_above(self, noise: Reading) -> dict[Kind, Trend]:
        trends = dict(self._trends(noise))
        has_stopped = all(trends[name].has_stopped for name in ("objects", "heap"))
        is_in_heap = trends["heap"].per_call > _MIN_HEAP_SHARE * trends["python"].per_call
        is_small_leak = is_in_heap and self._always_gains_objects()
        if has_stopped and not self._has_library_threads and not is_small_leak:
            # A cache that was full already: tracemalloc sees new entries come, and no old ones go.
            trends["python"] = trends["python"]._replace(shape=Shape.SETTLED)
        return by_kind(trends)
