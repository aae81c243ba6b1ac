"""Tracker, on loads whose answers are known."""

import csv
import dataclasses
import json
import os
import pickle
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from harness import MIB, jobgauge, started, wait_until
from jobgauge.usage import SubTracker, SubTrackingAnalyzer, Tracker
from jobgauge.usage.tracker import ResourceUsage
from jobs import KEEP_GIL
from scenarios import h200, install, shared, uuid

PLAIN = {"ram_unit": "bytes", "gpu_ram_unit": "bytes", "time_unit": "seconds"}
PRELUDE = f"""
import json, mmap, os, subprocess, time
from jobgauge.usage import Tracker
PLAIN, MIB = {PLAIN}, {MIB}
def burn(seconds):
    until = time.process_time() + seconds
    while time.process_time() < until: pass
def await_rows(count):
    def lines():
        return open("t.csv").read().count("\\n")
    wanted = max(lines(), 3) + count
    while lines() < wanted: time.sleep(0.02)
{KEEP_GIL}"""


def measured(script, **options):
    """Runs a script in an interpreter of its own, and returns the result of its `tracker`."""
    source = f"{PRELUDE}{script}\nprint(json.dumps(tracker.to_json()))"
    done = jobgauge("-c", source, program=sys.executable, **options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def cpu_seconds(found, group):
    return found["cpu_utilization"][group]["mean_sum_percent"] / 100 * found["compute_time"]["time"]


def timepoints(path):
    return SubTrackingAnalyzer(path, "none.csv").load_timepoints([(0, float("inf"))])


def await_samples(tracker, count):
    """That were taken from now on."""
    recorder = tracker._session._recorder
    latest = recorder.sample_now()
    for _ in range(count):
        wait_until(lambda latest=latest: recorder.latest is not latest)
        latest = recorder.latest


def gpus(monkeypatch, *cards):
    for name, value in install(cards).items():
        monkeypatch.setenv(name, value)


def test_a_spike_and_a_brief_child_count_in_a_run_shorter_than_the_interval():
    found = measured("""
with Tracker(sleep_time=60, **PLAIN) as tracker:
    b"x" * (200 * MIB)
    if (child := os.fork()) == 0:
        burn(0.3)
        os._exit(0)
    os.waitpid(child, 0)
""")
    assert 200 < found["max_ram"]["main"]["total_rss"] / MIB < 240
    assert 200 < found["max_ram"]["combined"]["private_rss"] / MIB < 240
    assert found["max_ram"]["descendants"]["total_rss"] / MIB < 40
    assert cpu_seconds(found, "descendants") == pytest.approx(0.3, abs=0.05)
    assert found["cpu_utilization"]["main_n_threads"] == 1
    assert cpu_seconds(found, "combined") > cpu_seconds(found, "main") > 0


def test_forked_workers_and_shared_memory_count_once():
    memory = measured("""
held = b"x" * (100 * MIB)
segment = mmap.mmap(-1, 64 * MIB)
for at in range(0, len(segment), 4096): segment[at] = 1
reader, writer = os.pipe()
with Tracker(sleep_time=0.1, tracking_file="t.csv", **PLAIN) as tracker:
    for _ in range(3):
        if os.fork() == 0:
            os.close(writer)
            os._exit(len(os.read(reader, 1)))
    await_rows(3)
""")["max_ram"]
    assert 164 < memory["combined"]["total_rss"] / MIB < 210
    assert memory["combined"]["shared_rss"] / MIB == pytest.approx(64, abs=4)
    assert memory["main"]["shared_rss"] / MIB == pytest.approx(64, abs=4)


def test_rows_go_on_while_a_call_holds_the_interpreter():
    measured("""
with Tracker(sleep_time=0.1, tracking_file="t.csv", **PLAIN) as tracker:
    held = b"x" * (200 * MIB)
    keep_gil_for_samples(tracker._session._recorder, 5)
    del held
""")
    assert sum(size > 200 * MIB for size in timepoints("t.csv")["main_ram"]) >= 3


def test_the_expected_cores_are_those_of_the_job():
    found = measured("""
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
with Tracker() as tracker: pass
""")["cpu_utilization"]
    assert (found["n_expected_cores"], found["system_core_count"]) == (1, os.cpu_count())


def test_the_system_is_the_allocation_where_there_is_one():
    slurm = {"SLURM_JOB_ID": "1", "SLURM_MEM_PER_NODE": "1024"}
    memory = measured("with Tracker(**PLAIN) as tracker: pass", env=os.environ | slurm)["max_ram"]
    assert memory["system_capacity"] == 1024 * MIB
    assert memory["system"] >= memory["combined"]["total_rss"] > 0


@pytest.mark.parametrize("kind", ["csv", "sqlite"])
def test_a_tracking_file_tells_what_a_block_used(kind):
    with Tracker(0.1, "megabytes", n_expected_cores=4, tracking_file=f"t.{kind}") as tracker:
        await_samples(tracker, 1)
        held = b"x" * 100_000_000
        await_samples(tracker, 2)
        with SubTracker("hold", sub_tracking_file=f"s.{kind}"):
            await_samples(tracker, 3)
    del held
    assert sorted(os.listdir()) == [f"s.{kind}", f"t.{kind}"]
    results = SubTrackingAnalyzer(f"t.{kind}", f"s.{kind}").sub_tracking_results()
    during = results.code_block_results[0].resource_usage
    assert during["min"]["main_ram"] - results.overall["min"]["main_ram"] == pytest.approx(100, 0.1)
    assert results.static_data["n_expected_cores"] == 4
    assert results.overall["max"]["main_ram"] <= tracker.resource_usage.max_ram.main.total_rss
    cpu = tracker.resource_usage.cpu_utilization.main
    assert cpu.max_hardware_percent * 4 == cpu.max_sum_percent >= cpu.mean_sum_percent > 0


def test_the_layout_is_that_of_gpu_tracker():
    folder = shared("gpu-tracker")
    shape = json.loads((folder / "shape.json").read_text())

    def types(tree):
        return [(k, types(v) if isinstance(v, dict) else type(v)) for k, v in tree.items()]

    with Tracker(tracking_file="t.csv") as tracker:
        pass
    assert types(tracker.to_json()) == types(shape)
    with open("t.csv") as ours, open(folder / "tracking.csv") as theirs:
        assert list(csv.reader(ours))[:3:2] == list(csv.reader(theirs))[:3:2]
    tracker.resource_usage = dataclasses.replace(tracker.resource_usage, **shape)
    assert str(tracker) == (folder / "shape.txt").read_text()


def test_states():
    tracker = Tracker()
    for early in (tracker.stop, tracker.to_json, tracker.__str__):
        with pytest.raises(RuntimeError):
            early()
    tracker.start()
    assert (repr(tracker), tracker.resource_usage) == ("State: STARTED", None)
    with pytest.raises(RuntimeError, match="already started"):
        tracker.start()
    tracker.stop()
    for late in (tracker.start, tracker.stop):
        with pytest.raises(RuntimeError, match="already stopped"):
            late()
    assert tracker.state is Tracker.State.STOPPED
    assert pickle.loads(pickle.dumps(tracker)).resource_usage == tracker.resource_usage


@pytest.mark.parametrize(
    ("arguments", "kind", "message"),
    [
        ({"sleep_time": 0.05}, ValueError, "from 0.1"),
        ({"sleep_time": float("nan")}, ValueError, "from 0.1"),
        ({"sleep_time": "1"}, TypeError, "number of seconds"),
        ({"ram_unit": "GB"}, ValueError, "bytes, kilobytes, megabytes, gigabytes, terabytes"),
        ({"time_unit": "s"}, ValueError, "seconds, minutes, hours, days"),
        ({"n_expected_cores": 0}, ValueError, "1 or more"),
        ({"gpu_uuids": set()}, ValueError, "is empty"),
        ({"gpu_uuids": "GPU-1"}, TypeError, "set of UUIDs"),
        ({"gpu_brand": "intel"}, ValueError, "nvidia, amd"),
        ({"tracking_file": "t.txt"}, ValueError, r"\.csv or \.sqlite"),
        ({"tracking_file": "no/t.csv"}, FileNotFoundError, "no folder"),
        ({"resource_usage_file": "."}, IsADirectoryError, "is a folder"),
    ],
)
def test_wrong_arguments(arguments, kind, message):
    with pytest.raises(kind, match=message):
        Tracker(**arguments)


def test_a_file_is_replaced_only_if_asked():
    late = Tracker(tracking_file="t.csv")
    Path("t.csv").write_text("kept")
    for attempt in (late.start, lambda: Tracker(tracking_file="t.csv")):
        with pytest.raises(FileExistsError, match="overwrite"):
            attempt()
    assert Path("t.csv").read_text() == "kept"
    with Tracker(tracking_file="t.csv", overwrite=True):
        pass
    assert len(timepoints("t.csv")["timestamp"]) == 2


def test_another_process_that_ends_first():
    script = "import sys; held = b'x' * 50_000_000; print(flush=True); sys.stdin.read()"
    with started([sys.executable, "-c", script], stdin=subprocess.PIPE) as other:
        other.stdout.readline()
        with Tracker(process_id=other.pid, ram_unit="megabytes") as tracker:
            other.communicate()
            wait_until(lambda: not tracker._session._recorder.is_running)
    assert 50 < tracker.resource_usage.max_ram.main.total_rss < 70
    with pytest.raises(ValueError, match=str(other.pid)):
        Tracker(process_id=other.pid, tracking_file="t.csv").start()
    assert os.listdir() == []


def test_a_killed_job_leaves_its_totals_and_its_rows():
    script = f"""{PRELUDE}
with Tracker(0.1, tracking_file="t.csv"), Tracker(0.1, resource_usage_file="totals.pkl"):
    time.sleep(60)
"""
    with started([sys.executable, "-c", script]) as job:
        wait_until(
            lambda: Path("totals.pkl").exists() and Path("t.csv").read_text().count("\n") > 5
        )
        wait_until(lambda: any(Path().glob(".gpu-tracker_*.json")))
        job.send_signal(signal.SIGKILL)
    (backup,) = Path().glob(".gpu-tracker_*.json")
    assert json.loads(backup.read_text())["max_ram"]["main"]["total_rss"] > 0
    assert isinstance(pickle.loads(Path("totals.pkl").read_bytes()), ResourceUsage)
    assert len(timepoints("t.csv")["timestamp"]) >= 3


def test_a_killed_recorder_leaves_the_result_so_far(caplog):
    with Tracker(0.1) as tracker:
        os.kill(tracker._session._recorder._recorder_pid, signal.SIGKILL)
        wait_until(lambda: "recorder has died" in caplog.text)
    assert tracker.resource_usage.max_ram.main.total_rss > 0


def test_a_full_disk_is_said_once_and_only_if_wanted(caplog):
    os.symlink("/dev/full", "t.csv")
    for is_quiet in (True, False):
        with Tracker(0.1, tracking_file="t.csv", overwrite=True, disable_logs=is_quiet) as tracker:
            await_samples(tracker, 2)
        assert tracker.resource_usage.compute_time.time > 0
        assert caplog.text.count("No space left") == (not is_quiet)


def test_a_forked_child_that_leaves_the_block_disturbs_nothing():
    measured("""
with Tracker(0.1, tracking_file="t.csv", resource_usage_file="totals.json") as tracker:
    while not os.path.exists("totals.json"): time.sleep(0.01)
    if child := os.fork():
        assert os.waitpid(child, 0)[1] == 0 and os.path.exists("totals.json")
        await_rows(2)
if not child: raise SystemExit
""")
    times = list(timepoints("t.csv")["timestamp"])
    assert len({*times}) == len(times) >= 3


def test_without_a_gpu_its_figures_are_zero(monkeypatch, caplog):
    gpus(monkeypatch, h200(used=500, util=80))
    with Tracker(gpu_brand="amd") as tracker:
        pass
    assert set(tracker.to_json()["max_gpu_ram"].values()) == {"gigabytes", 0}
    assert tracker.resource_usage.gpu_utilization.system_gpu_count == 0
    assert caplog.text.count("no GPU was found") == 1


@pytest.mark.parametrize("choice", ["all", "uuids", "environment"])
def test_gpus(monkeypatch, choice):
    with started(["sleep", "60"]) as child:
        ours = h200(used=3100, util=40, compute=f"{os.getpid()}:1000 {child.pid}:2000")
        gpus(monkeypatch, h200(used=500, util=90, compute=f"{os.getppid()}:500"), ours)
        if choice == "environment":
            monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "1")
        uuids = {uuid(1)} if choice == "uuids" else None
        with Tracker(0.1, gpu_uuids=uuids, tracking_file="t.csv", **PLAIN) as tracker:
            await_samples(tracker, 4)
    count = 2 if choice == "all" else 1
    memory, busy = tracker.resource_usage.max_gpu_ram, tracker.resource_usage.gpu_utilization
    sizes = [memory.main, memory.descendants, memory.combined, memory.system]
    assert [size / MIB for size in sizes] == [1000, 2000, 3000, 2600 + 500 * count]
    assert memory.system_capacity == count * ours["total"] * MIB
    assert busy.n_expected_gpus == count
    assert busy.gpu_percentages.mean_sum_percent == pytest.approx(40)
    assert busy.gpu_percentages.max_hardware_percent == 40 / count
    static = SubTrackingAnalyzer("t.csv", "none.csv").read_static_data()
    assert static["gpu_ram_system_capacity"] == memory.system_capacity


