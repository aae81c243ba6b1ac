"""What others do on the machine is never the job's use."""

import ctypes
import os
import signal
import sys
from pathlib import Path

import pytest

from collecting import KILL, record
from harness import (
    JOBGAUGE,
    MIB,
    SHAPE,
    report,
    started,
    wait_until,
)
from own_shm import FILL, levels, python, shell
from scenes import alert, end, head, sample
from waiting import held, wait_for_samples

STOP = ["--on", "memory-critical=stop"]


@pytest.mark.parametrize(
    "script",
    [
        "head -c 200m /dev/zero | cat >/dev/null; echo",
        "exec 3>/dev/shm/old/log 4<>/dev/shm/old/data; head -c 200m /dev/zero >/dev/null; echo",
        python(
            "arena = mmap.mmap(-1, 1 << 30); arena.write(bytes(4 << 20));"
            '[mmap.mmap(-1, 1 << 20, mmap.MAP_PRIVATE).write(b"x" * (1 << 20)) for _ in range(200)]'
        ),
    ],
    ids=["pipes data", "writes in the same folder", "has a sparse arena"],
)
def test_a_neighbour_that_fills_dev_shm_changes_nothing(inside, script):
    shell(inside, f"mkdir /dev/shm/old; {FILL} >/dev/shm/old/data")
    with held(script, "--memory-limit", "50M", *STOP, prefix=inside) as job:
        job.stdout.readline()
        shell(inside, f"{FILL} >/dev/shm/other; {FILL} >/dev/shm/old/other")
        wait_for_samples()
        job.stdin.write("\n")
    found = report()
    assert max(levels("shm_used", "host")) == 180
    assert (found["outcome"]["signal"], found["alerts"]) == (None, [])
    assert max(levels("shm_used")) == 0
    assert found["memory"]["peak_bytes"] < 20 * MIB
    assert found["advice"]["memory_bytes"] < 48 * MIB


@pytest.mark.parametrize(
    ("script", "neighbour"),
    [
        ("mkdir -p /dev/shm/u/1; exec 3>/dev/shm/u/1/log; echo >&3", "/dev/shm/u/part"),
        ("mkdir /dev/shm/u; exec 3>/dev/shm/u/lock 4>/dev/shm/u/log; echo >&4", "/dev/shm/u/part"),
        ("exec 3>>/dev/shm/old", "/dev/shm/old"),
    ],
)
def test_nor_one_that_fills_the_folder_of_the_jobs_log_or_a_file_that_it_holds(
    inside, script, neighbour
):
    shell(inside, "touch /dev/shm/old")
    script += (
        "; head -c 200m /dev/zero | cat >/dev/null; echo; read go; head -c 1g /dev/zero >/dev/null"
    )
    with held(script + "; echo", "--memory-limit", "50M", *STOP, prefix=inside) as job:
        job.stdout.readline()
        wait_for_samples(5)
        shell(inside, f"{FILL} >>{neighbour}")
        print(file=job.stdin, flush=True)
        job.stdout.readline()
        wait_for_samples(5)
        job.stdin.write("\n")
    assert (job.returncode, report()["alerts"]) == (0, [])
    assert max(levels("shm_used")) < 1


def test_nor_a_segment_that_the_job_attaches_to(inside):
    attach = python('data = mmap.mmap(os.open("/dev/shm/served", os.O_RDWR), 0); data[0]')
    with held(f"echo; read go; {attach}", "--memory-limit", "50M", *STOP, prefix=inside) as job:
        job.stdout.readline()
        shell(inside, f"{FILL} >/dev/shm/served; sleep 0.1")
        print(file=job.stdin, flush=True)
        job.stdout.readline()
        wait_for_samples(10)
        job.stdin.write("\n")
    assert (report()["outcome"]["signal"], report()["alerts"]) == (None, [])
    assert max(levels("shm_used")) == 0


def cgroup(path, limit_mib, used_mib):
    files = {
        "proc/self/mountinfo": "30 20 0:26 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw",
        "proc/self/cgroup": f"0::/{path}",
        f"sys/fs/cgroup/{path}/memory.max": limit_mib * MIB,
        f"sys/fs/cgroup/{path}/memory.stat": f"anon {used_mib * MIB}",
    }
    for name, text in files.items():
        Path("root", name).parent.mkdir(parents=True, exist_ok=True)
        Path("root", name).write_text(f"{text}\n")
    return os.environ | {"JOBGAUGE_SYSROOT": "root"}


def test_a_cgroup_that_others_fill_is_named_and_only_a_command_is_run():
    actions = [*STOP, "--on", "memory-warning=signal:TERM", "--on", "memory-critical=exec:>told"]
    with held("", *actions, env=cgroup("shared", 1000, 990)) as job:
        wait_until(Path("told").exists)
    assert job.returncode == 0
    assert "Others share that limit: the job itself holds" in job.complaints
    assert report()["advice"]["memory_bytes"] == 32 * MIB
    assert not report()["advice"]["lower_bound"]


