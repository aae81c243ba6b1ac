"""Records a job that never pauses, at the highest rate, and watches the recorder meanwhile."""

import bisect
import csv
import os
import statistics
import subprocess
from pathlib import Path

import pytest

from harness import JOBGAUGE, ROOT, phases_of, recorder_of, report, started, wait_until

CHURN = str(ROOT / "build/tests/churn")


def holdings_of(pid):
    status = dict(x.split(":", 1) for x in Path(f"/proc/{pid}/status").read_text().splitlines())
    return {
        "KiB": int(status["RssAnon"].split()[0]),
        "descriptors": len(os.listdir(f"/proc/{pid}/fd")),
        "mappings": Path(f"/proc/{pid}/maps").read_text().count("\n"),
    }


def watch(wrapper, pause):
    """What the wrapper and its recorder hold together, again and again until the job ends."""
    wait_until(Path("soak.jg").exists)
    pids, looks = (wrapper.pid, recorder_of(wrapper.pid)), []
    while True:
        try:
            both = [holdings_of(pid) for pid in pids]
            wrapper.wait(pause)
        except subprocess.TimeoutExpired:
            looks.append({what: both[0][what] + both[1][what] for what in both[0]})
        except (FileNotFoundError, ProcessLookupError, KeyError):
            return looks
        else:
            return looks


def check_flat(looks):
    """The first quarter is for warming up. Each live process of the job takes a few of each."""
    quarter = len(looks) // 4
    for what, slack in {"KiB": 256, "descriptors": 16, "mappings": 8}.items():
        values = [look[what] for look in looks]
        medians = [statistics.median(values[i * quarter : (i + 1) * quarter]) for i in range(4)]
        print(f"{what} held, by quarter: {medians}; at most {max(values)}")
        assert medians[3] <= medians[1] + slack


def recorded_cpu():
    with started([JOBGAUGE, "export", "--format", "csv", "soak.jg"]) as export:
        return [
            (float(row["timestamp"]), float(row["value"]))
            for row in csv.DictReader(export.stdout)
            if (row["device"], row["name"]) == ("tree", "cpu_time")
        ]


def check_cpu_along_the_way(progress):
    """The kernel's count lies between the samples around it. /proc counts in steps of 10 ms."""
    times, values = zip(*recorded_cpu(), strict=True)
    for at, counted, _ in progress:
        after = bisect.bisect(times, at)
        low, high = values[max(after - 2, 0)], values[min(after + 1, len(values) - 1)]
        assert 0.98 * low - 0.05 <= counted <= 1.02 * high + 0.05


def soak(seconds, least_rounds=1, niceness=0):
    job = ["nice", f"-n{niceness}", CHURN, str(seconds), str(least_rounds)]
    command = [JOBGAUGE, "run", "-i", "10ms", "-o", "soak.jg", "--", *job]
    with open("progress", "w") as out, started(command, stdout=out) as wrapper:
        looks = watch(wrapper, min(seconds / 100, 1))
        said = wrapper.communicate()[1]
    assert wrapper.returncode == 0, said
    progress = [tuple(map(float, x.split())) for x in Path("progress").read_text().splitlines()]
    _, counted, rounds = progress[-1]
    found = report("soak.jg")
    print(
        f"\n{rounds:.0f} rounds, {found['recorder']['samples']} samples,"
        f" {os.path.getsize('soak.jg')} bytes; CPU time {found['cpu']['seconds']} s,"
        f" and by the kernel {counted} s; the recorder's own {found['recorder']['cpu_seconds']} s"
    )
    check_flat(looks)
    assert found["outcome"]["kind"] == "success"
    assert found["cpu"]["seconds"] == pytest.approx(counted, rel=0.02)
    check_cpu_along_the_way(progress)
    phases = phases_of(found)
    assert [phases[name]["count"] for name in ("round", "forked", "after exec")] == [rounds] * 3
    assert phases["brief thread"]["count"] == phases["left open"]["count"] == 3 * rounds
