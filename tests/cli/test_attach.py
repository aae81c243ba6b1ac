"""Following a process that is already running."""

import os
import resource
import shlex
import signal
import subprocess
import sys

import pytest

from harness import (
    JOBGAUGE,
    MIB,
    SHAPE,
    jobgauge,
    report,
    samples_so_far,
    started,
    state_of,
    wait_until,
)


def attach_then_go(script):
    """The script runs up to its `read` unwatched, and from there on watched."""
    with started(["sh", "-c", script], stdin=subprocess.PIPE) as job:
        assert job.stdout.readline() == "ready\n"
        with started([JOBGAUGE, "attach", str(job.pid)]) as watcher:
            wait_until(samples_so_far)
            print(file=job.stdin, flush=True)
            assert watcher.wait() == 0
        return report(), job.stdout.read()


# Only its parent is told a child's peak, so a child that ends at its peak needs samples on time.
@pytest.mark.parametrize(
    "shape",
    [
        "arrays_and_forks",
        "daemonised_grandchild",
        "spike",
        pytest.param("spike_in_child", marks=pytest.mark.soak),
    ],
)
@pytest.mark.usefixtures("in_step")
def test_the_tree_is_followed(shape):
    found, _ = attach_then_go(f"echo ready; read go; {SHAPE} {shape} 512; exit 4")
    assert found["memory"]["peak_bytes"] / MIB == pytest.approx(512, rel=0.05)
    assert found["outcome"]["exit_code"] == 4


def test_only_what_comes_after_counts():
    before = f"{SHAPE} spike 300 >/dev/null; echo ready; read go"
    found, output = attach_then_go(f"{before}; {SHAPE} brief_children 0; true")
    assert found["cpu"]["seconds"] == pytest.approx(int(output.split()[1]) / 1e6, rel=0.02)
    assert found["memory"]["peak_bytes"] < 20 * MIB


def test_a_zombie_from_before_does_not_count():
    script = f"""
import os
len(b"x" * (200 << 20))
child = os.posix_spawn("{SHAPE}", ["shape", "at_once", "100"], {{}},
                       file_actions=[(os.POSIX_SPAWN_CLOSE, 1)])
os.waitid(os.P_PID, child, os.WEXITED | os.WNOWAIT)
print("ready", flush=True)
input()
os.wait()
"""
    found, _ = attach_then_go(shlex.join(["exec", sys.executable, "-S", "-c", script]))
    assert found["memory"]["possible_peak_bytes"] < 20 * MIB


@pytest.mark.parametrize("shape", ["arrays_and_forks", "copy_on_write", "private_workers"])
def test_workers_that_exist_already_and_ctrl_c(shape, monkeypatch):
    monkeypatch.setenv("SHAPE_LINGER_MS", "60000")
    with started([SHAPE, shape, "256"]) as job:
        wchan = f"/proc/{job.pid}/wchan"
        wait_until(lambda: "sleep" in subprocess.check_output(["cat", wchan], text=True))
        with started([JOBGAUGE, "attach", str(job.pid)]) as watcher:
            wait_until(lambda: samples_so_far() > 5)
            watcher.send_signal(signal.SIGINT)
            assert "was still running" in watcher.stderr.read()
        assert job.poll() is None
    assert report()["memory"]["peak_bytes"] / MIB == pytest.approx(256, rel=0.05)


def test_a_process_that_cannot_be_read_for_a_while_has_not_ended():
    script = "input(); data = b'x' * (90 << 20); input()"
    with (
        started([sys.executable, "-S", "-c", script], stdin=subprocess.PIPE) as job,
        started([JOBGAUGE, "attach", "--memory-limit", "100M", str(job.pid)]) as watcher,
    ):
        wait_until(samples_so_far)
        limits = resource.prlimit(watcher.pid, resource.RLIMIT_NOFILE)
        # No lower than it takes, since poll() refuses more entries than the limit.
        first_free = min(set(range(99)) - set(map(int, os.listdir(f"/proc/{watcher.pid}/fd"))))
        resource.prlimit(watcher.pid, resource.RLIMIT_NOFILE, (first_free, limits[1]))
        print(file=job.stdin, flush=True)
        assert "memory" in watcher.stderr.readline()  # the alert, which wakes it
        wait_until(lambda: state_of(watcher.pid) in "SZ")
        resource.prlimit(watcher.pid, resource.RLIMIT_NOFILE, limits)
        print(file=job.stdin, flush=True)
        assert watcher.wait() == 0
    assert report()["outcome"]["kind"] == "success"


def test_no_such_process():
    done = jobgauge("attach", "2147483647")
    assert done.returncode == 1
    assert "there is no process 2147483647" in done.stderr


def test_cpu_time_after_the_last_sample_comes_from_the_parent():
    inner = f"echo $$; read go; exec {SHAPE} brief_threads 0"
    with started(["sh", "-c", f"sh -c '{inner}'; read end"], stdin=subprocess.PIPE) as parent:
        with started([JOBGAUGE, "attach", "-i", "1m", parent.stdout.readline().strip()]) as watcher:
            wait_until(samples_so_far)
            print(file=parent.stdin, flush=True)
            watcher.wait()
        told = int(parent.stdout.readline().split()[1]) / 1e6
    assert report()["cpu"]["seconds"] == pytest.approx(told, rel=0.03)
