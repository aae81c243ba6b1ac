"""`@profile`, CARS's wrappers, and pools."""

import asyncio
import cProfile
import dataclasses
import functools
import gc
import json
import logging
import mmap
import pickle
import pstats
import sys
import threading
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import jobgauge
from harness import MIB, report, wait_until
from jobgauge import profiling
from jobgauge.profiling import CProfileWrapper, LogWrapper, MemrayWrapper, profile
from jobs import alone, in_new_interpreter

WRAPPERS = [LogWrapper, functools.partial(LogWrapper, loop_testing=True), CProfileWrapper]


def call(wrapper, /, *args, **kwargs):
    runner, keywords = wrapper.func_args_plus()
    return runner(*args, **kwargs, **keywords)


def functions_of(summary):
    return {function["name"]: function for function in summary["functions"]}


def add(left, right=1):
    return left + right


def test_profile_measures_each_call_also_one_that_raises():
    class Model:
        @profile
        def load(self):
            self.weights = mmap.mmap(-1, 40 * MIB, mmap.MAP_PRIVATE | mmap.MAP_POPULATE)
            raise KeyError

        @profile
        @staticmethod
        async def fetch(seconds):
            return await asyncio.sleep(seconds, "fetched")

    model = Model()
    with jobgauge.track() as run:
        with pytest.raises(KeyError):
            model.load()
        assert asyncio.run(model.fetch(0.05)) == "fetched"
        assert profile(functools.partial(add, 1))() == profile("add")(add)(1) == 2
        assert profile(name="sum")(add)(1) == 2
    found = functions_of(run.summary())
    counts = {name: function["count"] for name, function in found.items()}
    assert counts == {"Model.load": 1, "Model.fetch": 1, "add": 2, "sum": 1}
    assert found["Model.load"]["added_memory_bytes"] == pytest.approx(40 * MIB, rel=0.05)
    assert found["Model.fetch"]["wall_seconds"] >= 0.05


def test_the_pair_has_the_keywords_of_cars_and_pickles():
    pairs = [LogWrapper(add, True).func_args_plus(), CProfileWrapper(add).func_args_plus()]
    assert pickle.loads(pickle.dumps(pairs)) == [
        (profiling.log_function, {"fun_log_wrapper": add, "loop_testing": True}),
        (profiling.time_profiling_function, {"fun_log_wrapper": add}),
    ]


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_keywords_may_collide_and_callables_need_no_name(wrapper, capsys):
    class Echo:
        def __call__(self, fun_log_wrapper, loop_testing, out_dir):
            return locals()

    theirs = {"fun_log_wrapper": 1, "loop_testing": 2, "out_dir": 3}
    for function in (lambda **keywords: keywords, functools.partial(Echo()), dict):
        assert call(wrapper(function), **theirs).items() >= theirs.items()
    assert "# Echo: " in capsys.readouterr().out


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_an_exception_passes_through_and_leaves_a_record(wrapper, caplog):
    error = KeyError()

    @profile
    def fail():
        raise error

    caplog.set_level(logging.INFO)
    with jobgauge.track() as run, pytest.raises(KeyError) as caught:
        call(wrapper(fail))
    assert (caught.value, sys.getprofile(), tracemalloc.is_tracing()) == (error, None, False)
    assert caplog.records[0].profile["exception"] == "KeyError"
    assert functions_of(run.summary())["fail"]["count"] == 1


def test_an_exception_that_is_frozen_passes_through_too():
    @dataclasses.dataclass(frozen=True)
    class RefusedError(Exception):
        code: int

    def step(codes):
        if code := codes.pop():
            raise RefusedError(code)

    for wrapper in WRAPPERS:
        with pytest.raises(RefusedError):
            call(wrapper(step), [1])
    with pytest.raises(RefusedError):
        profiling.check_leaks(step, [1, 0, 0])


@pytest.mark.parametrize("loop_testing", [False, True])
def test_cprofile_counts_the_function_and_not_the_wrapper(loop_testing, request):
    gc.disable()  # Hypothesis leaves a callback with the collector.
    request.addfinalizer(gc.enable)
    call(CProfileWrapper(add, loop_testing, "out"), 1)
    (path,) = Path("out/profiling/cprofile").iterdir()
    calls = {name: row[0] for (_, _, name), row in pstats.Stats(str(path)).stats.items()}
    assert calls["add"] == 1
    assert sum(calls.values()) <= 3  # switching the profiler off makes two


def test_the_loop_does_not_clear_a_generator_that_never_ran(capsys):
    assert list(call(LogWrapper(lambda: (yield 7), True))) == [7]
    assert "Cannot tell whether <lambda> leaks: it returns a generator" in capsys.readouterr().out


def test_an_async_function_is_timed_until_it_is_done(caplog):
    caplog.set_level(logging.INFO)
    assert asyncio.run(call(LogWrapper(asyncio.sleep), 0.05, result=7)) == 7
    assert caplog.records[0].profile["wall_seconds"] >= 0.05


@pytest.mark.parametrize(
    ("seconds", "speed"),
    [
        (1, "1.000 s LONG"),
        (0.001, "0.0010 s FAST"),
        (1e-6, "0.0010 ms VERY FAST"),
        (9e-7, "TOO FAST"),
    ],
)
def test_the_speed_line_is_logged_and_printed(seconds, speed, caplog, capsys):
    caplog.set_level(logging.INFO)
    profiling.switch_messages(add, seconds)
    assert caplog.messages == capsys.readouterr().out.splitlines() == [f"# Add: {speed}", __name__]


