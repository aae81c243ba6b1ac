"""NVIDIA GPUs, through a fake driver that the real loading code finds."""

import itertools
import json
import os
import shlex
import signal
import statistics
import subprocess
import sys
import time
from pathlib import Path

import pytest

import spec
from harness import (
    JOBGAUGE,
    MIB,
    SANITIZED,
    exported,
    jobgauge,
    report,
    samples_so_far,
    started,
    unshared,
    wait_until,
)
from lockstep import for_samples
from scenarios import (
    cards_in,
    figures_of,
    h200,
    install,
    load_on_h200,
    monitored,
    play,
    say,
    shared,
    until_held,
    until_recorded,
    uuid,
)

TWO_PROCESSES = (
    "sleep 60 & "
    + say("0.used=8405", "0.compute=$$:2658 $!:5730")
    + f"; {until_held(8388)}; {for_samples(5)}; kill $!"
)
ALL = {"CUDA_VISIBLE_DEVICES": "0"}
ANSWERED = until_recorded("gpu_util")
READER = """
import json, pynvml as nv
nv.nvmlInit()
card = nv.nvmlDeviceGetHandleByIndex(0)
memory = nv.nvmlDeviceGetMemoryInfo(card, nv.nvmlMemory_v2)
processes = {p.pid: p.usedGpuMemory >> 20 for p in nv.nvmlDeviceGetComputeRunningProcesses(card)}
watts = nv.nvmlDeviceGetPowerUsage(card) / 1000
import gpustat  # Only now, since it patches the binding.
stat = gpustat.new_query()[0]
held = sum(process["gpu_memory_usage"] for process in stat.processes)
print(json.dumps({
    "nvidia-ml-py": [memory.total >> 20, memory.used >> 20, watts, sum(processes.values())],
    "gpustat": [stat.memory_total, stat.utilization, stat.temperature, held],
}))
"""


def mib(gpu, *keys):
    return [gpu[f"{key}_memory_bytes"] and gpu[f"{key}_memory_bytes"] / MIB for key in keys]


def uuids(found):
    return [gpu["uuid"] for gpu in found["gpus"]]


def time_that_the_driver_saw(environment, script):
    """Plays it. Returns the GPU's figures, and the least and the most that the time can be."""
    before = time.monotonic()
    found, _ = play(environment, script, **ALL)
    most = time.monotonic() - before
    # A sample's time is from before its readings, so only the second is surely after a poll.
    times = sorted({x["timestamp"] for x in exported() if x["device"] == "gpu0"})
    return found["gpus"][0], found["wall_seconds"] - (times[1] - found["started_at"]), most


@pytest.mark.parametrize("generation", [1, 2, 3, 4])
def test_two_processes_under_each_generation_of_driver(generation):
    found, text = play(install([h200(util=40)], generation), TWO_PROCESSES)
    (gpu,) = found["gpus"]
    assert (gpu["uuid"], gpu["name"], gpu["memory_scope"]) == (uuid(0), "NVIDIA H200", "job")
    assert mib(gpu, "peak", "main_peak", "descendants_peak", "total") == [8388, 2658, 5730, 143771]
    assert mib(gpu, "device_peak") == [8405 + (616 if generation < 3 else 0)]
    assert (gpu["mean_util_percent"], gpu["peak_temperature_celsius"]) == (40, h200()["celsius"])
    assert "GPU 0    busy 40%, peak 8.19 GiB of 140 GiB" in text


def test_nvidia_ml_py_and_gpustat_read_what_we_read():
    environment = install([h200(util=40, watt_limit=700)])
    listed = say("0.used=8405", "0.compute=$$:2658 $!:5730")
    script = f'sleep 60 & {listed}; "$PYTHON" -c "$READER" >theirs; {until_held(8388)}; kill $!'
    found, _ = play(environment, script, PYTHON=sys.executable, READER=READER)
    with open("theirs") as file:
        theirs = json.load(file)
    ours = {name: value for (_, name), value in monitored(environment).items()}
    (peak,) = mib(found["gpus"][0], "peak")
    assert theirs["nvidia-ml-py"] == [ours["fb_total"], ours["fb_used"], ours["power"], peak]
    assert theirs["gpustat"] == [ours["fb_total"], 100 * ours["gpu_util"], ours["gpu_temp"], peak]


