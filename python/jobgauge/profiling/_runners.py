"""The functions that a cluster's workers run in place of the user's, to profile each call."""

import contextlib
import functools
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

from .. import _native
from . import _loop, _profilers
from ._callables import Function, is_async, phase_name_of, require_callable
from ._context_manager import Steps, context_manager
from ._messages import get_current_memory, log_profile, memory_line, speed_line
from ._profile import is_profiled_as

# Holds all our keywords, for a function that may have keywords of the same names.
BUNDLE = "jobgauge_wrapper"
_NOTHING = contextlib.nullcontext()

Context = AbstractContextManager[object]
# It may give a second context, to be entered right around the function.
Profiler = Callable[[], AbstractContextManager[Context | None]]


class _Call:
    """One call of a runner, which ends in one message, also if the function raises."""

    def __init__(self, runner: str, kwargs: dict[str, Any], *keywords: str) -> None:
        ours = kwargs.pop(BUNDLE, None) or {
            key: kwargs.pop(key) for key in ("fun_log_wrapper", *keywords) if key in kwargs
        }
        if "fun_log_wrapper" not in ours:
            raise TypeError(f"{runner} needs fun_log_wrapper=, as func_args_plus() gives it")
        require_callable(ours["fun_log_wrapper"], runner)
        self.func: Function = ours["fun_log_wrapper"]
        self.out_dir = ours.get("out_dir")
        self.notes: list[str] = []
        self._loops = bool(ours.get("loop_testing"))
        self._kwargs = kwargs
        self._figures: dict[str, Any] = {}

    @context_manager
    def memory(self) -> Steps[None]:
        start = get_current_memory()
        yield
        with contextlib.suppress(OSError):  # the function may have used up the descriptors
            end = get_current_memory()
            self.notes.append(memory_line(start, end))
            self._figures.update(memory_start_mb=start, memory_end_mb=end)

    def _phase(self) -> Context:
        name = phase_name_of(self.func)
        is_phase = is_profiled_as(self.func, name)
        return _NOTHING if is_phase else _native.measured(name)

    @context_manager
    def _timed(self) -> Steps[None]:
        start = time.perf_counter()
        yield
        self._figures["wall_seconds"] = time.perf_counter() - start

    @context_manager
    def _logged(self) -> Steps[None]:
        error = yield
        if error is not None:
            self._figures["exception"] = type(error).__name__
            self.notes.append(f"Raised {type(error).__name__}")
        if "wall_seconds" in self._figures:
            speed = speed_line(self.func, self._figures["wall_seconds"])
            log_profile(self.func, "\n".join([speed, *self.notes]), **self._figures)

    def _once(self, argv: tuple[Any, ...], inner: Context | None) -> Any:
        with self._phase(), self._timed(), inner or _NOTHING:
            return self.func(*argv, **self._kwargs)

    async def _awaited(self, argv: tuple[Any, ...], profiler: Profiler) -> Any:
        with self._logged(), profiler() as inner, self._phase(), self._timed(), inner or _NOTHING:
            return await self.func(*argv, **self._kwargs)

    def run(self, argv: tuple[Any, ...], profiler: Profiler) -> Any:
        if is_async(self.func) and not self._loops:
            return self._awaited(argv, profiler)
        pristine = _loop.save(self.func, (argv, self._kwargs)) if self._loops else None
        with self._logged(), profiler() as inner:
            once = functools.partial(self._once, argv, inner)
            return _loop.loop(self.func, once, pristine) if pristine else once()


def log_function(*argv: Any, **kwargs: Any) -> Any:
    """Calls `fun_log_wrapper`, and logs its time and the memory before and after."""
    call = _Call("log_function", kwargs, "loop_testing")
    return call.run(argv, call.memory)


def time_profiling_function(*argv: Any, **kwargs: Any) -> Any:
    """Calls `fun_log_wrapper` under cProfile, and logs its time and the top functions."""
    call = _Call("time_profiling_function", kwargs)
    path = None
    if call.out_dir is not None:
        path = _profilers.new_file(call.out_dir, "cprofile", call.func, ".prof")
    return call.run(argv, lambda: _profilers.cprofiled(path, call.notes))


def memory_profiling_function(*argv: Any, **kwargs: Any) -> Any:
    """Calls `fun_log_wrapper` under memray, which writes into `out_dir`/profiling/memray."""
    call = _Call("memory_profiling_function", kwargs, "loop_testing", "out_dir")
    if call.out_dir is None:
        raise TypeError("memory_profiling_function needs out_dir=, for memray's file")
    _profilers.import_memray()
    path = _profilers.new_file(call.out_dir, "memray", call.func, ".bin")
    return call.run(argv, lambda: _profilers.Memrayed(path, call.notes))
