"""Leak checks must be right every time, beside numpy, PyTorch, Dask and a thread that allocates.

The readings go to build/leak-readings, right or wrong: see tests/python/leak_readings.py.
"""

import contextlib
import functools
import io
import multiprocessing
import os
import random
import threading
import time
from concurrent.futures import ProcessPoolExecutor

import pytest
from distributed import Client

import leak_suite_histories as histories
import leak_suite_training as training
from dask_cluster import cluster_of
from harness import MIB
from jobgauge.profiling import LeakCheck, check_leaks, loop_function
from leak_readings import looped, recording, save
from leak_suite import CASES, check
from leak_suite_frameworks import FRAMEWORK_CASES

# These run so many times in a row. The others run twice.
RUNS = int(os.environ.get("LEAK_RUNS", "20"))
CORE = {
    *("growing_list", "cycle_kept_alive", "four_kib_beside_a_temporary", "malloc_never_touched"),
    *("numpy_buffers", "tensors_holding_a_graph", "descriptors", "threads"),
    *("bounded_cache", "lazy_import", "large_temporary", "fragmentation", "first_call_table"),
    *("late_table", "cyclic_garbage", "flushed_batches"),
}
BY_NAME = {one.__name__: one for one in CASES + FRAMEWORK_CASES}


def try_case(name):
    """The last trial, and what was wrong with it."""
    one, trials = BY_NAME[name], []
    with recording(trials, name, one.size or 0):
        for _ in range(RUNS if name in CORE else 2):
            try:
                check(one)
            except AssertionError as error:
                return trials[-1:], [f"run {len(trials)}: {error}"]
    return trials[-1:], []


@contextlib.contextmanager
def noting(errors):
    try:
        yield
    except AssertionError as error:
        errors.append(str(error))


def try_all(group, function, cases):
    """Two at once, which also keeps the machine busy."""
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        trials, errors = zip(*pool.map(function, cases), strict=True)
    save(group, [trial for some in trials for trial in some])
    wrong = [error for some in errors for error in some]
    assert not wrong, "\n".join(wrong)


def test_every_verdict_is_right_many_times_in_a_row():
    assert BY_NAME.keys() > CORE
    try_all("suite", try_case, BY_NAME)


def try_history(history):
    """Alone and beside a leak, with tables that grow at any point of a check of any length."""
    chance, trials, errors = random.Random(), [], []
    for number in range(2 * RUNS):
        leak = chance.choice(histories.LEAKS) if number % 2 else None
        earlier = chance.randrange(chance.choice([1, 30, 1500, 12_000]))
        calls = chance.randint(5, chance.choice([5, 32, 200]))
        loop = functools.partial(looped, calls=calls)
        run = chance.choice([loop, LeakCheck(max_calls=calls).run])
        # A check with other limits would not replay.
        run = check_leaks if number < 2 else looped if number < 4 else run
        name = f"{history.__name__} and {leak.__name__ if leak else 'no leak'}"
        with recording(trials, name, 4096 if leak else 0), noting(errors):
            histories.check(history, leak, earlier, run)
    return trials[:4], errors


def test_a_history_is_no_leak_and_hides_none():
    try_all("histories", try_history, histories.HISTORIES)


def try_training(make):
    trials, errors = [], []
    for size in ({}, {"width": 256, "depth": 12}):
        with recording(trials, make.__name__, None if make.advice else 0), noting(errors):
            training.check(make, **size)
        for _ in range(RUNS // 2):
            with noting(errors):
                training.check(make, looped, **size)
    return trials[:1], errors


def test_the_line_that_keeps_tensors_is_named_in_tiny_and_large_models():
    try_all("training", try_training, training.CASES)


def test_another_thread_that_allocates_neither_hides_nor_fakes_a_leak():
    end, kept, trials = threading.Event(), [], []

    def churn():
        while not end.is_set():
            held = bytes(random.randrange(MIB))
            time.sleep(0.0002)
            del held
            time.sleep(0.0002)

    thread, limits = threading.Thread(target=churn), LeakCheck(max_calls=800)
    thread.start()
    try:
        with recording(trials, "leak beside churn", 65536):
            leaking = limits.run(lambda: kept.append(bytes(65536)))
        with recording(trials, "nothing beside churn", 0):
            clean = limits.run(int)
    finally:
        end.set()
        thread.join()
    save("churn", trials)
    assert leaking.leaks is True
    assert clean.leaks is not True
    assert leaking.bytes_per_call == pytest.approx(65536, rel=0.2)


def test_what_dask_keeps_meanwhile_does_not_sway_a_loop_test():
    def verdicts(name, size):
        kept, printed, trials = [], io.StringIO(), []

        def step():
            kept.extend([bytes(size)] if size else [])
            time.sleep(0.03)

        with contextlib.redirect_stdout(printed), recording(trials, name, size):
            for _ in range(RUNS):
                loop_function((), {}, step)
        return printed.getvalue(), trials

    with cluster_of(1) as cluster, Client(cluster) as client:
        clean, clean_trials = client.submit(verdicts, "nothing under Dask", 0).result()
        leaking, leaking_trials = client.submit(verdicts, "leak under Dask", 20_000).result()
    save("dask", clean_trials + leaking_trials)
    assert leaking.count("step leaks Python") == RUNS, leaking
    # Now and then, Dask's profiler reads megabytes of source files during a loop.
    cleared, doubted = clean.count("step does not leak"), clean.count("on a library's own thread")
    assert (cleared > RUNS / 2, cleared + doubted) == (True, RUNS), clean
    assert "step leaks " not in clean, clean
    assert ("/distributed/" in leaking, "/dask/" in leaking) == (False, False), leaking