@pytest.mark.parametrize(
    "capture",
    [
        "telegraf/tesla-t4",
        "telegraf/rtx-4000-sff-ada-v13",
        "telegraf/gtx-1660-ti",
        "k8s-test-infra/qx-h100",
        "k8s-test-infra/qx-gb200",
    ],
)
def test_monitor_gives_what_nvidia_smi_printed(capture):
    cards = [figures_of(card) for card in cards_in(shared(f"nvidia-smi/{capture}.xml"))]
    ours = monitored(install(cards, generation=4 if "reserved" in cards[0] else 1))
    names = {
        "fb_total": "total",
        "fb_used": "used",
        "power": "watts",
        "gpu_temp": "celsius",
        "mem_temp": "memory_celsius",
        "sm_clock": "sm_clock",
        "mem_clock": "memory_clock",
    }
    for index, card in enumerate(cards):
        assert [ours.get((f"gpu{index}", name)) for name in names] == [
            card.get(key) for key in names.values()
        ]
        assert ours[f"gpu{index}", "mem_util"] == card["memory_util"] / 100
        assert (
            ours[f"gpu{index}", "fb_free"] == card["total"] - card.get("reserved", 0) - card["used"]
        )


def test_a_long_growing_list_with_a_process_in_several():
    strangers = " ".join(f"{4_000_000 + i}:1" for i in range(150))
    script = (
        say(f"0.compute={strangers} $$:183", "0.graphics=$$:183 0:5")
        + f"; {until_held(183)}; {for_samples(2)}"
    )
    assert mib(play(install([h200()], grows=1), script)[0]["gpus"][0], "peak") == [183]


def test_a_client_of_mps():
    script = (
        say(f"0.compute={os.getpid()}:30", "0.mps=$$:900")
        + f"; {until_held(900)}; {for_samples(2)}"
    )
    assert mib(play(install([h200()]), script)[0]["gpus"][0], "peak") == [900]


def test_a_strangers_memory_and_work_are_not_the_jobs():
    stranger = os.getpid()
    card = h200(used=9000, util=95, compute=f"{stranger}:8000", busy=f"{stranger}:95")
    script = (
        say(f"0.compute={stranger}:8000 $$:1000", f"0.busy={stranger}:85 $$:10 7:900")
        + f"; {until_held(1000)}; {for_samples(5)}"
    )
    found, text = play(install([card, card]), script)
    (gpu,) = found["gpus"]
    assert mib(gpu, "peak", "device_peak") == [1000, 9000]
    assert (gpu["mean_util_percent"], gpu["mean_device_util_percent"]) == (10, 95)
    assert "Other processes used the same GPU" in text


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, []),
        ({"CUDA_VISIBLE_DEVICES": ""}, []),
        ({"CUDA_VISIBLE_DEVICES": "2, 0"}, [2, 0]),
        ({"CUDA_VISIBLE_DEVICES": "0,2,-1,1"}, [0, 2]),
        ({"CUDA_VISIBLE_DEVICES": "1,1"}, []),
        ({"CUDA_VISIBLE_DEVICES": "GPU-b0,0"}, [1]),
        ({"CUDA_VISIBLE_DEVICES": "0", "SLURM_JOB_GPUS": "2"}, [0]),
        ({"SLURM_STEP_GPUS": "4,5,6"}, [0, 1, 2]),
        ({"NVIDIA_VISIBLE_DEVICES": "void"}, []),
    ],
)
def test_allocated_gpus_show_even_if_unused(variables, expected):
    found, text = play(
        install([h200(minor=minor, util=0) for minor in (2, 0, 1)]), "true", **variables
    )
    assert uuids(found) == [uuid(index) for index in expected]
    assert [gpu["peak_memory_bytes"] for gpu in found["gpus"]] == [0] * len(expected)
    assert text.count("not used") == len(expected)


