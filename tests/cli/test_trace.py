"""`export --format perfetto`."""

import json
import sys
from pathlib import Path

import pytest

import spec
from harness import JOBGAUGE, MIB, ROOT, SANITIZED, jobgauge, track
from lockstep import for_samples

HOSTILE = '</script><img onerror="alert(1)">\x1b[2J\\'


def trace(*paths):
    done = jobgauge("export", "--format", "perfetto", *paths, program=SANITIZED)
    assert done.returncode == 0, done.stderr
    assert "\x1b" not in done.stdout
    return json.loads(done.stdout)["traceEvents"]


def of(events, **wanted):
    return [event for event in events if wanted.items() <= event.items()]


def python(code, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "build/python"))
    return track(sys.executable, "-c", "import asyncio, os, time, jobgauge\n" + code)[0]


def test_counters_phases_and_processes(monkeypatch):
    summary = python(
        f"""
with jobgauge.phase("outer"):
    for step in range(3):
        with jobgauge.phase({HOSTILE!r}, step=step):
            block = b"x" * (100 << 20)
            jobgauge.gauge("loss", 0.0)
            os.system("sleep 0.3; {for_samples(1)}")
""",
        monkeypatch,
    )
    events = trace()
    peaks = [event["args"]["bytes"] for event in of(events, ph="C", name="tree memory_peak")]
    assert max(peaks) == summary["memory"]["peak_bytes"] > 100 * MIB
    assert [event["args"] for event in of(events, name="gauge loss")] == [{"value": 0}]
    assert not of(events, name="tree swap")

    # A rate holds from its event to the next, so that its integral is the total.
    rates = of(events, ph="C", name="tree minor_faults")
    ends = [event["ts"] for event in rates[1:]] + [summary["wall_seconds"] * 1e6]
    faults = sum(
        e["args"]["count/s"] * (end - e["ts"]) / 1e6 for e, end in zip(rates, ends, strict=True)
    )
    assert faults == pytest.approx(summary["memory"]["minor_faults"], rel=0.15)

    (outer,), steps = of(events, ph="X", name="outer"), of(events, ph="X", name=HOSTILE)
    assert [step["args"]["metadata"] for step in steps] == [{"step": step} for step in range(3)]
    for step in steps:
        assert (step["pid"], step["tid"]) == (outer["pid"], outer["tid"])
        assert outer["ts"] <= step["ts"] < step["ts"] + 3e5 < outer["ts"] + outer["dur"]
    names = {event["pid"]: event["args"]["name"] for event in of(events, name="process_name")}
    assert "python" in names[outer["pid"]]
    sleeps = of(events, cat="process", name="samples")
    assert sleeps
    assert {names[event["pid"]] for event in sleeps} == {"samples"}


def test_tasks_that_overlap_never_cut_across_a_thread(monkeypatch):
    python(
        """
async def work(number):
    await asyncio.sleep(number * 0.013)
    with jobgauge.phase("task"):
        for _ in range(3):
            with jobgauge.phase("step"):
                await asyncio.sleep(0.02)
async def main():
    await asyncio.gather(*map(work, range(6)))
asyncio.run(main())
""",
        monkeypatch,
    )
    events = of(trace(), cat="phase")
    whole, begun = of(events, ph="X"), of(events, ph="b")
    assert len(whole) + len(begun) == 6 * 4
    assert sorted(e["id"] for e in begun) == sorted({e["id"] for e in of(events, ph="e")})
    for a in whole:
        for b in of(whole, tid=a["tid"]):
            assert not a["ts"] < b["ts"] < a["ts"] + a["dur"] < b["ts"] + b["dur"] - 0.001


def test_ranks_with_the_same_pid_stay_apart_on_one_clock():
    for rank in range(2):
        start = spec.fields(
            command=b"train\0", pid=7, host=b"n%d" % rank, unix_us=10**15 + rank * 500
        )
        Path(f"{rank}.jg").write_bytes(
            spec.HEADER
            + spec.record(spec.START, start)
            + spec.record(8, spec.fields(rank=rank))
            + spec.series(0, b"memory", b"tree")
            + spec.key_sample(100, 5 + rank)
            + spec.record(9, spec.fields(time_us=100, name=b"memory-warning", message=b"81%"))
        )
    events = trace("1.jg", "0.jg")
    names = {event["pid"]: event["args"]["name"] for event in of(events, name="process_name")}
    assert {names[e["pid"]]: (e["ts"], e["args"]["bytes"]) for e in of(events, ph="C")} == {
        "Rank 0 on n0: train": (100, 5),
        "Rank 1 on n1: train": (600, 6),
    }
    assert [event["args"] for event in of(events, cat="alert")] == [{"message": "81%"}] * 2


def test_every_prefix_is_a_whole_trace():
    jobgauge("run", "-o", "job.jg", "--", "sh", "-c", f"{JOBGAUGE} mark begin load; sleep 0.3")
    assert of(trace("job.jg"), name="load", ph="X")
    whole = Path("job.jg").read_bytes()
    for size in range(len(spec.HEADER), len(whole), len(whole) // 12):
        Path("cut.jg").write_bytes(whole[:size])
        assert of(trace("cut.jg"), name="process_name")
    Path("cut.jg").write_text("no recording")
    done = jobgauge("export", "-f", "perfetto", "cut.jg")
    assert (done.returncode, done.stdout) == (1, "")
    assert "not a jobgauge recording" in done.stderr
