"""Runs the stack reader alone, through bench/stack.c, and judges what it read of racing.py."""

import json
import os
import subprocess
from collections import Counter
from itertools import pairwise

from harness import ROOT

JOBS = ROOT / "tests/workloads/stacks"
GAP = (b"<frames left out>", b"<frames left out>", 0)
RACING = JOBS / "racing.py"
CALLEES = {
    number: line.partition("  # > ")[2].split()
    for number, line in enumerate(RACING.read_text().splitlines(), 1)
}


def read_stacks(*command, rounds=1, gap_us=0, before=()):
    """One reading for each process. A frame is its file and function, as bytes, and its line."""
    words = [*before, ROOT / "build/bench/stack", str(rounds), str(gap_us), *command]
    done = subprocess.run(words, capture_output=True, text=True, timeout=120, check=False)
    assert done.returncode == 0, done.stderr
    readings = [json.loads(line) for line in done.stdout.splitlines()]
    for reading in readings:
        for stack in reading["stacks"]:
            stack["frames"] = [
                (bytes.fromhex(file), bytes.fromhex(function), line)
                for file, function, line in stack["frames"]
            ]
    return readings


def race(python, job, rounds, gap_us=0, cores=(0, -1), file=RACING):
    """Stacks tear only if the job has another core than the reader."""
    allowed = sorted(os.sched_getaffinity(0))
    reader, other = (["taskset", "-c", str(allowed[core])] for core in cores)
    return read_stacks(*other, python, file, job, rounds=rounds, gap_us=gap_us, before=reader)[0]


def is_stale(frames):
    return any(
        (file, function) != (b"made %d" % (line // 1000), b"f%d" % (line // 1000))
        for file, function, line in frames
        if file.startswith(b"made ") or function[1:].isdigit() or line > 10_000
    ) or any(b"?" in frame[:2] for frame in frames)


def is_possible(frames):
    if frames and frames[0][1] not in (b"<module>", b"_bootstrap", GAP[1]):
        return False
    for (file, caller, line), (callee_file, callee, _) in pairwise(frames):
        name = "made" if callee_file.startswith(b"made ") else callee.decode(errors="replace")
        is_callback = b"weakref" in callee_file or name == "__del__"
        if file == bytes(RACING) and line and name not in CALLEES.get(line, ()) and not is_callback:
            return False
        if name.startswith("task_") and caller not in (b"_run", b"coroutines", GAP[1]):
            return False
    return not is_stale(frames)


def is_partial(frames):
    """Whether it leaves out its outer frames, or a line of the job."""
    return GAP in frames or any(file == bytes(RACING) and not line for file, _, line in frames)


def share(reading, condition):
    found = sum(stack["count"] for stack in reading["stacks"] if condition(stack["frames"]))
    return found / (reading["walks"] - reading["dropped"])


def innermost_shares(reading):
    shares = Counter()
    for stack in reading["stacks"]:
        shares[stack["frames"][-1][1]] += stack["count"] / (reading["walks"] - reading["dropped"])
    return shares