def test_on_a_mixed_machine_the_pids_correct_cudas_order():
    cards = [h200(name="Tesla T4"), h200()]
    script = say("1.compute=$$:500") + f"; {until_held(500)}; {for_samples(2)}"
    assert uuids(play(install(cards), script, **ALL)[0]) == [uuid(1)]


@pytest.mark.parametrize(
    ("given", "expected"),
    [("1", [1]), ("gpu-a0, 2", [0, 2]), ("all", [0, 1, 2]), ("none", []), ("7", [])],
)
def test_gpus_overrides(given, expected):
    found, text = play(install([h200()] * 3), "true", "--gpus", given, **ALL)
    assert uuids(found) == [uuid(index) for index in expected]
    assert ("not one of the 3 GPUs" in text) == (given == "7")


def test_a_mistyped_list_is_refused():
    assert "--gpus takes" in jobgauge("run", "--gpus", "first", "true").stderr


@pytest.mark.parametrize(
    "listed", ["4000000:7000", "", "$$:-1"], ids=["host pids", "no pids", "WSL"]
)
def test_where_the_jobs_part_is_hidden_the_figure_is_labelled(listed):
    seen = until_recorded(f'"gpu0", "name": "memory",.* {7000 * MIB},')
    script = f"{say('0.used=7000', f'0.compute={listed}')}; {seen}; {for_samples(2)}"
    found, text = play(install([h200()]), script, **ALL)
    (gpu,) = found["gpus"]
    assert (gpu["memory_scope"], *mib(gpu, "peak", "main_peak")) == ("device", 7000, None)
    assert "(whole device)" in text


def test_an_open_device_file_tells_which_gpu_a_container_uses():
    cards = [h200(minor=minor, used=7000, compute="4000000:7000") for minor in (1, 0)]
    job = shlex.quote(f"{until_recorded('gpu1')}; {for_samples(5)}")
    script = f"mount -t tmpfs none /dev && {JOBGAUGE} run -- sh -c {job} 3>/dev/nvidia0"
    subprocess.run([*unshared("--mount"), "sh", "-c", script], env=install(cards), check=True)
    assert uuids(report()) == [uuid(1)]


@pytest.mark.parametrize("card", [{"fail_memory": 3}, {"total": 0, "reserved": 0}])
def test_unified_memory_is_the_sum_of_processes(card):
    (gpu,) = play(install([h200(**card)]), TWO_PROCESSES)[0]["gpus"]
    assert (gpu["unified_memory"], *mib(gpu, "total", "peak", "device_peak")) == (
        True,
        None,
        8388,
        8388,
    )


def test_mig_with_gaps_and_a_forbidden_parent():
    (card,) = cards_in(shared("nvidia-smi/telegraf/a100-sxm4-v12.xml"))
    settings = {}
    for slot, instance in zip((0, 2, 3, 6), card.iter("mig_device"), strict=True):
        number = int(instance.findtext("gpu_instance_id"))
        figures = figures_of(instance) | {
            "uuid": f"MIG-{number}",
            "name": "MIG 1g.20gb",
            "instance": number,
            "compute_instance": 0,
            "gpm1": 10 * number,
        }
        settings |= {f"0.slot{slot}": number} | {f"{number}.{k}": v for k, v in figures.items()}
    parent = figures_of(card) | {
        "mig": 1,
        "mig_slots": 7,
        "fail_memory": 4,
        "fail_compute": 4,
        "gpm3": 0,
    }
    script = say("5.compute=$$:700") + f"; {until_held(700)}; {for_samples(5)}"
    found, _ = play(
        install([parent], **settings), script, CUDA_VISIBLE_DEVICES=f"MIG-{uuid(0)}/6/0"
    )
    assert uuids(found) == ["MIG-6", "MIG-5"]
    assert [mib(gpu, "peak", "total") for gpu in found["gpus"]] == [[0, 19968], [700, 19968]]
    assert found["gpus"][1]["mean_util_percent"] == 50
    assert {x["value"] for x in exported() if x["name"] == "gr_engine_active"} == {0.6, 0.5}


