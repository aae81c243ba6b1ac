"""Keeps the readings of real leak checks, and has them judged again.

`make soak` leaves those of its trials in build/leak-readings. The ones in `readings` are copies.
"""

import contextlib
import itertools
import json
import lzma
from collections import Counter, deque
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

from harness import ROOT
from jobgauge.profiling import _leaks, _lines, _loop, _reach, _watch, check_leaks, loop_function
from jobgauge.profiling._histories import Added
from jobgauge.profiling._meters import Reading
from jobgauge.profiling._watch import Watch

KEPT = Path(__file__).with_name("readings")
FRESH = ROOT / "build/leak-readings"


@contextlib.contextmanager
def recording(trials, name, size):
    """Adds each check in the block to `trials`. `size` is the true leak a call, if known."""
    judge = Watch.verdict

    def judge_and_keep(watch):
        verdict, readings = judge(watch), watch._readings
        columns = (*readings._columns, readings._elsewhere, readings._elsewhere_in_heap)
        columns += tuple(readings._histories)
        trials.append(
            {
                "name": name,
                "size": size,
                "verdict": [verdict.leaks, verdict.kind],
                "is_loop": watch._is_short,
                "filling_cache": watch._filling_cache(),
                # Differences pack far better.
                "steps": [
                    [b - a for a, b in itertools.pairwise([0, *column[: watch.calls]])]
                    for column in columns
                ],
            }
        )
        return verdict

    with mock.patch.object(Watch, "verdict", judge_and_keep):
        yield


def looped(function, calls=_loop.ITERATIONS):
    """The verdict of a loop test."""
    with mock.patch.object(_loop, "log_profile") as logged:
        loop_function((), {}, function, calls)
    return logged.call_args.kwargs["verdict"]


def save(group, trials):
    FRESH.mkdir(exist_ok=True)
    (FRESH / f"{group}.json.xz").write_bytes(lzma.compress(json.dumps(trials).encode()))


def load(group):
    return json.loads(lzma.decompress((KEPT / f"{group}.json.xz").read_bytes()))


def replay(trial):
    """The verdict of `check_leaks` or of the loop test, when the meters read as they did then."""
    rows = deque(zip(*map(itertools.accumulate, trial["steps"]), strict=True))

    def read(watch):
        row, count = rows.popleft(), len(Reading._fields)
        meters, (elsewhere, in_heap, *added) = row[:count], row[count:]
        reading = Reading(*meters)
        census = _lines.Census(reading.python, elsewhere, in_heap) if trial["is_loop"] else None
        watch._readings.add(reading, census, Added(*added))

    probes = {
        "read": read,
        "_filling_cache": lambda watch: trial["filling_cache"],
        "_threads_are_ending": lambda watch: False,
    }
    # Time is up when the readings are.
    clock = SimpleNamespace(monotonic=lambda: 0 if rows else 1e9)
    with (
        mock.patch.multiple(Watch, **probes),
        mock.patch.object(_lines, "held_by_line", Counter),
        mock.patch.object(_reach, "_MAX_OBJECTS", 0),
        mock.patch.object(_watch, "tracemalloc"),
        mock.patch.object(_leaks, "time", clock),
    ):
        return looped(int, len(rows)) if trial["is_loop"] else check_leaks(int)
