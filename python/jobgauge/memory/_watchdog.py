"""`MemoryWatchdog`: frees cached memory when a tracker's device is nearly full."""

import contextlib
import gc
import math
import time
from typing import Any

from .. import _background, _checks, _oom
from .._native import format_size
from ._devices import HOST
from ._events import Reading
from ._tracker import MemoryTracker


def _trim_heap() -> None:
    """glibc keeps freed memory for reuse, as a GPU's allocator does. musl has no such call."""
    with contextlib.suppress(ImportError, AttributeError):
        import ctypes

        ctypes.CDLL(None).malloc_trim(0)


class MemoryWatchdog:
    """Cleans up when the tracker's device is fuller than a threshold, a share from 0 to 1.

    A standard cleanup releases the allocator's cache. An aggressive one collects garbage first,
    and waits for the GPU. Each kind comes once in `min_cleanup_interval` seconds at most.
    """

    def __init__(
        self,
        tracker: MemoryTracker,
        auto_cleanup: bool = True,
        cleanup_threshold: float = 0.9,
        aggressive_cleanup_threshold: float = 0.95,
    ) -> None:
        if not isinstance(tracker, MemoryTracker):
            raise TypeError(f"tracker must be a MemoryTracker of jobgauge.memory, not {tracker!r}")
        self.tracker = tracker
        self.auto_cleanup = auto_cleanup
        self.cleanup_threshold, self.aggressive_cleanup_threshold = (
            _checks.number(name, value, "a share from 0 to 1", 0, 1)
            for name, value in (
                ("cleanup_threshold", cleanup_threshold),
                ("aggressive_cleanup_threshold", aggressive_cleanup_threshold),
            )
        )
        self.min_cleanup_interval = 30.0
        self.cleanup_count = 0
        self.last_cleanup_time = 0.0  # of the latest automatic one
        self.freed_bytes = 0
        self.last_freed_bytes: int | None = None
        self._cleaned_at = {False: -math.inf, True: -math.inf}  # by whether it was aggressive
        self._is_busy = False
        self._history = tracker._history
        self._history.watchers.append(self._watch)

    def force_cleanup(self, aggressive: bool = False) -> int | None:
        """Returns the bytes that it freed, or None if it failed. It starts no cooldown."""
        kind = "aggressive" if aggressive else "standard"
        self.cleanup_count += 1
        self.last_freed_bytes = None
        try:
            freed = max(self._release(aggressive), 0)
        except Exception as error:
            self._history.emit("error", f"The {kind} cleanup failed: {_oom.message_of(error)}")
            return None
        self.last_freed_bytes = freed
        self.freed_bytes += freed
        details = {"aggressive": bool(aggressive), "freed_bytes": freed}
        self._history.emit("cleanup", f"The {kind} cleanup freed {format_size(freed)}.", details)
        return freed

    def get_cleanup_stats(self) -> dict[str, Any]:
        return {
            "cleanup_count": self.cleanup_count,
            "last_cleanup_time": self.last_cleanup_time,
            "auto_cleanup_enabled": self.auto_cleanup,
            "cleanup_threshold": self.cleanup_threshold,
            "aggressive_cleanup_threshold": self.aggressive_cleanup_threshold,
            "freed_bytes": self.freed_bytes,
            "last_freed_bytes": self.last_freed_bytes,
        }

    def _watch(self, reading: Reading) -> None:
        """Looks at every reading, since an alert comes only once, and has its own threshold."""
        if not self.auto_cleanup or self._is_busy or reading.percent is None:
            return
        aggressive = reading.percent >= 100 * self.aggressive_cleanup_threshold
        is_needed = aggressive or reading.percent >= 100 * self.cleanup_threshold
        waited = time.monotonic() - self._cleaned_at[aggressive]
        if is_needed and waited >= self.min_cleanup_interval:
            self._is_busy = True
            _background.run_later(lambda: self._clean(aggressive))

    def _clean(self, aggressive: bool) -> None:
        try:
            if self.tracker.is_tracking:
                self.last_cleanup_time = time.time()
                self.force_cleanup(aggressive)
                # A standard cleanup must not hold back an aggressive one.
                self._cleaned_at[False] = self._cleaned_at[aggressive] = time.monotonic()
        finally:
            self._is_busy = False

    def _held(self) -> int:
        reading = self.tracker._sample_now()
        figures = (reading.reserved, reading.allocated, reading.used) if reading else ()
        return next((figure for figure in figures if figure is not None), 0)

    def _release(self, aggressive: bool) -> int:
        index, cuda = self._history.device.index, self._history.device.cuda()
        # With nothing on the GPU, a call there would only create a context.
        if not cuda or not (before := cuda.memory_reserved(index)):
            before = self._held()
            if aggressive:
                gc.collect()
            if self._history.device.name == HOST:
                _trim_heap()
            return int(before - self._held())
        with cuda.device(index):  # Our thread's own is the first GPU, whichever the job uses.
            if aggressive:
                gc.collect()
                cuda.synchronize(index)
            cuda.empty_cache()
        freed: int = before - cuda.memory_reserved(index)
        if self.tracker.is_tracking:
            self.tracker._sample_now()
        return freed
