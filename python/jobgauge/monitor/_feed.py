"""A running `jobgauge monitor`, and the samples that it prints."""

import contextlib
import itertools
import json
import logging
import os
import signal
import time

from .. import _checks, _command
from .._descriptor import Descriptor
from .._lifecycle import ForkSafe, Registry
from .poll import MetricRequest, MetricValue

log = logging.getLogger("jobgauge")

_TIMEOUT_SECONDS = 1.0
_REAP_RETRY_SECONDS = 0.0005
# What one of milalib's polls takes, and so what it makes of an interval of 0.
_BACK_TO_BACK_SECONDS = 0.1


def check_interval(interval: object) -> float:
    seconds = _checks.seconds_between("interval", interval, 0, _checks.MAX_INTERVAL_SECONDS)
    return max(seconds or _BACK_TO_BACK_SECONDS, _checks.MIN_INTERVAL_SECONDS)


class Feed:
    """One thread reads and closes it; any may `end` it. In a forked child it has ended."""

    def __init__(self, request: MetricRequest, interval: float) -> None:
        self.has_ended = False
        self._frozen_time = request.frozen_time
        self._guard = ForkSafe()
        near_end, far_end = os.pipe()
        self._pipe = Descriptor(near_end)
        try:
            os.set_blocking(near_end, False)
            # In a group of its own, signals that are meant for the job pass it by. It still
            # ends with the job, however that ends, since its pipe then has no reader.
            self._pid = os.posix_spawn(
                _command.PATH,
                ["jobgauge", "monitor", f"--interval={interval:f}", *request._options()],
                os.environ,
                file_actions=[
                    *((os.POSIX_SPAWN_DUP2, far_end, output) for output in (1, 2)),
                    (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
                ],
                setpgroup=0,
            )
        except BaseException:
            self._pipe.close()
            raise
        finally:
            os.close(far_end)
        _feeds.append(self)

    def fileno(self) -> int:
        return self._pipe.fileno()

    def read(self) -> list[list[MetricValue]]:
        """The samples that have come, without waiting."""
        if not self.has_ended:
            self.has_ended = not self._pipe.read_available()
            if self.has_ended and self._pid:
                log.warning("jobgauge's monitor has died; the job is not affected")
        # A sample is one write, so if a line is incomplete, the rest of its sample is on the way.
        if not self._pipe.unread.endswith(b"\n"):
            return []
        lines, self._pipe.unread = self._pipe.unread.decode(errors="replace").splitlines(), b""
        for line in lines:
            if not line.startswith("{"):
                log.warning("%s", line)
        values = [MetricValue(**json.loads(line)) for line in lines if line.startswith("{")]
        samples = [list(same) for _, same in itertools.groupby(values, lambda v: v.timestamp)]
        for value in values:
            value.value = float(value.value)
            value.timestamp = self._frozen_time or value.timestamp
        return samples

    def end(self) -> None:
        """Kills and reaps the process, which wakes the reader."""
        with self._guard.lock, contextlib.suppress(ChildProcessError, ProcessLookupError):
            pid, self._pid = self._pid, 0
            deadline = time.monotonic() + _TIMEOUT_SECONDS
            # One that is stuck in a GPU's driver cannot die, and must not hold the job up.
            while pid and not os.waitpid(pid, os.WNOHANG)[0] and time.monotonic() < deadline:
                os.kill(pid, signal.SIGKILL)
                time.sleep(_REAP_RETRY_SECONDS)

    def close(self) -> None:
        self.end()
        self.has_ended = True
        _feeds.discard(self)
        self._pipe.close()

    def _disown(self) -> None:
        self._pid = 0
        self.close()


_feeds: Registry[Feed] = Registry(Feed._disown, Feed.end)
