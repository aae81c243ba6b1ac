"""Runs a `Tracker`'s recorder from start to stop, and writes its samples to the tracker's files."""

import contextlib
import os
import threading
import time
from collections import deque
from collections.abc import Iterator, Mapping
from typing import Any

from .. import _background
from .._recorder import Listener, Recorder, Sample, log
from ._columns import Cell
from ._gpus import GpuChoice
from ._outputs import Backup, TrackingFile
from ._results import ResourceUsage
from ._rows import Rows
from ._summary import usage_of

_MAX_UNWRITTEN_ROWS = 10_000
_SUMMARY_TIMEOUT_SECONDS = 0.5
# What `jobgauge run` knows better than a recorder that is not the command's parent.
_RUN_KEYS = ("wall_seconds", "cpu", "memory", "main", "descendants")


class Session(Listener):
    def __init__(
        self,
        interval: float,
        gpus: GpuChoice,
        rows: Rows,
        table: TrackingFile | None,
        backup: Backup,
        is_quiet: bool,
    ) -> None:
        self._rows = rows
        self._summary: dict[str, Any] = {}
        self._run_summary: dict[str, Any] = {}
        self.awaits_last_sample = False  # from `add_run_summary`
        self._live: deque[Sample] = deque(maxlen=2)
        self._interval = interval
        self._gpus = gpus
        self._table = table
        self._backup = backup
        self._is_quiet = is_quiet
        self._recorder = Recorder()
        self._owner = 0
        self._tracks_itself = False
        self._unwritten: list[list[Cell]] = []
        self._is_due = False
        self._is_over = False
        self._failed: set[str] = set()
        self._is_lost = False
        self._started_at = 0.0

    def start(self, pid: int) -> None:
        self._owner = os.getpid()
        self._tracks_itself = pid == self._owner
        self._started_at = time.monotonic()
        options = ["--no-file", "--no-gpu-counters", *self._gpus.options(pid)]
        self._recorder = Recorder(
            options, pid=pid, interval=self._interval, listener=self, streams=True
        )
        is_new = self._table and not os.path.exists(self._table.path)
        if self._table:
            with self._warning_on_failure(self._table.path):
                self._table.reserve()
        try:
            self._recorder.start()
        except (ValueError, RuntimeError):
            if self._table and is_new:
                with contextlib.suppress(OSError):
                    os.remove(self._table.path)
            raise
        self._usage()  # so that there is a summary even if the recorder is killed

    def stop(self, error: BaseException | None, timeout: float) -> ResourceUsage:
        self._is_over = True
        self._recorder.stop(error)
        usage = self._usage()
        if self._owner == os.getpid():
            _background.run_later(self._write)
            _background.run_later(self._backup.remove)
            if not _background.drain(timeout):
                self._warn("the tracking file is still being written, and may be incomplete")
            if not self._gpus.devices(self._recorder.gpus):
                self._warn("no GPU was found, so the GPU figures are 0")
        return usage

    def on_loss(self) -> None:
        self._is_lost = self._tracks_itself

    def on_sample(self, sample: Sample) -> None:
        if self._tracks_itself and any(t.name == "jobgauge" for t in threading.enumerate()):
            for figures in (sample.values.get(device, {}) for device in ("main", "tree")):
                figures["threads"] = max(figures.get("threads", 0) - 1, 1)  # Ours is not the job's.
        if sample.get("main", "threads") or not self.awaits_last_sample:
            self._live.append(sample)
            self._add(sample)

    def add_run_summary(self, summary: Mapping[str, Any], timestamp: float) -> None:
        """Takes the summary of `jobgauge run`, and adds a row with the levels last seen."""
        self._recorder.stop()
        self._run_summary = {key: summary[key] for key in _RUN_KEYS if key in summary}
        if not self._live or not (after := self._recorder.latest):
            return
        live = self._live[-1]
        values = {
            device: figures | ({} if device == "host" else live.values.get(device, {}))
            for device, figures in {**live.values, **after.values}.items()
        }
        for device in ("tree", "main", "descendants") if summary else ():
            part, figures = summary.get(device, summary), values.setdefault(device, {})
            figures["cpu_time"] = max(figures.get("cpu_time", 0), part["cpu"]["seconds"] or 0)
            if len(self._live) == 1:  # It was last seen before the command began.
                figures["memory"] = part["memory"]["sampled_peak_bytes"] or 0
                figures["threads"] = part["cpu"]["peak_threads"] or 0
        self._add(Sample(timestamp, live.seconds + max(timestamp - live.timestamp, 0), values))

    def _usage(self) -> ResourceUsage:
        """Asks the recorder, and makes do with its last answer if it is gone or slow."""
        with self._recorder.lock:
            self._summary = self._recorder.last_summary(_SUMMARY_TIMEOUT_SECONDS) or self._summary
            summary = self._summary | self._run_summary
            if self._is_lost:  # All else ends with the recorder, but the time is ours to know.
                summary["wall_seconds"] = time.monotonic() - self._started_at
            return usage_of(summary, self._rows, own_threads=int(self._tracks_itself))

    def _add(self, sample: Sample) -> None:
        recorder = self._recorder
        with recorder.lock:
            rows = self._rows.add(sample, self._gpus.devices(recorder.gpus), recorder.allocation)
            self._unwritten += rows if self._table else []
            if not self._is_due and not self._is_over:
                self._is_due = True
                _background.run_later(self._write)

    def _write(self) -> None:
        with self._recorder.lock:
            self._is_due = False
            rows, self._unwritten = self._unwritten, []
            static = self._rows.static()
        if self._table:
            with self._warning_on_failure(self._table.path):
                self._table.write(static, rows)
                rows = []
        with self._recorder.lock:
            self._unwritten[:0] = rows[-_MAX_UNWRITTEN_ROWS:]
        if not self._is_over:
            with self._warning_on_failure(self._backup.path):
                self._backup.write(self._usage())

    @contextlib.contextmanager
    def _warning_on_failure(self, path: str) -> Iterator[None]:
        try:
            yield
        except FileExistsError:
            raise
        except OSError as error:
            if path not in self._failed:
                self._warn(f"cannot write {path} ({error.strerror or error}); tracking goes on")
            self._failed.add(path)

    def _warn(self, text: str) -> None:
        if not self._is_quiet:
            log.warning("jobgauge.usage: %s", text)
