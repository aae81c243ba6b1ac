"""Each hang is caught within a tenth over the threshold, and jobs that come close never are."""

import contextlib
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import hanging
from hanging import HANGS, RANKS, SLOW, alerts_in, open_mpi, ranks_by_hand, under_torchrun
from harness import report
from pythons import each_version, python_of

THRESHOLD = 3
RUNS = int(os.environ.get("RUNS", "5"))
WATCHED = hanging.watched(THRESHOLD)
STOPPED = hanging.watched(THRESHOLD, "--on", "stalled=stop")
LONGER = 2.5 * THRESHOLD


def plainly(*command):
    return contextlib.nullcontext(list(command))


HANGING = {
    "gloo, one recorder": (lambda: under_torchrun("skipped_all_reduce", 3, around=STOPPED), [2]),
    "gloo, one for each rank": (lambda: under_torchrun("skipped_all_reduce", 3, each=STOPPED), [2]),
    "gloo, in a queue": (lambda: under_torchrun("stuck_in_queue", 2, around=STOPPED), [1]),
    "gloo, started by rank 0": (lambda: hanging.started_by_rank_0("stuck_in_queue", *STOPPED), [1]),
    "gloo, asynchronous": (lambda: under_torchrun("stuck_before_a_wait", 2, around=STOPPED), [1]),
    "Open MPI": (lambda: plainly(*STOPPED, *open_mpi(2, "receive")), [1]),
    "Open MPI, one for each rank": (lambda: plainly(*open_mpi(2, "receive", each=STOPPED)), [1]),
    "MPICH": (lambda: plainly(*STOPPED, *hanging.mpich(2, "receive")), [1]),
    "DataLoader": (lambda: plainly(*STOPPED, sys.executable, RANKS, "worker_on_a_lock"), []),
    "FIFO": (lambda: plainly(*STOPPED, sys.executable, HANGS, "fifo_read"), []),
    "logger": (lambda: plainly(*STOPPED, sys.executable, HANGS, "logger"), []),
    "GPU": (lambda: plainly(*STOPPED, *ranks_by_hand(2, sys.executable, HANGS, "gpu_rank")), [1]),
}


@pytest.mark.parametrize("name", HANGING)
def test_a_hang_is_caught_in_time(name):
    start, ranks = HANGING[name]
    delays = []
    for run in range(RUNS):
        Path(str(run)).mkdir()
        with contextlib.chdir(str(run)), start() as command:
            environment = hanging.busy_gpu() if name == "GPU" else None
            done = subprocess.run(
                command, env=environment, capture_output=True, text=True, check=False
            )
            found = report()
            own = [report(path) for path in Path("jobgauge-runs").glob("*.jg")]
        finding = hanging.finding_in(found)
        assert (finding["ranks"], hanging.mark_at(finding["place"])) == (ranks, "stuck")
        hung_at = max(map(float, re.findall(r"hung (\S+)", done.stdout)))
        alerted_at = min(
            rank["started_at"] + alert["at_seconds"]
            for rank in own
            for alert in hanging.stall_alerts(rank)
        )
        delays.append(alerted_at - hung_at)
    print(f"\n{name}: after {min(delays):.2f} to {max(delays):.2f} s", end=" ")
    assert 0.98 * THRESHOLD < min(delays) <= max(delays) <= 1.1 * THRESHOLD


CLOSE = {
    "a matrix product": lambda: plainly(*WATCHED, sys.executable, RANKS, "matrix_product"),
    "saving, one recorder": lambda: under_torchrun("saving", 2, around=WATCHED),
    "saving, one for each rank": lambda: under_torchrun("saving", 3, each=WATCHED),
    "evaluating, one for each rank": lambda: under_torchrun("evaluating", 2, each=WATCHED),
    "saving, started by rank 0": lambda: hanging.started_by_rank_0("saving", *WATCHED),
    "a slow loader": lambda: plainly(*WATCHED, sys.executable, RANKS, "slow_loader"),
    "brief work": lambda: plainly(*WATCHED, sys.executable, SLOW, "brief_work", str(LONGER)),
}


@pytest.mark.parametrize("name", CLOSE)
def test_a_close_case_is_left_alone(name, monkeypatch):
    monkeypatch.setenv("SECONDS_OF_WORK", str(LONGER))
    with CLOSE[name]() as command:
        assert not alerts_in(99, command)
    assert not hanging.finding_in(found := report())
    assert found["wall_seconds"] > LONGER


@pytest.mark.parametrize("sweeps", [0, 1, 20, 400])
@pytest.mark.parametrize("flags", ["-O0", "-O2"])
def test_a_solver_that_is_often_in_mpi_is_left_alone(flags, sweeps):
    assert not alerts_in(LONGER, [*WATCHED, *open_mpi(2, "solver", str(sweeps), flags=[flags])])


@each_version
def test_each_python_shows_a_loop_that_only_sleeps(build):
    command = [*hanging.watched(1), python_of(build), SLOW, "steps_that_only_sleep", "3"]
    assert not alerts_in(99, command)
