"""A tracker's phases."""

import asyncio
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import MIB, RUN
from jobgauge import load
from jobgauge.memory import MemoryTracker, PhaseProtocolError
from memory_help import be_patient, hold, script


@pytest.fixture
def tracker():
    with MemoryTracker("cpu", sampling_interval=60) as running:
        yield running


def scopes(tracker, kind=None):
    events = tracker.get_events(kind)
    return [x.metadata["phase_scope"] for x in events if "phase_scope" in x.metadata]


def test_phases_nest_and_carry_a_copy_of_their_metadata(tracker):
    metadata = {"epoch": 1}
    with tracker.phase(" train ", metadata=metadata) as outer:
        metadata["epoch"] = 2
        inner = tracker.enter_phase("step")
        inner.close()
        inner.close()
    assert (inner.path, inner.phase_path, outer.closed) == (("train", "step"), "train / step", True)
    found = scopes(tracker)
    assert [(x["action"], x["depth"], x["sequence"], x.get("attributes")) for x in found] == [
        ("enter", 1, 1, {"epoch": 1}),
        ("enter", 2, 2, None),
        ("exit", 2, 3, None),
        ("exit", 1, 4, {"epoch": 1}),
    ]
    assert found[1]["parent_scope_id"] == f"{tracker.get_session_summary().session_id}:1"


def test_each_end_of_a_phase_has_figures_of_its_own(tracker, monkeypatch):
    be_patient(monkeypatch)
    with tracker.phase("load"):
        held = hold(40)
    held.close()
    began, ended = (tracker.get_events(f"phase_{x}")[0].memory_allocated for x in ("enter", "exit"))
    assert ended - began == pytest.approx(40 * MIB, abs=3 * MIB)


def test_a_tight_loop_keeps_every_phase_and_asks_for_few_samples():
    with MemoryTracker("cpu", max_events=20_000) as tracker:
        for _ in range(5000):
            with tracker.phase("step"):
                pass
        assert tracker._tracking.recorder.summary()["recorder"]["samples"] < 2500
    assert len(tracker.get_events("phase_exit")) == 5000


def test_threads_and_tasks_have_stacks_of_their_own(tracker):
    @tracker.phase("task")
    async def task(number):
        with tracker.phase(str(number)):
            await asyncio.sleep(0.01 * number)

    async def both():
        await asyncio.gather(task(1), task(2))

    with tracker.phase("main"), ThreadPoolExecutor(1) as pool:
        pool.submit(tracker.phase("thread")(lambda: None)).result()
        asyncio.run(both())
    paths = ["/".join(scope["path"]) for scope in scopes(tracker, "phase_exit")]
    assert paths == ["thread", "main/task/1", "main/task", "main/task/2", "main/task", "main"]


def test_a_phase_that_is_closed_wrongly_says_so(tracker):
    outer, inner = tracker.enter_phase("outer"), tracker.enter_phase("inner")
    with pytest.raises(PhaseProtocolError, match="'outer / inner' must be closed before 'outer'"):
        outer.close()
    with ThreadPoolExecutor(1) as pool, pytest.raises(PhaseProtocolError, match="thread"):
        pool.submit(inner.close).result()
    inner.close()
    with pytest.raises(ValueError, match="blank"):
        tracker.enter_phase(" ")
    with pytest.raises(TypeError, match="mapping"):
        tracker.enter_phase("x", metadata=[1])
    tracker.stop_tracking()
    with pytest.raises(PhaseProtocolError, match="tracking stopped"):
        outer.close()
    assert tracker.get_events()[-1].event_type == "stop"


def test_the_jobs_exception_is_never_replaced(tracker):
    def fail():
        with tracker.phase("outer"):
            tracker.enter_phase("left open")
            raise KeyError

    with pytest.raises(KeyError):
        fail()
    assert [scope["name"] for scope in scopes(tracker, "phase_exit")] == ["left open", "outer"]


def test_phases_reach_an_enclosing_run_with_the_one_that_failed():
    job = script("""
        with MemoryTracker() as tracker:
            for size in (1, 1, 1 << 60):
                with tracker.phase("step"):
                    bytearray(size)
    """)
    assert subprocess.run([*RUN, *job], capture_output=True, check=False).returncode == 1
    found = load().summary()
    assert [(phase["name"], phase["count"]) for phase in found["phases"]] == [("step", 3)]
    assert (found["outcome"]["kind"], found["outcome"]["phase"]) == ("memory_error", "step")
