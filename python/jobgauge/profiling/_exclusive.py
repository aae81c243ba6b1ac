"""Lets one thread profile at a time: tracemalloc, memray and cProfile see the whole process."""

import contextlib
from collections.abc import Iterator

from .._lifecycle import ForkSafe

# Bounded, since the thread that has the lock may be waiting for this one.
TIMEOUT_SECONDS = 60.0

_guard = ForkSafe()


@contextlib.contextmanager
def exclusive() -> Iterator[bool]:
    """Gives whether this thread got the lock in time."""
    lock = _guard.lock
    is_acquired = lock.acquire(timeout=TIMEOUT_SECONDS)
    try:
        yield is_acquired
    finally:
        if is_acquired:
            lock.release()
