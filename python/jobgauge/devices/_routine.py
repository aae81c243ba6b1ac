"""What the monitor, the client and the server share: a thread, and a clean end."""

import atexit
import os
import signal
import threading
import time
import weakref
from collections.abc import Callable

from .._recorder import log

PATIENCE_SECONDS = 5.0


class Routine:
    """Calls `tick` at once and then at each interval, between `begin` and `end`.

    It stops when the interpreter does. In a forked child it is not running.
    """

    def __init__(
        self, begin: Callable[[], object], tick: Callable[[], object], end: Callable[[], object]
    ) -> None:
        self._begin, self._tick, self._end = begin, tick, end
        self._lock = threading.RLock()
        self._thread: threading.Thread | None = None
        self._stopped = threading.Event()
        _all.add(self)

    @property
    def is_running(self) -> bool:
        return self._thread is not None

    def start(self, interval: Callable[[], float]) -> bool:
        """Returns False if it runs already."""
        with self._lock:
            if self._thread:
                return False
            self._begin()
            self._stopped = threading.Event()
            self._thread = threading.Thread(
                target=self._run,
                args=(interval, self._stopped),
                name="jobgauge-devices",
                daemon=True,
            )
            _running.append(self)
            self._thread.start()
            return True

    def stop(self) -> bool:
        """Returns False if it was not running."""
        with self._lock:
            thread, self._thread = self._thread, None
            if not thread:
                return False
            _running.remove(self)
            self._stopped.set()
            if thread is not threading.current_thread():
                thread.join(PATIENCE_SECONDS)
            self._end()
            return True

    def _run(self, interval: Callable[[], float], stopped: threading.Event) -> None:
        # Signals must go on interrupting the job's own threads.
        signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        due = time.monotonic()
        while True:
            try:
                self._tick()
            except Exception as error:
                log.warning("jobgauge could not check the devices: %s", error)
            due = max(due + interval(), time.monotonic())
            if stopped.wait(due - time.monotonic()):
                return


_all: weakref.WeakSet[Routine] = weakref.WeakSet()
_running: list[Routine] = []


def _disown_all() -> None:
    _running.clear()
    # Also one that another thread was starting or stopping, with the lock held.
    for routine in _all:
        routine._lock, routine._thread = threading.RLock(), None


def _stop_all() -> None:
    for routine in _running[::-1]:
        routine.stop()


os.register_at_fork(after_in_child=_disown_all)
atexit.register(_stop_all)
