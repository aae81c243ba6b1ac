"""Runs a tracker over a crowd, and looks at the tracker's own processes from outside."""

import contextlib
import os
import resource
import signal
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from trackers import BUILD, Tracker

INTERVAL = 0.1


def own_processes(pid: int, job: int) -> list[int]:
    """The tracker and its helpers: all that descends from it, except the job."""
    found = [pid]
    with contextlib.suppress(OSError):
        for task in Path(f"/proc/{pid}/task").iterdir():
            for child in map(int, (task / "children").read_text().split()):
                found += own_processes(child, job) if child != job else []
    return found


def cpu_seconds(pids: list[int]) -> float:
    """Of all their threads, and of the helpers that they have waited for."""
    total = 0.0
    for pid in pids:
        with contextlib.suppress(OSError):
            fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
            total += time.clock_gettime(~pid << 3 | 2)  # As clock_getcpuclockid() makes it.
            total += (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")
    return total


def status_kib(pid: int, key: str) -> int:
    return int(Path(f"/proc/{pid}/status").read_text().partition(f"{key}:")[2].split()[0])


@contextlib.contextmanager
def crowd(
    tracker: Tracker, size: int, kind: str, most_files: int | None = None
) -> Iterator[tuple[int, int]]:
    """Gives the pids of the tracker and of the job, once the crowd has gathered."""

    def limit_files() -> None:
        if most_files:
            resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))

    ready = Path("ready")
    ready.write_text("")
    command = tracker.command([str(BUILD / "bench/crowd"), str(size), kind], INTERVAL)
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, stdout=quiet, stderr=quiet, preexec_fn=limit_files) as process:
        while not ready.read_text():
            if process.poll() is not None:
                raise RuntimeError(f"{tracker.name} ended before its job began")
            time.sleep(0.02)
        job = int(ready.read_text())
        try:
            time.sleep(1)
            yield process.pid, job
        finally:
            os.kill(job, signal.SIGTERM)
