"""What phases, the import and a tracker cost inside the job, beside the originals."""

import os
import statistics
import subprocess
import sys
from collections.abc import Sequence

import table
from trackers import BUILD, GPU_TRACKER, JOBGAUGE, Tracker

# Each gives `start()`, which returns a tracker, `stop(tracker)` and `phase(tracker)`.
SETUPS = {
    "jobgauge": """
import jobgauge
start, stop = lambda: jobgauge.track(), lambda run: run.stop()
phase = lambda run: jobgauge.phase("step")
""",
    "jobgauge.usage": """
from jobgauge.usage import SubTracker, Tracker
""",
    "gpu-tracker": """
from gpu_tracker import SubTracker, Tracker
""",
    "jobgauge.memory": """
from jobgauge.memory import MemoryTracker
""",
    "stormlog": """
from stormlog.cpu_profiler import CPUMemoryTracker as MemoryTracker
""",
}
ADAPTERS = """
if "SubTracker" in globals():
    def start():
        tracker = Tracker(disable_logs=True)
        tracker.start()
        return tracker
    stop, phase = Tracker.stop, lambda tracker: SubTracker("step")
elif "MemoryTracker" in globals():
    def start():
        tracker = MemoryTracker()
        tracker.start_tracking()
        return tracker
    stop, phase = MemoryTracker.stop_tracking, lambda tracker: tracker.phase("step")
"""
MEASURE = """
if __name__ == "__main__":
    cycles = []
    for _ in range(4):
        began = time.perf_counter()
        stop(start())
        cycles.append(time.perf_counter() - began)
    tracker, count, began = start(), 0, time.perf_counter()
    while time.perf_counter() - began < 0.5:
        for _ in range(1000):
            with phase(tracker):
                pass
        count += 1000
    each = (time.perf_counter() - began) / count
    stop(tracker)
    print("figures", each * 1e6, imported * 1e3, sorted(cycles[1:])[1] * 1e3, cycles[0] * 1e3)
"""
TIMED_IMPORT = (
    "import time; began = time.perf_counter()\n{}\nimported = time.perf_counter() - began"
)
ROUNDS = 3
# For each column; 0 is none.
TARGETS = {
    "jobgauge": (2, 15, 20, 20),
    "jobgauge.usage": (0, 0, 20, 0),
    "jobgauge.memory": (0, 0, 20, 0),
}


def figures_of(name: str) -> list[float]:
    with open("measure.py", "w") as script:
        script.write(TIMED_IMPORT.format(SETUPS[name]) + ADAPTERS + MEASURE)
    environment = os.environ | {"PYTHONPATH": str(BUILD / "python")}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # as pip would have compiled it
    rounds = []
    for _ in range(ROUNDS):
        done = subprocess.run(
            [sys.executable, "measure.py"],
            env=environment,
            capture_output=True,
            text=True,
            check=True,
        )
        rounds.append([float(word) for word in done.stdout.partition("figures")[2].split()[:4]])
    return [statistics.median(column) for column in zip(*rounds, strict=True)]


def measure(peers: Sequence[Tracker]) -> None:
    table.begin(
        "Inside the job",
        "With",
        "A phase, µs",
        "Import, ms",
        "Start and stop, ms",
        "The first time",
    )
    command = JOBGAUGE.command([str(BUILD / "tests/marker"), "cost"])
    each = statistics.median(
        float(subprocess.run(command, capture_output=True, check=True).stdout)
        for _ in range(ROUNDS)
    )
    table.row("C", table.judge("a phase in C", f"{each:.2f}", each <= 0.3), "", "", "")
    for name in SETUPS:
        if name not in TARGETS and GPU_TRACKER not in peers:
            continue
        targets = TARGETS.get(name, (0, 0, 0, 0))
        cells = (
            table.judge(name, f"{figure:.{int(figure < 100)}f}", not target or figure <= target)
            for figure, target in zip(figures_of(name), targets, strict=True)
        )
        table.row(name, *cells)
