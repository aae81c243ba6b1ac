"""The package's one thread. It reads recorders, runs callbacks and publishes allocator figures.

It lives only while it has one of these to do, and a forked child starts without it.
"""

import atexit
import contextlib
import os
import select
import signal
import threading
import time
from collections import deque
from collections.abc import Callable
from typing import Any, Protocol

from . import _allocators, _native
from ._kept import Descriptor, signal_mask

USUAL_PERIOD_SECONDS = 0.1
LONGEST_WAIT_SECONDS = 0.5
MOST_TASKS = 10_000


class Source(Protocol):
    interval: float | None

    def fileno(self) -> int: ...
    def pump_if_free(self) -> None: ...


class _Agent:
    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.sources: list[Source] = []
        self.tasks: deque[Callable[[], object]] = deque()
        self.watches_allocators = False
        self.thread: threading.Thread | None = None
        self.bell: list[Descriptor] = []  # the ends of a pipe

    def wake(self) -> None:
        with self.lock, contextlib.suppress(OSError, RuntimeError):
            if self.thread:
                os.write(self.bell[1].fileno(), b"!")
            elif self.has_work():
                self.start()

    def start(self) -> None:
        thread = threading.Thread(target=self.run, name="jobgauge", daemon=True)
        self.bell = [Descriptor(end) for end in os.pipe2(os.O_CLOEXEC | os.O_NONBLOCK)]
        self.thread = thread
        try:
            with signal_mask(signal.valid_signals()):
                thread.start()
        except RuntimeError:
            self.retire()

    def retire(self) -> None:
        for end in self.bell:
            end.close()
        self.thread = None

    def has_work(self) -> bool:
        return bool(
            self.sources or self.tasks or (self.watches_allocators and _native.is_recorded())
        )

    def run(self) -> None:
        publish_at = 0.0
        while self is _agent:
            with self.lock:
                if not self.has_work():
                    return self.retire()
                sources = list(self.sources)
            if time.monotonic() >= publish_at:
                period = min([USUAL_PERIOD_SECONDS, *(s.interval for s in sources if s.interval)])
                publish_at = time.monotonic() + (period if self.watches_allocators else 60)
                _call(_allocators.publish)
            if self.wait(sources, 0 if self.tasks else publish_at - time.monotonic()):
                publish_at = min(publish_at, time.monotonic() + USUAL_PERIOD_SECONDS)
            for source in sources:
                _call(source.pump_if_free)
            while self.tasks:
                _call(self.tasks.popleft())

    def wait(self, sources: list[Source], seconds: float) -> bool:
        """Returns whether it was woken."""
        waiting = select.poll()
        for descriptor in (self.bell[0].fileno(), *(source.fileno() for source in sources)):
            if descriptor >= 0:
                waiting.register(descriptor, select.POLLIN)
        # A bell that the job has closed wakes nobody.
        if waiting.poll(1000 * min(max(seconds, 0), LONGEST_WAIT_SECONDS)):
            with contextlib.suppress(OSError):
                if os.read(self.bell[0].fileno(), 4096):
                    return True
                self.bell[0].close()
        return False


_agent = _Agent()


def _call(task: Callable[[], object]) -> None:
    try:
        task()
    except BaseException:
        import logging

        logging.getLogger("jobgauge").exception("A callback failed; the job is not affected")


def serve(source: Source) -> None:
    _agent.sources.append(source)
    _agent.wake()


def forget(source: Source) -> None:
    with _agent.lock:
        if source in _agent.sources:
            _agent.sources.remove(source)
    _agent.wake()


def watch_allocators() -> None:
    _native.set_gpu_probe(_allocators.in_use)
    _agent.watches_allocators = True
    _agent.wake()


def later(task: Callable[[], object]) -> None:
    """Runs a task on the thread, in order, with no lock held. What it raises is logged."""
    _agent.tasks.append(task)
    _agent.wake()


def call_back(callback: Callable[[Any], object], argument: object) -> None:
    """As `later`, for a user's function. It is left out while too many tasks wait."""

    def task() -> None:
        with (
            signal_mask(())
            if threading.current_thread() is _agent.thread
            else contextlib.nullcontext()
        ):
            callback(argument)

    if len(_agent.tasks) < MOST_TASKS:
        later(task)


def drain(patience: float = 5.0) -> bool:
    """Waits for the tasks so far and returns whether they ran. Hold no lock that they need."""
    if _agent.thread in (None, threading.current_thread()):
        while _agent.tasks:
            _call(_agent.tasks.popleft())
        return True
    done = threading.Event()
    later(done.set)
    return done.wait(patience)


def _renew() -> None:
    global _agent
    if _agent.thread:
        _agent.retire()
    _agent = _Agent()


def _finish() -> None:
    """A thread that is inside a framework when the interpreter ends can abort the process."""
    _agent.watches_allocators = False
    _agent.sources.clear()
    thread = _agent.thread
    _agent.wake()
    if thread:
        thread.join(1)


os.register_at_fork(after_in_child=_renew)
atexit.register(_finish)