def test_one_block_is_fully_utilised_and_hardly_occupied():
    found, text = play(install([load_on_h200("one_block")]), TWO_PROCESSES, **ALL)
    (gpu,) = found["gpus"]
    assert (gpu["mean_util_percent"], gpu["precise_source"]) == (100, "gpm")
    assert gpu["mean_sm_occupancy_percent"] == pytest.approx(0.0118, abs=0.001)
    assert "busy 100%, SM occupancy 0.01%" in text
    assert ("gpu0", "sm_occupancy", "fraction") in {
        (x["device"], x["name"], x["unit"]) for x in exported()
    }


def test_a_short_job_gets_its_true_occupancy_from_a_driver_whose_counters_are_dear():
    card = load_on_h200("one_block") | {"gpm3": 80}
    environment = install([card], gpm_idle_seconds=1, gpm_cpu_seconds=0.005)
    script = until_recorded('"sm_occupancy".* 0.8,') + f"; {for_samples(10)}"
    gpu, least, most = time_that_the_driver_saw(environment, script)
    assert 80 * (1 - 1 / least) - 3 < gpu["mean_sm_occupancy_percent"] < 80 * (most - 1) / least


def test_gpm_and_dcgm_give_the_same_names_and_scales():
    fields = {
        1: 1001,
        2: 1002,
        3: 1003,
        5: 1004,
        10: 1005,
        11: 1006,
        12: 1007,
        13: 1008,
        20: 1009,
        21: 1010,
        61: 1011,
        60: 1012,
    }
    card = load_on_h200("product_bf16") | {"gpm60": 7, "gpm61": 9}
    values = {
        f"1.dcgm{field}": float(card[f"gpm{key}"]) * (0.01 if key < 20 else MIB)
        for key, field in fields.items()
    }
    through_gpm = monitored(install([h200(), card]), "--gpus", "1")
    older = [h200(), h200(util=card["util"])]
    through_dcgm = monitored(install(older, dcgm=True, dcgm1002=0, **values), "--gpus", "1")
    for figures in (through_gpm, through_dcgm):
        del figures["gpu1", "energy"]
    assert through_dcgm == pytest.approx(through_gpm, rel=1e-3)
    assert (through_gpm["gpu1", "nvlink_tx_bytes"], through_gpm["gpu1", "tensor_active"]) == (
        9 * MIB,
        0.926,
    )
    milalibs = """gpu_util mem_util power gpu_temp mem_temp sm_clock mem_clock fb_total fb_free
        fb_used gr_engine_active sm_active sm_occupancy tensor_active dram_active fp64_active
        fp32_active fp16_active pcie_tx_bytes pcie_rx_bytes nvlink_tx_bytes nvlink_rx_bytes"""
    assert {name for _, name in through_gpm} >= set(milalibs.split())


def test_dcgm_on_several_cards_that_count_only_two_fields_at_once():
    cards = [h200(dcgm1003=0.25), h200(dcgm1003=0.5), h200()]
    ours = monitored(install(cards, dcgm=True, dcgm1002=0.9, dcgm1004=0.1, dcgm_most=2))
    assert [ours.get((f"gpu{i}", "sm_occupancy")) for i in range(3)] == [0.25, 0.5, None]
    assert ("gpu0", "tensor_active") not in ours


def test_the_counters_can_be_left_alone_and_nan_is_unknown():
    assert ("gpu0", "sm_active") not in monitored(
        install([load_on_h200("one_block")]), "--no-gpu-counters"
    )
    assert ("gpu0", "sm_occupancy") not in monitored(install([h200(gpm3="nan")]))


@pytest.mark.parametrize(
    "card", [{"meter_watts": 500, "watts": 400}, {"watts": 500, "fail_energy": 3}]
)
def test_energy_comes_from_the_meter_or_else_from_power(card):
    script = f"{ANSWERED}; {for_samples(15)}"
    gpu, least, most = time_that_the_driver_saw(install([h200(**card)]), script)
    assert least <= gpu["energy_joules"] / 500 <= most


