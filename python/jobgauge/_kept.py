"""Descriptors and threads that we keep inside a job, and must keep out of its way."""

import contextlib
import os
import signal
from collections.abc import Iterable, Iterator


class Descriptor:
    """A job may close all descriptors, as daemons do, and get the same number for a file."""

    def __init__(self, number: int) -> None:
        self._number = number
        self._status = os.fstat(number)

    def fileno(self) -> int:
        """-1 once it is no longer ours, which any system call refuses."""
        try:
            is_ours = os.path.samestat(os.fstat(self._number), self._status)
        except OSError:
            is_ours = False
        return self._number if is_ours else -1

    def close(self) -> None:
        with contextlib.suppress(OSError):
            os.close(self.fileno())
        self._number = -1


@contextlib.contextmanager
def signal_mask(blocked: Iterable[int]) -> Iterator[None]:
    """Our threads block all signals, which are the job's own threads' to take.

    They block none while they run a user's function, since what that starts would inherit the mask.
    """
    before = signal.pthread_sigmask(signal.SIG_SETMASK, blocked)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
