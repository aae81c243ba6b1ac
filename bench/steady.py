"""What jobgauge costs with default options once a job is old, with its probes."""

import contextlib
import os
import signal
import subprocess
import sys
import time
from collections.abc import Sequence

import table
import watching
from trackers import JOBGAUGE, Tracker

OLD_SECONDS = 101
WINDOW_SECONDS = 30
# It prints its pid, and sleeps until it gets a line.
NINE_WORKERS = """
import os
print(os.getpid(), flush=True)
input()
os.setsid()
for _ in range(8):
    if os.fork() == 0:
        break
while True:
    {}
"""
JOBS = {
    "Asleep": (None, 0.03),
    "Nine busy processes": ("pass", 0.5),
    "Nine that take and free 40 MiB all the time": ("b'x' * (os.getpid() % 2 + 40 << 20)", None),
}
# The last job first spends the allowance that a job starts with.
WARM_UP_SECONDS = 30


def percent_of_a_core(recorder: int, job: int) -> float:
    own = watching.own_processes(recorder, job)
    before = watching.cpu_seconds(own)
    time.sleep(WINDOW_SECONDS)
    return 100 * (watching.cpu_seconds(own) - before) / WINDOW_SECONDS


def measure(_peers: Sequence[Tracker]) -> None:
    table.begin("With default options after 100 s, % of a core", "Job", "jobgauge", "Target")
    with contextlib.ExitStack() as stack:
        started = []
        for work, _ in JOBS.values():
            command = JOBGAUGE.command([sys.executable, "-c", NINE_WORKERS.format(work or "pass")])
            pipe, quiet = subprocess.PIPE, subprocess.DEVNULL
            process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=quiet, text=True)
            started.append(stack.enter_context(process))
        time.sleep(OLD_SECONDS)
        for (name, (work, target)), process in zip(JOBS.items(), started, strict=True):
            assert process.stdout
            job = int(process.stdout.readline())
            if work:
                print(file=process.stdin, flush=True)
                time.sleep(2 if target else WARM_UP_SECONDS)
            percent = percent_of_a_core(process.pid, job)
            (os.killpg if work else os.kill)(job, signal.SIGKILL)
            text = table.judge(name, f"{percent:.3f}", not target or percent <= target)
            table.row(name, text, f"{target or ''}")
