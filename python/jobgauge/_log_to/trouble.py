"""How long a job waits for a tracker that is slow, and the one warning when it is, or fails."""

import os
import shlex
import threading
import time
from collections.abc import Callable

from .. import _native
from . import Destination

WAIT_VARIABLE = "JOBGAUGE_LOG_WAIT"
_WAIT_SECONDS = 3.0

# A sweep has a block for each trial. While a trouble lasts, only the first waits and warns.
_failing: set[Destination] = set()
_awaited: dict[Destination, threading.Event] = {}
os.register_at_fork(after_in_child=_awaited.clear)


def wait_seconds() -> float:
    """How long a job waits for its tracker at the end."""
    text = os.environ.get(WAIT_VARIABLE, "").strip()
    try:
        return _native.parse_seconds(text) if text else _WAIT_SECONDS
    except ValueError as error:
        raise ValueError(f"${WAIT_VARIABLE}: {error}") from None


class Warner:
    """Gives the one warning for a tracker."""

    def __init__(self, destination: Destination, path: str, show: Callable[[str], object]) -> None:
        self._destination, self._path, self._show = destination, path, show
        self.has_warned = False

    def warn(self, trouble: str) -> None:
        if self.has_warned:
            return
        self.has_warned = True
        command = shlex.join(["jobgauge", "log", "--to", str(self._destination), self._path])
        text = _native.mask(" ".join(trouble.split()).encode(errors="replace")).decode()
        line = f"{text[:400].rstrip('.')}. The job is not affected; to send it later: {command}"
        self._show("".join(each if each.isprintable() else "?" for each in line))

    def warn_of(self, error: BaseException) -> None:
        if self._destination not in _failing:
            _failing.add(self._destination)
            cause = str(error) or type(error).__name__
            self.warn(f"cannot log to {self._destination.name}: {cause}")

    def warn_of_delay(self) -> None:
        self.warn(f"{self._destination.name} is slow, so logging goes on in the background")

    def wait(self, done: threading.Event, deadline: float) -> None:
        earlier = _awaited.get(self._destination)
        if earlier and not earlier.is_set():
            return
        if not done.wait(deadline - time.monotonic()):
            _awaited[self._destination] = done
            self.warn_of_delay()

    def note_success(self) -> None:
        _failing.discard(self._destination)
