"""CPU time per sample beside the floor, and the time that tracking adds to a start."""

import os
import shutil
import statistics
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass

import table
import watching
from trackers import BUILD, JOBGAUGE, TIME, Tracker

WINDOW_SECONDS = 4
ROUNDS = 3


@dataclass(frozen=True)
class Case:
    title: str
    size: int
    kind: str
    most_files: int | None = None


SMALL_CASES = [
    Case("1 process", 1, "running"),
    Case("257 sleeping", 257, "sleeping"),
    Case("257 running", 257, "running"),
]
LARGE_CASES = [
    Case("2,570 sleeping", 2570, "sleeping"),
    Case("2,570 running", 2570, "running"),
    Case("2,570 sleeping, 256 descriptors", 2570, "sleeping", 256),
    Case("2,570 running, 256 descriptors", 2570, "running", 256),
    Case("257 sleeping, 256 descriptors", 257, "sleeping", 256),
    Case("257 running, 256 descriptors", 257, "running", 256),
    Case("1 process, 1,000 threads", 1000, "threads"),
]


def floor_ms(case: Case, files: Sequence[str] = ()) -> float:
    size = 1 if case.kind == "threads" else case.size
    ran = size if case.kind == "running" else 1
    return float(subprocess.check_output([BUILD / "bench/floor", str(size), str(ran), *files]))


def sample_ms(tracker: Tracker, case: Case) -> float:
    began = time.monotonic()
    with watching.crowd(tracker, case.size, case.kind, case.most_files) as (pid, job):
        before = watching.cpu_seconds(watching.own_processes(pid, job))
        time.sleep(WINDOW_SECONDS)
        spent = watching.cpu_seconds(watching.own_processes(pid, job)) - before
        lifetime = time.monotonic() - began
    # A slow tracker takes fewer samples than it was asked for, and none takes more.
    rate = min(max(tracker.read().samples, 1) / lifetime, 1 / watching.INTERVAL)
    return 1000 * spent / (WINDOW_SECONDS * rate)


def ours_and_floor(case: Case, rounds: int, files: Sequence[str] = ()) -> tuple[float, float]:
    pairs = [(sample_ms(JOBGAUGE, case), floor_ms(case, files)) for _ in range(rounds)]
    return statistics.median(p[0] for p in pairs), statistics.median(p[1] for p in pairs)


def measure_samples(peers: Sequence[Tracker]) -> None:
    peers = [peer for peer in peers if peer is not TIME]
    names = [peer.name for peer in peers]
    table.begin("CPU time per sample, ms", "Job", "Floor", "jobgauge", "Ratio", *names)
    for case in SMALL_CASES:
        ours, floor = ours_and_floor(case, ROUNDS)
        ratio = table.judge(case.title, f"{ours / floor:.2f}", ours <= 1.5 * floor)
        theirs = (f"{sample_ms(peer, case):.1f}" for peer in peers)
        table.row(case.title, f"{floor:.3f}", f"{ours:.3f}", ratio, *theirs)


def measure_growth(_peers: Sequence[Tracker]) -> None:
    table.begin("Larger jobs, ms per sample", "Job", "Floor", "jobgauge", "Ratio", "µs a process")
    for case in LARGE_CASES:
        ours, floor = ours_and_floor(case, 1)
        each = "" if case.kind == "threads" else f"{1000 * ours / case.size:.1f}"
        table.row(case.title, f"{floor:.2f}", f"{ours:.2f}", f"{ours / floor:.2f}", each)


def wall_ms(command: list[str]) -> float:
    quiet = [(os.POSIX_SPAWN_OPEN, fd, os.devnull, os.O_WRONLY, 0) for fd in (1, 2)]
    began = time.perf_counter()
    os.waitpid(os.posix_spawnp(command[0], command, os.environ, file_actions=quiet), 0)
    return 1000 * (time.perf_counter() - began)


def measure_start(peers: Sequence[Tracker]) -> None:
    """The file that the linker wrote starts more slowly than a copy of it, as users install."""
    built = JOBGAUGE.command(["true"])
    installed = [shutil.copy(built[0], os.getcwd()), *built[1:]]
    commands = [["true"], [TIME.program, "true"], installed, built]
    rounds = [[wall_ms(command) for command in commands] for _ in range(500)]
    bare, timed, ours, linked = (statistics.median(column) for column in zip(*rounds, strict=True))
    peers = [peer for peer in peers if peer is not TIME]
    theirs = [statistics.median(wall_ms(p.command(["true"])) for _ in range(3)) for p in peers]
    names = [peer.name for peer in peers]
    table.begin("Running `true`, ms", "Bare", TIME.name, "jobgauge", "Ratio", "In build/", *names)
    ratios = table.judge("start", f"{ours / timed:.2f}", ours <= 2 * timed), f"{linked / timed:.2f}"
    table.row(f"{bare:.2f}", f"{timed:.2f}", f"{ours:.2f}", *ratios, *(f"{t:.0f}" for t in theirs))
