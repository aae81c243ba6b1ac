"""Writes the start and the stop of each call of a block to its sub-tracking file."""

import contextlib
import fcntl
import functools
import heapq
import mmap
import os
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

from .. import _native
from .._recorder import log
from . import _storage
from ._layout import CALL, START, STOP
from ._outputs import check_place, taken

# Rows are paired within a process id, so calls of one block that overlap (by recursion, threads
# or tasks) each need an id of their own. Linux's ids end at 2**22, so multiples of this are free.
LANE_WIDTH = 10_000_000
_CLAIM_SLOTS = 1 << 16


def _now() -> float:
    """In whole microseconds: `pandas.read_csv` reads a time with one more digit inexactly."""
    return round(time.time(), 6)


@functools.cache
def _claims() -> memoryview:
    """Hashes of the files that this job has begun, in memory that forked workers share."""
    return memoryview(mmap.mmap(-1, 8 * _CLAIM_SLOTS)).cast("q")


@contextlib.contextmanager
def _locked(descriptor: int) -> Iterator[None]:
    with contextlib.suppress(OSError):  # Some cluster filesystems have no locks.
        fcntl.flock(descriptor, fcntl.LOCK_EX)
    try:
        yield
    finally:
        with contextlib.suppress(OSError):  # Closing is not enough if another thread has forked.
            fcntl.flock(descriptor, fcntl.LOCK_UN)


class _Log:
    def __init__(self, path: str) -> None:
        self.path = path
        self.edition = 0  # how often it was begun; a stop belongs in the same file as its start
        self.is_ready = False
        self._has_failed = False
        self._patience = _storage.PATIENCE_SECONDS

    def claim(self, overwrite: bool) -> None:
        mark = hash(os.path.realpath(self.path))
        slot = mark % _CLAIM_SLOTS
        with open(self.path, "ab") as file, _locked(file.fileno()):
            is_empty = os.fstat(file.fileno()).st_size == 0
            is_old = not is_empty and not self.edition and _claims()[slot] != mark
            if is_old and not overwrite:
                raise taken(self.path)
            if is_old:
                file.truncate(0)
            if is_old or is_empty:
                _storage.begin(self.path, CALL)
            _claims()[slot] = mark
        self.edition += 1
        self.is_ready = True

    def write(self, row: tuple[int, str, int, float]) -> bool:
        try:
            _storage.append(self.path, [row], self._patience)
        except OSError as error:
            self._patience = 0.01  # A database that is kept locked must not hold up every call.
            self.is_ready = os.path.exists(self.path)
            if self.is_ready or row[2] == STOP:
                self.complain(error)
            return False
        self._patience = _storage.PATIENCE_SECONDS
        return True

    def complain(self, error: OSError) -> None:
        if not self._has_failed:
            cause = error.strerror or error
            log.warning("jobgauge.usage: cannot write %s (%s); the job goes on", self.path, cause)
        self._has_failed = True


@dataclass(slots=True)
class _Lanes:
    count: int = 0
    free: list[int] = field(default_factory=list)


_lock = threading.RLock()
_logs: dict[str, _Log] = {}
_lanes: dict[tuple[_Log, str], _Lanes] = {}


def _log_at(path: str, overwrite: bool) -> _Log:
    with _lock:
        found = _logs.get(path)
        if found is None:
            check_place("sub_tracking_file", path)
            found = _Log(path)
        if not found.is_ready:
            try:
                found.claim(overwrite)
            except FileExistsError:
                raise
            except OSError as error:
                found.complain(error)
        _logs[path] = found
        return found


@functools.lru_cache(maxsize=256)
def _resolve(folder: str, path: str) -> str:
    return os.path.normpath(os.path.join(folder, path))


def working_folder() -> str:
    try:
        return os.getcwd()
    except FileNotFoundError:
        return "/proc/self/cwd"


class Call:
    """Making one writes its start. Only an earlier run's file or a wrong path raises."""

    __slots__ = ("_edition", "_key", "_lane", "_pid", "_started")

    def __init__(self, name: str, path: str, overwrite: bool) -> None:
        file = _log_at(_resolve(working_folder(), path), overwrite)
        name = _native.mask(name)
        self._key = file, name
        self._pid = os.getpid()
        with _lock:
            lanes = _lanes.setdefault(self._key, _Lanes())
            self._lane = heapq.heappop(lanes.free) if lanes.free else lanes.count
            lanes.count = max(lanes.count, self._lane + 1)
        self._started = _now()
        row = self._pid + self._lane * LANE_WIDTH, name, START, self._started
        is_written = file.is_ready and file.write(row)
        if not is_written and file.edition and not file.is_ready:  # It has been removed.
            is_written = _log_at(file.path, overwrite).is_ready and file.write(row)
        self._edition = file.edition if is_written else None

    def finish(self) -> None:
        # The clock can be set back in the middle of a call.
        stopped = max(_now(), self._started)
        file, name = self._key
        if self._pid != os.getpid():
            return  # The call is that of the parent, which forked inside it.
        if self._edition == file.edition:
            file.write((self._pid + self._lane * LANE_WIDTH, name, STOP, stopped))
        with _lock:
            lanes = _lanes[self._key]
            heapq.heappush(lanes.free, self._lane)
            if len(lanes.free) == lanes.count:
                del _lanes[self._key]


def _start_afresh() -> None:
    global _lock
    _lock = threading.RLock()
    _lanes.clear()


os.register_at_fork(before=_claims, after_in_child=_start_afresh)
