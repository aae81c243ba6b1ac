"""Counts signals under the real torchrun, which signals each rank's group, and a real Slurm."""

import os
import signal
import subprocess
import sys
from pathlib import Path

from harness import ROOT, started

# The wakeup descriptor gets a byte for each delivery, whereas Python merges calls of a handler.
RANK = """
import os, signal, sys
reader, writer = os.pipe()
os.set_blocking(writer, False)
signal.set_wakeup_fd(writer)
for number in signal.SIGINT, signal.SIGTERM, signal.SIGUSR1:
    signal.signal(number, lambda *_: None)
os.write(1, b"ready %d\\n" % os.getpgrp())
while (number := os.read(reader, 1)[0]) != signal.SIGUSR1:
    os.write(1, b"got %d\\n" % number)
os.write(1, b"saved\\n")
"""


def torchrun(port, ranks):
    launcher = [sys.executable, "-m", "torch.distributed.run", f"--nproc-per-node={ranks}"]
    addresses = ["--master-addr=127.0.0.1", f"--master-port={port}", "--local-addr=127.0.0.1"]
    return [*launcher, "--no-python", *addresses]


def rank():
    Path("rank.py").write_text(RANK)
    return [sys.executable, "rank.py"]


def count_under_torchrun(port, outer, inner, ranks):
    """Of the SIGINT that the ranks get when torchrun's group gets one."""
    with started([*outer, *torchrun(port, ranks), *inner, *rank()]) as first:
        leaders = [int(first.stdout.readline().split()[1]) for _ in range(ranks)]
        os.killpg(first.pid, signal.SIGINT)
        lines = [first.stdout.readline() for _ in range(ranks)]
        for leader in leaders:
            os.kill(leader, signal.SIGUSR1)
        lines += first.communicate()[0].splitlines(keepends=True)
    assert lines.count("saved\n") == ranks
    return lines.count("got 2\n")


def count_under_slurm(times, *wrappers):
    """By the wrapper and the way of sending. See tests/system/scancel-counts."""
    script = f"tests/system/start-slurm && tests/system/scancel-counts {times} {' '.join(wrappers)}"
    command = [ROOT / "tests/system/in-guest", "--steady", "--timeout", "1500", script]
    lines = subprocess.check_output(command, cwd=ROOT, text=True).splitlines()
    rows = [line.split(": ") for line in lines if line.startswith(wrappers)]
    return {name: int(count) for name, count in rows}
