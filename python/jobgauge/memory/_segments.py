"""A sink's segments: JSON Lines files of records, each with one writer and one session."""

import contextlib
import fcntl
import json
import os
import re
import socket
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .._descriptor import Descriptor
from .._lifecycle import Registry
from .._recorder import log
from ._export import Record

NAME = re.compile(r"segment-([0-9]{1,18})\.jsonl")
# Where locks cannot tell, a writer that has been silent for this long is taken for dead.
SILENCE_SECONDS = 600

# The job may fork when the kernel has opened one of these, and has not yet told us the descriptor.
_opening: dict["Writer", Path] = {}


@dataclass
class Segment:
    """Its entry in the manifest."""

    filename: str
    event_count: int = 0
    size_bytes: int = 0
    closed: bool = False
    session_id: str | None = None


def numbers_in(root: Path) -> dict[str, int]:
    """The segments that are there, oldest first."""
    found = sorted((int(x[1]), x[0]) for x in map(NAME.fullmatch, os.listdir(root)) if x)
    return {name: number for number, name in found}


class Writer:
    """Claims the next free name, and holds a lock on the file as its sign of life."""

    def __init__(self, root: Path, session_id: str) -> None:
        root = root.resolve()
        number = max(numbers_in(root).values(), default=0)
        opened = -1
        try:
            while opened < 0:
                number += 1
                self.path = _opening[self] = root / f"segment-{number:06}.jsonl"
                with contextlib.suppress(FileExistsError):
                    opened = os.open(self.path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666)
            self._descriptor = Descriptor(opened)
            _writers.append(self)
        finally:
            _opening.pop(self, None)
        self.segment = Segment(self.path.name, session_id=session_id)
        with contextlib.suppress(OSError):  # Lustre may be mounted without locks.
            fcntl.flock(opened, fcntl.LOCK_EX | fcntl.LOCK_NB)

    def append(self, lines: list[bytes]) -> None:
        """All of them or, if it raises, none."""
        data, done, size = memoryview(b"".join(lines)), 0, self.segment.size_bytes
        try:
            while done < len(data):
                done += os.pwrite(self._descriptor.fileno(), data[done:], size + done)
            os.fsync(self._descriptor.fileno())
        except OSError:
            with contextlib.suppress(OSError):
                os.ftruncate(self._descriptor.fileno(), size)
            raise
        self.segment.size_bytes += done
        self.segment.event_count += len(lines)

    def is_lost(self) -> bool:
        """Whether the file was deleted, or the job has closed our descriptor."""
        descriptor = self._descriptor.fileno()
        return descriptor < 0 or os.fstat(descriptor).st_nlink == 0

    def close(self) -> None:
        _writers.discard(self)
        self._descriptor.close()


def is_being_written(path: Path, host: str | None) -> bool:
    """`host` is the writer's. Locks may not reach from one machine to another."""
    with open(path, "rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        except OSError:
            host = None
        is_recent = time.time() - os.fstat(file.fileno()).st_mtime < SILENCE_SECONDS
        return is_recent and host != socket.gethostname()


def records_in(path: Path) -> Iterator[Record]:
    """Passes over the lines that are not records, and warns of the first."""
    has_warned = False
    with open(path, "rb") as file:
        for number, line in enumerate(file, 1):
            record = None
            with contextlib.suppress(ValueError):
                record = json.loads(line)
            if isinstance(record, dict) and isinstance(record.get("timestamp_ns"), int):
                yield record
            elif line.strip() and not has_warned:
                text = "jobgauge skips %s, line %d: it is not a JSON object with a timestamp_ns"
                log.warning(text, path, number)
                has_warned = True


def cut_torn_line(path: Path) -> None:
    """Removes the half of a record that a killed writer left. A writer never writes a CR."""
    with open(path, "rb") as file:
        last = b"\n"
        for last in file:  # noqa: B007
            pass
        size = file.tell()
    try:
        if not last.endswith(b"\n") and b"\r" not in last:
            json.loads(last)
    except ValueError:
        os.truncate(path, size - len(last))


def _close_descriptors_of(path: Path) -> None:
    """By name, which asks nothing of a file system that may be hanging."""
    with contextlib.suppress(OSError):
        for link in Path("/proc/self/fd").iterdir():
            with contextlib.suppress(OSError):
                if link.readlink() == path:
                    os.close(int(link.name))


def _close_opening() -> None:
    while _opening:
        _close_descriptors_of(_opening.popitem()[1])


# A forked worker that outlived the writer would keep its lock alive.
_writers: Registry[Writer] = Registry(Writer.close)
os.register_at_fork(after_in_child=_close_opening)
