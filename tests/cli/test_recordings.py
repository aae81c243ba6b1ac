"""Recordings follow their specification, and open whatever has happened to them."""

import gzip
import itertools
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import spec
from harness import (
    JOBGAUGE,
    MIB,
    RUN,
    SANITIZED,
    SHAPE,
    exported,
    jobgauge,
    recorder_of,
    report,
    samples_so_far,
    started,
    state_of,
    wait_until,
)


def record(*options, job=("env", "SHAPE_IN_STEP=1", SHAPE, "steady", "64")):
    assert jobgauge("run", *options, "--", *job).returncode == 0
    (path,) = Path("jobgauge-runs").glob("*.jg")
    return path.rename("job.jg").read_bytes()


def test_a_reader_written_from_the_specification_agrees_with_export():
    recording = spec.read(record("-i", "10ms", job=(SHAPE, "spike_in_child", "64")))
    assert recording.start["command"] == f"{SHAPE}\0spike_in_child\0{64}\0".encode()
    assert recording.end["exit_code"] == 0
    theirs = [
        (*key, pytest.approx(value))
        for _, values in recording.samples
        for key, value in values.items()
    ]
    ours = [
        (line["device"], line["name"], line["value"])
        for line in exported("job.jg")
        if line["statistic"] in ("point", "total") and not line["device"].startswith("pid ")
    ]
    assert sorted(ours, key=lambda row: row[:2]) == sorted(theirs, key=lambda row: row[:2])


def test_there_is_a_sample_at_the_start_and_at_the_end():
    recording = spec.read(record("-i", "1h", job=("sleep", "0.3")))
    first, last = (time_us for time_us, _ in recording.samples)
    assert first == 0
    assert last >= 300_000


INTERVALS = [((), 100_000), (("-i", "20ms"), 20_000)]


@pytest.mark.parametrize(("options", "gap_us"), INTERVALS)
def test_the_kernel_wakes_the_recorder_at_the_interval(options, gap_us):
    with started([JOBGAUGE, "run", *options, "--", "sleep", "600"]) as wrapper:
        descriptors = Path(f"/proc/{recorder_of(wrapper.pid)}/fdinfo")

        def has_such_a_timer():
            timer = f"it_interval: (0, {gap_us * 1000})"
            return subprocess.call(["grep", "-Fqrs", timer, descriptors]) == 0

        wait_until(has_such_a_timer)
        wait_until(lambda: samples_so_far() > 5)