def test_a_meter_that_is_reset():
    def joules():
        return max((x["value"] for x in exported() if x["name"] == "energy"), default=None)

    def meter_reads(reading):
        before = joules()
        subprocess.run(say(f"0.joules={reading}"), shell=True, check=True)
        wait_until(lambda: joules() != before)
        return joules() - before

    environment = install([h200(joules=5000, meter_watts=0, watts=500)]) | ALL
    with started([JOBGAUGE, "run", "--", "sleep", "600"], env=environment):
        wait_until(lambda: joules() == 0)
        before = time.monotonic()
        assert meter_reads(5700) == 700
        assert 0 < meter_reads(0) < 500 * (time.monotonic() - before)  # from its power
        assert meter_reads(200) == pytest.approx(200)


def test_only_power_and_heat_count_as_throttling():
    cards = [h200(throttles=0x1 | 0x2), h200(throttles=0x4)]
    found, _ = play(install(cards), f"{ANSWERED}; {for_samples(2)}", "--gpus", "all")
    assert [gpu["throttled_percent"] for gpu in found["gpus"]] == [0, 100]


@pytest.mark.parametrize(
    "environment", [lambda: os.environ, lambda: install([], fail_init=9, banner=1)]
)
def test_no_driver_makes_no_noise(environment):
    done = jobgauge("run", "--", "echo", "hi", env=environment())
    assert (done.stdout, "GPU" in done.stderr) == ("hi\n", False)
    done = jobgauge("info", "--json", program=SANITIZED, env=environment())
    assert (json.loads(done.stdout)["gpus"], done.stderr) == ([], "")


@pytest.mark.parametrize(
    ("setting", "later", "message"),
    [
        ({"fail_init": 18}, "", "mismatched versions"),
        ({"0.fail_handle": 4}, "", "GPU 0 is left out: no permission"),
        ({}, "0.lost=15", "is lost"),
        ({}, "0.lost=999", "memory of gpu0 cannot be read"),
        ({}, "0.xid=79", "gpu0 reported Xid 79"),
        ({"0.gpm3": 5}, "0.fail_gpm=4", "precise GPU metrics cannot be read"),
        ({"dcgm1002": 0.5}, "dcgm_drop=1", "DCGM host engine dropped"),
    ],
)
def test_trouble_is_said_once_and_recorded_and_the_rest_goes_on(setting, later, message):
    environment = install([h200(), h200(util=30)], dcgm=True, **setting)
    # The brackets keep the report's copy of the command from matching.
    steps = [until_recorded(f"[{message[0]}]{message[1:]}", "report --json"), for_samples(3)]
    if "fail_init" not in setting:
        steps = [ANSWERED, for_samples(3), say(later), *steps]
        steps += [say("1.compute=$$:600"), until_held(600)]
    found, text = play(environment, "; ".join(steps), "-q", "--gpus", "all")
    assert (text.count(message), len(text.splitlines())) == (1, 1)
    assert sum(message in note for note in found["notes"]) == 1
    assert found["outcome"]["kind"] == "success"
    assert "fail_init" in setting or mib(found["gpus"][-1], "peak") == [600]


HANGS = [{"init_seconds": 1000}, {"hang": "util"}]


@pytest.mark.parametrize("setting", HANGS)
def test_a_call_that_never_returns_holds_nothing_up(setting):
    with started(
        [JOBGAUGE, "run", "--", "sh", "-c", "echo; exec sleep 60"],
        env=install([h200()], **setting) | ALL,
    ) as wrapper:
        wrapper.stdout.readline()
        wait_until(lambda: samples_so_far() >= 10)
        wrapper.terminate()
        assert wrapper.wait() == -signal.SIGTERM
        assert "GPU figures are unknown" in wrapper.stderr.read()


@pytest.mark.soak
@pytest.mark.parametrize("setting", HANGS)
def test_a_call_that_never_returns_delays_no_sample(setting):
    play(install([h200()], **setting), "sleep 2", **ALL)
    (path,) = Path("jobgauge-runs").glob("*.jg")
    times = [time_us for time_us, _ in spec.read(path.read_bytes()).samples]
    gaps = [later - earlier for earlier, later in itertools.pairwise(times)]
    assert statistics.median(gaps) < 120_000


