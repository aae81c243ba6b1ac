"""A file descriptor that stays safe to use in a job that closes descriptors it does not own."""

import contextlib
import os

_READ_BYTES = 1 << 16


class Descriptor:
    """A job may close all descriptors, as daemons do, and get the same number for a file."""

    def __init__(self, number: int) -> None:
        self.unread = b""
        self._number = number
        self._status = os.fstat(number)

    def fileno(self) -> int:
        """-1 once the number is no longer ours, which any system call refuses."""
        try:
            is_ours = os.path.samestat(os.fstat(self._number), self._status)
        except OSError:
            is_ours = False
        return self._number if is_ours else -1

    def read_available(self) -> bool:
        """Adds to `unread` what a non-blocking pipe or socket holds. Returns False at its end."""
        try:
            while piece := os.read(self.fileno(), _READ_BYTES):
                self.unread += piece
        except OSError as error:
            return isinstance(error, BlockingIOError)
        return False

    def close(self) -> None:
        with contextlib.suppress(OSError):
            os.close(self.fileno())
        self._number = -1
