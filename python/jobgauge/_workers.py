"""Notes the workers of multiprocessing that die of a signal, which a recorder may miss."""

import os
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MOST_KEPT = 8
# The parent's pid, the worker's pid, the signal, and when the parent learnt of it.
_deaths: list[tuple[int, int, int, float]] = []


class _Children(set["Any"]):
    """Stands in for the set of live workers, which each leaves once its status is known.

    Wrapping a function that waits for workers would show in the job's tracebacks.
    """

    def discard(self, worker: "Any") -> None:
        super().discard(worker)
        launch = getattr(worker, "_popen", None)
        status, pid = getattr(launch, "returncode", None), getattr(launch, "pid", None)
        # A pool ends its other workers with SIGTERM.
        if isinstance(status, int) and isinstance(pid, int) and status < 0 and status != -15:
            _deaths.append((os.getpid(), pid, -status, time.monotonic()))
            del _deaths[:-_MOST_KEPT]


def watch(process_module: "Any") -> None:
    if type(getattr(process_module, "_children", None)) is set:
        process_module._children = _Children(process_module._children)


def describe_deaths() -> list[str]:
    """Each as "PID SIGNAL MICROSECONDS_AGO"."""
    return [
        f"{pid} {signal} {int((time.monotonic() - when) * 1e6)}"
        for parent, pid, signal, when in _deaths
        if parent == os.getpid()
    ]