def test_memory_alerts_are_for_each_gpu():
    found, text = play(
        install([h200(), h200()]),
        say("1.used=140000", "1.compute=$$:140000") + f"; {until_held(140000)}; {for_samples(2)}",
        "--gpus",
        "all",
    )
    raised = [
        (alert["device"], alert["name"]) for alert in found["alerts"] if alert["level"] != "info"
    ]
    assert raised == [("gpu1", "memory-warning"), ("gpu1", "memory-critical")]
    assert "Memory of gpu1 is at 97%" in text


@pytest.mark.parametrize(
    ("change", "kind"), [("0.util=1", "signal"), ("0.util=20", "success"), ("0.lost=15", "success")]
)
def test_gpu_idle_stops_a_job_that_wastes_its_card(change, kind):
    options = ["--threshold", "gpu-idle=2s", "--on", "gpu-idle=stop"]
    rest = "exec sleep 600" if kind == "signal" else for_samples(30)
    script = f"{ANSWERED}; {for_samples(5)}; {say(change)}; {rest}"
    found, _ = play(install([h200(util=90)]), script, *options, **ALL)
    assert found["outcome"]["kind"] == kind
    assert found["wall_seconds"] > 2.1  # A reading stands for the whole step before it.


def test_info_and_attach():
    environment = install([load_on_h200("one_block"), h200()])
    gpus = json.loads(jobgauge("info", "--json", program=SANITIZED, env=environment).stdout)["gpus"]
    assert [(gpu["uuid"], gpu["precise_source"]) for gpu in gpus] == [
        (uuid(0), "gpm"),
        (uuid(1), None),
    ]
    assert "NVIDIA H200, 140 GiB" in jobgauge("info", env=environment).stdout
    script = say("1.compute=$$:2048") + f"; echo; {until_held(2048)}; {for_samples(5)}"
    with started(["sh", "-c", script]) as job:
        job.stdout.readline()
        assert "GPU 1    busy" in jobgauge("attach", str(job.pid), env=environment).stderr


@pytest.mark.parametrize(
    "lines",
    [
        ["0.util=95", f"0.compute={os.getpid()}:30", "0.mps=$$:5000", f"0.busy={os.getpid()}:95"],
        ["1.util=95", "1.compute=$$:5000"],
        [
            "0.util=95",
            "0.used=143000",
            f"0.compute={os.getpid()}:143000",
            "1.util=95",
            "1.compute=$$:50",
        ],
    ],
    ids=["through MPS", "on another GPU than it was given", "beside a GPU that a stranger fills"],
)
def test_a_job_that_works_is_not_stopped(lines):
    options = [
        "--threshold",
        "gpu-idle=1s",
        "--on",
        "gpu-idle=stop",
        "--on",
        "memory-critical=stop",
    ]
    script = f"{say(*lines)}; {for_samples(18)}"
    found, _ = play(install([h200(util=0)] * 2), script, *options, **ALL)
    assert found["outcome"]["kind"] == "success"


def test_a_stranger_in_another_container_and_a_driver_that_splits_nothing():
    script = say("0.compute=4000000:30000 $$:1000") + f"; {until_held(1000)}; {for_samples(5)}"
    split, whole = (
        play(install([h200(util=90, **card)]), script)[0]["gpus"][0]
        for card in ({"busy": "4000000:90"}, {})
    )
    assert (split["shared"], split["mean_util_percent"], split["util_scope"]) == (True, 0, "job")
    assert (whole["mean_util_percent"], whole["util_scope"]) == (90, "device")


def test_the_reserve_of_an_old_driver_is_no_use_and_a_forbidden_card_has_no_number():
    found, text = play(install([h200(fail_handle=4), h200(util=0)], generation=1), "true", **ALL)
    assert (uuids(found), "not used" in text) == ([uuid(1)], True)


def test_the_xid_of_a_lost_gpu_is_still_read():
    seen = until_recorded('"xid_errors": 2', "report --json")
    script = f"{ANSWERED}; {say('0.lost=15', '0.xid=79')}; {seen}"
    found, _ = play(install([h200()]), script, **ALL)
    assert found["gpus"][0]["xid_errors"] == 2
