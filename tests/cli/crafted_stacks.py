"""Recordings with Python stacks, made to order."""

import json
import time
from pathlib import Path

import spec
from collecting import PEAK, head, record
from harness import MIB, SANITIZED, jobgauge

SECOND = 1_000_000
LIB = "/usr/lib/python3.12"
TORCH = "/env/lib/python3.12/site-packages/torch"


def stack(*frames):
    """Of frames such as "/job/train.py:3 main", the outermost first."""
    parts = (frame.replace(":", " ").split() for frame in frames)
    return tuple((file.encode(), int(line), name.encode()) for file, line, name in parts)


IDLE = stack(f"{LIB}/threading.py:1030 _bootstrap", f"{LIB}/queue.py:171 get")


def write(path, code, *, seconds=10, running=False, peak=MIB, allocation=None, **start):
    """A job that still runs does so on another host, and has just written a sample."""
    start = {"command": "python3\0train.py\0", "pid": 100, **start}
    if running:
        start.setdefault("unix_us", int((time.time() - seconds) * SECOND))
    data = head(Path(path).stem, allocation, **start) + spec.key_sample(0, peak)
    data += record(PEAK, source="processes") + code + spec.key_sample(seconds * SECOND, peak)
    data += b"" if running else record(spec.END, time_us=seconds * SECOND, exit_code=0)
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_bytes(data)


def write_rank(rank, ranks, processes, *, step="0", **options):
    allocation = {"rank": rank, "ranks": ranks, "scheduler": "slurm", "job_id": "77"}
    allocation |= {"step_id": step, "launch": f"77.{step}"}
    code = spec.CodeWriter().latest(9 * SECOND, processes) if processes else b""
    options = {"running": True, "host": f"node{rank // 8}", **options}
    write(f"runs/{step}-{rank}.jg", code, allocation=allocation, **options)


def process(main, *others, pid=100, seen=9, **options):
    threads = [main if isinstance(main, spec.Threads) else spec.Threads(main), *others]
    return spec.Process(pid, threads, int(seen * SECOND), **options)


def output(*arguments):
    done = jobgauge(*arguments, program=SANITIZED)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def as_json(*arguments):
    return json.loads(output(*arguments, "--json"))
