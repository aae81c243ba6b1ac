"""Marks blocks of code, and tells what each used, as in `gpu_tracker.sub_tracker`."""

import functools
import os
import sys
import threading
from collections.abc import Callable
from types import FrameType, TracebackType
from typing import Any, TypeVar, cast

from .._decorating import decorate
from .._native import phase
from ._analyzer import SubTrackingAnalyzer
from ._calls import Call, working_folder
from ._columns import Path, check_table_path
from ._comparison import TrackingComparison
from ._reports import CodeBlockResults, ComparisonResults, SubTrackingResults

__all__ = [
    "CodeBlockResults",
    "ComparisonResults",
    "SubTracker",
    "SubTrackingAnalyzer",
    "SubTrackingResults",
    "TrackingComparison",
    "sub_track",
]

_Function = TypeVar("_Function", bound=Callable[..., Any])

_relative = functools.lru_cache(maxsize=256)(os.path.relpath)


def _storable(name: object) -> str:
    if callable(name):
        raise TypeError("code_block_name must be a str; to decorate, write @sub_track()")
    return str(name).encode(errors="backslashreplace").decode().replace("\0", r"\0")


class SubTracker:
    """A `with` block whose starts and stops go to a sub-tracking file. It is also a phase.

    One may be entered again while it is open, from any thread, task or forked process.
    """

    def __init__(
        self,
        code_block_name: str | None = None,
        code_block_attribute: str | None = None,
        sub_tracking_file: Path | None = None,
        overwrite: bool = False,
    ) -> None:
        """The default name is `FILE:ATTRIBUTE`, or `FILE:LINE`; the default file is `PID.csv`.

        `overwrite` allows a file of an earlier run to be replaced.
        """
        if code_block_name is None:
            caller = sys._getframe(1)
            place = caller.f_lineno if code_block_attribute is None else code_block_attribute
            folder = working_folder()
            source = os.path.join(folder, caller.f_code.co_filename)
            code_block_name = f"{_relative(source, folder)}:{place}"
        self.code_block_name = _storable(code_block_name)
        self._file = None
        if sub_tracking_file is not None:
            self._file = check_table_path("sub_tracking_file", sub_tracking_file)
        self._overwrite = overwrite
        self._open: dict[FrameType, list[tuple[int, Call, phase]]] = {}

    @property
    def process_id(self) -> int:
        return os.getpid()

    @property
    def sub_tracking_file(self) -> str:
        return self._file or f"{os.getpid()}.csv"

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_open": {}}

    def __enter__(self) -> "SubTracker":
        span = phase(self.code_block_name or "''")
        call = Call(self.code_block_name, self.sub_tracking_file, self._overwrite)
        self._open.setdefault(sys._getframe(1), []).append((threading.get_ident(), call, span))
        span.__enter__()
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None = None,
        error: BaseException | None = None,
        traceback: TracebackType | None = None,
    ) -> None:
        # A `with` ends in the frame where it began, whichever thread or task runs that by then.
        frame = sys._getframe(1)
        if frame not in self._open:
            frame = self._latest_frame()
        _, call, span = self._open[frame].pop()
        if not self._open[frame]:
            del self._open[frame]
        span.__exit__(kind, error, traceback)
        call.finish()

    def _latest_frame(self) -> FrameType:
        """For a block that is entered and left by calls, as an `ExitStack` does."""
        frames = self._open.copy()
        if not frames:
            raise RuntimeError(f"the block {self.code_block_name!r} was not entered")
        thread = threading.get_ident()
        ours = [frame for frame, calls in frames.items() if any(thread == c[0] for c in calls)]
        return (ours or list(frames))[-1]


def sub_track(
    code_block_name: str | None = None,
    code_block_attribute: str | None = None,
    sub_tracking_file: Path | None = None,
    overwrite: bool = False,
) -> Callable[[_Function], _Function]:
    """Makes each call of a function a `SubTracker` block, named `/PATH/FILE:FUNCTION` by default.

    The call of a coroutine or a generator lasts until that is done.
    """
    given = None if code_block_name is None else _storable(code_block_name)
    if sub_tracking_file is not None:
        check_table_path("sub_tracking_file", sub_tracking_file)

    def decorator(function: _Function) -> _Function:
        name = given
        if name is None:
            source = os.path.abspath(sys._getframe(1).f_code.co_filename)
            own = getattr(function, "__name__", type(function).__name__)
            name = f"{source}:{own if code_block_attribute is None else code_block_attribute}"
        block = SubTracker(name, None, sub_tracking_file, overwrite)
        return cast(_Function, decorate(block, function))

    return decorator
