"""A file descriptor that stays safe to use in a job that closes descriptors it does not own."""

import contextlib
import os

_READ_BYTES = 1 << 16


class Descriptor:
    """A job may close all descriptors, as daemons do, and get the same number for a file."""

    def __init__(self, number: int) -> None:
        self._number = number
        self._status = os.fstat(number)

    def fileno(self) -> int:
        """-1 once the number is no longer ours, which any system call refuses."""
        try:
            is_ours = os.path.samestat(os.fstat(self._number), self._status)
        except OSError:
            is_ours = False
        return self._number if is_ours else -1

    def read_available(self) -> tuple[bytes, bool]:
        """What a non-blocking pipe or socket holds now, and whether more can come."""
        pieces = []
        try:
            while piece := os.read(self.fileno(), _READ_BYTES):
                pieces.append(piece)
        except OSError as error:
            return b"".join(pieces), isinstance(error, BlockingIOError)
        return b"".join(pieces), False

    def close(self) -> None:
        with contextlib.suppress(OSError):
            os.close(self.fileno())
        self._number = -1
