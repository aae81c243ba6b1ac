"""A loop test has five readings, which no thread of a library and no snapshot may sway."""

import contextlib
import ctypes
import itertools
import logging
import os
import queue
import threading
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from harness import MIB, wait_until
from jobgauge.profiling import _lines, _watch, loop_function
from jobgauge.profiling._histories import Added
from jobgauge.profiling._meters import Reading
from jobgauge.profiling._readings import Readings
from jobs import in_new_interpreter


@pytest.fixture
def verdict_on(caplog):
    def loop(step):
        caplog.set_level(logging.INFO)
        loop_function((), {}, step)
        return caplog.records[-2].profile["verdict"]

    return loop


@contextlib.contextmanager
def librarys_thread(store, make):
    """It runs no line of ours. Gives a function that has it keep `make(order)`, and waits."""
    orders = queue.SimpleQueue()
    thread = threading.Thread(target=store.extend, args=[map(make, iter(orders.get, None))])
    thread.start()

    def keep(order):
        before = len(store)
        orders.put(order)
        wait_until(lambda: len(store) > before)

    try:
        yield keep
    finally:
        orders.put(None)
        thread.join()


# Data that a worker receives, and the source files that its profiler reads.
@pytest.mark.parametrize(
    ("make", "order"),
    [(bytearray, MIB), (str.splitlines, ("x" * 60 + "\n") * 10_000)],
    ids=["blocks", "lines"],
)
@in_new_interpreter
def test_what_a_librarys_thread_keeps_is_no_native_leak(verdict_on, make, order):
    kept = []
    with librarys_thread(deque(), make) as keep:
        clean = verdict_on(lambda: keep(order))
        leaking = verdict_on(lambda: kept.append(keep(order) or bytes(20_000)))
    assert clean.leaks is None, clean
    assert str(clean).endswith("memory grows, but on a library's own thread.")
    assert (leaking.kind, leaking.bytes_per_call) == ("python", pytest.approx(20_000, rel=0.1))


@in_new_interpreter
def test_a_native_leak_shows_beside_a_librarys_small_objects(verdict_on):
    malloc, text = ctypes.CDLL(None).malloc, ("x" * 60 + "\n") * 10_000
    with librarys_thread(deque(), str.splitlines) as keep:
        verdict = verdict_on(lambda: keep(text) or malloc(2 * MIB))
    assert (verdict.kind, verdict.bytes_per_call) == ("native", pytest.approx(2 * MIB, rel=0.2))


@in_new_interpreter
def test_a_native_leak_shows_after_a_librarys_one_large_block(verdict_on):
    malloc, calls = ctypes.CDLL(None).malloc, itertools.count(1)
    with librarys_thread(deque(), bytearray) as keep:
        verdict = verdict_on(lambda: keep(8 * MIB if next(calls) == 2 else 1) or malloc(4 * MIB))
    assert (verdict.kind, verdict.bytes_per_call) == ("native", pytest.approx(4 * MIB, rel=0.2))


@in_new_interpreter
def test_keeping_what_a_pool_made_is_not_cleared(verdict_on):
    kept = []
    with ThreadPoolExecutor(1) as pool:
        verdict = verdict_on(lambda: kept.append(pool.submit(bytearray, 8 * MIB).result()))
        both = verdict_on(
            lambda: kept.extend([pool.submit(bytearray, 8 * MIB).result(), bytes(20_000)])
        )
    assert (verdict.leaks, both.kind) == (None, "python")
    assert str(verdict).endswith("memory grows, but on a library's own thread.")
    assert "Memory also grows on a library's own thread" in str(both)


@in_new_interpreter
def test_keeping_small_objects_that_a_pool_made_is_not_cleared(verdict_on):
    kept, text = [], ("x" * 60 + "\n") * 2000
    with ThreadPoolExecutor(1) as pool:
        verdict = verdict_on(lambda: kept.append(pool.submit(str.splitlines, text).result()))
    assert verdict.leaks is None, verdict
    assert str(verdict).endswith("memory grows, but on a library's own thread.")


