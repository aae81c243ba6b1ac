"""`jobgauge.phase` and `jobgauge.gauge`."""

import asyncio
import inspect
import multiprocessing
import os
import pickle
import statistics
import subprocess
import sys
import threading
import time

import pytest

import jobgauge
from harness import MIB, phases_of, report
from jobs import recorded, script


def shape(run):
    return {name: (p["parent"], p["count"]) for name, p in phases_of(run.summary()).items()}


def test_threads_nest_apart():
    meeting = threading.Barrier(4)

    def work(name):
        with jobgauge.phase(name):
            meeting.wait()
            with jobgauge.phase(f"in {name}"):
                meeting.wait()

    with jobgauge.track() as run, jobgauge.phase("main"):
        threads = [threading.Thread(target=work, args=[name]) for name in "abcd"]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    inner = {f"in {name}": (name, 1) for name in "abcd"}
    assert shape(run) == dict.fromkeys(["main", *"abcd"], (None, 1)) | inner


def test_tasks_nest_apart_and_end_in_any_order():
    @jobgauge.phase("request")
    async def request(seconds):
        await asyncio.sleep(seconds)

    bounds = {}

    async def client(name, wait):
        began = time.monotonic()
        with jobgauge.phase(name):
            entered = time.monotonic()
            await asyncio.sleep(0)
            with jobgauge.phase(f"in {name}"):
                await wait
                await asyncio.sleep(0.1)
            inside = time.monotonic() - entered
        bounds[name] = inside - 0.001, time.monotonic() - began + 0.001

    async def serve():
        with jobgauge.phase("serve"):
            quick = asyncio.create_task(client("quick", asyncio.sleep(0)))
            await asyncio.create_task(client("slow", quick))
            await asyncio.gather(*(request(0.1) for _ in range(1000)))

    with jobgauge.track() as run:
        asyncio.run(serve())
    assert shape(run) == {
        "serve": (None, 1),
        "quick": ("serve", 1),
        "in quick": ("quick", 1),
        "slow": ("serve", 1),
        "in slow": ("slow", 1),
        "request": ("serve", 1000),
    }
    phases = phases_of(run.summary())
    for name in ("quick", "slow"):
        assert bounds[name][0] <= phases[name]["wall_seconds"] <= bounds[name][1]
    assert phases["request"]["wall_seconds"] >= 100


def test_a_decorator_keeps_the_function_and_counts_recursion_once():
    @jobgauge.phase("down")
    def down(depth, *, word="done"):
        """Goes down."""
        time.sleep(0.002)
        return down(depth - 1, word=word) if depth else word

    with jobgauge.track() as run:
        assert down(99, word="up") == "up"
    assert (down.__name__, down.__doc__) == ("down", "Goes down.")
    (phase,) = run.summary()["phases"]
    assert phase["count"] == 100
    assert 0.2 <= phase["wall_seconds"] <= run.summary()["wall_seconds"]


def test_a_decorated_generator_is_a_phase_until_it_is_done():
    @jobgauge.phase("plain")
    def plain():
        time.sleep((yield 1))

    @jobgauge.phase("stream")
    async def stream():
        try:
            await asyncio.sleep((yield 1))
            yield 2
        except KeyError:
            yield 3

    async def consume():
        items = stream()
        got = [await anext(items), await items.asend(0.1), await items.athrow(KeyError())]
        await items.aclose()
        return got

    with jobgauge.track() as run:
        items = plain()
        next(items)
        with pytest.raises(StopIteration):
            items.send(0.1)
        assert asyncio.run(consume()) == [1, 2, 3]
    assert inspect.isasyncgenfunction(stream)
    assert [phase["wall_seconds"] >= 0.1 for phase in run.summary()["phases"]] == [True, True]


