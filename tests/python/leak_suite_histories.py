"""Bookkeeping, which is no leak, and leaks of 4 KiB beside it. Each makes a function of a step."""

import dataclasses
import datetime
import itertools
import random
from array import array
from collections import defaultdict, deque, namedtuple

import pytest

from jobgauge.profiling import check_leaks
from leak_suite import KIB, libc

Point = namedtuple("Point", "step loss")


@dataclasses.dataclass
class Record:
    step: int
    loss: float


def floats():
    losses = []
    return lambda step: losses.append(random.random())


def ints():
    steps = []
    return steps.append


def tuples():
    history = []
    return lambda step: history.append((step, random.random(), "train"))


def dicts():
    history = []
    return lambda step: history.append({"step": step, "loss": random.random(), "lr": 0.1 / step})


def records():
    points, rows = deque(), []

    def log(step):
        points.append(Point(step, random.random()))
        rows.append(Record(step, random.random()))

    return log


def by_step():
    history = {}
    return lambda step: history.update({step: random.random()})


def by_name():
    history = defaultdict(list)

    def log(step):
        for name in ("loss", "accuracy", "lr", "norm", "seconds", "tokens"):
            history[name].append(random.random())
        if step % 10 == 0:
            history["validation"].append({"step": step, "loss": random.random()})

    return log


def log_lines():
    lines = []

    def log(step):
        for part in ("load", "forward", "backward"):
            lines.append(f"{datetime.datetime.now()} step {step}: {part} took {random.random()} s")

    return log


def packed():
    losses = array("d")
    return lambda step: losses.append(random.random())


def bounded():
    history = deque(maxlen=10**6)
    return lambda step: history.append({"step": step, "loss": random.random()})


def all_together():
    logs = [make() for make in (floats, ints, tuples, dicts, by_step, by_name, log_lines)]
    return lambda step: [log(step) for log in logs]


HISTORIES = [floats, ints, tuples, dicts, records, by_step, by_name, log_lines, packed, bounded]
HISTORIES.append(all_together)


def kept_bytes(kept):
    kept.append(bytes(4 * KIB))


def kept_text(kept):
    kept.append(str(len(kept)).ljust(4 * KIB))


def kept_floats(kept):
    kept.extend([random.random() for _ in range(128)])


def kept_lists_of_floats(kept):
    kept.append([random.random() for _ in range(128)])


def lost_malloc(kept):
    libc.malloc(4 * KIB)


LEAKS = [kept_bytes, kept_text, kept_floats, kept_lists_of_floats, lost_malloc]


def step_with(history, leak=None, earlier=0):
    """`earlier` steps have been logged, which decides when the containers next grow."""
    log, steps, kept = history(), itertools.count(1000), []
    for _ in range(earlier):
        log(next(steps))

    def step():
        log(next(steps))
        if leak:
            leak(kept)

    return step


def check(history, leak=None, earlier=0, run=check_leaks):
    verdict = run(step_with(history, leak, earlier))
    told = f"{history.__name__} after {earlier}, {leak and leak.__name__}: {verdict}"
    assert verdict.leaks is (leak is not None), told
    line = leak and f"{__file__}:{leak.__code__.co_firstlineno + 1}"
    assert verdict.where[:1] == ([] if leak in (None, lost_malloc) else [line]), told
    error = 0.2 if verdict.calls > 16 else 0.4
    assert verdict.bytes_per_call == pytest.approx(4 * KIB if leak else 0, rel=error), told
    return verdict
