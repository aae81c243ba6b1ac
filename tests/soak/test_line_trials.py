"""How often jobs that do not wait for the recorder get their true lines."""

import collections
import os
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import jobgauge
from lines import LINES, busiest, mark_of, so_far
from pythons import each_build, python_of

RUNS = int(os.environ.get("RUNS", "100"))


def reports(command, runs, at_once=4):
    def run(number):
        jobgauge("run", "-o", f"{number}.jg", "--", *command)
        return so_far(f"{number}.jg")

    with ThreadPoolExecutor(at_once) as pool:
        return list(pool.map(run, range(runs)))


def expect(wanted, answers, least_share):
    counts = collections.Counter(answers)
    print(dict(counts))
    assert counts[wanted] >= least_share * len(answers)


@each_build
def test_the_peak_the_hot_line_and_the_victim(build):
    answers = [
        (mark_of(found["code"]["peak"]), hottest(found), mark_of(found["outcome"]["where"]))
        for found in reports([python_of(build), LINES, "all_three"], RUNS)
    ]
    expect(("all.peak", "all.hot", "all.victim"), answers, 0.98)


def hottest(found):
    """Filling memory can take any time on a virtual machine."""
    others = ("all.peak", "all.builder")
    places = [place for place in found["code"]["time"] if mark_of(place) not in others]
    return mark_of(busiest({"code": {"time": places}}))


@pytest.mark.parametrize(
    ("scene", "mark"),
    [
        *[(scene, "all.peak") for scene in ("at_once", "small", "higher_first", "higher_last")],
        *[(scene, "all.peak") for scene in ("in_thread", "in_fork", "in_spawn")],
        ("objects", "objects.peak"),
        ("leak_asleep", "leak.peak"),
        ("leak_busy", "leak.peak"),
        ("leak_beside_batches", "batches.peak"),
        ("shared", "shared.peak"),
        ("foreign", None),
    ],
)
def test_peaks_of_every_shape(scene, mark):
    found = reports([sys.executable, LINES, scene], RUNS // 5, at_once=2)
    expect(mark, [mark_of(one["code"]["peak"]) for one in found], 0.95)


@pytest.mark.parametrize(("scene", "at_once"), [("late_asleep", 20), ("late_busy", 2)])
def test_a_brief_peak_late_in_a_long_job(scene, at_once):
    def run(number):  # a second apart, since they would not all have cores for their peaks
        jobgauge("run", "-o", f"{number}.jg", "--", sys.executable, LINES, scene, str(105 + number))
        return mark_of(so_far(f"{number}.jg")["code"]["peak"])

    with ThreadPoolExecutor(at_once) as pool:
        expect("all.peak", list(pool.map(run, range(at_once))), 0.95)