def test_a_phase_may_end_on_another_thread():
    with jobgauge.track() as run:
        phase = jobgauge.phase("handed over").__enter__()
        closer = threading.Thread(target=phase.__exit__, args=[None] * 3)
        closer.start()
        closer.join()
        with jobgauge.phase("next"):
            pass
    assert shape(run) == {"handed over": (None, 1), "next": (None, 1)}


def test_children_count_for_the_phase_that_ran_them():
    busy = "import time\nblock = b'x' * (100 << 20)\nwhile time.process_time() < 0.15: pass"
    found, done = recorded(f"""
        import jobgauge, subprocess
        for _ in range(4):
            with jobgauge.phase("child"):
                subprocess.run([sys.executable, "-Sc", {busy!r}])
            with jobgauge.phase("nap"):
                time.sleep(0.27)
        print(sum(os.times()[2:4]))
    """)
    phases = phases_of(found)
    assert phases["child"]["cpu_seconds"] == pytest.approx(float(done.stdout), rel=0.1)
    assert phases["nap"]["cpu_seconds"] < 0.05
    assert phases["nap"]["peak_memory_bytes"] < 30 * MIB
    assert phases["child"]["peak_memory_bytes"] > 100 * MIB


def test_a_child_that_no_sample_saw_is_in_its_phases_peak():
    code = """
        import jobgauge, subprocess
        with jobgauge.phase("child"):
            subprocess.run(["dd", "if=/dev/zero", "of=/dev/null", "bs=100M", "count=1"])
        with jobgauge.phase("after"):
            pass
    """
    phases = phases_of(recorded(code, "-i", "60")[0])
    assert phases["child"]["peak_memory_bytes"] == pytest.approx(105 * MIB, rel=0.06)
    assert phases["after"]["peak_memory_bytes"] < 30 * MIB


BELOW_AN_EARLIER_PEAK = """
    import jobgauge, mmap, signal
    from jobgauge.profiling import profile
    def take(mib, advice=mmap.MADV_NOHUGEPAGE):
        with mmap.mmap(-1, mib << 20, flags=mmap.MAP_PRIVATE) as block:
            block.madvise(advice)
            for at in range(0, mib << 20, 4096): block[at] = 1
    with jobgauge.track("job.jg") as run:
        with jobgauge.phase("idle"): pass
        with jobgauge.phase("big"): take(400)
        {before}
        with jobgauge.phase("brief"): take(200, {advice})
        profile("function")(take)(100, {advice})
        with jobgauge.phase("churn"):
            for _ in range(1000): take(1)
        {after}
"""
STOP = """os.kill(pid := run._recorder._recorder_pid, signal.SIGSTOP)
        while any(") T " not in open(f"/proc/{pid}/task/{x}/stat").read()
                  for x in os.listdir(f"/proc/{pid}/task")): time.sleep(0.01)"""


ADDED_MIB = {"idle": 0, "big": 400, "brief": 200, "function": 100, "churn": 0}


def added_below_an_earlier_peak(advice, before="", after=""):
    code = BELOW_AN_EARLIER_PEAK.format(advice=advice, before=before, after=after)
    subprocess.run(script(code), check=True)
    found = report("job.jg")
    os.remove("job.jg")
    peaks = {x["name"]: x["peak_memory_bytes"] / MIB for x in found["phases"] + found["functions"]}
    return {name: peak - peaks["idle"] for name, peak in peaks.items()}


def test_phases_and_functions_below_an_earlier_peak_have_their_own_though_no_reading_saw_it():
    added = added_below_an_earlier_peak(
        "mmap.MADV_NOHUGEPAGE", STOP, "os.kill(pid, signal.SIGCONT)"
    )
    assert added == pytest.approx(ADDED_MIB, abs=10)


def test_a_phase_that_is_killed_as_it_begins_has_what_the_process_held():
    found, _ = recorded("""
        import jobgauge
        held = b"x" * (200 << 20)
        until_reported(lambda so_far: so_far["memory"]["sampled_peak_bytes"] > 200 << 20)
        with jobgauge.phase("save"):
            os.kill(os.getpid(), 9)
    """)
    assert phases_of(found)["save"]["peak_memory_bytes"] > 200 * MIB


