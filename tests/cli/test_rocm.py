"""Which AMD GPU is the job's, on made-up trees of sysfs."""

import os
import signal
from pathlib import Path

import pytest

from harness import MIB, figure_so_far, report, wait_until
from scenarios import play
from waiting import held, wait_for_alert, wait_for_samples

ROOT = {"JOBGAUGE_SYSROOT": "root"}
KFD = "root/sys/class/kfd/kfd"
IDLE_STOPS = ["--threshold", "gpu-idle=0.2s", "--on", "gpu-idle=stop"]
GIB = 1024 * MIB
# The kernel numbers nodes as it finds them, which is not the order of the bus.
BUSES = [0xC1, 0x11, 0x81, 0x41]


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(f"{text}\n")


def machine(partitions=1, busy=(0, 0, 0, 0), denied=(), absent=(), numbered=True, mode=None):
    """GPU n has the id 100 + n and the device renderD<128 + n>. A device cgroup keeps us from
    reading the `denied`, and a container lacks the devices of the `absent`."""
    for cpu in range(8):
        write(f"{KFD}/topology/nodes/{cpu}/gpu_id", 0)
    Path("root/dev/dri").mkdir(parents=True)
    for card, bus in enumerate(BUSES):
        files = {
            "uevent": f"DRIVER=amdgpu\nPCI_ID=1002:74A1\nPCI_SLOT_NAME=0000:{bus:02x}:00.0",
            "unique_id": f"{bus:02x}" * 8,
            "gpu_busy_percent": busy[card],
            "mem_info_vram_total": 192 * GIB,
            "mem_info_vram_used": 190 * GIB if partitions > 1 else 0,
        } | ({"current_compute_partition": mode} if mode else {})
        for name, text in files.items():
            write(f"root/sys/class/drm/card{card}/device/{name}", text)
        for part in range(partitions):
            gpu = card * partitions + part
            node = Path(f"{KFD}/topology/nodes/{8 + gpu}")
            if gpu not in absent:
                write(f"root/dev/dri/renderD{128 + gpu}", "")
            if gpu in denied:
                (node / "gpu_id").mkdir(parents=True)  # It opens, and cannot be read.
                continue
            write(node / "gpu_id", 100 + gpu)
            write(node / "mem_banks/0/properties", f"size_in_bytes {192 * GIB // partitions}")
            write(
                node / "properties",
                f"location_id {bus << 8 | part * numbered}\ndomain 0\n"
                f"drm_render_minor {128 + gpu}\nunique_id {int(files['unique_id'], 16)}",
            )


def uuid(card, gpu=None):
    return "GPU-" + f"{BUSES[card]:02x}" * 8 + ("" if gpu is None else f":renderD{128 + gpu}")


def environment(variables):
    pairs = (pair.split("=") for pair in variables.split())
    return os.environ | ROOT | {name.replace("*", "_VISIBLE_DEVICES"): x for name, x in pairs}


def holds(gpu, mib, pid="$$"):
    return f"mkdir -p {KFD}/proc/{pid}; echo {mib * MIB} >{KFD}/proc/{pid}/vram_{100 + gpu}"


def uuids(found):
    return [gpu["uuid"] for gpu in found["gpus"]]


@pytest.mark.parametrize(
    ("variables", "setting", "cards"),
    [
        ("ROCR*=0", {}, [0]),
        ("ROCR*=3,1", {}, [3, 1]),
        ("ROCR*=1,GPU-8181,0", {}, [1, 2, 0]),
        ("ROCR*=2,2,1", {}, [2]),
        ("ROCR*=1,9,2", {}, [1]),
        ("ROCR*=", {}, []),
        ("HIP*=2,2,1", {}, [2, 1]),
        ("ROCR*=3,2,1 HIP*=1", {}, [2]),
        ("ROCR*=3,2,1 CUDA*=2", {}, [1]),
        ("ROCR*=3,2,1 HIP*=GPU-41 CUDA*=2 GPU_DEVICE_ORDINAL=1", {}, [3]),
        ("ROCR*=3,2,1 GPU_DEVICE_ORDINAL=1", {}, [2]),
        ("ROCR*=2 HIP*=-1", {}, []),
        ("ROCR*=2 CUDA*=2 GPU_DEVICE_ORDINAL=2 SLURM_STEP_GPUS=2", {}, [2]),
        ("ROCR*=0 CUDA*=0 GPU_DEVICE_ORDINAL=0 SLURM_STEP_GPUS=2", {"denied": [0, 1, 3]}, [2]),
        ("SLURM_JOB_GPUS=1,3", {"denied": [0, 2]}, [1, 3]),
        ("SLURM_JOB_GPUS=1,3", {}, []),
        ("HIP*=1", {"absent": [0, 2]}, [3]),
    ],
)
def test_gpus_are_numbered_as_rocm_does(variables, setting, cards):
    machine(**setting)
    with held("", env=environment(variables)):
        wait_until(lambda: len(figure_so_far("gpus") or []) >= len(cards))
    assert uuids(report()) == [uuid(card) for card in cards]


