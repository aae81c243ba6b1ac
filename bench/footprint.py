"""What the recorder holds and writes, and whether the job's own calls wait for it."""

import subprocess
import time
from collections.abc import Sequence
from pathlib import Path

import table
import watching
from trackers import BUILD, JOBGAUGE, PRMON, Tracker

STALL_JOBS = {
    "512 MiB, growing": (512, "growing"),
    "1 GiB": (1024, "alone"),
    "1 GiB, with a worker that copies on write": (1024, "forked"),
    "8 GiB": (8192, "alone"),
    "8 GiB, with such a worker": (8192, "forked"),
}


def latest_recording() -> Path:
    return max(Path("jobgauge-runs").glob("*.jg"), key=lambda path: path.stat().st_mtime)


def measure_size(_peers: Sequence[Tracker]) -> None:
    table.begin("The recorder's size", "What", "Measured", "Target")
    with watching.crowd(JOBGAUGE, 257, "running") as (pid, job):
        time.sleep(5)
        watcher, recorder, witness, *_ = (
            watching.status_kib(own, "VmRSS") / 1024 for own in watching.own_processes(pid, job)
        )
    text = f"{recorder:.2f} MiB; the watcher {watcher:.2f}, and a witness {witness:.2f}"
    table.row("Resident with 257 processes", table.judge("memory", text, recorder <= 4), "4 MiB")

    sizes = [int(kib) for kib in subprocess.check_output([BUILD / "bench/million"]).split()]
    text = f"{sizes[0]}, {sizes[4]} and {sizes[-1]} KiB"
    flat = table.judge("growth", text, sizes[-1] <= sizes[0] * 1.1)
    table.row("After 100,000, 500,000 and 1,000,000 samples", flat, "flat")

    busy = ["timeout", "20", "sh", "-c", "while :; do :; done"]
    subprocess.run(JOBGAUGE.command(busy, watching.INTERVAL), capture_output=True, check=False)
    each = latest_recording().stat().st_size / JOBGAUGE.read().samples
    text = table.judge("bytes", f"{each:.1f} bytes", each <= 40)
    table.row("A sample of a busy process, over 20 s, with the file's head", text, "40 bytes")


def stalls(tracker: Tracker | None, mib: int, kind: str) -> str:
    job = [str(BUILD / "bench/stall"), str(mib), kind]
    subprocess.run(tracker.command(job) if tracker else job, capture_output=True, check=True)
    longest, percent = map(float, Path("stalls").read_text().split())
    met = tracker is not JOBGAUGE or (longest <= 50 and percent <= 0.1)
    return table.judge(f"stalls at {mib} MiB, {kind}", f"{longest:.1f} ms; {percent:.3f}%", met)


def measure_stalls(peers: Sequence[Tracker]) -> None:
    trackers = [JOBGAUGE, *(peer for peer in peers if peer is PRMON)]
    title = "The longest wait of a job's mmap in 10 s, and the share of its time in such waits"
    table.begin(title, "Job", "Untracked", *(tracker.name for tracker in trackers))
    for name, (mib, kind) in STALL_JOBS.items():
        table.row(name, *(stalls(tracker, mib, kind) for tracker in [None, *trackers]))
