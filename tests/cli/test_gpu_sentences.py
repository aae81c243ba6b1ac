"""A GPU finding says no more than its readings prove. The jobs are written as recordings."""

from pathlib import Path

import pytest

import spec
from collecting import ALLOCATION, record
from harness import MIB, report
from scenes import GPU, end, sample

SAMPLES = 400
THOUSANDTHS = 1000
EIGHT_CORES = {"centicores": 800, "cpus_source": "cgroup v2"}
COUNTERS = {"cpu_time", "disk_read", "disk_written", "io_read"}


def findings(gpu, tree=(), allocation=EIGHT_CORES, seconds=400, exit_code=0):
    """A reading is a level, a counter's rate, or a function of the sample's number."""
    series = [("gpu0", *each) for each in gpu.items()]
    series += [("tree", *each) for each in ({"cpu_time": 1} | dict(tree)).items()]
    data = spec.HEADER + record(spec.START, unix_us=10**15, mode="run")
    data += record(ALLOCATION, **allocation)
    data += record(GPU, device="gpu0", uuid="0", name="H200", is_allocated=1, is_used=1)
    for index, (device, name, _) in enumerate(series):
        kind = name in COUNTERS
        data += spec.series(index, name.encode(), device.encode(), kind=kind, divisor=THOUSANDTHS)
    for step in range(SAMPLES + 1):
        time = step * seconds / SAMPLES
        values = [
            value(step) if callable(value) else value * time if name in COUNTERS else value
            for _, name, value in series
        ]
        data += sample(time, *(THOUSANDTHS * value for value in values))
    Path("job.jg").write_bytes(data + end(seconds, exit_code=exit_code))
    return {
        each["name"]: " ".join([each["message"], *each["evidence"], each["suggestion"]])
        for each in report("job.jg")["findings"]
    }


def in_bursts(step):
    return 0.9 * (step % 10 < 3)


WAITING = {"cpu_time": 0.1, "threads_blocked": 1}
# What the job did, what the finding must say of it, and what it must not.
HOSTS = {
    "one busy thread": ({"threads_runnable": 1}, "the CPU worked", "cores are free"),
    "busy most of the time": ({"cpu_time": 0.6}, "the CPU worked", "slept"),
    "asleep": ({"cpu_time": 0.1}, "mostly slept", "input pipeline"),
    "behind others": ({"cpu_time": 0.3, "threads_runnable": 1}, "got 30% of the CPU", "workers"),
    "all behind others": ({"cpu_time": 2, "threads_runnable": 8}, "waited for a CPU", "full"),
    "full": ({"cpu_time": 7.8, "threads_runnable": 12}, "cores were full", "waited for a CPU"),
    "pinned": ({"cpus_allowed": 1}, "affinity allowed it 1 core", "workers"),
    "reading": (WAITING | {"disk_read": 50 * MIB}, "waited to read", "checkpoints"),
    "reading from a server": (WAITING | {"io_read": 50 * MIB}, "waited to read", "checkpoints"),
    "writing": (WAITING | {"disk_written": 50 * MIB}, "waited to write", "input pipeline"),
    "blocked with no traffic": (WAITING, "mostly slept", "storage"),
}


@pytest.mark.parametrize("case", HOSTS)
def test_a_starved_gpu_says_what_the_host_did(case):
    tree, said, unsaid = HOSTS[case]
    text = findings({"gpu_job_util": in_bursts}, tree)["gpu-starved"]
    assert said in text
    assert unsaid not in text


@pytest.mark.parametrize(
    ("source", "cores", "is_full"),
    [("SLURM_CPUS_PER_TASK", 8, False), ("SLURM_CPUS_ON_NODE", 2, True)],
)
def test_ranks_divide_only_the_cores_that_they_share(source, cores, is_full):
    allocation = {"centicores": 800, "cpus_source": f"Slurm request, {source}"}
    allocation |= {"local_ranks": 4, "local_tasks": 4}
    text = findings({"gpu_job_util": 0.25}, {"cpu_time": 2}, allocation)["gpu-starved"]
    assert f"used 2.00 of {cores} cores" in text
    assert ("cores were full" in text) == is_full


def test_a_job_that_failed_while_starting_did_not_waste_its_gpu():
    idle = {"gpu_job_util": 0}
    assert "gpu-unused" not in findings(idle, seconds=20, exit_code=1)
    assert "gpu-unused" in findings(idle, seconds=20)
    assert "gpu-unused" in findings(idle, seconds=400, exit_code=1)


def test_a_little_work_is_not_called_none():
    assert "no work" in findings({"gpu_job_util": 0})["gpu-unused"]
    assert "busy under 1" in findings({"gpu_job_util": 0.005})["gpu-unused"]


def test_low_occupancy_alone_may_be_a_matrix_product():
    few_warps = {"gpu_job_util": 1, "sm_occupancy": 0.08}
    assert "gpu-low-occupancy" not in findings(few_warps)
    assert "gpu-low-occupancy" in findings(few_warps | {"tensor_active": 0, "dram_active": 0.1})


POWER_CAP, SLOWDOWN, HEAT, BRAKE = 0x4, 0x8, 0x20, 0x80
THROTTLES = {
    "capped, and hot once": (lambda step: POWER_CAP | HEAT * (step == 99), "its power limit"),
    "capped, and often a little hot": (
        lambda step: POWER_CAP | HEAT * (step % 5 == 0),
        "its power limit",
    ),
    "capped and hot": (POWER_CAP | HEAT, "heat"),
    "braked": (BRAKE | SLOWDOWN, "the node's power brake"),
    "slowed by the hardware": (SLOWDOWN | POWER_CAP, "heat or power"),
    "by turns": (lambda step: (POWER_CAP, HEAT, BRAKE)[step // 134], "heat or power"),
}


@pytest.mark.parametrize("case", THROTTLES)
def test_a_throttled_gpu_names_the_reason_that_lasted(case):
    bits, reason = THROTTLES[case]
    gpu = {"gpu_job_util": 1, "gpu_throttled": 1, "gpu_throttle_reasons": bits}
    text = findings(gpu)["gpu-throttled"]
    assert f"slowed by {reason} for" in text
    assert ("Compare the limit" in text) == (reason == "its power limit")