@in_new_interpreter
def test_what_a_librarys_thread_frees_widens_what_may_have_gone_unseen(verdict_on):
    malloc, calls, held = ctypes.CDLL(None).malloc, itertools.count(1), []

    def step():
        malloc(MIB)
        if (call := next(calls)) == 2:
            held.append(pool.submit(bytearray, 8 * MIB).result())
        elif call == 4:
            held.clear()

    with ThreadPoolExecutor(1) as pool:
        verdict = verdict_on(step)
    assert str(verdict).endswith("MiB a call."), verdict
    assert float(str(verdict).split()[-4]) >= 1, verdict


@in_new_interpreter
def test_a_bounded_history_may_hold_what_a_pool_made(verdict_on):
    history = deque(maxlen=1000)
    with ThreadPoolExecutor(1) as pool:
        verdict = verdict_on(
            lambda: history.extend([pool.submit(time.ctime).result(), (bytes(20_000), None)])
        )
    assert "a deque is still filling" in str(verdict)


@in_new_interpreter
def test_a_librarys_history_of_pairs_excuses_nothing(verdict_on):
    kept = []
    with librarys_thread(deque(maxlen=1000), time.time().__rdivmod__) as keep:
        verdict = verdict_on(lambda: kept.append(keep(1.5) or bytes(20_000)))
    assert verdict.leaks is True, verdict


@in_new_interpreter
def test_only_descriptors_that_last_count(verdict_on, monkeypatch):
    calls, passing, kept = itertools.count(1), [], []

    def close_those_that_pass(seconds):
        while passing:
            os.close(passing.pop())

    monkeypatch.setattr(_watch, "time", SimpleNamespace(sleep=close_those_that_pass))
    with librarys_thread(deque(), int):
        brief = verdict_on(lambda: passing.extend(os.dup(1) for _ in range(next(calls) - 2)))
        lasting = verdict_on(lambda: kept.append(os.dup(1)))
    assert brief.leaks is False, brief
    assert (lasting.kind, lasting.count_per_call) == ("descriptors", 1)


@in_new_interpreter
def test_leaked_pairs_count(verdict_on):
    chain = [None]

    def step():
        for _ in range(50):
            chain[0] = chain[0], None

    verdict = verdict_on(step)
    assert (verdict.kind, verdict.bytes_per_call) == ("python", pytest.approx(50 * 56, rel=0.05))
    assert verdict.where == [f"{__file__}:{step.__code__.co_firstlineno + 2}"]


@pytest.mark.parametrize(("objects", "grows"), [([0, 2, 3, 4, 10], True), ([0, 0, 0, 0, 3], False)])
def test_objects_tell_a_small_leak_from_a_full_cache_while_malloc_wobbles(objects, grows):
    readings = Readings(5)
    for call, heap in enumerate([0, 7232, 15648, 19440, 21408]):
        readings.add(Reading(4129 * call, objects[call], heap, 0, 0, 0, 0), None, Added())
    assert readings.kinds()["python"].has_stopped is not grows


@in_new_interpreter
def test_a_full_cache_is_no_leak_beside_a_short_history(verdict_on):
    cache, history = deque((b"x" * MIB for _ in range(8)), maxlen=8), deque(maxlen=100)
    verdict = verdict_on(lambda: cache.append(b"x" * MIB) or history.append(time.time()))
    assert verdict.leaks is False, verdict


@pytest.mark.parametrize("path", ["distributed/profile.py", "tornado/ioloop.py", "dask/sizeof.py"])
def test_a_stack_of_dasks_that_is_too_deep_to_see_whole_is_not_the_functions(path):
    cluster, other = ([(f"/env/site-packages/{name}", 7)] * 10 for name in (path, "numpy/core.py"))
    assert _lines._line_of(cluster, is_whole=False) == _lines.ELSEWHERE
    assert _lines._line_of(other, is_whole=False) == other[0]
