"""A tracker in a process that forks, ends, or loses its recorder."""

import contextlib
import json
import os
import signal
from pathlib import Path

import pytest

from harness import state_of, wait_until
from jobgauge.memory import MemoryTracker
from memory_help import bundles, play, records, statuses

TRACKER = """
    config = TelemetrySinkConfig("sink", flush_every_seconds=600)
    tracker = MemoryTracker(telemetry_sink_config=config, enable_oom_flight_recorder=True)
"""


def is_gone(pid):
    return state_of(pid) in (None, "Z")


def test_importing_and_tracking_load_nothing_heavy():
    done = play("""
        with MemoryTracker():
            print(json.dumps(list(sys.modules)))
    """)
    heavy = {"torch", "numpy", "asyncio", "csv", "pickle", "ctypes", "charset_normalizer"}
    assert not heavy & {*json.loads(done.stdout)}


@pytest.mark.parametrize(
    ("end", "code", "status"), [("", 0, "completed"), ("1/0", 1, "interrupted")]
)
def test_a_tracker_that_is_never_stopped_flushes_and_leaves_nothing_running(end, code, status):
    done = play(
        f"""{TRACKER}
    tracker.start_tracking()
    print(tracker._tracking.recorder._recorder_pid)
    {end}
    """,
        code,
    )
    assert (statuses(), records()[-1]["event_type"], bundles()) == ([status], "stop", [])
    wait_until(lambda: is_gone(int(done.stdout)))


def test_so_does_one_in_a_worker_of_multiprocessing():
    play(f"""{TRACKER}
    import multiprocessing
    worker = multiprocessing.get_context("fork").Process(target=tracker.start_tracking)
    worker.start()
    worker.join()
    """)
    assert statuses() == ["completed"]


def test_a_forked_child_may_use_the_tracker_and_changes_nothing_for_its_parent():
    done = play(f"""{TRACKER}
    with tracker, tracker.phase("parent"):
        if (child := os.fork()) == 0:
            with tracker.phase("child"):
                tracker.set_threshold("memory_warning_percent", 0)
                sys.exit(0 if tracker.get_statistics()["backend"] == "cpu" else 1)
        assert os.waitpid(child, 0)[1] == 0
        assert tracker.get_statistics()["collector_health_status"] == "healthy"
        assert tracker.get_alerts() == []
    """)
    kinds = [record["event_type"] for record in records()]
    assert [kinds.count(kind) for kind in ("start", "phase_enter", "phase_exit", "stop")] == [1] * 4
    assert statuses() == ["completed"]
    assert "jobgauge" not in done.stderr


def test_a_killed_recorder_makes_the_figures_unknown_and_harms_nothing():
    with MemoryTracker("cpu", enable_oom_flight_recorder=True) as tracker:
        os.kill(tracker._tracking.recorder._recorder_pid, signal.SIGKILL)
        (event,) = wait_until(lambda: tracker.get_events("collector_degraded"))
        with tracker.phase("after"):
            stats = tracker.get_statistics()
        assert tracker.handle_exception(MemoryError())
    assert event.metadata["collector_last_error"] == "the recorder has died"
    assert (stats["current_memory_allocated"], stats["session_status"]) == (None, "incomplete")
    with tracker:
        assert tracker.get_statistics()["current_memory_allocated"] > 0
    assert tracker.get_session_summary().status == "completed"


def test_a_kill_that_is_not_for_memory_leaves_no_bundle():
    done = play(
        f"""{TRACKER}
    tracker.start_tracking()
    print(tracker._tracking.recorder._recorder_pid)
    print(tracker.get_session_summary().session_id, flush=True)
    os.kill(os.getpid(), 9)
    """,
        -9,
    )
    recorder, session = done.stdout.split()

    def writers():
        for path in Path("/proc").glob("[0-9]*/cmdline"):
            with contextlib.suppress(OSError):
                yield session.encode() in path.read_bytes()

    wait_until(lambda: is_gone(int(recorder)) and not any(writers()))
    assert bundles() == []
