"""`export --format perfetto`."""

import itertools
import json
import sys
from pathlib import Path

import pytest

import spec
from collecting import head
from harness import JOBGAUGE, MIB, ROOT, SANITIZED, jobgauge, track
from lockstep import for_samples

HOSTILE = '</script><img onerror="alert(1)">\x1b[2J\\'


def trace(*paths):
    done = jobgauge("export", "--format", "perfetto", *paths, program=SANITIZED)
    assert done.returncode == 0, done.stderr
    assert "\x1b" not in done.stdout
    # Perfetto 52 finds no end to such a string.
    assert '\\\\"' not in done.stdout.replace('\\\\\\"', "")
    events = json.loads(done.stdout)["traceEvents"]
    check_as_perfetto_reads(events)
    return events


def nanoseconds(event):
    start = round(event["ts"] * 1000)
    return start, start + round(event["dur"] * 1000)


def check_as_perfetto_reads(events):
    """What its importer needs, or else it drops an event or gives it to another process."""
    owners, threads = {}, {}
    for event in events:
        assert 0 < event["pid"] < 2**31
        assert 0 < event["tid"] < 2**31
        for thread in (event["pid"], event["tid"]):
            assert owners.setdefault(thread, event["pid"]) == event["pid"]
        if event["ph"] == "X":
            threads.setdefault(event["tid"], []).append(nanoseconds(event))
    for slices in threads.values():
        for (start, end), (later_start, later_end) in itertools.combinations(sorted(slices), 2):
            assert not start < later_start < end < later_end
    begun, ended = (
        sorted((e["id2"]["local"], e["pid"], e["name"]) for e in of(events, ph=kind))
        for kind in "be"
    )
    assert begun == ended == sorted(set(begun))
    assert all(event["args"]["name"] for event in of(events, ph="M"))


def write(path, *spans, pid=7, rest=b"", **start):
    rows = b"".join(spec.span(*span) for span in spans)
    data = head(path, pid=pid, **start) + spec.key_sample(0, 5) + spec.record(spec.SPANS, rows)
    Path(path).write_bytes(data + rest)


def process_row(name, pid):
    return spec.string(name) + b"".join(map(spec.signed, (pid, 1, 0, 4, 1, 1)))


def of(events, **wanted):
    return [event for event in events if wanted.items() <= event.items()]


def python(code, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "build/python"))
    return track(sys.executable, "-c", "import asyncio, os, time, jobgauge\n" + code)[0]


def test_counters_phases_and_processes(monkeypatch):
    summary = python(
        f"""
with jobgauge.phase("outer", seed=2**64 - 1, small=-5):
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
    assert outer["args"]["metadata"] == {"seed": str(2**64 - 1), "small": -5}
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


def test_ids_are_distinct_and_fit_32_bits_with_any_number_of_ranks():
    """Each rank has the same pids, and two of its processes have a thread 9."""
    ranks, last = 1030, 2**22
    spans = [(b"main", last, last), (b"a", last, 9), (b"b", 1, 9), (b"shell", 0, 3)]
    rows = spec.record(spec.PROCESSES, process_row(b"train", last) + process_row(b"", 1))
    paths = [f"{rank:04}.jg" for rank in range(ranks)]
    for path in paths:
        write(path, *((*span, 1000, 5000) for span in spans), pid=last, rest=rows)
    events = trace(*paths)
    slices = of(events, ph="X")
    assert len({event["tid"] for event in slices}) == len(slices) == 6 * ranks
    assert len({event["pid"] for event in events}) == 2 * ranks
    mains = of(events, name="main")
    assert [e["pid"] for e in of(events, ph="C")] == [e["tid"] for e in mains]
    assert [e["pid"] for e in of(events, name="b")[:256]] == [1 + i * last for i in range(256)]
    assert of(events, name="a")[0]["tid"] == 9
    assert [e["args"]["pid"] for e in of(events, cat="process")] == [last, 1] * ranks
    fewer = trace(*paths[:300])
    assert fewer == events[: len(fewer)]


def test_overlaps_are_found_among_many_threads():
    threads = range(10, 610)
    first = [(b"first", 7, thread, 1000, 3000) for thread in threads]
    write("job.jg", *first, *((b"second", 7, thread, 2000, 4000) for thread in threads))
    events = trace("job.jg")
    assert len(of(events, ph="X", name="first")) == len(of(events, ph="b", name="second")) == 600


@pytest.mark.parametrize("days", [0, 30, 120])
def test_phases_that_end_together_stay_nested(days):
    """As when their process is killed, which lists the outermost first."""
    starts = [days * 86_400 * 10**9 + i * 12_370 for i in range(100)]
    calls = itertools.product(starts, range(3))
    write("job.jg", *((b"p", 7, 7, at + 1111 * depth, at + 9237, depth) for at, depth in calls))
    assert len(of(trace("job.jg"), ph="X", name="p")) == 300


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
