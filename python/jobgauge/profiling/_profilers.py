"""cProfile and memray, around one call. One that is busy is left out, and the call goes ahead."""

import contextlib
import cProfile
import io
import os
import pstats
import re
import sys
import uuid
from typing import Any

from .. import _optional
from . import _exclusive
from ._callables import name_of
from ._context_manager import Steps, context_manager
from ._messages import log

Folder = str | os.PathLike[str]

_TOP_FUNCTIONS = 5
# Since 3.12 a profile covers every thread, and there can be only one.
_IS_CPROFILE_SHARED = sys.version_info >= (3, 12)


def import_memray() -> Any:
    return _optional.require("memray", "memory profiling")


def new_file(out_dir: Folder, profiler: str, func: object, suffix: str) -> str:
    folder = os.path.join(os.path.expanduser(out_dir), "profiling", profiler)
    os.makedirs(folder, exist_ok=True)
    name = re.sub(r"[^\w.-]", "", name_of(func))[:50]
    return os.path.join(folder, f"{name}-{uuid.uuid4()}{suffix}")


def _tables(profiler: cProfile.Profile) -> str:
    text = io.StringIO()
    stats = pstats.Stats(profiler, stream=text)
    for order in (pstats.SortKey.TIME, pstats.SortKey.CALLS):
        stats.sort_stats(order).print_stats(_TOP_FUNCTIONS)
    return "\n".join(filter(str.strip, text.getvalue().splitlines()))


def _is_cprofile_free() -> bool:
    if sys.getprofile():
        return False
    try:
        with cProfile.Profile():
            return True
    except ValueError:
        return False


@context_manager
def cprofiled(path: str | None, notes: list[str]) -> Steps[cProfile.Profile | None]:
    """Gives a profiler to enter right around the call, where our own calls stay out of its tables.

    Adds to `notes` what it found.
    """
    with (
        _exclusive.exclusive()
        if _IS_CPROFILE_SHARED
        else contextlib.nullcontext(True) as is_exclusive
    ):
        if is_exclusive and _is_cprofile_free():
            profiler = cProfile.Profile()
            yield profiler
            if profiler.getstats():
                notes.append(_tables(profiler))
                try:
                    if path:
                        profiler.dump_stats(path)
                        notes.append(f"Profile: {path}")
                except OSError as error:
                    log.warning("jobgauge cannot save the profile %s: %s", path, error)
            return
    notes.append("Not profiled: another profiler is active")
    yield None


class Memrayed:
    """A class, since memray cuts off as many frames of each stack as there were at its start."""

    def __init__(self, path: str, notes: list[str]) -> None:
        self._path, self._notes = path, notes
        self._undo = contextlib.ExitStack()

    def __enter__(self) -> None:
        with contextlib.ExitStack() as undo:
            try:
                if not undo.enter_context(_exclusive.exclusive()):
                    raise RuntimeError("another thread is being profiled")
                # By default memray sees only pymalloc's arenas, and blames the function that
                # happened to need a new one for all that others go on to keep in it.
                tracker = import_memray().Tracker(self._path, trace_python_allocators=True)
                tracker.__enter__()
                undo.push(tracker)
                self._notes.append(f"Profile: {self._path}")
            except (RuntimeError, OSError) as error:
                self._notes.append(f"Not profiled: {error}")
            self._undo = undo.pop_all()

    def __exit__(self, *exception: object) -> None:
        self._undo.close()
