"""What `@profile` adds to a call."""

import os
import subprocess
import sys
from collections.abc import Sequence

import table
from trackers import BUILD, JOBGAUGE, Tracker, load

TARGET_MICROSECONDS = 15
CALLS, ROUNDS = 20_000, 9

JOB = f"""
import json, pathlib, statistics, threading, timeit
from jobgauge.profiling import profile

def bare():
    pass

def added():
    profiled = profile(bare)
    seconds = [
        timeit.timeit(profiled, number={CALLS}) - timeit.timeit(bare, number={CALLS})
        for _ in range({ROUNDS})
    ]
    found.append(1e6 * statistics.median(seconds) / {CALLS})

found = []
added()
thread = threading.Thread(target=added)
thread.start()
thread.join()
pathlib.Path("added.json").write_text(json.dumps(found))
"""


def measure(_peers: Sequence[Tracker]) -> None:
    table.begin("Added to a call by `@profile`, in µs", "Job", "Main thread", "Another", "Target")
    job = [sys.executable, "-c", JOB]
    environment = os.environ | {"PYTHONPATH": str(BUILD / "python")}
    for title, command in (("Not recorded", job), ("Recorded", JOBGAUGE.command(job))):
        subprocess.run(command, env=environment, check=True, capture_output=True)
        cells = [
            table.judge("@profile", f"{added:.2f}", added <= TARGET_MICROSECONDS)
            for added in load("added.json")
        ]
        table.row(title, *cells, str(TARGET_MICROSECONDS))
    with open("report.json", "w") as file:
        subprocess.run([JOBGAUGE.program, "report", "--json"], stdout=file, check=True)
    (function,) = load("report.json")["functions"]
    if function["count"] != 2 * CALLS * ROUNDS:
        table.missed.append(f"@profile: the recording has only {function['count']} of the calls")
