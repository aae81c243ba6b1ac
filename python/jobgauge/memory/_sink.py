"""The telemetry sink: writes a session's events to a folder, on a thread of its own."""

import json
import os
import queue
import time
from dataclasses import replace

from .._recorder import log
from .._threads import DaemonThread
from ._events import TrackingEvent
from ._export import Origin
from ._sessions import COMPLETED, INCOMPLETE, SessionSummary
from ._sink_config import TelemetrySinkConfig

TIMEOUT_SECONDS = 10.0
# Beyond this many events behind a disk that hangs, the newest are dropped.
MAX_WAITING = 100_000
MAX_BATCH = 2000

COUNTS = (
    "rollover_count",
    "pruned_segment_count",
    "pruned_bytes",
    "final_retained_files",
    "final_retained_bytes",
    "dropped_records",
    "flush_failures",
)


class Sink:
    """For one session. No method raises, and in a forked child none does anything."""

    def __init__(
        self, config: TelemetrySinkConfig, session: SessionSummary, origin: Origin
    ) -> None:
        from ._store import Store

        self.counts = dict.fromkeys(COUNTS, 0)
        self._store = Store(config, session, self.counts)
        self._config = config
        self._origin = origin
        self._pid = os.getpid()
        self._is_off = self._is_closed = False
        self._queue: queue.SimpleQueue[TrackingEvent | SessionSummary] = queue.SimpleQueue()
        self._lines: list[bytes] = []
        self._size = 0
        self._pause = 0.0  # before the next try, while writes fail
        self._due = 0.0
        self._thread = DaemonThread("jobgauge sink", self._run)
        try:
            self._thread.start()
        except RuntimeError as error:
            self._give_up(error)

    @property
    def has_lost_events(self) -> bool:
        return self._is_off or self.counts["dropped_records"] > 0

    def add(self, event: TrackingEvent) -> None:
        if os.getpid() != self._pid or self._is_closed:
            return
        if self._is_off or self._queue.qsize() >= MAX_WAITING:
            self.counts["dropped_records"] += 1
        else:
            self._queue.put(event)

    def close(self, session: SessionSummary) -> None:
        self._is_closed = True
        if os.getpid() == self._pid and self._thread.is_alive():
            self._queue.put(session)
            self._thread.join(TIMEOUT_SECONDS)
            if self._thread.is_alive() and not self._store.is_finished:
                self._give_up(TimeoutError(f"a write took over {TIMEOUT_SECONDS:g} s"))

    def _run(self) -> None:
        self._flush()
        while not isinstance(item := self._next(), SessionSummary):
            if item:
                self._buffer(item)
            waiting = len(self._lines)
            is_full = waiting >= self._config.flush_every_events and not self._pause
            # Events that come faster than the disk takes them share a flush.
            is_batch_ready = is_full and (self._queue.empty() or waiting >= MAX_BATCH)
            if is_batch_ready or (waiting and time.monotonic() >= self._due):
                self._flush()
        self._flush(is_last=True)
        is_partial = self.has_lost_events and item.status == COMPLETED
        try:
            self._store.finish(replace(item, status=INCOMPLETE) if is_partial else item)
        except Exception as error:
            self._give_up(error)

    def _next(self) -> TrackingEvent | SessionSummary | None:
        try:
            timeout = max(self._due - time.monotonic(), 0) if self._lines else None
            return self._queue.get(timeout=timeout)
        except queue.Empty:
            return None

    def _buffer(self, event: TrackingEvent) -> None:
        try:
            text = json.dumps(self._origin.record(event), sort_keys=True, default=str)
        except Exception:  # A callback has put something into the event that JSON cannot hold.
            text = ""
        line, most = f"{text}\n".encode(), self._config.max_buffer_bytes
        if most and self._size + len(line) > most and not self._pause:
            self._flush()
        if not text or self._is_off or (most and self._size + len(line) > most):
            self.counts["dropped_records"] += 1
            return
        if not self._lines and not self._pause:
            self._due = time.monotonic() + self._config.flush_every_seconds
        self._lines.append(line)
        self._size += len(line)

    def _flush(self, *, is_last: bool = False) -> None:
        try:
            if not self._is_off:
                self._store.write(self._lines)
            self._pause = 0
        except Exception as error:
            self.counts["flush_failures"] += 1
            if is_last or not self._config.max_buffer_bytes:
                self._give_up(error)
                self.counts["dropped_records"] += len(self._lines)
                self._lines.clear()
            else:
                self._back_off(error)
        self._size = sum(map(len, self._lines))

    def _back_off(self, error: Exception) -> None:
        config = self._config
        if not self._pause:
            log.warning("jobgauge cannot write to %s, and will retry: %s", config.root_dir, error)
        pause = 2 * self._pause or config.failure_backoff_seconds
        self._pause = min(pause, config.failure_backoff_max_seconds)
        self._due = time.monotonic() + self._pause

    def _give_up(self, error: Exception) -> None:
        if not self._is_off:
            root = self._config.root_dir
            log.warning(
                "jobgauge cannot write to %s, and tracking goes on without the sink: %s",
                root,
                error,
            )
        self._is_off = True
