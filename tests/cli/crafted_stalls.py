"""Recordings of ranks that hang, made to order."""

import signal
from pathlib import Path

import spec
from code_scenes import TORCH, Stacks
from collecting import ALERT, head, record
from harness import MIB

STALL, STALLED_THREAD, SIGNAL = 31, 32, 11
SECOND = 1_000_000
C10D = f"{TORCH}/distributed/distributed_c10d.py"


def waiting(line, file, function, wait, title=None):
    stack = [
        ("/job/train.py", 90, "<module>"),
        ("/job/train.py", line, "train"),
        (file, 9, function),
    ]
    return stack, {"wait": wait, "function": title or function, "call": "futex"}


QUEUE = waiting(41, "/usr/lib/python3.12/queue.py", "get", "queue", "Queue.get")
OTHER_QUEUE = waiting(45, "/usr/lib/python3.12/queue.py", "get", "queue", "Queue.get")
ALL_REDUCE = waiting(57, C10D, "all_reduce", "collective")
RECEIVE = waiting(30, C10D, "recv", "message")
BARRIER = waiting(70, C10D, "barrier", "collective")


def stall(place, has_stacks=True):
    """From the first minute, with the alert ten minutes later."""
    stacks, (stack, wait) = Stacks(), place
    own = {"pid": 100, "parent": 99, "name": "python", "still": 1}
    main = record(STALLED_THREAD, count=1, main=1, stack=stacks.number(stack), **own, **wait)
    others = record(STALLED_THREAD, count=12, wait="poll", call="epoll_wait", **own)
    begun = record(STALL, time_us=660 * SECOND, since_us=60 * SECOND, threads=2, overdue=1)
    alert = record(
        ALERT, time_us=660 * SECOND, name="stalled", level="critical", message="No progress."
    )
    return (begun + stacks.definitions() + main + others if has_stacks else b"") + alert


def write_hung_ranks(places, time_limit=False, has_stacks=True):
    """A job of an hour that is ended from outside, with eight ranks on each node."""
    Path("runs").mkdir()
    end_us = (3600 if time_limit else 900) * SECOND
    for rank, place in enumerate(places):
        given = {"scheduler": "slurm", "job_id": "77", "launch": "0", "step_id": 0}
        given |= {"rank": rank, "ranks": len(places), "local_ranks": min(len(places), 8)}
        given |= {"centicores": 800, "time_us": 3600 * SECOND, "time_kind": 2}
        given |= {"ends_unix_us": (1_700_000_000 + 3600) * SECOND}
        start = {"host": f"node{rank // 8}", "unix_us": 1_700_000_000 * SECOND, "pid": 100}
        data = head(f"r{rank}", given, command="python\0train.py\0", **start)
        data += spec.key_sample(0, MIB) + stall(place, has_stacks) + spec.key_sample(end_us, MIB)
        data += record(SIGNAL, time_us=end_us, signal=signal.SIGTERM)
        data += record(spec.END, time_us=end_us, signal=signal.SIGTERM)
        Path(f"runs/{rank}.jg").write_bytes(data)
