"""What Python stacks cost: one stack beside py-spy and Austin, and a whole job with defaults."""

import contextlib
import json
import os
import shutil
import signal
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import table
import watching
from trackers import BUILD, JOBGAUGE, Tracker

DEPTH = 30
RATE = 200
STACK_SECONDS = 3
STACK_ROUNDS = 7
YOUNG_SECONDS = (2, 22)
OLD_SECONDS = 101
WINDOW_SECONDS = 15
SLOWDOWN_PAIRS = 15

# Each function is another, so that no reader gains by recursion. It prints its pid, and goes on
# once it gets a line. PR_SET_PTRACER lets the other profilers in under Yama.
PRELUDE = f"""
import ctypes, os, threading, time
ctypes.CDLL(None).prctl(0x59616D61, ctypes.c_long(-1))
for depth in range({DEPTH - 2}):
    exec(f"def call{{depth}}(work): return call{{depth + 1}}(work)")
call{DEPTH - 2} = lambda work: work()
def compute():
    while True: sum(range(1000))
def rest(): time.sleep(1000)
def poll():
    while True: time.sleep(0.1)
def forks(count):
    for _ in range(count - 1):
        if os.fork() == 0: break
def threads(work):
    for _ in range(199): threading.Thread(target=call0, args=[work]).start()
os.setsid()
print(os.getpid(), flush=True)
input()
"""


@dataclass(frozen=True)
class Job:
    title: str
    code: str
    most_percent: float | None


JOBS = [
    Job("One busy interpreter", "", None),
    Job("Nine busy interpreters", "forks(9)", 0.5),
    Job("64 busy interpreters", "forks(64)", 1),
    Job("200 threads, one of them busy", "threads(rest)", 1),
    Job("200 busy threads", "threads(compute)", 1),
    Job("200 threads that wake ten times a second", "threads(poll)", 1),
]


@contextlib.contextmanager
def started(prefix: list[str], code: str) -> Iterator[tuple["subprocess.Popen[str]", int]]:
    command = [*prefix, sys.executable, "-c", f"{PRELUDE}\n{code}\ncall0(compute)"]
    pipe, quiet = subprocess.PIPE, subprocess.DEVNULL
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=quiet, text=True) as process:
        assert process.stdout
        job = int(process.stdout.readline())
        try:
            yield process, job
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(job, signal.SIGKILL)


def percent_of_a_core(pids: list[int], seconds: float) -> float:
    before = watching.cpu_seconds(pids)
    time.sleep(seconds)
    return 100 * (watching.cpu_seconds(pids) - before) / seconds


def peer_us(command: list[str], count_samples: Callable[[str], int]) -> float | None:
    """Without its start, and by the samples that it really took."""
    if not shutil.which(command[0]):
        return None
    quiet, began = subprocess.DEVNULL, time.monotonic()
    with subprocess.Popen([*command, "-o", "samples.txt"], stdout=quiet, stderr=quiet) as peer:
        time.sleep(0.5)
        percent = percent_of_a_core([peer.pid], STACK_SECONDS)
        peer.send_signal(signal.SIGINT)
        seconds = time.monotonic() - began
    samples = sum(map(count_samples, Path("samples.txt").read_text().splitlines()))
    return 1e4 * percent * seconds / samples


def measure_stack() -> None:
    table.begin(f"A stack of {DEPTH} frames, µs", "jobgauge", "py-spy", "Austin")
    rounds = []
    with started([], "") as (process, job):
        print(file=process.stdin, flush=True)
        pid, gap_us = str(job), str(10**6 // RATE)
        reader = [str(BUILD / "bench/stack"), str(RATE * STACK_SECONDS), gap_us, pid]
        spy = ["py-spy", "record", "--nonblocking", "-f", "raw", "-r", str(RATE), "-p", pid]
        for _ in range(STACK_ROUNDS):
            rounds.append(
                [
                    json.loads(subprocess.check_output(reader))["us_per_stack"],
                    peer_us(spy, lambda line: int(line.rpartition(" ")[2])),
                    peer_us(["austin", "-i", gap_us, "-p", pid], lambda line: line[:1] == "P"),
                ]
            )
    ours, *theirs = (
        column[0] and statistics.median(column) for column in zip(*rounds, strict=True)
    )
    text = table.judge("a stack", f"{ours:.0f}", all(ours < us for us in theirs if us))
    table.row(text, *(f"{us:.0f}" if us else "" for us in theirs))


def young_percent(job: Job, options: list[str]) -> float:
    with started([JOBGAUGE.program, "run", *options, "--"], job.code) as (process, pid):
        print(file=process.stdin, flush=True)
        time.sleep(YOUNG_SECONDS[0])
        own = watching.own_processes(process.pid, pid)
        return percent_of_a_core(own, YOUNG_SECONDS[1] - YOUNG_SECONDS[0])


def measure_jobs() -> None:
    young = "From {} to {} s".format(*YOUNG_SECONDS)
    table.begin("All of jobgauge, % of a core", "Job", young, "Without stacks", "After 100 s")
    with contextlib.ExitStack() as stack:
        old = [stack.enter_context(started(JOBGAUGE.command([]), job.code)) for job in JOBS]
        old_at = time.monotonic() + OLD_SECONDS
        rows = [[young_percent(job, []), young_percent(job, ["--no-stacks"])] for job in JOBS]
        time.sleep(max(old_at - time.monotonic(), 0))
        for job, (early, without), (process, pid) in zip(JOBS, rows, old, strict=True):
            print(file=process.stdin, flush=True)
            time.sleep(5)
            late = percent_of_a_core(watching.own_processes(process.pid, pid), WINDOW_SECONDS)
            os.killpg(pid, signal.SIGKILL)
            first, last = (
                table.judge(job.title, f"{percent:.2f}", percent <= (job.most_percent or 100))
                for percent in (early, late)
            )
            table.row(job.title, first, f"{without:.2f}", last)


def measure_slowdown() -> None:
    """Of work that takes every core, by the job's own clock."""
    work = f"""
import os, time
began = time.perf_counter()
children = [os.fork() or [sum(range(1000)) for _ in range(120_000)] and os._exit(0)
            for _ in range({len(os.sched_getaffinity(0))})]
[os.wait() for _ in children]
print(time.perf_counter() - began)
"""
    bare = [sys.executable, "-c", work]
    commands = [bare, [JOBGAUGE.program, "run", "-q", "--", *bare], bare]
    rounds = [
        [float(subprocess.check_output(command)) for command in commands]
        for _ in range(SLOWDOWN_PAIRS)
    ]
    table.begin("A job's time over its time alone", "With", "Median", "Quartiles")
    tracked = [2 * ours / (before + after) for before, ours, after in rounds]
    noise = [after / before for before, _, after in rounds]
    most = 1 + max(abs(quartile - 1) for quartile in statistics.quantiles(noise))
    for name, ratios in (("jobgauge", tracked), ("Nothing", noise)):
        low, median, high = statistics.quantiles(ratios)
        text = table.judge("slowdown", f"{median:.3f}", median <= most)
        table.row(name, text, f"{low:.3f} to {high:.3f}")


def measure(_peers: Sequence[Tracker]) -> None:
    measure_stack()
    measure_jobs()
    measure_slowdown()
