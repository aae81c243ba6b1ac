"""A real two-rank torchrun job, over gloo on loopback, in which one rank leaks and dies."""

import sys
from pathlib import Path

import pytest

from collecting import reserved_port
from harness import JOBGAUGE, report, started

TRAINING = """
import os, resource, torch, torch.distributed as dist, jobgauge
dist.init_process_group("gloo")
if dist.get_rank() == 1:
    size = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (size + (600 << 20),) * 2)
history = []
while True:
    with jobgauge.phase("forward"):
        activations = torch.ones(5 << 20)
        if dist.get_rank() == 1:
            history.append(activations)
    with jobgauge.phase("all_reduce"):
        dist.all_reduce(torch.ones(1))
"""


@pytest.fixture
def port():
    with reserved_port() as number:
        yield number


@pytest.mark.parametrize("wrapped", ["each rank", "the launcher"])
def test_the_rank_that_leaked_is_the_first_cause(wrapped, monkeypatch, port):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    Path("train.py").write_text(TRAINING)
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--no-python"]
    torchrun += ["--master-addr=127.0.0.1", f"--master-port={port}", "--local-addr=127.0.0.1"]
    track = [JOBGAUGE, "run", "--"]
    start = [*torchrun, *track] if wrapped == "each rank" else [*track, *torchrun]
    with started([*start, sys.executable, "train.py"]) as job:
        log = job.communicate()[1]
    found = report()
    outcome = found["outcome"]
    assert (outcome["kind"], outcome["rank"], outcome["phase"]) == ("memory_error", 1, "forward"), (
        log
    )
    assert len(found["ranks"]) == (2 if wrapped == "each rank" else 1)
    assert log.count("Next time request") == 1
