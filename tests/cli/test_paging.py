"""Real jobs that read more than fits in their cgroup: which of them more memory would help.

The verdicts are on recordings from the guest: see replay.py and tests/system/paging-scenes.
"""

import sqlite3
import subprocess
from pathlib import Path

import pytest

from harness import ROOT, report

ONCE = ["read_once", "map_backwards", "map_in_order", "map_in_pieces"]
ONCE += [
    "read_once-evicted",
    "map_backwards-evicted",
    "map_in_order-evicted",
    "read_once-after-hot",
]


def play_in_guests():
    with sqlite3.connect("data.db") as database:
        database.execute("create table t(v)")
        database.executemany("insert into t values (zeroblob(1000))", [()] * 40000)
    for version in ("v1", "v2"):
        options = ["--cgroup", version, "--timeout", "1500", "--out", Path(version).resolve()]
        script = f"tests/system/paging-scenes {Path('data.db').resolve()}"
        subprocess.run([ROOT / "tests/system/in-guest", *options, script], cwd=ROOT, check=True)


def thrashes(name, among):
    return "thrashing" in [each["name"] for each in report(f"{name}.jg")[among]]


@pytest.mark.timeout(3000)
def test_only_pages_that_are_needed_again_are_thrashing(recorded):
    recorded(play_in_guests)
    healthy = [*ONCE, "read_in_epochs", "query-roomy"]
    healthy = [f"{version}/{name}" for version in ("v1", "v2") for name in healthy]
    short = ["query", "query-evicted", "read_again", "read_when_squeezed"]
    short = [f"{version}/{name}" for version in ("v1", "v2") for name in short]
    short += ["v2/outgrow", "v2/read_when_throttled"]
    assert [name for name in healthy + short if thrashes(name, "findings")] == short
    # Where refaults prove nothing, the proof may come too late for an alert.
    short = [name for name in short if not name.endswith("-evicted")]
    assert [name for name in healthy + short if thrashes(name, "alerts")] == short
