"""Sends a growing recording to the run that this process has open, from a thread."""

import atexit
import contextlib
import hashlib
import json
import logging
import os
import queue
import socket
import threading
import time
from collections.abc import Callable, Iterator

from .. import _failures, _native
from .._descriptor import Descriptor
from .._threads import DaemonThread
from . import Destination, TrackerRun, Watcher, afterwards
from .job import EVENT_PREFIX, Follower, Job, Note, results_of, results_so_far
from .trouble import Warner, wait_seconds

_THREAD_NAME = "jobgauge-log"
# As MLflow's own metrics. A young job is sent sooner, since people then look whether it works.
_PERIOD_SECONDS = 10
_FIRST_PERIOD_SECONDS = 1
_LONGEST_SAMPLE_GAP_SECONDS = 1.2
_HEALTHY_CALL_SECONDS = 0.5

_loggers: list["LiveLogger"] = []
_watched: set[str] = set()


class LiveLogger:
    """Logs to one run at a time: the first that is open, and when that closes, the next.

    Its methods raise nothing and wait only where they say so.
    """

    def __init__(self, destination: Destination, path: str, address: str, warner: Warner) -> None:
        """`address` is the recorder's."""
        self.destination = destination
        self.warner = warner
        self.note: Note = {}  # of the latest run
        self.has_seen_run = False  # even one that another logger has
        self.on_switch: Callable[[TrackerRun], object] = lambda run: None  # on the thread
        self.is_of_whole_job = False
        self._tracker = destination.tracker
        self._path, self._address = path, address
        self._wait_seconds = wait_seconds()
        self._open: TrackerRun | None = None
        self._has_had_active_run = False
        self._owner = threading.current_thread()
        self._claim: Descriptor | None = None
        self._reset()

    def _reset(self) -> None:
        self._lock = threading.RLock()
        self._tasks: queue.SimpleQueue[Callable[[], object] | None] = queue.SimpleQueue()
        self._thread: threading.Thread | None = None
        self._waiting: dict[str, TrackerRun] = {}  # the other runs that are open
        self._busy = threading.Lock()
        self._busy_since = 0.0
        # These belong to the thread.
        self._target: TrackerRun | None = None
        self._follower: Follower | None = None

    def start(self) -> None:
        _loggers.append(self)
        if self.destination.name not in _watched:
            _watched.add(self.destination.name)
            with self._guard():
                self._tracker.watch(_teller(self.destination.name))
        self.look()

    def look(self) -> None:
        with self._guard():
            if run := self._tracker.open_run(self.destination):
                self.on_open(run)

    def on_open(self, run: TrackerRun) -> None:
        # Blocks in threads are trials side by side, each with a run of its own.
        owners = (threading.main_thread(), threading.current_thread())
        if self.is_of_whole_job or self._owner in owners:
            self._offer(run)

    def _offer(self, run: TrackerRun) -> None:
        with self._lock:
            self.has_seen_run = True
            is_first_active = run.is_active and not self._has_had_active_run
            if self._open and self._open.id == run.id:
                self._has_had_active_run |= run.is_active
                return
            if self._has_had_active_run and not run.is_active:
                return
            if self._open and not is_first_active:
                self._waiting[run.id] = run
                return
            if not self._take(run):
                return
            self._open = run
            self._has_had_active_run |= run.is_active
            if self.note.get("run") == run.id:
                since = self.note["since"]
            else:
                since = time.time() if self.note and not is_first_active else 0
            self._set_note(run.note() and {**run.note(), "since": since, "at": time.time()})
            self._submit(lambda: self._switch(run, is_first_active))
        if self._tracker.CLOSES_RUNS:
            # Exit hooks run last first, so this comes before the tracker's closes the run.
            atexit.unregister(self._close_at_exit)
            atexit.register(self._close_at_exit)

    def on_close(self, run_id: str, has_failed: bool, is_exit: bool = False) -> None:
        """Waits a little if this is the last chance to give the run its results."""
        with self._lock:
            self._waiting.pop(run_id, None)
            if not self._open or self._open.id != run_id or self not in _loggers:
                return
            self._open = None
        if self._tracker.CLOSES_RUNS:
            closing = {"at": time.time(), "has_failed": has_failed, "outcome": None}
            self._set_note(self.note | {"closed": closing})
            done = self._submit(lambda: self._close(has_failed, is_exit))
            self.wait(done, time.monotonic() + _LONGEST_SAMPLE_GAP_SECONDS)
        with self._lock:
            while self._waiting and not self._open and not is_exit:
                self._offer(self._waiting.pop(next(iter(self._waiting))))

    def finish(self) -> threading.Event:
        """Call it once the recording has ended. Returns what is set when the thread is done."""
        self.look()
        return self.stop(self._conclude)

    def stop(self, last_task: Callable[[], object] = lambda: None) -> threading.Event:
        _loggers.remove(self)
        atexit.unregister(self._close_at_exit)
        self._open = None
        if self._thread:
            done = self._submit(last_task)
            self._tasks.put(None)
        else:
            (done := threading.Event()).set()
        return done

    def wait(self, done: threading.Event, since: float) -> None:
        """A call that was under way already has had some of the time."""
        began = min(since, self._busy_since) if self._busy.locked() else since
        self.warner.wait(done, began + self._wait_seconds)

    def _close_at_exit(self) -> None:
        if run := self._open:
            _failures.report_exit()
            self.on_close(run.id, _failures.uncaught() is not None, is_exit=True)

    def _take(self, run: TrackerRun) -> bool:
        """A run gets one logger, whichever blocks or processes of the job have it open."""
        if any(other._open and other._open.id == run.id for other in _loggers):
            return False
        if self._claim and self.note.get("run") == run.id:
            return True
        digest = hashlib.sha256(os.fsencode(f"{self._address} {run.id}")).hexdigest()
        with socket.socket(socket.AF_UNIX) as claim:
            try:
                claim.bind(f"\0jobgauge-run-{digest}")
            except OSError:
                return False
            self._release()
            self._claim = Descriptor(claim.detach())
        return True

    def _release(self) -> None:
        claim, self._claim = self._claim, None
        if claim:
            claim.close()

    def _set_note(self, note: Note) -> None:
        self.note = note
        if note:
            name = EVENT_PREFIX + self.destination.name
            _native.send_event(self._address, name, json.dumps(note))

    def _submit(self, task: Callable[[], object]) -> threading.Event:
        done = threading.Event()

        def run_task() -> None:
            with self._guard():
                task()
            done.set()

        self._tasks.put(run_task)
        if not self._thread:
            thread = DaemonThread(_THREAD_NAME, self._serve)
            thread.start()
            self._thread = thread
        return done

    @contextlib.contextmanager
    def _guard(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.warner.warn_of(error)

    def _serve(self) -> None:
        # By this name the recorder knows that its work is no progress of the job's.
        with contextlib.suppress(OSError), open("/proc/thread-self/comm", "w") as name:
            name.write(_THREAD_NAME)
        period = _FIRST_PERIOD_SECONDS
        while True:
            try:
                task = self._tasks.get(timeout=period)
            except queue.Empty:
                period = min(period + 1, _PERIOD_SECONDS)
                task = self._tick
            if task is None:
                return self._release()
            self._busy_since = time.monotonic()
            with self._busy:
                task()

    def _follow(self) -> Follower:
        if not self._follower:
            job = Job.of(self._path)
            if not self._address.startswith(job.id):
                raise ValueError(f"{self._path} is another job's recording")
            self._follower = Follower(job)
        return self._follower

    def _tick(self) -> None:
        with self._guard():
            if self._target and (self._follower or _is_begun(self._path, self._address)):
                afterwards.send_rows(self._follow(), self._target, is_end=False)

    def _switch(self, run: TrackerRun, starts_over: bool) -> None:
        self.on_switch(run)
        if starts_over:
            self._follower = None
        else:
            self._tick()
        self._target = run

    def _close(self, has_failed: bool, is_exit: bool) -> None:
        run, self._target = self._target, None
        if run:
            follower = self._follow()
            afterwards.wait_for_sample(follower, _LONGEST_SAMPLE_GAP_SECONDS)
            results = results_so_far(follower, has_failed)
            afterwards.send_rows(follower, run, is_end=True)
            run.add_results(follower.job, results)
            if self.note["run"] == run.id:
                # An exception that the job may yet catch is not in the recording.
                outcome = results.outcome if is_exit or not has_failed else None
                closing = {"at": results.ended_at, "has_failed": has_failed, "outcome": outcome}
                self._set_note(self.note | {"closed": closing})

    def _conclude(self) -> None:
        run, self._target = self._target, None
        if run:
            afterwards.send_rows(self._follow(), run, is_end=True)
            run.add_results(self._follow().job, results_of(self._path))
            self.warner.note_success()


def _is_begun(path: str, address: str) -> bool:
    """A slow filesystem may not have the file yet, or still have the one that it replaces."""
    return os.path.isfile(path) and address.startswith(Job.of(path).id)


def _teller(name: str) -> Callable[[Callable[[Watcher], object]], None]:
    def tell(message: Callable[[Watcher], object]) -> None:
        # The innermost block has the first choice.
        for logger in _loggers[::-1]:
            if logger.destination.name == name:
                with logger._guard():
                    message(logger)

    return tell


def _before_fork() -> None:
    """A child would inherit the locks that a call holds, such as SQLite's, and never lose them."""
    for logger in _loggers:
        seconds = logger._busy_since + _HEALTHY_CALL_SECONDS - time.monotonic()
        is_ours = threading.current_thread() is logger._thread
        if not is_ours and seconds > 0 and logger._busy.acquire(timeout=seconds):
            logger._busy.release()


def _after_fork() -> None:
    for logger in _loggers[:]:
        logger._release()
        logger._reset()
        if logger._open or not logger.is_of_whole_job:
            _loggers.remove(logger)


os.register_at_fork(before=_before_fork, after_in_child=_after_fork)
# The client would add a warning of its own for each attempt at a server that is down.
logging.getLogger("urllib3.connectionpool").addFilter(
    lambda record: record.threadName != _THREAD_NAME
)
