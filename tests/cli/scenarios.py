"""Scenarios for the fake GPU drivers, with numbers from real cards."""

import json
import os
from pathlib import Path
from xml.etree import ElementTree

from harness import JOBGAUGE, MIB, ROOT, jobgauge, report, require

H200 = ROOT / "tests/data/h200"
SHARED = ROOT.parent / "shared/data"
FIGURES = {
    "name": "product_name",
    "minor": "minor_number",
    "total": "fb_memory_usage/total",
    "reserved": "fb_memory_usage/reserved",
    "used": "fb_memory_usage/used",
    "util": "utilization/gpu_util",
    "memory_util": "utilization/memory_util",
    "celsius": "temperature/gpu_temp",
    "memory_celsius": "temperature/memory_temp",
    "sm_clock": "clocks/sm_clock",
    "memory_clock": "clocks/mem_clock",
}


def shared(path):
    require((SHARED / path).exists(), "the captured GPU readings beside this checkout")
    return SHARED / path


def figures_of(element):
    """What nvidia-smi printed for a card or a MIG instance, without units."""
    texts = {key: element.findtext(path) for key, path in FIGURES.items()}
    texts["watts"] = next((e.text for e in element.iter() if e.tag.endswith("power_draw")), None)
    known = {key: text for key, text in texts.items() if text and text != "N/A"}
    return {key: text if key == "name" else float(text.split()[0]) for key, text in known.items()}


def cards_in(path):
    return ElementTree.parse(path).getroot().findall("gpu")


def h200(**changes):
    return figures_of(cards_in(H200 / "two-processes.xml")[0]) | {"used": 0} | changes


def load_on_h200(name):
    """The card under one of the captured loads."""
    load = json.loads((H200 / "loads.json").read_text())[name]
    counters = {f"gpm{key}": value for key, (_, value) in load["gpm"]["value"].items()}
    return h200(util=load["reading"]["utilization"]["value"]["gpu"], **counters)


def uuid(index):
    return f"GPU-{index + 10:x}0000000-1111-2222-3333-444444444444"


def install(cards, generation=4, dcgm=False, **settings):
    """Writes the scenario, and returns the environment that loads the fakes."""
    lines = {"count": len(cards), "driver": "580.178.04", **settings}
    for index, card in enumerate(cards):
        lines |= {f"{index}.{key}": value for key, value in ({"uuid": uuid(index)} | card).items()}
    Path("gpus").write_text("".join(f"{key}={value}\n" for key, value in lines.items()))
    folders = [f"nvml{generation}", *["dcgm"] * dcgm]
    path = ":".join(str(ROOT / "build/tests/gpu" / folder) for folder in folders)
    return os.environ | {"LD_LIBRARY_PATH": path, "FAKE_GPUS": str(Path("gpus").resolve())}


def say(*lines):
    """A shell command that adds lines to the scenario."""
    return "printf '%s\\n' " + " ".join(f'"{line}"' for line in lines) + " >>gpus"


def until_recorded(pattern, view="export"):
    """A shell command that waits until a view of the latest recording has a line that matches."""
    pause = '[ -e "$PWD" ] || exit; sleep 0.05'  # The folder of a test that gave up is gone.
    return f"until {JOBGAUGE} {view} 2>/dev/null | grep -q '{pattern}'; do {pause}; done"


def until_held(mib):
    """Until so much of the job's is on a GPU."""
    return until_recorded(f'"gpu_job_memory".* {mib * MIB},')


def play(environment, script, *options, **variables):
    """Runs a shell script under the fakes. Returns the report and what jobgauge printed."""
    done = jobgauge("run", *options, "--", "sh", "-c", script, env=environment | variables)
    assert "recorder has died" not in done.stderr
    return report(), done.stderr


def monitored(environment, *options, **variables):
    done = jobgauge(
        "monitor", "-s", "-m", "all", "-d", "gpu.*", *options, env=environment | variables
    )
    assert done.returncode == 0, done.stderr
    return {(x["device"], x["name"]): x["value"] for x in map(json.loads, done.stdout.splitlines())}
