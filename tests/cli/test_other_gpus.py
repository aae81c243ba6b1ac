"""AMD and Intel GPUs, from captured and made-up trees of sysfs."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from harness import MIB
from scenarios import monitored, play, shared

ROOT = {"JOBGAUGE_SYSROOT": "root"}
# Stands in for the kernel: keeps a client's fdinfo moving, under two descriptors.
CLIENT = """
import os, pathlib, sys, time
folder = pathlib.Path(f"root/proc/{os.getpid()}")
for name in ("fd", "fdinfo"):
    (folder / name).mkdir(parents=True)
for fd in "56":
    (folder / "fd" / fd).symlink_to("/dev/dri/renderD128")
began = time.monotonic()
while (seconds := time.monotonic() - began) < 2:
    text = sys.argv[1].format(half=int(seconds * 5e8), whole=int(seconds * 1e9))
    for fd in "56":
        (folder / "new").write_text(text)
        (folder / "new").rename(folder / "fdinfo" / fd)
    time.sleep(0.005)
"""


def amd(name):
    source = shared(f"amdgpu/{name}")
    for folder in source.iterdir():
        place = "kfd/kfd" if folder.name == "kfd" else f"drm/{folder.name}"
        shutil.copytree(folder, f"root/sys/class/{place}", copy_function=shutil.copyfile)
    for folder, _, _ in os.walk("root"):
        os.chmod(folder, 0o755)


def write(files):
    for name, text in files.items():
        Path("root/sys/class/drm", name).parent.mkdir(parents=True, exist_ok=True)
        Path("root/sys/class/drm", name).write_text(f"{text}\n")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("rx6900xt", [0.03, 668274688, 17163091968, 36, 56, 500]),
        ("phoenix", [0, 1272893440, 4294967296, 3.103, 25, 800]),
        ("r7-240", [None, 495321088, 2147483648, None, 52, 400]),
    ],
)
def test_captured_amd_cards(name, expected):
    amd(name)
    write({"card1-DP-1/device/uevent": "DRIVER=amdgpu", "card7/device/uevent": "DRIVER=ast"})
    ours = monitored(os.environ | ROOT)
    for size in ("fb_used", "fb_total"):
        ours["gpu0", size] *= MIB
    names = ["gpu_util", "fb_used", "fb_total", "power", "gpu_temp", "sm_clock"]
    assert [ours.get(("gpu0", name)) for name in names] == [
        x and pytest.approx(x) for x in expected
    ]
    assert {device for device, _ in ours} == {"gpu0"}


@pytest.mark.parametrize(("held", "peaks"), [(300 * MIB, [300 * MIB]), (0, [])])
def test_a_rocm_process(held, peaks):
    amd("phoenix")
    folder = "root/sys/class/kfd/kfd/proc/$$"
    found, _ = play(
        os.environ | ROOT, f"mkdir -p {folder}; echo {held} >{folder}/vram_35218; sleep 0.8"
    )
    assert [gpu["peak_memory_bytes"] for gpu in found["gpus"]] == peaks


def test_an_allocated_amd_card_is_keyed_by_its_unique_id():
    amd("rx6900xt")
    found, _ = play(os.environ | ROOT, "sleep 3", ROCR_VISIBLE_DEVICES="GPU-946d7e1ef9b172dd")
    (gpu,) = found["gpus"]
    assert (gpu["uuid"], gpu["vendor"], gpu["mean_util_percent"]) == (
        "GPU-946d7e1ef9b172dd",
        "amd",
        3,
    )
    assert gpu["energy_joules"] == pytest.approx(36 * found["wall_seconds"], rel=0.1)


@pytest.mark.parametrize(
    ("driver", "lines", "percent", "is_unified"),
    [
        (
            "i915",
            [
                "engine-render:\t{half} ns",
                "engine-video: {half} ns",
                "engine-capacity-video:\t2",
                "total-local0:\t900 MiB",
                "resident-local0:\t262144 KiB",
                "resident-system0:\t4 MiB",
            ],
            50,
            False,
        ),
        (
            "xe",
            [
                "cycles-ccs:\t{half}",
                "total-cycles-ccs:\t{whole}",
                "engine-capacity-ccs:\t2",
                "resident-gtt: \t268435456",
            ],
            25,
            True,
        ),
        (
            "amdgpu",
            ["engine-gfx:\t{half} ns", "memory-vram: \t262144 KiB", "resident-vram:\t256 MiB"],
            50,
            False,
        ),
    ],
)
def test_a_drm_client_counts_once(driver, lines, percent, is_unified):
    write({"card0/device/uevent": f"DRIVER={driver}\nPCI_ID=8086:56A0\nPCI_SLOT_NAME=0000:03:00.0"})
    lines = [f"driver:\t{driver}", "client-id:\t7", "pdev:\t0000:03:00.0", *lines]
    variables = {
        "PYTHON": sys.executable,
        "CLIENT": CLIENT,
        "INFO": "".join(f"drm-{x}\n" for x in lines),
    }
    (gpu,) = play(os.environ | ROOT, '"$PYTHON" -c "$CLIENT" "$INFO"', **variables)[0]["gpus"]
    assert (gpu["peak_memory_bytes"], gpu["unified_memory"]) == (256 * MIB, is_unified)
    assert gpu["mean_util_percent"] == pytest.approx(percent, rel=0.25)
