"""Says which marked line of tests/workloads/*lines.py a report names."""

import json
import os
from pathlib import Path

from harness import ROOT, jobgauge, wait_until

LINES, HELD, REAL = (
    str(ROOT / f"tests/workloads/{kind}lines.py") for kind in ("", "held_", "real_")
)


def mark_of(place):
    """The comment on a place's line; else its file and line; or None for no place."""
    if place is None:
        return None
    file = Path(place["file"])
    line = (
        file.read_text().splitlines()[place["line"] - 1] if file.exists() and place["line"] else ""
    )
    return line.split("  # ")[1] if "  # " in line else f"{file.name}:{place['line']}"


def busiest(report):
    return max(report["code"]["time"], key=lambda place: place["cpu_seconds"], default=None)


def so_far(*paths):
    """The report of a job that may not have begun."""
    return json.loads(jobgauge("report", "--json", *paths).stdout or "null")


def wait_for_time_at(*marks, paths=(), seconds=0.3):
    def has_all():
        places = (so_far(*paths) or {"code": {"time": []}})["code"]["time"]
        return {mark_of(place) for place in places if place["seconds"] > seconds} >= set(marks)

    wait_until(has_all)


def under_yama(scope):
    path = Path("root/proc/sys/kernel/yama/ptrace_scope")
    path.parent.mkdir(parents=True)
    path.write_text(f"{scope}\n")
    return os.environ | {"JOBGAUGE_SYSROOT": os.path.abspath("root")}
