"""Measures the process after each call of a leak check, without adding to what it measures."""

import contextlib
import dataclasses
import gc
import sys
import time
import tracemalloc
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from . import _exclusive, _lines, _meters
from ._caches import Caches
from ._callables import name_of
from ._context_manager import Steps, context_manager
from ._histories import Histories
from ._meters import Reading
from ._readings import Readings
from ._trend import MIN_READINGS, Shape, Trend
from ._verdict import MIN_LINE_SHARE, Kind, Verdict, judge, undecided

# Python 3.12 starts with a few hundred frozen objects. More than this are the user's.
_FROZEN_AT_START = 1000
# So few calls cannot outlast what other threads do, but can afford to look at every block.
_FEW_CALLS = 32
_GROWS_ELSEWHERE = "memory grows, but on a library's own thread"
# A cache must fill within the warm-up, which is 3/8 of the calls.
_CALLS_PER_FILLING_CALL = 3
# To find a leak's lines, one call is added for each so many that were measured.
_CALLS_PER_TRACED, _CALLS_PER_DEEPLY_TRACED = 6, 50
# From so many calls on, the meters show a leak of one small tensor a call.
_CALLS_TO_SEE_TENSORS = 64
# Threads do not leak if this share of them ends soon after the last call.
_MIN_ENDING_SHARE = 1 / 4
_LINGER_SECONDS = 0.25
_LINGER_STEPS = 10

# The cache of attribute lookups keeps thousands of names alive, a few more with each call.
_clear_lookups = getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache


def _drop_snapshot() -> None:
    """Its tuples are not traced, and nor would be those that took their places in a free list."""
    gc.collect()


