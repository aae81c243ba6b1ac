"""Starts the jobs of tests/workloads/stalls, and says which marked line a report blames."""

import contextlib
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

from collecting import reserved_port
from harness import JOBGAUGE, ROOT, report, started, state_of, wait_until
from launching import torchrun
from lines import so_far
from scenarios import h200, install

JOBS = ROOT / "tests/workloads/stalls"
HANGS, SLOW, RANKS = (str(JOBS / f"{name}.py") for name in ("hangs", "slow", "ranks"))
OPEN_MPI = ["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe"]
OPEN_MPI += ["--mca", "btl", "self,vader", "--mca", "oob_tcp_if_include", "lo"]
MPICH = ["mpiexec.hydra", "-launcher", "fork", "-iface", "lo"]


def watched(seconds, *options):
    return [JOBGAUGE, "run", "--threshold", f"stalled={seconds}", *options, "--"]


def compiled(name, *flags):
    subprocess.run(["cc", JOBS / f"{name}.c", "-o", name, *flags], check=True)
    return f"./{name}"


def open_mpi(ranks, *words, flags=("-g", "-O2"), each=()):
    program = compiled("mpi_ranks", *flags, "-l:libmpi.so.40")
    return [*OPEN_MPI, "-n", str(ranks), *each, program, *words]


def mpich(ranks, *words):
    program = compiled("mpi_ranks", "-g", "-O2", "-DMPICH", "-l:libmpich.so.12")
    return [*MPICH, "-n", str(ranks), program, *words]


@contextlib.contextmanager
def under_torchrun(name, ranks, *, around=(), each=(), python=sys.executable):
    with reserved_port() as port:
        yield [
            "env",
            "GLOO_SOCKET_IFNAME=lo",
            *around,
            python,
            *torchrun(port, ranks)[1:],
            *each,
            python,
            RANKS,
            name,
        ]


@contextlib.contextmanager
def started_by_rank_0(name, *around):
    with reserved_port() as port:
        variables = ["GLOO_SOCKET_IFNAME=lo", "MASTER_ADDR=127.0.0.1", f"MASTER_PORT={port}"]
        yield ["env", *variables, *around, sys.executable, RANKS, name]


def busy_gpu(**figures):
    """The environment of a job whose GPU is at 100%."""
    cuda = str(ROOT / "build/tests/gpu/cuda/libcuda.so.1")
    environment = install([h200(util=100, **figures)])
    return environment | {"FAKE_CUDA": cuda, "CUDA_VISIBLE_DEVICES": "0"}


def ranks_by_hand(count, *command):
    """A script that starts each rank with its variables."""
    start = f'for rank in $(seq 0 {count - 1}); do RANK=$rank "$@" & done; wait'
    sizes = [f"WORLD_SIZE={count}", f"LOCAL_WORLD_SIZE={count}", f"MASTER_PORT={os.getpid()}"]
    return ["env", *sizes, "sh", "-c", start, "sh", *command]


def mark_at(place):
    """The comment on a place's line, if it has one."""
    if not place or not place["line"] or not (ROOT / place["file"]).is_file():
        return None
    line = (ROOT / place["file"]).read_text().splitlines()[place["line"] - 1]
    return (mark := re.search(r" (?:#|//) (\w+)$", line)) and mark[1]


def finding_in(found, name="stalled"):
    return next((finding for finding in found["findings"] if finding["name"] == name), None)


def stall_alerts(found):
    return [alert for alert in found["alerts"] if alert["name"] == "stalled"]


def end(job):
    """With all that it has started, of which launchers put some in sessions of their own."""
    # The id of one that has been waited for may be another's by now.
    found, waiting = [], [job.pid] if job.returncode is None else []
    while waiting:
        found.append(pid := waiting.pop())
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            with contextlib.suppress(OSError):
                waiting += map(int, children.read_text().split())
    for pid in found:
        with contextlib.suppress(OSError):
            if not Path(f"/proc/{pid}/comm").read_text().startswith(("jobgauge", "jg-")):
                os.kill(pid, signal.SIGKILL)
    job.wait()
    # The recorders of ranks are not its children, and still have their ends to write.
    wait_until(lambda: all(state_of(pid) in (None, "Z") for pid in found))


@contextlib.contextmanager
def running(command, **options):
    with (
        open("out", "w") as out,
        open("err", "w") as err,
        started(command, stdout=out, stderr=err, **options) as job,
    ):
        try:
            yield job
        finally:
            end(job)


def caught(command, words, **options):
    """The report of a job while its finding has these words. On a crowded machine a job may also
    stand still as it starts, which is why this does not take the first."""

    def is_caught():
        found = so_far()
        finding = found and finding_in(found)
        return finding and re.search(words, finding["message"]) and found

    with running(command, **options):
        return wait_until(is_caught)


def alerts_in(seconds, command, **options):
    """Those of a job that is left to run for so long, or to its end."""
    with running(command, **options) as job, contextlib.suppress(subprocess.TimeoutExpired):
        assert job.wait(seconds) == 0, Path("err").read_text()
    wait_until(so_far)
    return [alert["message"] for alert in stall_alerts(report())]


@contextlib.contextmanager
def dripping_server(seconds, size):
    """The environment of a job that downloads from it."""
    with started([sys.executable, SLOW, "serve", str(seconds), str(size)]) as server:
        yield os.environ | {"PORT": server.stdout.readline().strip()}


def alerts_with_a_suspension(threshold, whom):
    """Of a job that is stopped for longer than the threshold, with its recorder or without."""
    command = [*watched(threshold), sys.executable, SLOW, "printing", "9999"]
    with running(command) as job:
        wait_until(lambda: Path("out").read_text())
        children = Path(f"/proc/{job.pid}/task/{job.pid}/children").read_text().split()
        pids = [job.pid, *map(int, children)] if whom == "all" else [int(children[0])]
        for number, pause in (signal.SIGSTOP, 1.5 * threshold), (signal.SIGCONT, threshold / 4):
            for pid in pids:
                os.kill(pid, number)
            time.sleep(pause)
    found = report()
    assert found["suspended_seconds"] > threshold / 2
    return stall_alerts(found)