def test_a_job_that_fills_its_cgroup_is_stopped():
    command = [JOBGAUGE, "run", *STOP, "--", SHAPE, "steady", "90"]
    environment = cgroup("shared", 100, 99) | {"SHAPE_LINGER_MS": "60000"}
    with started(command, env=environment) as job:
        assert job.wait() == -signal.SIGTERM


def test_the_users_limit_is_for_the_command_and_not_the_other_steps_of_its_slurm_job():
    environment = cgroup("slurm/job_7", 9000, 500)
    with held("", "--memory-limit", "300M", *STOP, env=environment) as job:
        wait_for_samples()
    assert (job.returncode, report()["alerts"]) == (0, [])


def replayed(own_mib, *ending, others_cpu=0, own_cpu=10):
    """A job in a cgroup of 1,000 MiB and four cores, which is full."""
    series = ["tree memory", "allocation memory", "allocation memory_limit", "cgroup memory"]
    series += ["host memory_total", "tree cpu_time", "cgroup cpu_time"]
    data = head("job", series, memory_bytes=1000 * MIB, memory_kind=1, centicores=400)
    for time in range(11):
        sizes = [own_mib, 999, 1000, 999 if time else 1, 64000]
        cpu = [own_cpu * time, (own_cpu + others_cpu) * time]
        data += sample(time, *[size * MIB for size in sizes], *cpu)
    Path("job.jg").write_bytes(data + b"".join(ending))
    return report("job.jg")


def kill(**how):
    sizes = {"used_kib": 999 << 10, "limit_kib": 1000 << 10, "held_kib": 100 << 10}
    return record(KILL, time_us=10_000_000, count=1, pid=7, size_kib=100 << 10, **sizes, **how)


def test_a_cgroups_growth_is_no_part_of_the_advice():
    assert 110 <= replayed(100, end(10))["advice"]["memory_bytes"] / MIB < 120


@pytest.mark.parametrize(("own", "least", "most"), [(100, 150, 165), (990, 1500, 1550)])
def test_after_a_kill_the_limit_is_raised_only_if_the_job_filled_it(own, least, most):
    found = replayed(own, kill(had_sigkill=1, counted_by="cgroup"), end(10, signal=9))
    assert found["outcome"]["kind"] == "oom_kill"
    assert least <= found["advice"]["memory_bytes"] / MIB < most


@pytest.mark.parametrize(("own_cpu", "others_cpu", "cpus"), [(10, 390, 1), (400, 0, 5)])
def test_and_the_quota_likewise(own_cpu, others_cpu, cpus):
    ending = [alert(5, "Throttled.", "cpu-throttled"), end(10)]
    assert replayed(9, *ending, own_cpu=own_cpu, others_cpu=others_cpu)["advice"]["cpus"] == cpus


def test_a_kill_elsewhere_on_the_machine_as_a_worker_ends_is_not_the_jobs():
    assert replayed(100, kill(counted_by="machine"), end(10))["outcome"]["kind"] == "success"


@pytest.mark.parametrize(("own", "kind"), [(100, "signal"), (990, "oom_kill")])
def test_a_sigkill_at_a_limit_that_others_fill_is_no_oom_kill(own, kind):
    assert replayed(own, end(10, signal=9))["outcome"]["kind"] == kind


REMOVES_A_SEGMENT = """
import ctypes
libc = ctypes.CDLL(None)
libc.shmat.restype = ctypes.c_void_p
segment = libc.shmget(0, 64 << 20, 0o600)
start = libc.shmat(segment, None, 0)
libc.shmctl(segment, 0, None)
ctypes.memset(start, 1, 64 << 20)
print(segment, flush=True)
input()
libc.shmdt(ctypes.c_void_p(start))
print(flush=True)
input()
"""


def test_a_removed_segment_that_only_a_neighbour_maps_is_not_the_jobs():
    libc = ctypes.CDLL(None)
    libc.shmat.restype = ctypes.c_void_p
    Path("job.py").write_text(REMOVES_A_SEGMENT)
    with held(f"exec {sys.executable} -S job.py") as job:
        start = libc.shmat(int(job.stdout.readline()), None, 0)
        assert start != ctypes.c_void_p(-1).value
        try:
            wait_until(lambda: levels("memory")[-1] > 64)
            print(file=job.stdin, flush=True)
            job.stdout.readline()
            wait_until(lambda: levels("memory")[-1] < 32)
        finally:
            libc.shmdt(ctypes.c_void_p(start))
