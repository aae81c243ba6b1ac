"""`check_leaks`. The whole suite of functions is replayed, and runs many times in tests/soak."""

import asyncio
import copy
import functools
import gc
import itertools
import math
import os
import queue
import random
import threading
import time
import tracemalloc
from collections import deque
from types import SimpleNamespace

import pytest

import leak_suite
import leak_suite_histories as histories
import memory_torch
from harness import MIB, wait_until
from jobgauge.profiling import LeakCheck, _leaks, _watch, check_leaks
from jobgauge.profiling._trend import Shape, trend_of
from jobs import alone, in_new_interpreter
from leak_readings import looped

# Without the limit of time, the number of calls is the same on any machine.
QUICK = LeakCheck(max_calls=64, max_seconds=math.inf)


@in_new_interpreter
def test_a_verdict_of_each_kind():
    for case, start in [
        (leak_suite.growing_list, "step leaks Python memory"),
        (leak_suite.malloc_never_touched, "step leaks native memory"),
        (leak_suite.mapped_pages, "step leaks native memory"),
        (leak_suite.descriptors, "<lambda> leaks file descriptors"),
        (leak_suite.threads, "step leaks threads"),
        (leak_suite.cyclic_garbage, "step does not leak"),
    ]:
        verdict = leak_suite.check(case, QUICK.run)
        assert str(verdict).startswith(start)
        assert all(line in str(verdict) for line in verdict.where)


@in_new_interpreter
def test_the_line_that_leaks_is_named():
    leak_suite.check(leak_suite.cycle_kept_alive, QUICK.run)
    leak_suite.check(leak_suite.four_kib_beside_a_temporary, QUICK.run)
    long_enough = LeakCheck(max_calls=800, max_seconds=math.inf)
    leak_suite.check(leak_suite.beside_a_larger_cache, long_enough.run)


@in_new_interpreter
def test_a_history_is_no_leak_and_hides_none():
    for history in histories.HISTORIES:
        histories.check(history, earlier=350, run=looped)  # a list's table grows at 353 entries
    histories.check(histories.by_step, earlier=338, run=looped)  # and a dict's at 342
    for leak in histories.LEAKS:
        histories.check(histories.all_together, leak, run=looped)
    histories.check(histories.bounded, histories.kept_bytes, run=QUICK.run)
    verdict = histories.check(histories.floats, run=QUICK.run)
    assert str(verdict).endswith("about 32 B a call for a history of numbers or text.")
    leak_suite.check(leak_suite.cache_of_lists_that_is_full, QUICK.run)


def test_a_slow_function_is_stopped_by_the_clock(monkeypatch):
    kept = []
    monkeypatch.setattr(_leaks, "time", SimpleNamespace(monotonic=lambda: len(kept) / 4))
    verdict = check_leaks(lambda: kept.append(bytes(MIB)))
    assert (verdict.leaks, verdict.calls) == (True, 41)


def test_gpu_memory_is_read_from_the_allocator(monkeypatch):
    torch, kept = memory_torch.install_torch(monkeypatch), []
    verdict = QUICK.run(lambda: kept.append(torch.empty(2 * MIB)))
    assert (verdict.leaks, verdict.kind, verdict.bytes_per_call) == (True, "gpu", 2 * MIB)


@in_new_interpreter
def test_a_cache_with_a_bound_is_filled_or_else_named():
    def through(size):
        cache, keys = functools.lru_cache(size)(lambda key: bytes(999)), itertools.count(999)
        return QUICK.run(lambda: cache(next(keys)))

    assert through(200).leaks is False
    verdict = through(10**6)
    assert (verdict.leaks, verdict.bytes_per_call, verdict.kind) == (None, None, None)
    assert "the cache of <lambda> is still filling, with " in str(verdict)
    assert through(None).leaks is True
    with pytest.raises(TypeError, match=r"\.leaks"):
        bool(verdict)


@pytest.mark.parametrize("entry", [float, str])
def test_a_small_history_does_not_excuse_a_large_leak(entry):
    history, kept = deque(maxlen=10**6), []

    def step():
        history.append(entry(random.random()))
        kept.append(bytes(50_000))

    assert QUICK.run(step).leaks is True


@in_new_interpreter
def test_the_history_of_a_librarys_thread_excuses_nothing():
    history, kept, ticks = deque(maxlen=1000), [], queue.Queue()
    thread = threading.Thread(target=history.extend, args=[map(bytearray, iter(ticks.get, None))])
    thread.start()

    def step():
        kept.append(bytes(50_000))
        ticks.put(1)
        while len(history) < len(kept):
            time.sleep(0.0001)

    try:
        assert QUICK.run(step).leaks is True
    finally:
        ticks.put(None)
        thread.join()
    assert len(history) > 64


def test_the_line_is_ours_however_deep_in_a_library_the_memory_is_taken():
    kept, nested = [], [[[[[[[[bytearray(4096)]]]]]]]]

    def step():
        kept.append(copy.deepcopy(nested))

    assert QUICK.run(step).where == [f"{__file__}:{step.__code__.co_firstlineno + 1}"]


