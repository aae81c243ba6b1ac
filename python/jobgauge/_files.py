"""Replaces and locks files that other processes may be using."""

import contextlib
import fcntl
import json
import os
import time
from collections.abc import Iterator
from pathlib import Path

from ._descriptor import Descriptor

_LOCK_RETRY_SECONDS = 0.005


def replace(path: Path, content: bytes) -> None:
    """Neither a reader nor a kill finds half a file. It does not wait for the disk."""
    draft = path.with_name(f".{path.name}.{os.urandom(6).hex()}")
    try:
        draft.write_bytes(content)
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def write_json(path: Path, content: object) -> None:
    replace(path, f"{json.dumps(content, indent=2, default=str)}\n".encode())


@contextlib.contextmanager
def locked(path: str | Path, timeout: float) -> Iterator[None]:
    """Creates the file. Goes on unlocked after the timeout, or on a filesystem without locks."""
    descriptor = Descriptor(os.open(path, os.O_WRONLY | os.O_CREAT, 0o666))
    deadline = time.monotonic() + timeout
    try:
        with contextlib.suppress(OSError, ValueError):
            while time.monotonic() < deadline:
                with contextlib.suppress(BlockingIOError):
                    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                time.sleep(_LOCK_RETRY_SECONDS)
        yield
    finally:
        # Closing is not enough if the job has forked meanwhile.
        with contextlib.suppress(OSError, ValueError):
            fcntl.flock(descriptor, fcntl.LOCK_UN)
        descriptor.close()
