"""A tracked job that meets its limit of 150 MiB in the way that its argument names."""

import glob
import os
import subprocess
import sys
import time
from pathlib import Path

from jobgauge.memory import MemoryTracker

MIB = 1 << 20
held = []


def die_alone():
    """On one CPU nothing allocates while a real-time victim exits, so there is no second victim."""
    policy = os.SCHED_FIFO | os.SCHED_RESET_ON_FORK
    for thread in os.listdir("/proc/self/task"):
        os.sched_setscheduler(int(thread), policy, os.sched_param(1))


def grow(until_percent):
    while tracker.get_statistics()["memory_utilization_percent"] < until_percent:
        held.append(b"x" * (2 * MIB))
        time.sleep(0.1)


def await_bundle():
    deadline = time.monotonic() + 60
    while not glob.glob("oom_dumps/*/manifest.json") and time.monotonic() < deadline:
        time.sleep(0.1)
    print("found" if time.monotonic() < deadline else "none")


def leak():
    grow(82)
    # An emulated machine writes a bundle far more slowly than this leaks.
    if tracker._tracking.recorder.kills_whole_group:
        await_bundle()
    die_alone()
    grow(200)


def sudden():
    die_alone()
    held.append(b"x" * (400 * MIB))


def recorder_too():
    Path("/proc/self/oom_score_adj").write_text("-500")
    Path(f"/proc/{tracker._tracking.recorder._recorder_pid}/oom_score_adj").write_text("1000")
    held.append(b"x" * (400 * MIB))


def worker():
    program = "import time; x = b'x' * (70 << 20); time.sleep(1); x * 9"
    subprocess.run(["chrt", "-f", "1", sys.executable, "-c", program], check=True)


def survive():
    grow(82)
    await_bundle()


with MemoryTracker(enable_oom_flight_recorder=True) as tracker, tracker.phase("train"):
    globals()[sys.argv[1]]()
