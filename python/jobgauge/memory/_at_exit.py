"""Stops the trackers that are still running when their process ends."""

import os
import sys
from collections.abc import Callable

from .. import _failures
from .._lifecycle import Registry

Stop = Callable[[BaseException | None], None]


def _call(stop: Stop) -> None:
    error = sys.exc_info()[1]
    stop(_failures.uncaught() if error is None else error)


# Exit hooks run last first, so trackers stop before the recorders, whose hook is older.
_stops: Registry[Stop] = Registry(at_exit=_call)
forget = _stops.discard
_hooked_worker = 0


def stop_at_exit(stop: Stop) -> None:
    global _hooked_worker
    _stops.append(stop)
    # A worker of multiprocessing runs that module's finalizers, and then leaves by os._exit.
    util = sys.modules.get("multiprocessing.util")
    if util and util.process.parent_process() and _hooked_worker != os.getpid():
        _hooked_worker = os.getpid()
        util.Finalize(None, lambda: _stops.for_each(_call), exitpriority=0)