def test_the_briefest_run_knows_its_gpus(monkeypatch):
    gpus(monkeypatch, h200(used=500))
    with Tracker(**PLAIN) as tracker:
        pass
    assert tracker.resource_usage.max_gpu_ram.system == 500 * MIB
    with pytest.raises(ValueError, match=f"the UUIDs here are {uuid(0)}"):
        Tracker(gpu_uuids={"GPU-other"})


@pytest.mark.parametrize(
    "load",
    [
        'b"x" * (200 * MIB)',
        'held = os.memfd_create("held")\n    for _ in range(200): os.write(held, bytes(MIB))',
    ],
    ids=["a spike between samples", "a file in memory"],
)
def test_both_trackers_have_the_figures_of_the_engine(load):
    found = measured(f"""
from jobgauge.memory import MemoryTracker
with Tracker(60, **PLAIN) as tracker, MemoryTracker("cpu", 60) as other:
    {load}
json.dump([tracker._session._recorder.summary(), other.get_statistics()], open("more", "w"))
""")
    summary, statistics = json.loads(Path("more").read_text())
    memory, cpu = found["max_ram"], found["cpu_utilization"]["combined"]
    assert memory["combined"]["total_rss"] == summary["memory"]["peak_bytes"] <= memory["system"]
    assert 200 < memory["combined"]["total_rss"] / MIB < 240
    assert 200 < statistics["peak_memory"] / MIB < 240
    assert statistics["peak_device_used"] >= statistics["peak_memory"]
    assert cpu["mean_sum_percent"] == 100 * summary["cpu"]["mean_cores"]
    assert cpu["max_sum_percent"] == 100 * min(summary["cpu"]["peak_cores"], os.cpu_count())
    assert found["compute_time"]["time"] == summary["wall_seconds"]


def test_probes_for_a_block_add_no_rows():
    measured("""
from jobgauge.usage import SubTracker
b"x" * (100 * MIB)
with Tracker(60, tracking_file="t.csv") as tracker, SubTracker("block"):
    burn(0.1)
""")
    assert len(timepoints("t.csv")["timestamp"]) == 2
