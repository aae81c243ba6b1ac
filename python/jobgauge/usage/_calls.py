"""Writes the start and the stop of each call of a block to its sub-tracking file."""

import functools
import heapq
import mmap
import os
import time
from dataclasses import dataclass, field

from .. import _files, _secrets
from .._lifecycle import ForkSafe
from .._recorder import log
from . import _storage
from ._columns import CALL, START, STOP
from ._outputs import check_place, exists_error

# Rows are paired within a process id, so calls of one block that overlap (by recursion, threads
# or tasks) each get a "lane": the id plus a multiple of this. Linux's own ids end at 2**22.
LANE_WIDTH = 10_000_000
_CLAIM_SLOTS = 1 << 16
_CLAIM_TIMEOUT_SECONDS = 60.0
# A database that is kept locked must not hold up every call.
_TIMEOUT_AFTER_FAILURE_SECONDS = 0.01


def _now() -> float:
    """In whole microseconds: `pandas.read_csv` reads a time with one more digit inexactly."""
    return round(time.time(), 6)


@functools.cache
def _claims() -> memoryview:
    """Hashes of the files that this job has begun, in memory that forked workers share."""
    return memoryview(mmap.mmap(-1, 8 * _CLAIM_SLOTS)).cast("q")


class _CallFile:
    def __init__(self, path: str) -> None:
        self.path = path
        self.generation = 0  # how often it was begun; a stop belongs in the same file as its start
        self.is_ready = False
        self._has_failed = False
        self._timeout = _storage.TIMEOUT_SECONDS

    def claim(self, overwrite: bool) -> None:
        mark = hash(os.path.realpath(self.path))
        slot = mark % _CLAIM_SLOTS
        with _files.locked(self.path, _CLAIM_TIMEOUT_SECONDS):
            is_empty = os.path.getsize(self.path) == 0
            is_old = not is_empty and not self.generation and _claims()[slot] != mark
            if is_old and not overwrite:
                raise exists_error(self.path)
            if is_old:
                os.truncate(self.path, 0)
            if is_old or is_empty:
                _storage.begin(self.path, CALL)
            _claims()[slot] = mark
        self.generation += 1
        self.is_ready = True

    def write(self, row: tuple[int, str, int, float]) -> bool:
        try:
            _storage.append(self.path, [row], self._timeout)
        except OSError as error:
            self._timeout = _TIMEOUT_AFTER_FAILURE_SECONDS
            self.is_ready = os.path.exists(self.path)
            if self.is_ready or row[2] == STOP:
                self.warn_once(error)
            return False
        self._timeout = _storage.TIMEOUT_SECONDS
        return True

    def warn_once(self, error: OSError) -> None:
        if not self._has_failed:
            cause = error.strerror or error
            log.warning("jobgauge.usage: cannot write %s (%s); the job goes on", self.path, cause)
        self._has_failed = True


@dataclass(slots=True)
class _Lanes:
    count: int = 0
    free: list[int] = field(default_factory=list)


_guard = ForkSafe()
_files_by_path: dict[str, _CallFile] = {}
_lanes: dict[tuple[_CallFile, str], _Lanes] = {}


def _file_at(path: str, overwrite: bool) -> _CallFile:
    with _guard.lock:
        found = _files_by_path.get(path)
        if found is None:
            check_place("sub_tracking_file", path)
            found = _CallFile(path)
        if not found.is_ready:
            try:
                found.claim(overwrite)
            except FileExistsError:
                raise
            except OSError as error:
                found.warn_once(error)
        _files_by_path[path] = found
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

    __slots__ = ("_generation", "_key", "_lane", "_pid", "_started")

    def __init__(self, name: str, path: str, overwrite: bool) -> None:
        file = _file_at(_resolve(working_folder(), path), overwrite)
        name = _secrets.mask(name)
        self._key = file, name
        self._pid = os.getpid()
        with _guard.lock:
            lanes = _lanes.setdefault(self._key, _Lanes())
            self._lane = heapq.heappop(lanes.free) if lanes.free else lanes.count
            lanes.count = max(lanes.count, self._lane + 1)
        self._started = _now()
        row = self._pid + self._lane * LANE_WIDTH, name, START, self._started
        is_written = file.is_ready and file.write(row)
        if not is_written and file.generation and not file.is_ready:  # It has been removed.
            is_written = _file_at(file.path, overwrite).is_ready and file.write(row)
        self._generation = file.generation if is_written else None

    def finish(self) -> None:
        # The clock can be set back in the middle of a call.
        stopped = max(_now(), self._started)
        file, name = self._key
        if self._pid != os.getpid():
            return  # The call is that of the parent, which forked inside it.
        if self._generation == file.generation:
            file.write((self._pid + self._lane * LANE_WIDTH, name, STOP, stopped))
        with _guard.lock:
            lanes = _lanes[self._key]
            heapq.heappush(lanes.free, self._lane)
            if len(lanes.free) == lanes.count:
                del _lanes[self._key]


os.register_at_fork(before=_claims, after_in_child=_lanes.clear)
