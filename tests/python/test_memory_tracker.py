"""MemoryTracker on the host and on a collector: figures, events, alerts, and arguments."""

import csv
import gc
import itertools
import json
import math
import subprocess
import sys
import threading

import pytest

from harness import MIB, wait_until
from jobgauge.memory import MemoryTracker, MemoryWatchdog, TelemetrySinkConfig
from memory_help import GIB, Dial, alerts, be_patient, hold, play, read, turn


def dial_tracker(gib=10, **options):
    tracker = MemoryTracker(collector=Dial(gib), **{"sampling_interval": 60, **options})
    tracker.set_threshold("memory_leak_threshold", math.inf)
    return tracker


def test_without_a_gpu_it_tracks_the_host(monkeypatch):
    be_patient(monkeypatch)
    gc.collect()  # of what other tests have left
    with hold(150), MemoryTracker() as tracker:
        before = tracker.get_statistics()
        with hold(64):
            during = tracker.get_statistics()
        after = tracker.get_statistics()
    assert (tracker.backend, tracker.device, tracker.get_events()[0].device_id) == (
        "cpu",
        "cpu",
        -1,
    )
    start = before["current_memory_allocated"]
    assert start > 150 * MIB
    assert during["current_memory_allocated"] - start == pytest.approx(64 * MIB, abs=3 * MIB)
    for key in ("total_allocation_bytes", "total_deallocation_bytes"):
        assert after[key] == pytest.approx(64 * MIB, abs=4 * MIB)
    assert after["device_total"] == tracker.total_memory > after["current_device_used"] > start
    assert tracker.get_alerts() == []


def test_a_peak_is_seen_while_a_c_call_keeps_the_gil():
    found = play("""
        with MemoryTracker("cpu", sampling_interval=0.02) as tracker:
            held, began = b"x" * (200 << 20), time.time()
            keep_gil_for_samples(tracker._tracking.recorder, 6)
            ended = time.time()
            del held
        during = [x for x in tracker.get_events("sample", since=began) if x.timestamp < ended]
        sizes = [event.memory_allocated for event in during]
        print(json.dumps([sizes, tracker.get_statistics()["peak_memory"]]))
    """)
    sizes, peak = json.loads(found.stdout)
    assert len(sizes) >= 2
    assert 200 * MIB < min(sizes) <= max(sizes) <= peak


def test_a_spike_between_samples_is_in_the_peak_and_the_timeline():
    found = play("""
        with MemoryTracker("cpu", sampling_interval=60) as tracker:
            len(b"x" * (200 << 20))
        stats = tracker.get_statistics()
        timeline = tracker.get_memory_timeline(600)["allocated"]
        print(json.dumps([stats["peak_memory"], stats["current_memory_allocated"], timeline]))
    """)
    peak, current, timeline = json.loads(found.stdout)
    assert peak - current == pytest.approx(200 * MIB, abs=5 * MIB)
    assert timeline == [peak]


@pytest.mark.parametrize(("interval", "taken_ms"), [(1e-6, 10), (1e6, 86_400_000)])
def test_an_interval_beyond_the_recorders_is_taken_as_its_nearest(interval, taken_ms):
    with MemoryTracker("cpu", sampling_interval=interval) as tracker:
        tracker.export_events("events.json", "json")
    assert read("events.json")[0]["sampling_interval_ms"] == taken_ms