def test_a_terminal_gets_each_message_once():
    done = alone("""
        import logging
        from jobgauge.profiling import log_message
        logging.basicConfig(level=logging.INFO, format="%(message)s")
        log_message(burn, "100%s")
    """)
    assert done.stdout + done.stderr == "100%s\n__main__\n"


def test_cprofile_leaves_a_file_for_pstats_also_on_many_threads(capsys):
    def work():
        time.sleep(0.01)
        return sum(map(add, range(50)))

    with ThreadPoolExecutor(3) as pool:
        assert set(pool.map(call, [CProfileWrapper(work, out_dir="out")] * 3)) == {1275}
    files = Path("out/profiling/cprofile").glob("work-*.prof")
    assert pstats.Stats(*map(str, files)).stats[cProfile.label(add.__code__)][0] == 150
    assert capsys.readouterr().out.count("(add)") >= 3


def test_a_profiler_inside_another_gives_way(capsys):
    assert call(CProfileWrapper(lambda: call(CProfileWrapper(add), 1))) == 2
    assert capsys.readouterr().out.count("Not profiled") == 1


@in_new_interpreter
def test_the_loop_gives_fresh_arguments_and_the_last_result(capsys):
    mine, seen = [], [None] * 5

    def step(items, *, same):
        seen[seen.index(None)] = items is mine, items is same, len(items)
        items.append(1)
        return seen.count(None), bytes(MIB)

    assert profiling.loop_function((mine,), {"same": mine}, step)[0] == 0
    assert seen == [(True, True, 0)] + [(False, True, 0)] * 4
    printed = capsys.readouterr().out
    assert (printed.count("Iteration"), "step does not leak" in printed) == (4, True)


@in_new_interpreter
def test_the_loop_names_the_line_that_leaks_and_not_the_result(capsys):
    kept = []

    def step(size):
        kept.append(bytes(size))
        return bytes(MIB)

    call(LogWrapper(step, True), 4096)
    printed = capsys.readouterr().out
    assert f"%  {__file__}:{step.__code__.co_firstlineno + 1} " in printed, printed
    assert ("bytes(MIB)" in printed, "native" in printed) == (False, False)
    call(LogWrapper(lambda data: kept.append(data), True), bytearray(MIB))
    assert "its arguments, which it keeps" in capsys.readouterr().out
    profiling.loop_function([1], {}, step, 2)
    assert "Cannot tell whether step leaks: a verdict needs 5 calls" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("attempt", "error", "words"),
    [
        (
            lambda: call(LogWrapper(pytest.fail, True), "ran", threading.Lock()),
            TypeError,
            "cannot copy argument 2, a lock",
        ),
        (lambda: MemrayWrapper(add, False, "out"), ImportError, "pip install memray"),
        (
            lambda: profiling.memory_profiling_function(fun_log_wrapper=pytest.fail, out_dir="out"),
            ImportError,
            "pip install memray",
        ),
        (lambda: profiling.log_function(1), TypeError, "needs fun_log_wrapper"),
        (lambda: LogWrapper(asyncio.sleep, True).func_args_plus(), TypeError, "cannot await"),
        (lambda: profiling.loop_function((), {}, add, 0), ValueError, "nb_iteration"),
        (lambda: LogWrapper(None), TypeError, "LogWrapper needs a function"),
        (lambda: profile(3), TypeError, "needs a function"),
        (lambda: profile(" "), ValueError, "must not be blank"),
        (lambda: profiling.PoolInitializer(3), TypeError, "must be a path"),
    ],
)
def test_what_cannot_work_is_refused_before_anything_runs(attempt, error, words, monkeypatch):
    monkeypatch.setitem(sys.modules, "memray", None)
    with pytest.raises(error, match=words):
        attempt()
    assert not list(Path().iterdir())


POOL = """
    import json, multiprocessing
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
    from jobgauge.profiling import PoolInitializer, profile

    @profile
    def tile(number):
        return os.environ["MODE"]

    @profile
    def doomed():
        os.kill(os.getpid(), 9)

    def configure(values):
        os.environ.update(values)

    if __name__ == "__main__":
        recording = PoolInitializer("runs", then=configure)
        options = dict(initializer=recording, initargs=[dict(MODE="set")])
"""


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_the_workers_of_a_pool_make_one_job(method):
    done = alone(
        POOL
        + f"""
        pool = multiprocessing.get_context({method!r}).Pool(2, maxtasksperchild=3, **options)
        assert pool.map(tile, range(8), 1) == ["set"] * 8
        pool.close()
        pool.join()
        print(json.dumps(recording.summary()))
    """
    )
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout)
    assert (functions_of(found)["tile"]["count"], found["outcome"]["kind"]) == (8, "success")
    assert len(found["ranks"]) == len(list(Path("runs").iterdir())) >= 3


def test_the_function_that_a_worker_died_in_is_named():
    done = alone(
        POOL
        + """
        with ProcessPoolExecutor(1, **options) as pool:
            list(pool.map(tile, range(4)))
            assert isinstance(pool.submit(doomed).exception(), BrokenExecutor)
    """
    )
    assert done.returncode == 0, done.stderr
    wait_until(lambda: report("runs")["outcome"]["kind"] != "running")
    assert report("runs")["outcome"]["phase"] == "doomed"
