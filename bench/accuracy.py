"""What each tracker reports, with its default options, for jobs of known truth."""

import os
import subprocess
from collections.abc import Sequence

import table
from trackers import BUILD, JOBGAUGE, MIB, Finding, Tracker

TRUE_MIB = 1024
MEMORY_SHAPES = {
    "spike_in_child": "A brief spike in a child",
    "arrays_and_forks": "16 arrays and 8 forked workers",
    "private_workers": "8 workers with private memory",
    "daemonised_grandchild": "A daemonised grandchild",
    "copy_on_write": "Workers that copy on write",
    "shared_in_slices": "Shared memory, a slice each",
    "maps_a_dataset": "Beside a mapped file of 1 GiB",
}
CPU_SHAPES = {
    "brief_children": "300 children of 5 ms",
    "daemonised_grandchild": "A daemonised grandchild",
    "ignored_children": "Children of a parent that ignores SIGCHLD",
}


def track(tracker: Tracker, shape: str) -> tuple[Finding | None, float]:
    """What the tracker found, and the CPU seconds that the job counted for itself."""
    command = tracker.command([str(BUILD / "tests/shape"), shape, str(TRUE_MIB)])
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    told = [line.split()[1] for line in done.stdout.splitlines() if line.startswith("cpu_us ")]
    return tracker.read() if done.returncode == 0 else None, sum(map(int, told)) / 1e6


def peak_cell(tracker: Tracker, shape: str) -> str:
    finding, _ = track(tracker, shape)
    mib = finding.peak_bytes / MIB if finding else 0
    met = tracker is not JOBGAUGE or abs(mib / TRUE_MIB - 1) <= 0.05
    return table.judge(f"peak of {shape}", f"{mib:.0f}" if finding else "fails", met)


def cpu_cell(tracker: Tracker, shape: str) -> str:
    finding, truth = track(tracker, shape)
    percent = 100 * (finding.cpu_seconds or 0) / truth if finding else 0
    met = tracker is not JOBGAUGE or abs(percent - 100) <= 2
    return table.judge(f"CPU of {shape}", f"{percent:.1f}%" if finding else "fails", met)


def measure(trackers: Sequence[Tracker]) -> None:
    os.environ["SHAPE_LINGER_MS"] = "2200"  # So that those which sample at 1 Hz see each plateau.
    names = [tracker.name for tracker in trackers]
    table.begin(f"Peak memory in MiB; the truth is {TRUE_MIB}", "Job", *names)
    for shape, title in MEMORY_SHAPES.items():
        table.row(title, *(peak_cell(tracker, shape) for tracker in trackers))

    # The others report percentages at each sample, and no total.
    counting = [t for t in trackers if t.name in ("jobgauge", "GNU time", "prmon")]
    table.begin("CPU time, as a share of the truth", "Job", *(t.name for t in counting))
    for shape, title in CPU_SHAPES.items():
        table.row(title, *(cpu_cell(tracker, shape) for tracker in counting))