def test_the_hosts_figures_count_child_processes():
    child = [sys.executable, "-c", "x = b'x' * (120 << 20); print(flush=True); input()"]
    with MemoryTracker("cpu", sampling_interval=0.02) as tracker:
        start = tracker.get_statistics()["current_memory_allocated"]
        with subprocess.Popen(child, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            process.stdout.readline()
            wait_until(lambda: tracker.stats["peak_memory"] > start + 110 * MIB)
            process.communicate(b"\n")


def test_events_and_counts_follow_the_figures():
    with dial_tracker(10) as tracker:
        for gib in (30, 20, 25):
            turn(tracker, gib)
    events = [x for x in tracker.get_events() if x.event_type != "sample"]
    assert [(x.event_type, x.memory_allocated / GIB, x.memory_change / GIB) for x in events] == [
        ("start", 10, 0),
        ("peak", 30, 20),
        ("allocation", 30, 20),
        ("deallocation", 20, -10),
        ("allocation", 25, 5),
        ("stop", 25, 0),
    ]
    assert {(x.backend, x.device_id, x.device_total) for x in events} == {("dial", 3, 100 * GIB)}
    stats = tracker.get_statistics()
    assert (stats["total_allocations"], stats["average_allocation_size"]) == (2, 12.5 * GIB)
    assert (stats["peak_device_used"], stats["memory_utilization_percent"]) == (30 * GIB, 25)
    assert (
        tracker.get_statistics()["tracking_duration_seconds"] == stats["tracking_duration_seconds"]
    )
    assert tracker.get_events("allocation", last_n=1) == [events[4]]
    assert tracker.get_events("allocation", since=events[3].timestamp) == [events[4]]
    assert tracker.get_events(last_n=0, since=0) == tracker.get_events()
    timeline = tracker.get_memory_timeline(3600)
    assert (timeline["allocated"], timeline["device_free"]) == ([30 * GIB], [70 * GIB])
    assert timeline["timestamps"] == [events[0].timestamp]


def test_the_ring_counts_what_it_drops_and_clearing_zeroes_it():
    with dial_tracker(max_events=3) as tracker:
        for gib in (50, 20, 21, 22):
            turn(tracker, gib)
        stats = tracker.get_statistics()
        assert (stats["total_events"], stats["history_dropped_events"]) == (3, 3)
        tracker.clear_events()
        assert (tracker.get_events(), tracker.get_memory_timeline()["allocated"]) == ([], [])
        cleared = tracker.get_statistics()
    assert (cleared["peak_memory"], cleared["total_allocations"]) == (22 * GIB, 0)
    assert cleared["tracking_start_time"] == stats["tracking_start_time"]


def test_each_start_is_a_new_session():
    tracker = dial_tracker()
    assert tracker.get_session_summary() is None
    assert tracker.get_statistics()["current_memory_allocated"] == 10 * GIB
    tracker.stop_tracking()
    sessions = []
    for _ in range(2):
        tracker.start_tracking()
        tracker.start_tracking()
        assert (tracker.is_tracking, tracker.get_session_summary().status) == (True, "running")
        tracker.stop_tracking()
        sessions.append(tracker.get_session_summary())
    assert [session.status for session in sessions] == ["completed"] * 2
    assert sessions[0].session_id != sessions[1].session_id
    assert {event.session_id for event in tracker.get_events()} == {sessions[1].session_id}


def test_an_alert_comes_once_for_each_episode():
    with dial_tracker() as tracker:
        for gib in (85, 86, 85, 96, 97, 20, 99):
            turn(tracker, gib)
    found = [(x.event_type, round(x.metadata["usage_percent"])) for x in tracker.get_alerts()]
    assert found == [("warning", 85), ("critical", 96), ("critical", 99)]
    assert tracker.get_statistics()["alert_count"] == 3
    assert tracker.get_alerts(1) == tracker.get_alerts()[-1:]


def test_thresholds_apply_before_and_during_a_session():
    tracker = dial_tracker(40)
    tracker.set_threshold("memory_warning_percent", 30)
    with tracker:
        assert alerts(tracker) == ["memory-warning"]
        tracker.thresholds["memory_critical_percent"] = 0
        assert alerts(tracker) == ["memory-warning", "memory-critical"]
        tracker.thresholds.update(memory_leak_threshold=2 * GIB)
        turn(tracker, 41)
        assert len(alerts(tracker)) == 2
        turn(tracker, 45)
    assert tracker.get_alerts()[2].metadata["large_allocation"]


def test_alerts_can_be_switched_off():
    with dial_tracker(99, enable_alerts=False) as tracker:
        assert alerts(tracker) == []


def test_callbacks_run_in_order_on_another_thread_and_may_fail(caplog):
    tracker, calls = dial_tracker(), []

    def note(event):
        calls.append((event.event_type, tracker.get_statistics()["backend"], threading.get_ident()))

    for callback in (lambda event: 1 / 0, note, calls.append):
        tracker.add_alert_callback(callback)
    tracker.remove_alert_callback(calls.append)
    tracker.remove_alert_callback(print)
    with tracker:
        turn(tracker, 85)
        turn(tracker, 99)
    assert [call[:2] for call in calls] == [("warning", "dial"), ("critical", "dial")]
    assert threading.get_ident() not in [call[2] for call in calls]
    assert "ZeroDivisionError" in caplog.text


def test_a_callback_may_stop_the_tracker():
    with dial_tracker() as tracker:
        tracker.add_alert_callback(lambda event: tracker.stop_tracking())
        turn(tracker, 99)
        wait_until(lambda: tracker.get_session_summary().status == "completed")
    assert len(tracker.get_events("stop")) == 1


def test_a_collector_that_fails_is_left_alone_for_a_while_and_recovers():
    with dial_tracker(sampling_interval=0.02) as tracker:
        dial = tracker.collector
        dial.failure = OSError("the card fell off the bus")
        (event,) = wait_until(lambda: tracker.get_events("collector_degraded"))
        stats = tracker.get_statistics()
        dial.failure = None
        (recovered,) = wait_until(lambda: tracker.get_events("collector_recovered"))
        turn(tracker, None)
        partial = tracker.get_statistics()
    assert event.metadata["collector_degradation_reason"] == "the card fell off the bus"
    assert (stats["collector_health_status"], stats["current_memory_allocated"]) == (
        "unhealthy",
        None,
    )
    assert recovered.metadata["collector_recovered_from"] == "unhealthy"
    assert recovered.timestamp >= event.metadata["collector_next_retry_epoch_s"] - 0.1
    assert partial["collector_health_status"] == "degraded"
    assert "device_used_bytes" in partial["collector_partial_fields"]


def test_exports_are_whole_and_keep_text_as_text():
    tracker = dial_tracker(job_id="=cmd()")
    tracker.export_events("empty.json", "json")
    tracker.export_events("empty.csv")
    with tracker, tracker.phase("a,\n\udc80b", metadata={"loss": math.nan, "set": {1}}):
        turn(tracker, 5)
    tracker.export_events("events.csv")
    tracker.export_events("events.json", format="json")
    with open("events.csv", newline="") as table, open("empty.csv") as empty:
        rows, header = list(csv.DictReader(table)), next(csv.reader(empty))
    exported = read("events.json")
    assert (read("empty.json"), header) == ([], list(exported[0]))
    assert [json.loads(row["metadata"]) for row in rows] == [x["metadata"] for x in exported]
    assert {(row["job_id"], x["job_id"]) for row, x in zip(rows, exported, strict=True)} == {
        ("'=cmd()", "=cmd()")
    }
    assert str(-5 * GIB) in [row["allocator_change_bytes"] for row in rows]
    (entry,) = (x for x in exported if x["event_type"] == "phase_enter")
    assert entry["metadata"]["phase_scope"]["attributes"] == {"loss": "nan", "set": "{1}"}
    assert all(a["timestamp_ns"] <= b["timestamp_ns"] for a, b in itertools.pairwise(exported))


@pytest.mark.parametrize(
    ("environment", "given", "expected"),
    [
        ("", {}, (None, 0, 0, 1)),
        (
            "RANK=3 LOCAL_RANK=1 WORLD_SIZE=4 TORCHELASTIC_RUN_ID=r SLURM_JOB_ID=9",
            {},
            ("r", 3, 1, 4),
        ),
        ("RANK=3 SLURM_PROCID=1 SLURM_NTASKS=2 SLURM_JOB_ID=9", {}, ("9", 1, 1, 2)),
        ("OMPI_COMM_WORLD_RANK=1 OMPI_COMM_WORLD_SIZE=2", {"world_size": 8}, (None, 1, 1, 8)),
        ("RANK=x WORLD_SIZE=2", {"rank": 0, "job_id": 7}, ("7", 0, 0, 2)),
    ],
)
def test_the_rank_comes_from_the_arguments_or_the_launcher(
    monkeypatch, environment, given, expected
):
    for setting in environment.split():
        monkeypatch.setenv(*setting.split("="))
    assert tuple(MemoryTracker("cpu", **given).distributed_identity.values()) == expected


@pytest.mark.parametrize(
    ("call", "kind", "words"),
    [
        (lambda t: MemoryTracker("mps"), ValueError, '"cpu", "cuda", "cuda:N"'),
        (lambda t: MemoryTracker(-1), ValueError, "a number from 0"),
        (lambda t: MemoryTracker(0.5), TypeError, "device must be"),
        (lambda t: MemoryTracker("cuda"), RuntimeError, "no GPU"),
        (lambda t: MemoryTracker(sampling_interval=0), ValueError, "seconds above 0"),
        (lambda t: MemoryTracker(sampling_interval=math.nan), ValueError, "seconds above 0"),
        (lambda t: MemoryTracker(sampling_interval="1"), TypeError, "seconds above 0"),
        (lambda t: MemoryTracker(max_events=0), ValueError, "max_events .* 1 or more"),
        (lambda t: MemoryTracker(native_history_max_entries=0), ValueError, "1 or more"),
        (lambda t: MemoryTracker(enable_native_cuda_history=True), ValueError, "CUDA device"),
        (lambda t: MemoryTracker(oom_dump_dir=None), TypeError, "oom_dump_dir must be a path"),
        (lambda t: MemoryTracker(rank=2, world_size=2), ValueError, "below world_size"),
        (lambda t: MemoryTracker(telemetry_sink_config="x"), TypeError, "TelemetrySinkConfig"),
        (lambda t: MemoryTracker(collector=object()), TypeError, "is_available, sample"),
        (lambda t: MemoryTracker("cpu", collector=Dial()), ValueError, "not both"),
        (lambda t: TelemetrySinkConfig("s", flush_every_events=0), ValueError, "1 or more"),
        (lambda t: TelemetrySinkConfig("s", retention_max_total_bytes=9), ValueError, "rollover"),
        (lambda t: MemoryWatchdog(t, cleanup_threshold=90), ValueError, "from 0 to 1"),
        (lambda t: t.set_threshold("x", 1), ValueError, "memory_warning_percent, "),
        (lambda t: t.set_threshold("memory_warning_percent", 120), ValueError, "0 to 100"),
        (lambda t: t.set_threshold("fragmentation_threshold", "a"), TypeError, "0 to 1"),
        (lambda t: t.export_events("x", "xml"), ValueError, "one of csv, json"),
        (lambda t: t.get_memory_timeline(0), ValueError, "above 0"),
        (lambda t: t.get_events(last_n=-1), ValueError, "0 or more"),
        (lambda t: t.add_alert_callback(None), TypeError, "function"),
        (lambda t: t.handle_exception("oom"), TypeError, "an exception"),
        (lambda t: t.enter_phase("x"), RuntimeError, "start_tracking"),
    ],
)
def test_a_wrong_argument_raises_and_names_the_right_ones(call, kind, words):
    with pytest.raises(kind, match=words):
        call(MemoryTracker("cpu"))


@pytest.mark.soak
def test_a_peak_after_clearing_has_what_only_probes_saw():
    with MemoryTracker("cpu", sampling_interval=60) as tracker:
        b"x" * (600 * MIB)
        before = tracker.get_statistics()["current_memory_allocated"]
        tracker.clear_events()
        with tracker.phase("brief"):
            b"x" * (300 * MIB)
    assert tracker.get_statistics()["peak_memory"] - before == pytest.approx(300 * MIB, rel=0.1)
