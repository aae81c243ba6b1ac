"""What the recorder holds and writes, and whether the job's own calls wait for it."""

import subprocess
import time
from collections.abc import Sequence
from pathlib import Path

import table
import watching
from trackers import BUILD, JOBGAUGE, PRMON, Tracker

STALL_MIB = 8192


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


def stalls(tracker: Tracker | None, kind: str) -> str:
    job = [str(BUILD / "bench/stall"), str(STALL_MIB), kind]
    subprocess.run(tracker.command(job) if tracker else job, capture_output=True, check=True)
    longest, count = Path("stalls").read_text().split()
    return f"{float(longest):.1f} ms; {count}"


def measure_stalls(peers: Sequence[Tracker]) -> None:
    trackers = [JOBGAUGE, *(peer for peer in peers if peer is PRMON)]
    title = "A job of 8 GiB: its longest mmap in 5 s; how many took over 5 ms"
    table.begin(title, "Job", "Untracked", *(tracker.name for tracker in trackers))
    for kind, name in (("alone", "One process"), ("forked", "With a worker that copies on write")):
        table.row(name, *(stalls(tracker, kind) for tracker in [None, *trackers]))
