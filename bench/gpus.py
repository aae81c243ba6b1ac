"""Our own cost with GPUs, on the tests' fake driver, whose calls cost next to nothing."""

import itertools
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

import cost
import table
from trackers import BUILD, JOBGAUGE, Tracker

CARDS = 8
CARD = {
    "name": "Fake",
    "total": 81559,
    "used": 9000,
    "util": 70,
    "watts": 400,
    "watt_limit": 700,
    "celsius": 60,
    "memory_celsius": 65,
    "sm_clock": 1980,
    "memory_clock": 2619,
    "clock": 1980,
}
COUNTERS = {f"gpm{metric}": 40 for metric in (1, 2, 3, 5, 10, 11, 12, 13, 20, 21, 60, 61)}
PEER_SAMPLES = {
    "gpustat": "import gpustat; sample = gpustat.new_query",
    "nvitop": "import nvitop as n; gpus = n.Device.all(); sample = lambda: n.take_snapshots(gpus)",
}
PEER_LOOP = """
import time
sample()
began = time.process_time()
for _ in range(30):
    time.sleep(0.1)
    sample()
print(1000 * (time.process_time() - began) / 30)
"""


def write_scenario(**settings: object) -> None:
    lines = {"count": CARDS, "driver": "580.1", **CARD, **COUNTERS, **settings}
    lines |= {f"{index}.uuid": f"GPU-{index}" for index in range(CARDS)}
    Path("gpus").write_text("".join(f"{key}={value}\n" for key, value in lines.items()))


def peer_ms(setup: str) -> str:
    done = subprocess.run(
        [sys.executable, "-c", setup + PEER_LOOP], capture_output=True, check=False
    )
    return f"{float(done.stdout):.1f}" if done.returncode == 0 else "fails"


def measure_samples(with_peers: bool) -> None:
    write_scenario(compute=f"{os.getpid()}:9000")
    ours = statistics.median(cost.sample_ms(JOBGAUGE, cost.SMALL_CASES[0]) for _ in range(3))
    found = json.loads(subprocess.check_output([JOBGAUGE.program, "report", "--json"]))["gpus"]
    peers = PEER_SAMPLES if with_peers else {}
    table.begin("8 fake GPUs and one process, ms per sample", "jobgauge", "Target", *peers)
    text = table.judge("GPU sample", f"{ours:.3f}", ours <= 0.3 and len(found) == CARDS)
    table.row(text, "0.3", *map(peer_ms, peers.values()))


def measure_slow_driver() -> None:
    write_scenario(init_seconds=2, call_seconds=0.005)
    began = time.time()
    command = JOBGAUGE.command(["sh", "-c", "date +%s.%N; sleep 6; date +%s.%N"], 0.1)
    started, ended = map(float, subprocess.check_output(command, stderr=subprocess.DEVNULL).split())
    exit_ms = 1000 * (time.time() - ended)
    lines = map(json.loads, subprocess.check_output([JOBGAUGE.program, "export"]).splitlines())
    times = [line["timestamp"] for line in lines if line["name"] == "samples"]
    gap_ms = 1000 * max(later - earlier for earlier, later in itertools.pairwise(times))
    table.begin(
        "A driver that takes 2 s to start and 5 ms a call, ms",
        "Until the job starts",
        "Longest gap at -i 0.1",
        "Exit",
    )
    table.row(
        table.judge(
            "start with a slow driver", f"{1000 * (started - began):.0f}", started - began < 0.1
        ),
        table.judge("gap with a slow driver", f"{gap_ms:.0f}", gap_ms < 150),
        table.judge("exit with a slow driver", f"{exit_ms:.0f}", exit_ms < 1000),
    )


def measure_no_driver() -> None:
    commands = [[JOBGAUGE.program, "run", *off, "--", "true"] for off in ([], ["--gpus", "none"])]
    extra = statistics.median(
        cost.wall_ms(commands[0]) - cost.wall_ms(commands[1]) for _ in range(500)
    )
    table.begin("Looking for GPUs where there are none", "Added to `true`", "Target")
    table.row(table.judge("no GPU", f"{extra:.2f} ms", extra < 0.3), "0.3 ms")


def fake_driver() -> dict[str, str]:
    """The variables that give a job the cards of `write_scenario`."""
    return {
        "LD_LIBRARY_PATH": str(BUILD / "tests/gpu/nvml4"),
        "FAKE_GPUS": str(Path("gpus").resolve()),
        "NVIDIA_VISIBLE_DEVICES": "all",
    }


def measure(peers: Sequence[Tracker]) -> None:
    measure_no_driver()
    before = dict(os.environ)
    os.environ.update(fake_driver())
    measure_samples(bool(peers))
    measure_slow_driver()
    os.environ.clear()
    os.environ.update(before)