def survives(script, variables, *options):
    """The job lives on for several times as long as an idle GPU would let it."""
    with held(f"{script}\necho", *IDLE_STOPS, *options, env=environment(variables)) as job:
        job.stdout.readline()
        wait_until(lambda: figure_so_far("gpus"))
        wait_for_samples(7)
    assert job.returncode == 0
    return report()


@pytest.mark.parametrize(
    ("variables", "setting", "gpu"),
    [
        ("ROCR*=1", {}, 1),
        ("ROCR*=9", {"numbered": False}, 9),
        ("ROCR*=0", {"denied": set(range(32)) - {17}}, 17),
        ("ROCR*=0", {"denied": set(range(32)) - {8}, "mode": "CPX"}, 8),
        ("ROCR*=0", {"denied": set(range(32)) - {8}}, 8),
    ],
)
def test_a_partition_has_its_own_memory_and_is_never_idle(variables, setting, gpu):
    machine(partitions=8, **setting)
    script = f"{holds(gpu, 300)}; {holds(gpu ^ 1, 20000, os.getpid())}"
    found = survives(script, variables, "--on", "memory-warning=stop")
    (ours,) = found["gpus"]
    assert (ours["uuid"], ours["peak_memory_bytes"]) == (uuid(gpu // 8, gpu), 300 * MIB)
    assert (ours["total_memory_bytes"], ours["mean_util_percent"]) == (24 * GIB, None)
    assert found["alerts"] == []


def test_a_busy_card_under_constrained_devices_is_not_taken_for_an_idle_one():
    machine(busy=(0, 0, 90, 0), denied=[0, 1, 3], mode="SPX")
    (ours,) = survives(holds(2, 300), "ROCR*=0")["gpus"]
    assert (ours["uuid"], ours["mean_util_percent"]) == (uuid(2), 90)


def test_an_idle_one_stops_the_job():
    machine(busy=(90, 90, 0, 90), denied=[0, 1, 3], mode="SPX")
    found, _ = play(environment("ROCR*=0"), f"{holds(2, 300)}; exec sleep 50", *IDLE_STOPS)
    assert found["outcome"]["signal"] == signal.SIGTERM


def opens(*devices):
    """Each is a path, and for a render device its card and the KiB that the job has there."""
    script = "mkdir -p new/fd new/fdinfo root/proc"
    for fd, (path, card, kib) in enumerate(devices):
        info = (
            f"drm-driver: amdgpu\ndrm-pdev: 0000:{BUSES[card]:02x}:00.0\ndrm-memory-vram: {kib} KiB"
        )
        script += f"; ln -s {path} new/fd/{fd}; echo '{info}' >new/fdinfo/{fd}"
    return f"{script}; mv new root/proc/$$"


def test_in_a_container_rocm_lists_the_job_under_another_pid_and_opens_every_card():
    machine(busy=(0, 90, 0, 0))
    script = opens(("/dev/dri/renderD128", 0, 12), ("/dev/dri/renderD129", 1, 300 << 10))
    script += f"; {holds(1, 300, 4000000)}"
    (ours,) = survives(script, "")["gpus"]
    assert (ours["uuid"], ours["mean_util_percent"]) == (uuid(1), 90)


def test_a_gpu_that_is_the_jobs_only_by_a_guess_stops_nothing():
    machine()
    with held("", *IDLE_STOPS, env=environment("GPU_DEVICE_ORDINAL=1")) as job:
        wait_for_alert("gpu-idle")
    assert job.returncode == 0
