"""The background thread that reads recorders, runs callbacks and publishes allocator figures.

The thread lives only while it has one of these to do, and a forked child starts without it.
"""

import atexit
import contextlib
import os
import select
import threading
import time
from collections import deque
from collections.abc import Callable

from . import _allocators, _log, _native
from ._descriptor import Descriptor
from ._threads import DaemonThread, signal_mask
from ._typing import Any, Protocol

PUBLISH_PERIOD_SECONDS = 0.1
# While no framework has a device, there is nothing to publish.
IDLE_PERIOD_SECONDS = 60
# The job may have closed the pipe that wakes the thread.
MAX_WAIT_SECONDS = 0.5
MAX_TASKS = 10_000
DRAIN_TIMEOUT_SECONDS = 5.0
EXIT_TIMEOUT_SECONDS = 1.0


class Source(Protocol):
    interval: float | None

    def fileno(self) -> int: ...
    def read_if_unlocked(self) -> None: ...


class _State:
    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.sources: list[Source] = []
        self.tasks: deque[Callable[[], object]] = deque()
        self.watches_allocators = False
        self.thread: threading.Thread | None = None
        self.wake_pipe: list[Descriptor] = []

    def wake(self) -> None:
        with self.lock, contextlib.suppress(OSError, RuntimeError):
            if self.thread:
                os.write(self.wake_pipe[1].fileno(), b"!")
            elif self.has_work():
                self.start()

    def start(self) -> None:
        self.wake_pipe = [Descriptor(end) for end in os.pipe2(os.O_CLOEXEC | os.O_NONBLOCK)]
        self.thread = DaemonThread("jobgauge", self.run)
        try:
            self.thread.start()
        except RuntimeError:
            self.release()

    def release(self) -> None:
        for end in self.wake_pipe:
            end.close()
        self.thread = None

    def has_work(self) -> bool:
        return bool(
            self.sources or self.tasks or (self.watches_allocators and _native.is_recorded())
        )

    def run(self) -> None:
        publish_at = 0.0
        while self is _state:
            with self.lock:
                if not self.has_work():
                    return self.release()
                sources = list(self.sources)
            if time.monotonic() >= publish_at:
                period = min([PUBLISH_PERIOD_SECONDS, *(s.interval for s in sources if s.interval)])
                period = period if self.watches_allocators else IDLE_PERIOD_SECONDS
                publish_at = time.monotonic() + period
                _call(_allocators.publish)
            if self.wait(sources, 0 if self.tasks else publish_at - time.monotonic()):
                publish_at = min(publish_at, time.monotonic() + PUBLISH_PERIOD_SECONDS)
            for source in sources:
                _call(source.read_if_unlocked)
            while self.tasks:
                _call(self.tasks.popleft())

    def wait(self, sources: list[Source], seconds: float) -> bool:
        """Returns whether it was woken."""
        waiting = select.poll()
        for descriptor in (self.wake_pipe[0].fileno(), *(source.fileno() for source in sources)):
            if descriptor >= 0:
                waiting.register(descriptor, select.POLLIN)
        waiting.poll(1000 * min(max(seconds, 0), MAX_WAIT_SECONDS))
        pipe = self.wake_pipe[0]
        if not pipe.read_available():
            pipe.close()
        wakeups, pipe.unread = pipe.unread, b""
        return bool(wakeups)


_state = _State()


def _call(task: Callable[[], object]) -> None:
    try:
        task()
    except BaseException as error:
        _log.warn("A callback raised; the job is not affected", error)


def add_source(source: Source) -> None:
    _state.sources.append(source)
    _state.wake()


def remove_source(source: Source) -> None:
    with _state.lock:
        if source in _state.sources:
            _state.sources.remove(source)
    _state.wake()


def watch_allocators() -> None:
    _native.set_gpu_probe(_allocators.in_use)
    _state.watches_allocators = True
    _state.wake()


def run_later(task: Callable[[], object]) -> None:
    """Runs a task on the thread, in order, with no lock held. What it raises is logged."""
    _state.tasks.append(task)
    _state.wake()


def run_callback(callback: Callable[[Any], object], argument: object) -> None:
    """As `run_later`, for a user's function. It is left out while too many tasks wait."""

    def task() -> None:
        is_background = threading.current_thread() is _state.thread
        with signal_mask(()) if is_background else contextlib.nullcontext():
            callback(argument)

    if len(_state.tasks) < MAX_TASKS:
        run_later(task)


def drain(timeout: float = DRAIN_TIMEOUT_SECONDS) -> bool:
    """Waits for the tasks so far and returns whether they ran. Hold no lock that they need."""
    if _state.thread in (None, threading.current_thread()):
        while _state.tasks:
            _call(_state.tasks.popleft())
        return True
    done = threading.Event()
    run_later(done.set)
    return done.wait(timeout)


def _renew() -> None:
    global _state
    if _state.thread:
        _state.release()
    _state = _State()


def _finish() -> None:
    """A thread that is inside a framework when the interpreter ends can abort the process."""
    _state.watches_allocators = False
    _state.sources.clear()
    thread = _state.thread
    _state.wake()
    if thread:
        thread.join(EXIT_TIMEOUT_SECONDS)


os.register_at_fork(after_in_child=_renew)
atexit.register(_finish)