class Watch:
    def __init__(self, roots: Sequence[object], most_calls: int, is_exclusive: bool) -> None:
        self._name = name_of(roots[0])
        self._is_exclusive = is_exclusive
        self._is_short = most_calls <= _FEW_CALLS
        self._readings = Readings(most_calls)
        self._caches = Caches()
        self._histories = Histories(roots)
        self._awaited_until = 0
        self._table = 0
        self._held: Counter[_lines.Line] = Counter()
        self._grown: Counter[_lines.Line] | None = None
        self._owns_tracing = is_exclusive and not tracemalloc.is_tracing()

    @property
    def calls(self) -> int:
        return self._readings.count

    def collect(self) -> None:
        self._histories.release()
        _clear_lookups()
        gc.collect()

    def read(self) -> None:
        """Call it from one line only: tracemalloc takes a few KiB to note each new caller."""
        added = self._histories.read(self.calls)
        self.collect()
        census = _lines.census() if self._is_short else None
        # These take milliseconds. More calls outweigh the few KiB that they correct.
        if self.calls < _FEW_CALLS and (census or self._owns_tracing):
            self._table = _meters.table_bytes()
            _drop_snapshot()
        if census or self.calls < MIN_READINGS:
            _meters.fill_malloc_cache()
        reading = _meters.read(self._table)
        if census:
            reading = reading._replace(descriptors=self._persistent_descriptors(reading))
        self._readings.add(reading, census, added)

    def _persistent_descriptors(self, reading: Reading) -> int:
        """Other threads open files for a moment, and a few such readings can look like a leak."""
        fewest = reading.descriptors
        for _ in range(_LINGER_STEPS if self.calls and reading.threads > 1 else 0):
            if fewest <= self._readings.last().descriptors:
                break
            time.sleep(_LINGER_SECONDS / _LINGER_STEPS)
            fewest = min(fewest, _meters.descriptors())
        return fewest

    def growth(self) -> Reading:
        """Since the first reading."""
        return self._readings.added(0, self.calls - 1)

    def iterations(self) -> Iterator[str]:
        """A line for each call after the first."""
        for call in range(1, self.calls):
            added = self._readings.added(call - 1, call)
            yield f"Iteration {call}: {added.objects:+,} objects, {added.heap:+,} bytes of malloc"

    def is_conclusive(self) -> bool:
        return self._readings.is_conclusive()

    def _filling_cache(self) -> str | None:
        growth = self.growth()
        size = max(growth.python, growth.heap, growth.gpu)
        return self._caches.filling(self.calls, size / self.calls)

    def awaits_cache(self) -> bool:
        """Whether a cache with a bound is filling, or filled too lately for the plateau to show."""
        if self._filling_cache():
            self._awaited_until = _CALLS_PER_FILLING_CALL * self.calls
        return self.calls < self._awaited_until

    def mark_lines(self) -> None:
        """Only what is allocated from here on is blamed."""
        self._held = _lines.held_by_line()
        _drop_snapshot()

    def find_lines(self, call: Callable[[], object]) -> None:
        """Every cache has filled by now, so the lines that still grow are the leak's."""
        self.mark_lines()
        times = max(self.calls // _CALLS_PER_TRACED, 1)
        self._repeat(call, times)
        self._grown = grown = self._grown_in(times)
        in_libraries = sum(size for line, size in grown.items() if _lines.is_in_library(line))
        if self._owns_tracing and in_libraries > MIN_LINE_SHARE * grown.total():
            tracemalloc.stop()
            _drop_snapshot()
            tracemalloc.start(_lines.DEEP_FRAMES)
            self._repeat(call, self.calls // _CALLS_PER_DEEPLY_TRACED)
            for line, caller in _lines.callers().items():
                size = grown.pop(line, 0)
                grown[caller] += size

    def _grown_in(self, calls: int) -> Counter[_lines.Line]:
        """What each line has added in the calls since the mark, other than to histories."""
        if not self._readings.histories():
            return _lines.held_by_line() - self._held
        held = _lines.held_by_line(self._histories.table_sizes())
        return held - self._held - self._histories.by_line(calls / (self.calls - 1))

    def _repeat(self, call: Callable[[], object], times: int) -> None:
        for _ in range(max(times, 1)):
            call()
        self.collect()

    def has_python_leak(self) -> bool:
        is_enough = self.calls >= MIN_READINGS
        return is_enough and self._readings.kinds()["python"].shape is Shape.RISING

    def verdict(self) -> Verdict:
        if reason := self._why_undecided():
            return undecided(self._name, self.calls, reason)
        grown = self._grown
        if grown is None:
            grown = self._grown_in(1) if self.has_python_leak() else Counter()
        if grown.pop(_lines.ELSEWHERE, 0) > sum(grown.values()) and not self._is_short:
            return undecided(self._name, self.calls, _GROWS_ELSEWHERE)
        history = added.size / (self.calls - 1) if (added := self._readings.histories()) else 0
        verdict = judge(self._name, self.calls, self._readings.kinds(), grown, history)
        if not self._readings.grows_elsewhere():
            return verdict
        if not verdict.leaks:
            return undecided(self._name, self.calls, _GROWS_ELSEWHERE)
        note = "Memory also grows on a library's own thread, which is not counted here."
        return dataclasses.replace(verdict, explanation=f"{verdict}\n{note}")

    def is_too_short_for_tensors(self) -> bool:
        """Then a few small tensors in each call stay within malloc's noise."""
        return self._is_exclusive and MIN_READINGS <= self.calls < _CALLS_TO_SEE_TENSORS

    def verdict_on_piling_tensors(self, least_per_call: float) -> Verdict:
        """For when tensors were counted, and so are known to pile up whatever the meters say."""
        per_call = max(self._readings.kinds()["native"].per_call, least_per_call)
        kinds: dict[Kind, Trend] = {"native": Trend(Shape.RISING, per_call, 0)}
        return judge(self._name, self.calls, kinds, Counter())

    def _why_undecided(self) -> str | None:
        if not self._is_exclusive:
            return "another thread was being profiled during the whole check"
        if not tracemalloc.is_tracing():
            return "tracemalloc was stopped during the check"
        if self.calls < MIN_READINGS:
            return f"a verdict needs {MIN_READINGS} calls, and there were {self.calls}"
        kinds = self._readings.kinds()
        rising = {kind for kind, trend in kinds.items() if trend.shape is Shape.RISING}
        if "threads" in rising and self._threads_are_ending():
            return "its threads outlive the calls, but they do end"
        is_memory = rising and rising <= {"python", "native", "gpu"}
        return self._filling_cache() if is_memory else None

    def _threads_are_ending(self) -> bool:
        # Many may have ended since the last call's reading, while the lines were being found.
        before = max(_meters.read().threads, self._readings.last().threads)
        # In steps, so that a pause of the whole process leaves them time to end after it.
        for _ in range(_LINGER_STEPS):
            time.sleep(_LINGER_SECONDS / _LINGER_STEPS)
        return before - _meters.read().threads > _MIN_ENDING_SHARE * self.growth().threads


@context_manager
def watching(roots: Sequence[object], most_calls: int) -> Steps[Watch]:
    """Enter it after the first call, whose imports and tables are then neither slow nor blamed.

    `roots` are the function, and the arguments that all its calls share.
    """
    with _exclusive.exclusive() as is_exclusive, contextlib.ExitStack() as undo:
        watch = Watch(roots, most_calls, is_exclusive)
        if is_exclusive and gc.get_freeze_count() < _FROZEN_AT_START:
            # A collection after every call would take 0.1 s if it had to visit all of PyTorch.
            undo.callback(gc.unfreeze)
            gc.freeze()
        if tracemalloc.is_tracing():
            watch.mark_lines()
        elif is_exclusive:
            undo.callback(tracemalloc.stop)
            tracemalloc.start(_lines.FRAMES)
        yield watch
