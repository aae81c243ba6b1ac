"""tracemalloc, memray and a recent cProfile each see the whole process, so threads take turns."""

import contextlib
import os
import threading
from collections.abc import Iterator

# Bounded, since the thread whose turn it is may be waiting for this one.
PATIENCE_SECONDS = 60.0

_lock = threading.RLock()


@contextlib.contextmanager
def turn() -> Iterator[bool]:
    """Gives whether the turn came."""
    lock = _lock
    has_come = lock.acquire(timeout=PATIENCE_SECONDS)
    try:
        yield has_come
    finally:
        if has_come:
            lock.release()


def _renew() -> None:
    global _lock
    _lock = threading.RLock()


os.register_at_fork(after_in_child=_renew)
