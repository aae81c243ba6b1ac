"""AMD and Intel GPUs, from captured and made-up trees of sysfs."""

import os
import shutil
from pathlib import Path

import pytest

from harness import MIB, exported, figure_so_far, report, require, wait_until
from scenarios import SHARED, monitored, play, until_held
from waiting import held

ROOT = {"JOBGAUGE_SYSROOT": "root"}
# Stands in for the kernel: a client's fdinfo, under two descriptors.
CLIENT = """
mkdir -p new/fd new/fdinfo root/proc
for fd in 5 6; do ln -s /dev/dri/renderD128 new/fd/$fd; printf %s "$INFO" >new/fdinfo/$fd; done
mv new root/proc/$$
"""


def amd(name):
    source = SHARED / "amdgpu" / name
    require(source.exists(), "the captured GPU readings beside this checkout")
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


@pytest.mark.parametrize(("mib", "peaks"), [(300, [300 * MIB]), (0, [])])
def test_a_rocm_process(mib, peaks):
    amd("phoenix")
    folder = "root/sys/class/kfd/kfd/proc/$$"
    script = f"mkdir -p {folder}; echo {mib * MIB} >{folder}/vram_35218"
    found, _ = play(os.environ | ROOT, f"{script}; {until_held(mib) if mib else 'sleep 0.6'}")
    assert [gpu["peak_memory_bytes"] for gpu in found["gpus"]] == peaks


def test_an_allocated_amd_card_is_keyed_by_its_unique_id():
    amd("rx6900xt")
    with held("", env=os.environ | ROOT | {"ROCR_VISIBLE_DEVICES": "GPU-946d7e1ef9b172dd"}):
        wait_until(lambda: figure_so_far("gpus"))
        wait_until(lambda: (figure_so_far("gpus")[0]["energy_joules"] or 0) > 18)
    found = report()
    (gpu,) = found["gpus"]
    assert (gpu["uuid"], gpu["vendor"], gpu["mean_util_percent"]) == (
        "GPU-946d7e1ef9b172dd",
        "amd",
        3,
    )
    assert (gpu["mean_power_watts"], gpu["energy_joules"] < 36 * (found["wall_seconds"] + 0.5)) == (
        36,
        True,
    )


@pytest.mark.parametrize(
    ("driver", "lines", "is_unified"),
    [
        (
            "i915",
            ["total-local0:\t900 MiB", "resident-local0:\t262144 KiB", "resident-system0:\t4 MiB"],
            False,
        ),
        ("xe", ["total-cycles-ccs:\t500", "resident-gtt: \t268435456"], True),
        ("amdgpu", ["memory-vram: \t262144 KiB", "resident-vram:\t256 MiB"], False),
    ],
)
def test_a_drm_client_counts_once(driver, lines, is_unified):
    write({"card0/device/uevent": f"DRIVER={driver}\nPCI_ID=8086:56A0\nPCI_SLOT_NAME=0000:03:00.0"})
    lines = [f"driver:\t{driver}", "client-id:\t7", "pdev:\t0000:03:00.0", *lines]
    info = "".join(f"drm-{line}\n" for line in lines)
    (gpu,) = play(os.environ | ROOT, CLIENT + until_held(256), INFO=info)[0]["gpus"]
    assert (gpu["peak_memory_bytes"], gpu["unified_memory"]) == (256 * MIB, is_unified)


def test_a_clients_work_is_the_jobs_where_the_card_has_no_figure():
    write({"card0/device/uevent": "DRIVER=xe\nPCI_ID=8086:56A0\nPCI_SLOT_NAME=0000:03:00.0"})
    info = (
        "drm-driver: xe\ndrm-resident-vram0: 1 MiB\ndrm-cycles-ccs: {}\ndrm-total-cycles-ccs: {}\n"
    )
    script = f"""{CLIENT}
        until [ -e seen ]; do
            n=$((n + 1)); printf "$LATER" $n $((4 * n)) >next; mv next root/proc/$$/fdinfo/5
            sleep 0.01
        done
    """
    variables = {"INFO": info.format(0, 0), "LATER": info.format("%d", "%d")}
    with held(script.replace("5 6", "5"), env=os.environ | ROOT | variables):
        wait_until(lambda: ("gpu_job_util", 0.25) in [(x["name"], x["value"]) for x in exported()])
        Path("seen").touch()
