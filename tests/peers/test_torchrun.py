"""Real two-rank torchrun jobs on loopback: one that leaks and dies, and some that are signalled."""

import sys
from pathlib import Path

import pytest

from collecting import reserved_port
from harness import RUN, jobgauge, report, started
from launching import RANK, count_under_torchrun, torchrun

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
    launcher = torchrun(port, 2)
    start = [*launcher, *RUN] if wrapped == "each rank" else [*RUN, *launcher]
    with started([*start, sys.executable, "train.py"]) as job:
        log = job.communicate()[1]
    found = report()
    outcome = found["outcome"]
    assert (outcome["kind"], outcome["rank"], outcome["phase"]) == ("memory_error", 1, "forward"), (
        log
    )
    assert len(found["ranks"]) == (2 if wrapped == "each rank" else 1)
    assert log.count("Next time request") == 1


def test_each_rank_gets_one_signal(port):
    assert count_under_torchrun(port, RUN, RUN, 2) == 2


def test_an_actions_signal_reaches_the_ranks_and_spares_torchrun(port):
    # The alert comes when the second rank takes memory, and so both have their handlers.
    take = """
open(os.environ["RANK"], "w").close()
held = b"x" * (900 << 20) if os.path.exists("0") and os.path.exists("1") else None
while ("""
    Path("rank.py").write_text(RANK.replace("\nwhile (", take))
    alert = ["--memory-limit=4G", "--threshold=memory-warning=22%"]
    alert += ["--on=memory-warning=signal:USR1"]
    done = jobgauge("run", *alert, "--", *torchrun(port, 2), sys.executable, "rank.py", timeout=300)
    assert (done.returncode, done.stdout.count("saved")) == (0, 2), done.stderr
    assert "sent SIGUSR1 to 2 processes that handle it" in done.stderr


@pytest.mark.parametrize("wrapped", ["each rank", pytest.param("both", marks=pytest.mark.soak)])
def test_a_restart_that_succeeds_is_a_success(wrapped, port):
    script = """
        : >began$RANK; until [ -e began0 -a -e began1 ]; do sleep 0.02; done
        case $TORCHELASTIC_RESTART_COUNT$RANK in 00) exec sleep 600;; 01) exit 1;; esac"""
    launcher = [*torchrun(port, 2), "--max-restarts=1", "--rdzv-id=job"]
    outer = RUN if wrapped == "both" else []
    with started([*outer, *launcher, *RUN, "sh", "-c", script]) as job:
        log = job.communicate()[1]
    assert (log.count(" failed with exit code 1"), log.count(" finished in ")) == (
        1,
        1 + len(outer[:1]),
    ), log
    assert report()["outcome"]["kind"] == "success"
    assert jobgauge("check", "--max-memory", "10G").returncode == 0
