"""Runs a task at an interval on a thread, for the monitor, the client and the server."""

import threading
import time
from collections.abc import Callable

from .._lifecycle import ForkSafe, Registry
from .._recorder import log
from .._threads import DaemonThread

TIMEOUT_SECONDS = 5.0


class PeriodicTask:
    """Calls `tick` at once and then at each interval, between `begin` and `end`.

    It stops when the interpreter does. In a forked child it is not running.
    """

    def __init__(
        self, begin: Callable[[], object], tick: Callable[[], object], end: Callable[[], object]
    ) -> None:
        self._begin, self._tick, self._end = begin, tick, end
        self._guard = ForkSafe()
        self._thread: threading.Thread | None = None
        self._stopped = threading.Event()

    @property
    def is_running(self) -> bool:
        return self._thread is not None

    def start(self, interval: Callable[[], float]) -> bool:
        """Returns False if it runs already."""
        with self._guard.lock:
            if self._thread:
                return False
            self._begin()
            self._stopped = threading.Event()
            _running.append(self)
            self._thread = DaemonThread("jobgauge-devices", self._run, interval, self._stopped)
            self._thread.start()
            return True

    def stop(self) -> bool:
        """Returns False if it was not running."""
        with self._guard.lock:
            thread, self._thread = self._thread, None
            if not thread:
                return False
            _running.remove(self)
            self._stopped.set()
            if thread is not threading.current_thread():
                thread.join(TIMEOUT_SECONDS)
            self._end()
            return True

    def _run(self, interval: Callable[[], float], stopped: threading.Event) -> None:
        due = time.monotonic()
        while True:
            try:
                self._tick()
            except Exception as error:
                log.warning("jobgauge could not check the devices: %s", error)
            due = max(due + interval(), time.monotonic())
            if stopped.wait(due - time.monotonic()):
                return

    def _disown(self) -> None:
        self._thread = None


_running: Registry[PeriodicTask] = Registry(PeriodicTask._disown, PeriodicTask.stop)
