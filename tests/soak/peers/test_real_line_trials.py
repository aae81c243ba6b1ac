"""The lines of real libraries' jobs, and shares of time beside py-spy's."""

import collections
import os
import subprocess
import sys
from pathlib import Path

import pytest

from harness import JOBGAUGE, jobgauge
from lines import LINES, REAL, busiest, mark_of, so_far

RUNS = int(os.environ.get("RUNS", "100")) // 10


def reports(*scene, options=()):
    for number in range(RUNS):
        jobgauge("run", *options, "-o", f"{number}.jg", "--", sys.executable, REAL, *scene)
        yield so_far(f"{number}.jg")


@pytest.mark.parametrize("scene", ["merge", "tensor", "array"])
def test_the_peak(scene):
    assert {mark_of(found["code"]["peak"]) for found in reports(scene)} == {f"{scene}.peak"}


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_slow_getitem_in_workers(method):
    for found in reports("loader", method):
        hot = busiest(found)
        assert (mark_of(hot), hot["function"]) == ("loader.hot", "__getitem__")
        assert "loader.waiting" in map(mark_of, found["code"]["time"][:3])


@pytest.mark.parametrize("options", [[], ["--python"]], ids=["sampled", "reported"])
def test_a_segfault_in_a_c_extension(options):
    for found in reports("segfault", options=options):
        where = found["outcome"]["where"]
        assert (mark_of(where), where["exact"]) == ("segfault.victim", bool(options))


def as_shares(seconds):
    return {mark: 100 * value / sum(seconds.values()) for mark, value in seconds.items()}


@pytest.mark.parametrize("trial", range(3))
def test_shares_of_time_agree_with_py_spys(trial):
    """Both watch the same run."""
    spy = [Path(sys.executable).with_name("py-spy"), "record", "--idle", "--nonblocking"]
    spy += ["-r", "400", "-f", "raw", "-o", "spy.txt", "--", sys.executable, LINES, "shares", "15"]
    subprocess.run([JOBGAUGE, "run", "-q", "--", *spy], check=False)
    theirs = collections.Counter()
    for line in Path("spy.txt").read_text().splitlines():
        stack, _, count = line.rpartition(" ")
        if "lines.py:" in stack:
            number = int(stack.rpartition("lines.py:")[2].partition(")")[0])
            theirs[mark_of({"file": LINES, "line": number})] += int(count)
    ours = as_shares({mark_of(place): place["seconds"] for place in so_far()["code"]["time"]})
    for mark in ("shares.first", "shares.second", "shares.waiting"):
        print(mark, round(ours[mark], 1), round(as_shares(theirs)[mark], 1))
        assert ours[mark] == pytest.approx(as_shares(theirs)[mark], abs=5)
