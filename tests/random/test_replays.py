"""The estimator on the readings of random jobs that once ran against the clock.

`make soak` plays them anew, and with RECORD=1 keeps the readings of each that passes.
"""

import lzma
import os
import subprocess
from pathlib import Path

import pytest

from fixed_jobs import LATE_SHAPES, late_shape
from judging import faults_of_bounds
from playing import ROOT, beside_neighbour, play
from random_jobs import generate

KEPT = ROOT / "tests/data/readings"
LOGGING_JOBGAUGE = ROOT / "build/tests/logging_jobgauge"
NAMES = [f"{kind}-{seed}" for kind in ("lasting", "brief") for seed in range(1, 21)]


def job_named(name):
    if name in LATE_SHAPES:
        return late_shape(name, 3)
    kind, seed = name.split("-")
    return generate(int(seed), kind, most_mib=320)


def check(name, readings):
    replay = ROOT / "build-sanitized/tests/replay_readings"
    lines = subprocess.check_output([replay], input=readings).splitlines()
    levels, peaks, bounds = zip(*(map(int, line.split()[1:4]) for line in lines), strict=True)
    assert peaks == tuple(sorted(peaks))
    assert all(a <= b <= c for a, b, c in zip(levels, peaks, bounds, strict=True))
    figures = (max(levels) << 10, peaks[-1] << 10, bounds[-1] << 10)
    assert not faults_of_bounds(job_named(name), *figures, is_lasting="lasting" in name, cpus=2)


@pytest.mark.parametrize("name", [*NAMES, *LATE_SHAPES])
def test_replayed(name):
    check(name, lzma.decompress((KEPT / f"{name}.xz").read_bytes()))


@pytest.mark.soak
@pytest.mark.parametrize("name", [*NAMES, *LATE_SHAPES])
def test_live(name):
    """An interval of a second is the pace of an old job."""
    with beside_neighbour():
        options = ["-i", "1"] if name in LATE_SHAPES else []
        play(job_named(name), jobgauge=LOGGING_JOBGAUGE, options=options, keep_in=Path("job"))
    readings = Path("job/readings").read_bytes()
    check(name, readings)
    if os.environ.get("RECORD"):
        KEPT.mkdir(exist_ok=True)
        (KEPT / f"{name}.xz").write_bytes(lzma.compress(readings, preset=9))
