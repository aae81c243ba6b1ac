"""`check_leaks`: calls a function until what it holds stops growing, or a limit is reached."""

import contextlib
import inspect
import resource
import time
from collections import deque
from collections.abc import AsyncIterator, Callable, Coroutine
from dataclasses import dataclass
from typing import Any

from . import _meters, _tensors
from ._callables import Function, is_unstarted, require_callable
from ._trend import MIN_READINGS, STRETCHES
from ._verdict import Verdict
from ._watch import Watch, watching

# "No leak" needs this many calls, so that a leak in every hundredth call shows. If calls are slow,
# this share of `max_seconds` is enough.
_CALLS_FOR_NO_LEAK, _TIME_SHARE_FOR_NO_LEAK = 256, 1 / 5
# The trends are first computed after this many calls, and then whenever those have grown so much.
_FIRST_LOOK, _LOOK_GROWTH = 4 * STRETCHES, 1.25
_HIGHEST_MAX_CALLS = 100_000
# The limits of time and bytes give way to these, since a verdict from a handful of calls is weak.
_CALLS_DESPITE_SECONDS = STRETCHES
_CALLS_DESPITE_BYTES = 40
# The limits of calls and bytes are multiplied by this while a cache with a known bound fills.
_CACHE_ALLOWANCE = 8
# More than the pools of threads and connections hold by default.
_MAX_HANDLES = 80
_MEMORY = ("python", "native", "gpu")


class _Caller:
    """Runs a function to its end. Its result says how, since a lambda may give a coroutine."""

    def __init__(self, func: Function, args: Any, kwargs: Any) -> None:
        self._func, self._args, self._kwargs = func, args, kwargs
        self._loop: Any = None

    def __call__(self) -> None:
        result = self._func(*self._args, **self._kwargs)
        if not is_unstarted(result):
            return
        if inspect.isgenerator(result):
            deque(result, maxlen=0)
        else:
            self._await(_drain(result) if inspect.isasyncgen(result) else result)

    def _await(self, coroutine: Coroutine[Any, Any, object]) -> None:
        import asyncio

        if asyncio._get_running_loop():
            coroutine.close()
            raise RuntimeError(
                "check_leaks cannot run an async function inside an event loop: "
                "await asyncio.to_thread(check_leaks, ...)"
            )
        self._loop = self._loop or asyncio.new_event_loop()
        self._loop.run_until_complete(coroutine)

    def close(self) -> None:
        if self._loop:
            self._loop.close()


async def _drain(stream: AsyncIterator[object]) -> None:
    async for _ in stream:
        pass


@dataclass(frozen=True, kw_only=True)
class LeakCheck:
    """`check_leaks` with other limits. Growth that lasts until one of them is a leak."""

    max_calls: int = 1500
    max_seconds: float = 10.0
    max_bytes: int = 150 << 20

    def __post_init__(self) -> None:
        low, high = MIN_READINGS, _HIGHEST_MAX_CALLS
        if type(self.max_calls) is not int or not low <= self.max_calls <= high:
            raise ValueError(f"max_calls must be from {low} to {high}, not {self.max_calls!r}")
        for name in ("max_seconds", "max_bytes"):
            value = getattr(self, name)
            if type(value) not in (int, float) or not value > 0:
                raise ValueError(f"{name} must be a number above 0, not {value!r}")

    def run(self, func: Function, /, *args: Any, **kwargs: Any) -> Verdict:
        require_callable(func, "check_leaks")
        roots = func, args, kwargs
        with contextlib.closing(_Caller(func, args, kwargs)) as call:
            call()
            with watching(roots, _CACHE_ALLOWANCE * self.max_calls) as watch:
                self._measure(call, watch)
                if watch.has_python_leak():
                    watch.find_lines(call)
                verdict = watch.verdict()
            if verdict.kind not in _MEMORY and not watch.is_too_short_for_tensors():
                return verdict
            keepers = _tensors.step_through(call, roots, verdict)
            return _tensors.explain(verdict, keepers, watch)

    def _measure(self, call: Callable[[], object], watch: Watch) -> None:
        open_files = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
        most_descriptors = min(_MAX_HANDLES, (open_files - _meters.read().descriptors) // 2)
        start, look_at = time.monotonic(), _FIRST_LOOK
        while True:
            watch.read()
            seconds = time.monotonic() - start
            if watch.calls >= look_at:
                look_at = int(_LOOK_GROWTH * look_at)
                is_slow = seconds > _TIME_SHARE_FOR_NO_LEAK * self.max_seconds
                if (watch.calls >= _CALLS_FOR_NO_LEAK or is_slow) and watch.is_conclusive():
                    return
            if self._has_reached_limit(watch, seconds, most_descriptors):
                return
            call()

    def _has_reached_limit(self, watch: Watch, seconds: float, most_descriptors: int) -> bool:
        calls, growth = watch.calls, watch.growth()
        size = max(growth.python, growth.heap, growth.resident, growth.gpu)
        if growth.descriptors >= most_descriptors and most_descriptors < _MAX_HANDLES:
            return True
        if calls < MIN_READINGS:
            return False
        if calls >= _CACHE_ALLOWANCE * self.max_calls or size >= _CACHE_ALLOWANCE * self.max_bytes:
            return True
        if seconds >= self.max_seconds and calls >= _CALLS_DESPITE_SECONDS:
            return True
        if max(growth.descriptors, growth.threads) >= _MAX_HANDLES:
            return True
        if calls < self.max_calls and (size < self.max_bytes or calls < _CALLS_DESPITE_BYTES):
            return False
        return not watch.awaits_cache()


def check_leaks(func: Function, /, *args: Any, **kwargs: Any) -> Verdict:
    """Calls `func(*args, **kwargs)` many times, and says whether it leaks, how much and where.

    Every call gets the same arguments. Results are dropped, and an exception passes through.
    """
    return LeakCheck().run(func, *args, **kwargs)
