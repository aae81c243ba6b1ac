"""Recordings with known Python stacks, for the page. A frame is (file, line, function)."""

from pathlib import Path

import scenes
import spec
from collecting import ALERT, record
from scenes import GIB, SECOND

STACKS, TIMES, LATEST, PEAK = 27, 28, 29, 30
WAITING, RUNNING, MAIN = 0, 1, 8
DAY = 86_400
TORCH = "/env/lib/python3.12/site-packages/torch"


def numbers(*values):
    return b"".join(spec.unsigned(round(value)) for value in values)


class Stacks:
    """Makes records, each after the definitions that it needs. A stack is outermost first."""

    def __init__(self):
        self.known, self.pending = {}, []

    def define(self, key, encode):
        if key not in self.known:
            number = self.known[key] = len(self.known) + 1
            self.pending.append(encode(number))
        return self.known[key]

    def name(self, text):
        return self.define(text, lambda _: b"\0" + spec.string(text.encode()))

    def frame(self, caller, file, line, function):
        file, function = self.name(file), self.name(function)
        return self.define(
            (caller, file, line, function),
            lambda own: numbers(own - file, own - function, line, caller and own - caller),
        )

    def number(self, stack):
        caller = 0
        for frame in stack:
            caller = self.frame(caller, *frame)
        return caller

    def definitions(self):
        first, pending, self.pending = len(self.known) - len(self.pending) + 1, self.pending, []
        return spec.record(STACKS, numbers(first) + b"".join(pending)) if pending else b""

    def record(self, kind, payload):
        return self.definitions() + spec.record(kind, payload)

    def times(self, start, stop, *rows):
        """A row is a stack, its state, its seconds, and perhaps those with the GPU idle."""
        payload = [numbers(start * SECOND, (stop - start) * SECOND)]
        for stack, state, seconds, *idle in rows:
            idle_us = idle[0] * SECOND + 1 if idle else 0
            payload.append(numbers(self.number(stack), state, 7, seconds * SECOND, 0, idle_us))
        return self.record(TIMES, b"".join(payload))

    def growth(self, stack, size, seconds):
        return numbers(self.number(stack), 7, size / 1024, 1, seconds * SECOND)

    def peak(self, seconds, size, *lines):
        """Each line is a stack and its bytes. The first took memory to the peak."""
        rows = [self.growth(*line, seconds) for line in (lines[0], *lines)]
        return self.record(PEAK, numbers(seconds * SECOND, size / 1024) + b"".join(rows))

    def latest(self, seconds, stack):
        process = numbers(7) + spec.string(b"python") + numbers(0, seconds * SECOND, *[0] * 5, 1)
        thread = numbers(self.number(stack), MAIN | RUNNING, 1)
        return self.record(LATEST, numbers(seconds * SECOND) + process + thread)

    def alert(self, seconds, stack):
        about = {"name": "memory-warning", "level": "warning", "message": "Nearly full."}
        number = self.number(stack)
        return self.definitions() + record(ALERT, time_us=seconds * SECOND, stack=number, **about)


MODULE = ("/job/train.py", 50, "<module>")
LOAD = [MODULE, ("/job/train.py", 10, "load")]
WRAPPERS = [(f"{TORCH}/nn/module.py", 100 + i, f"_call_{i}") for i in range(40)]
FORWARD = [MODULE, ("/job/train.py", 20, "step"), *WRAPPERS, ("/job/model.py", 7, "forward")]
FETCH = [MODULE, ("/job/train.py", 19, "step"), (f"{TORCH}/loader.py", 5, "__next__")]
THREAD = [("/env/lib/python3.12/threading.py", 1000, "_bootstrap")]
LOGGER = [*THREAD, ("/job/log.py", 3, "listen")]


def training(first=LOAD, **options):
    """It loads for 20 s. Then it computes for 3/4 of 80 s, and waits with its GPU idle for 1/4.
    All along, 200 threads of a pool and one of its own wait. Its peak is at the end."""
    stacks = Stacks()
    parts = [scenes.training(**options)]
    for time in range(100):
        rows = [(FORWARD, MAIN | RUNNING, 0.75, 0), (FETCH, MAIN | WAITING, 0.25, 0.25)]
        rows = rows if time >= 20 else [(first, MAIN | RUNNING, 1)]
        parts.append(stacks.times(time, time + 1, *rows, (THREAD, 0, 200), (LOGGER, 0, 1)))
    size = options.get("base", GIB) + 100 * scenes.MIB
    parts.append(stacks.peak(100, size, (FORWARD, GIB / 2), (first, GIB / 4)))
    return b"".join([*parts, stacks.alert(60, first), stacks.latest(100, FORWARD)])


def two_hosts(folder, skew_seconds):
    """The clock of rank 1 is ahead, and it has the larger peak."""
    Path(folder).mkdir()
    for rank in 0, 1:
        who = {"scheduler": "slurm", "job_id": "77", "rank": rank, "ranks": 2}
        data = training(name=f"r{rank}", host=f"node{rank}", base=GIB + rank * GIB / 2, **who)
        unix_us = (1_700_000_000 + rank * skew_seconds) * SECOND
        start = record(spec.START, id=f"r{rank}", host=f"node{rank}", unix_us=unix_us)
        _, (_, _, offset), *_ = spec.records(data)
        Path(folder, f"{rank}.jg").write_bytes(
            spec.HEADER + start + data[offset:] + scenes.end(100)
        )
    return folder


def month(stack_count=30_000, days=30):
    """Each stack is rare, and ends in one of 10 lines. For 3 hours of day 20, one other rules."""
    stacks = Stacks()
    samples = (scenes.sample(day * DAY, GIB) for day in range(days + 1))
    parts = [scenes.head("month", ["tree memory"]), *samples]
    windows, length = 8 * days, DAY / 8
    for window in range(windows):
        own = range(window, stack_count, windows)
        rows = [
            (
                [
                    (f"/job/task{i % 170}.py", 1, "run"),
                    (f"/job/part{i // 170}.py", 2, f"work{i}"),
                    ("/job/common.py", 1 + i // windows % 10, "helper"),
                ],
                MAIN | RUNNING,
                length / len(own) * (0.1 if window == 160 else 1),
            )
            for i in own
        ]
        rows += [(LOAD, MAIN | RUNNING, 0.9 * length)] * (window == 160)
        parts.append(stacks.times(window * length, (window + 1) * length, *rows))
    return b"".join(parts) + scenes.end(days * DAY)