@pytest.mark.soak
def test_probes_find_those_in_huge_pages():
    """The function lasts as long as two probes, so the median of nine runs counts."""
    runs = [added_below_an_earlier_peak("mmap.MADV_HUGEPAGE") for _ in range(9)]
    added = {name: statistics.median(run[name] for run in runs) for name in ADDED_MIB}
    assert added == pytest.approx(ADDED_MIB, abs=10)


def mark_task(number):
    with jobgauge.phase("task"):
        jobgauge.gauge("number", number)


@pytest.mark.parametrize("method", ["fork", "spawn"])
@pytest.mark.filterwarnings("ignore:.*multi-threaded")
def test_workers_mark_after_fork_and_spawn(method, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(sys.path))
    with (
        jobgauge.track() as run,
        jobgauge.phase("pool"),
        multiprocessing.get_context(method).Pool(3) as pool,
    ):
        pool.map(mark_task, range(200))
    assert shape(run) == {"pool": (None, 1), "task": (None, 200)}
    (gauge,) = run.summary()["gauges"]
    assert (gauge["min"], gauge["max"]) == (0, 199)


def test_a_million_phases_keep_count_in_little_room():
    found, done = recorded("""
        import jobgauge
        def loop(count):
            for i in range(count):
                with jobgauge.phase("step", number=i):
                    pass
            return int(open("/proc/self/statm").read().split()[1])
        print(-loop(1000) + loop(999_000))
    """)
    (step,) = found["phases"]
    assert (step["count"], step["metadata"]) == (1_000_000, {"number": 998_999})
    assert int(done.stdout) < 128  # pages: the rings of spans, and less than a byte a call
    assert os.path.getsize("job.jg") < MIB / 4


def test_metadata_keeps_its_types_and_never_fails_the_job():
    given = {"n": 3, "text": "3", "rate": 1e-9, "on": True, "no": None, "nan": float("nan")}
    with jobgauge.track() as run:
        with jobgauge.phase(" a\0\udc80 ", given, shape=(2, 3), long="x" * 9999, dropped="y" * 99):
            pass
        with pickle.loads(pickle.dumps(jobgauge.phase(name="sent", metadata={1: 2}))):
            pass
    first, sent = run.summary()["phases"]
    assert first["name"] == "a\\x00\\udc80"
    assert "..." in first["metadata"].pop("long")
    assert first["metadata"] == given | {"nan": "nan", "shape": "(2, 3)"}
    assert sent["metadata"] == {"1": 2}


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: jobgauge.phase(" \t"), ValueError, "must not be blank"),
        (lambda: jobgauge.phase(3), TypeError, "must be a str, not int"),
        (lambda: jobgauge.phase(), TypeError, "needs a name"),
        (lambda: jobgauge.phase(print), TypeError, "needs a name"),
        (lambda: jobgauge.phase("a", [1]), TypeError, "must be a mapping"),
        (lambda: jobgauge.phase("a")(3), TypeError, "decorates a function"),
        (lambda: jobgauge.gauge("", 1), ValueError, "must not be blank"),
        (lambda: jobgauge.gauge("a", "1"), TypeError, "real number"),
    ],
)
def test_a_wrong_argument_raises_even_without_a_recorder(call, error, words):
    with pytest.raises(error, match=words):
        call()


def test_without_a_recorder_nothing_happens_and_little_is_imported():
    code = """
import os, sys
before = set(sys.modules), os.listdir("/proc/self/fd")
import jobgauge
with jobgauge.phase("a"):
    jobgauge.gauge("b", 1)
print(sorted(set(sys.modules) - before[0]), before[1] == os.listdir("/proc/self/fd"), os.listdir())
"""
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert printed == "['_contextvars', 'contextvars', 'jobgauge', 'jobgauge._native'] True []\n"