@pytest.mark.soak
@pytest.mark.parametrize(("options", "gap_us"), INTERVALS)
def test_samples_come_at_the_interval(options, gap_us):
    times = [time_us for time_us, _ in spec.read(record(*options, job=("sleep", "1"))).samples]
    gaps = sorted(later - earlier for earlier, later in itertools.pairwise(times))
    assert gaps[len(gaps) // 2] == pytest.approx(gap_us, rel=0.2)


def test_running_and_then_killed_with_its_recorder(monkeypatch):
    monkeypatch.setenv("SHAPE_LINGER_MS", "60000")
    with started([*RUN, SHAPE, "steady", "64"]) as wrapper:
        wait_until(lambda: samples_so_far() and report()["memory"]["peak_bytes"] >= 63 * MIB)
        live = report()
        assert live["outcome"]["kind"] == "running"
        assert "is running" in jobgauge("report").stdout
        os.killpg(wrapper.pid, signal.SIGKILL)
        wrapper.wait()
    dead = report()
    assert dead["outcome"]["kind"] == "unknown"
    assert dead["recorder"]["samples"] >= live["recorder"]["samples"]
    assert dead["memory"]["peak_bytes"] / MIB == pytest.approx(64, rel=0.05)


def test_the_recorder_of_a_killed_watcher_leaves_with_the_job():
    with started([*RUN, "sh", "-c", "echo $$; exec sleep 60"]) as wrapper:
        job, recorder = int(wrapper.stdout.readline()), recorder_of(wrapper.pid)
        wrapper.kill()
        wrapper.wait()
        assert state_of(job) in "SRD"
        os.kill(job, signal.SIGKILL)
        wait_until(lambda: state_of(recorder) in (None, "Z"))


@pytest.mark.parametrize(("age", "kind"), [(1, "running"), (3600, "unknown")])
def test_a_recording_from_another_host_runs_while_it_grows(age, kind):
    start = spec.fields(unix_us=int((time.time() - age) * 1e6), boot_id=b"elsewhere")
    Path("far.jg").write_bytes(spec.HEADER + spec.record(spec.START, start) + spec.key_sample(0))
    assert report("far.jg")["outcome"]["kind"] == kind


def test_a_cut_file_gives_what_is_intact_and_says_so():
    data = record()
    Path("cut.jg").write_bytes(data[:-3])
    found = report("cut.jg")
    assert found["outcome"]["kind"] == "unknown"
    assert found["memory"] == report("job.jg")["memory"]
    assert "cut short" in jobgauge("report", "cut.jg").stdout
    assert "cut short" in jobgauge("export", "cut.jg").stderr


def test_damage_to_any_record_spares_the_rest():
    data = record()
    for kind, _, offset in spec.records(data):
        Path("bad.jg").write_bytes(data[: offset + 3] + b"\xff\xfe" + data[offset + 5 :])
        found = report("bad.jg")
        assert "damaged" in found["notes"][0]
        assert found["outcome"]["kind"] == ("unknown" if kind == spec.END else "success")
        assert found["memory"]["peak_bytes"] / MIB == pytest.approx(64, rel=0.05)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"\x89JG", "cut short"),
        (b'{"memory": 12345}\n', "not a jobgauge recording"),
        (gzip.compress(spec.HEADER, mtime=0), "gzip"),
        (spec.HEADER[:-1] + b"\2", "format version 2, which is newer"),
        (None, "No such file"),
    ],
)
@pytest.mark.parametrize("command", ["report", "export", "list"])
def test_other_files_are_named_for_what_they_are(command, content, message):
    if content is not None:
        Path("odd.jg").write_bytes(content)
    done = jobgauge(command, "odd.jg", program=SANITIZED)
    assert done.returncode == 1
    assert message in done.stderr
    assert "odd.jg" in done.stderr


def test_an_endless_foreign_file_is_refused_at_once():
    assert "not a jobgauge recording" in jobgauge("report", "/dev/zero", program=JOBGAUGE).stderr


def test_records_and_fields_of_later_versions_are_skipped():
    later = spec.record(200, b"new") + spec.record(spec.END, spec.fields(new=b"x", exit_code=9))
    Path("later.jg").write_bytes(record() + later)
    assert report("later.jg")["outcome"]["exit_code"] == 9
    assert report("later.jg")["notes"] == []


NUMBERS = st.sampled_from([0, 1, -1, 2**63 - 1, -(2**63), 1 - 2**63]) | st.integers(0, 2**62)
NAMES = st.sampled_from([b"memory", b"memory_peak", b"cpu_time", b"cpu_cores", b"samples"])
FIELDS = st.dictionaries(
    st.sampled_from(["time_us", "unix_us", "signal", "exit_code", "exec_errno", "command", "text"]),
    NUMBERS | st.binary(),
).map(lambda named: spec.fields(**named))
RECORDS = st.one_of(
    st.builds(spec.record, st.integers(0, 20), st.binary() | FIELDS),
    st.builds(spec.series, st.integers(0, 2), NAMES, st.just(b"tree"), multiplier=NUMBERS),
    st.builds(spec.key_sample, NUMBERS, NUMBERS, NUMBERS, NUMBERS),
    st.lists(NUMBERS, min_size=6, max_size=6).map(
        lambda row: spec.record(spec.PROCESSES, b"\1x" + b"".join(map(spec.signed, row)))
    ),
)


@given(st.lists(RECORDS, min_size=4, max_size=25))
def test_absurd_records_crash_nothing(records):
    Path("absurd.jg").write_bytes(spec.HEADER + b"".join(records))
    assert report("absurd.jg")["schema"] == 1
    for command in (["report", "-p"], ["list"], ["export"]):
        done = jobgauge(*command, "absurd.jg", program=SANITIZED)
        assert done.returncode == 0, done.stderr
