"""What becomes of trackers when their process forks or ends."""

import atexit
import os
import sys
import threading
import weakref
from collections.abc import Callable

from .. import _failures

Stop = Callable[[BaseException | None], None]

_stops: list[Stop] = []
_hooked_worker = 0


class Locked:
    """Has a lock, which a forked child gets anew: the thread that held it is not there."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        _locked.add(self)


_locked: weakref.WeakSet[Locked] = weakref.WeakSet()


def stop_at_exit(stop: Stop) -> None:
    global _hooked_worker
    _stops.append(stop)
    # A worker of multiprocessing runs that module's finalizers, and then leaves by os._exit.
    util = sys.modules.get("multiprocessing.util")
    if util and util.process.parent_process() and _hooked_worker != os.getpid():
        _hooked_worker = os.getpid()
        util.Finalize(None, lambda: _stop_all(sys.exc_info()[1]), exitpriority=0)


def forget(stop: Stop) -> None:
    if stop in _stops:
        _stops.remove(stop)


def _stop_all(error: BaseException | None = None) -> None:
    for stop in _stops[::-1]:
        stop(_failures.uncaught() if error is None else error)


def _renew() -> None:
    _stops.clear()
    for owner in _locked:
        owner.lock = threading.RLock()


# Runs before the recorders' own hook, which the package's first import has registered.
atexit.register(_stop_all)
os.register_at_fork(after_in_child=_renew)