@in_new_interpreter
def test_threads_that_only_linger_are_no_leak(monkeypatch):
    end = threading.Event()

    def let_them_end(seconds):
        end.set()
        wait_until(lambda: len(os.listdir("/proc/self/task")) == 1)

    monkeypatch.setattr(_watch, "time", SimpleNamespace(sleep=let_them_end))
    limits = LeakCheck(max_calls=16, max_seconds=math.inf)
    verdict = limits.run(lambda: threading.Thread(target=end.wait, daemon=True).start())
    assert verdict.leaks is None
    assert "its threads outlive the calls, but they do end" in str(verdict)


@pytest.mark.parametrize(
    ("level", "shape"),
    [
        (lambda call: 100 * call, Shape.RISING),
        (lambda call: 100 * call + (call > 500) * 10**7, Shape.RISING),
        (lambda call: 100 * call + call % 50 * 10**6, Shape.RISING),
        (lambda call: call % 90 * 10**6, Shape.FLAT),
        (lambda call: 100 * min(call, 700), Shape.SETTLED),
        (lambda call: int(10**6 * (1 - 0.997**call)), Shape.SLOWING),
        (lambda call: 4000 * min(call, 760) + 30 * call, Shape.SLOWING),
        (lambda call: (call > 600) * 10**6, Shape.UNEVEN),
    ],
)
def test_the_shapes_of_growth(level, shape):
    trend = trend_of([level(call) for call in range(800)], noise=256)
    assert trend.shape is shape
    assert shape is not Shape.RISING or trend.per_call == pytest.approx(100)


def test_the_last_of_a_caches_filling_and_then_mallocs_fits_are_no_leak():
    """As malloc's books go for an lru_cache of 200 entries."""
    fits = {233: 128, 257: 112, 291: 4416, 341: 9216, 363: 1696}
    heap = list(itertools.accumulate(fits.get(call, 1100 * (call < 203)) for call in range(512)))
    assert trend_of(heap[:398], noise=2048).shape is Shape.UNEVEN
    assert trend_of(heap, noise=2048).shape is Shape.SETTLED


def test_a_cache_of_random_keys_is_told_from_a_leak_of_random_size():
    for seed in range(20):
        chance, keys = random.Random(seed), set()
        cache = [keys.add(chance.randrange(1000)) or 2000 * len(keys) for _ in range(1500)]
        leak = list(itertools.accumulate(chance.randrange(8000) for _ in range(1500)))
        assert (trend_of(cache, 256).shape, trend_of(leak, 256).shape) == (
            Shape.SLOWING,
            Shape.RISING,
        )


def test_wandering_noise_is_never_a_leak():
    shapes = set()
    for seed in range(300):
        chance, level = random.Random(seed), 0
        levels = [level := int(0.95 * level + chance.gauss(0, 10**4)) for _ in range(800)]
        shapes.add(trend_of(levels, noise=256).shape)
    assert Shape.RISING not in shapes


def test_any_callable_with_any_keywords_runs_to_its_end():
    kept = []

    def plain(self, func, max_calls):
        kept.append(bytes(self + func + max_calls))

    async def awaited(**sizes):
        await asyncio.sleep(0)
        plain(**sizes)

    def generator(**sizes):
        yield plain(**sizes)

    async def stream(**sizes):
        yield plain(**sizes)

    def behind_a_lambda(function):
        return lambda **sizes: function(**sizes)

    lazy = awaited, generator, stream
    for function in (functools.partial(plain), *lazy, *map(behind_a_lambda, lazy)):
        verdict = QUICK.run(function, self=1000, func=2000, max_calls=7000)
        assert verdict.bytes_per_call == pytest.approx(10_000, rel=0.05)


def test_an_exception_passes_through_and_all_is_as_before():
    error, calls = KeyError(), itertools.count()

    def step():
        if next(calls) == 3:
            raise error

    with pytest.raises(KeyError) as caught:
        check_leaks(step)
    assert caught.value is error
    assert (tracemalloc.is_tracing(), gc.get_freeze_count()) == (False, 0)


def test_the_jobs_own_tracing_and_freezing_stay():
    done = alone("""
        import gc, tracemalloc
        from jobgauge.profiling import LeakCheck
        tracemalloc.start()
        table, kept = bytes(10 << 20), []
        gc.freeze()
        verdict = LeakCheck(max_calls=40, max_seconds=600).run(lambda: kept.append(bytes(999)))
        print(len(verdict.where), tracemalloc.is_tracing(), gc.get_freeze_count() > 1000)
    """)
    assert done.stdout == "1 True True\n", done.stderr


def test_it_stops_before_the_leak_does_harm():
    done = alone("""
        import resource
        from jobgauge.profiling import LeakCheck, check_leaks
        kept = []
        print(LeakCheck(max_bytes=1 << 20).run(lambda: kept.append(bytes(2 << 20))).calls)
        resource.setrlimit(resource.RLIMIT_NOFILE, (40, 40))
        print(check_leaks(os.dup, 1).kind)
    """)
    assert done.stdout == "5\ndescriptors\n", done.stderr


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: check_leaks(3), TypeError, "needs a function, not int"),
        (lambda: LeakCheck(max_calls=2), ValueError, "max_calls must be from 5"),
        (lambda: LeakCheck(max_seconds=float("nan")), ValueError, "max_seconds must be"),
        (lambda: LeakCheck(max_bytes="1G"), ValueError, "max_bytes must be"),
    ],
)
def test_a_wrong_argument_is_named(call, error, words):
    with pytest.raises(error, match=words):
        call()
