"""The rules on jobs that are too long to run here, written as recordings."""

import math
import random
from pathlib import Path

import pytest

import spec
from collecting import ALERT, ALLOCATION
from harness import MIB, SANITIZED, jobgauge, report
from scenes import end, head, phases, row, sample, totals

HOUR = 3600
ENFORCED = 1
SAMPLES = 600


def job(seconds, series, **allocation):
    """`series` maps (name, device) to a function of the share of the job that has passed."""
    data = spec.HEADER + spec.record(spec.START, spec.fields(unix_us=10**15, mode=b"run"))
    data += spec.record(ALLOCATION, spec.fields(**allocation))
    for index, (name, device) in enumerate(series):
        is_counter = name.endswith(
            ("_time", "_periods", "faults", "_read", "_written", "_reread", "_exits")
        )
        data += spec.series(index, name.encode(), device.encode(), kind=is_counter, divisor=1000)
    for step in range(SAMPLES + 1):
        values = [int(1000 * value(step / SAMPLES)) for value in series.values()]
        data += spec.key_sample(step * seconds * 10**6 // SAMPLES, *values)
    data += spec.record(spec.END, spec.fields(time_us=seconds * 10**6, exit_code=0))
    Path("job.jg").write_bytes(data)
    return report("job.jg")["findings"]


def names(findings):
    return [finding["name"] for finding in findings]


LEAKS = {
    "steady": lambda x: 500 + 900 * x,
    "slow": lambda x: 20000 + 900 * x,
    "noisy": lambda x: 500 + 900 * x + random.Random(x).uniform(0, 300),
    "under a sawtooth": lambda x: 500 + 900 * x + 400 * (x * 23 % 1),
    "once an epoch": lambda x: 500 + 100 * int(x * 10),
    "after loading": lambda x: min(40000 * x, 4000) + 900 * x,
    "in the second half": lambda x: 500 + 2000 * max(x - 0.5, 0),
    "with a spike": lambda x: 500 + 900 * x + 5000 * (0.55 < x < 0.65),
    "freed at the end": lambda x: 500 + 900 * x if x < 0.95 else 10,
}
HEALTHY = {
    "flat": lambda x: 500 + random.Random(x).uniform(0, 300),
    "ramp": lambda x: 4000 * min(x, 0.1),
    "cache": lambda x: 4000 * min(x, 0.75),
    "cache that fills ever slower": lambda x: 4000 * (1 - math.exp(-3 * x)),
    "two teeth": lambda x: 500 + 900 * (x * 1.999 % 1),
    "many teeth": lambda x: 500 + 900 * (x * 7.9 % 1),
    "teeth with rising troughs": lambda x: 500 + 900 * max(x * 3.999 % 1, 0.2 * x),
    "two steps": lambda x: 500 + 900 * (x > 0.4) + 900 * (x > 0.8),
    "creep": lambda x: 20000 + 100 * x,
}


@pytest.mark.parametrize("shape", LEAKS | HEALTHY)
def test_only_a_steady_climb_is_a_leak(shape):
    mib_at = (LEAKS | HEALTHY)[shape]
    found = job(10 * HOUR, {("memory", "tree"): lambda x: MIB * mib_at(x)})
    assert names(found) == ["memory-leak"] * (shape in LEAKS)


def test_what_goes_before_the_end_is_a_leak_only_if_an_exit_took_it():
    for by_exits, expected in [(1355, ["memory-leak"]), (10, [])]:
        series = {("memory", "tree"): lambda x: MIB * LEAKS["freed at the end"](x)}
        series["memory_freed_by_exits", "tree"] = lambda x, mib=by_exits: MIB * mib * (x >= 0.95)
        assert names(job(10 * HOUR, series)) == expected


def test_a_leak_shows_beside_a_reserve_that_fills():
    for filled, expected in [(300, ["memory-leak"]), (800, [])]:
        series = {("memory", "tree"): lambda x: MIB * LEAKS["steady"](x)}
        series["memory_filled", "tree"] = lambda x, mib=filled: MIB * mib * x
        assert names(job(10 * HOUR, series)) == expected


def slow_disk(passes, mib, *, mapped, counts_refaults=True, evicted_before=False, **more):
    """For an hour under a limit of 1000 MiB, a job does little but wait for so many MiB."""

    def fetched(x):
        return MIB * mib * passes * x

    series = {
        ("memory", "allocation"): lambda _: 100 * MIB,
        ("memory_limit", "allocation"): lambda _: 1000 * MIB,
        ("memory_cache", "cgroup"): lambda _: 900 * MIB,
        ("cpu_time", "tree"): lambda x: HOUR * x / 10,
        ("threads_blocked", "tree"): lambda _: 0.9,
        ("disk_read", "tree"): fetched,
        ("disk_written", "tree"): lambda _: 0,
        ("io_read", "tree"): lambda x: fetched(x) * (not mapped),
        ("major_faults", "tree"): lambda x: fetched(x) / 4096 * mapped,
    }
    if counts_refaults:
        series["refaults", "cgroup"] = lambda x: max(
            fetched(x) - MIB * mib * (not evicted_before), 0
        )
    series |= {(name, "tree"): value for name, value in more.items()}
    return job(HOUR, series, memory_bytes=1000 * MIB, memory_kind=ENFORCED)


@pytest.mark.parametrize("mapped", [False, True])
def test_one_pass_waits_for_storage_and_does_not_thrash(mapped):
    for how in ({}, {"evicted_before": True}, {"counts_refaults": False}):
        (found,) = slow_disk(1, 9000, mapped=mapped, **how)
        assert (found["name"], "mapped file" in found["suggestion"]) == ("io-wait", mapped)


def test_what_a_job_writes_proves_nothing_of_a_file_that_it_reads_once():
    for written in (lambda x: 3000 * MIB * x, lambda x: 9000 * MIB * min(100 * x, 1)):
        found = slow_disk(1, 9000, mapped=True, evicted_before=True, disk_written=written)
        assert names(found) == ["io-wait"]


def test_a_job_may_thrash_on_its_own_output():
    def written(x):
        return 1200 * MIB * min(100 * x, 1)

    found = slow_disk(20, 1200, mapped=False, evicted_before=True, disk_written=written)
    assert names(found) == ["thrashing"]


def test_passes_in_order_thrash_only_if_the_data_nearly_fits():
    assert names(slow_disk(20, 1200, mapped=False)) == ["thrashing"]
    assert names(slow_disk(20, 9000, mapped=False)) == ["io-wait"]


def test_fetching_more_than_is_mapped_proves_thrashing():
    for how in ({"evicted_before": True}, {"counts_refaults": False}):
        found = slow_disk(5, 2000, mapped=True, mapped_reread=lambda x: MIB * (x > 0.3), **how)
        assert names(found) == ["thrashing"]


def test_a_leak_has_its_span_and_the_time_to_the_limit():
    def memory(x):
        return MIB * (1000 + 2000 * max(x - 0.5, 0))

    series = {("memory", "tree"): memory, ("memory", "allocation"): memory}
    (leak,) = job(10 * HOUR, series | {("memory_limit", "allocation"): lambda _: 4096 * MIB})
    assert leak["start_seconds"] == pytest.approx(5 * HOUR, rel=0.1)
    assert leak["end_seconds"] == pytest.approx(10 * HOUR, rel=0.05)
    assert "the limit of 4.00 GiB in another 10h" in leak["evidence"][1]


def test_a_leak_is_not_laid_on_the_phase_that_loaded_before_it():
    def phase(index, name, seconds, added_mib):
        return row([name, ""], [index, -1, 1, *[seconds * 1e9] * 3, 0, added_mib << 10, 0, 0, 0])

    data = head("job", ["tree memory"])
    for time in range(101):
        data += sample(time, MIB * (100 * min(time, 36) + 10 * max(time - 36, 0)))
    data += phases(phase(0, "load", 36, 3600), phase(1, "train", 64, 640))
    Path("job.jg").write_bytes(data + end(100))
    (leak,) = report("job.jg")["findings"]
    assert leak["message"].endswith('during "train".')


BESIDE_A_CLIMB = {
    "reads what it gains": ("io_read", lambda x: 900 * MIB * x, False),
    "parses a file": ("io_read", lambda x: 60 * MIB * x, False),
    "streams": ("io_read", lambda x: 9000 * MIB * x, True),
    "reads its modules": ("io_read", lambda x: 60 * MIB * min(10 * x, 1), True),
    "maps libraries": ("memory_mapped_files", lambda x: 200 * MIB * x, False),
    "imports first": ("memory_mapped_files", lambda x: 200 * MIB * min(10 * x, 1), True),
    "adds workers": ("processes", lambda x: 1 + int(4.9 * x), False),
    "forks its workers first": ("processes", lambda x: 1 + 4 * (x > 0.03), True),
}


@pytest.mark.parametrize("case", BESIDE_A_CLIMB)
def test_a_short_job_may_be_loading(case):
    metric, value, is_leak = BESIDE_A_CLIMB[case]
    series = {("memory", "tree"): lambda x: 900 * MIB * x, (metric, "tree"): value}
    assert names(job(20, series)) == ["memory-leak"] * is_leak
    assert names(job(HOUR, series)) == ["memory-leak"]


def test_cores_that_a_third_of_the_job_needs_are_used():
    def cpu(busy_share):
        return {("cpu_time", "tree"): lambda x: HOUR * (x + 15 * min(x, busy_share))}

    request = {"centicores": 1600, "cpus_source": b"Slurm request, SLURM_CPUS_ON_NODE"}
    assert names(job(HOUR, cpu(0.3), **request)) == []
    assert names(job(HOUR, cpu(0.02), **request)) == ["cores-unused"]
    assert names(job(HOUR, cpu(0.02), local_ranks=16, **request)) == []


def test_many_findings_are_in_order_and_only_the_first_are_told_in_full():
    found = job(
        HOUR,
        {
            ("memory", "tree"): lambda x: MIB * (500 + 400 * (x > 0.01) + 300 * x),
            ("memory_copied", "tree"): lambda x: 400 * MIB * (x > 0.01),
            ("cpu_time", "tree"): lambda x: HOUR * x,
            ("disk_read", "tree"): lambda x: HOUR * MIB * x,
            ("threads_runnable", "tree"): lambda _: 8,
            ("threads_blocked", "tree"): lambda _: 1,
        },
        centicores=100,
        cpus_source=b"CPU affinity",
    )
    assert names(found) == ["cpu-oversubscribed", "io-wait", "copy-on-write", "memory-leak"]
    brief = jobgauge("report", "job.jg", program=SANITIZED).stdout
    assert all(finding["message"] in brief for finding in found)
    assert brief.count("Try: ") == 2
    assert len(brief.splitlines()) <= 24
    assert jobgauge("report", "-p", "job.jg").stdout.count("Try: ") == 4


@pytest.mark.parametrize("count", [3, 4])
def test_ranks_that_wait_at_a_barrier_do_not_straggle(count):
    Path("ranks").mkdir()
    for rank in range(count):
        work = 90 if rank == 1 else 30
        data = head(f"r{rank}", ["tree memory"], job_id="7", rank=rank, ranks=count)
        data += phases(totals(0, "work", 1, work), totals(1, "barrier", 1, 100 - work))
        Path(f"ranks/{rank}.jg").write_bytes(data + sample(100, MIB) + end(100))
    (straggler,) = report("ranks")["findings"]
    assert (straggler["ranks"], 'in "work"' in straggler["message"]) == ([1], True)


def test_a_critical_alert_outlasts_the_lesser_ones_of_many_ranks():
    for rank in range(3):
        levels = [b"info"] * 200 + [b"critical"] * (rank == 2)
        data = spec.HEADER + spec.record(spec.START, spec.fields(id=b"%d" % rank, unix_us=10**15))
        data += spec.record(ALLOCATION, spec.fields(job_id=b"7", rank=rank, ranks=3))
        for time_us, level in enumerate(levels):
            data += spec.record(ALERT, spec.fields(time_us=time_us, name=b"memory", level=level))
        Path(f"{rank}.jg").write_bytes(data)
    alerts = report("0.jg", "1.jg", "2.jg")["alerts"]
    assert (len(alerts), alerts[-1]["level"]) == (256, "critical")
    assert [round(alerts[i]["at_seconds"] * 1e6) for i in (0, -2)] == [0, 199]
