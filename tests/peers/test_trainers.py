"""The phases of Hugging Face's Trainer and of Lightning, with a callback and under `--python`."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from harness import JOBGAUGE, MIB, ROOT, phases_of, report

HUGGING_FACE, LIGHTNING = BOTH = ("transformers", "lightning.pytorch")
# The calls of each scene's phases, and where it fails. tests/workloads/trainers.py has the scenes.
TWO_EPOCHS = {"epoch": 2, "step": 8, "evaluation": 2, "checkpoint": 2}
EVERY_OTHER_STEP = TWO_EPOCHS | {"evaluation": 4, "checkpoint": 4}
STOPPED = {"epoch": 2, "step": 6, "evaluation": 1, "checkpoint": 1}
ONE_EPOCH = {"epoch": 1, "step": 4, "evaluation": 1, "checkpoint": 1}
HOOKS = ONE_EPOCH | {"begin outside": 1, "begin": 3, "end": 4}
HOOKS |= {"load outside": 10, "checkpoint outside": 1}
WITH_CALLBACK = [
    ("fit", (*BOTH, "pytorch_lightning"), EVERY_OTHER_STEP, None),
    ("pickled", BOTH, TWO_EPOCHS, None),
    ("unmarked", BOTH, {}, None),
    ("resume_after_epoch", [LIGHTNING], TWO_EPOCHS, None),
    ("find_batch_size", [HUGGING_FACE], STOPPED | {"step": 10}, None),
    ("raise_in_evaluation", BOTH, {"epoch": 1, "step": 2, "evaluation": 1}, "evaluation"),
]
UNDER_PYTHON = [
    ("both", (*BOTH, "pytorch_lightning"), TWO_EPOCHS, None),
    ("accumulate", BOTH, TWO_EPOCHS | {"step": 4}, None),
    ("stream", [HUGGING_FACE], TWO_EPOCHS | {"step": 6}, None),
    ("stop_early", [LIGHTNING], TWO_EPOCHS | {"step": 6}, None),
    ("resume", BOTH, {"epoch": 3, "step": 8, "evaluation": 3, "checkpoint": 3}, None),
    ("standalone", [HUGGING_FACE], {"evaluation": 1, "prediction": 1}, None),
    ("standalone", [LIGHTNING], {"evaluation": 1, "test": 1, "prediction": 1}, None),
    ("sanity_check", [LIGHTNING], TWO_EPOCHS | {"sanity check": 1}, None),
    ("own_marks", BOTH, TWO_EPOCHS | {"forward": 8}, None),
    ("hooks", [HUGGING_FACE], HOOKS, None),
    ("hooks", [LIGHTNING], HOOKS | {"transfer outside": 1, "transfer": 3, "batch end": 4}, None),
    ("save_in_hook", BOTH, ONE_EPOCH | {"checkpoint": 5}, None),
    ("raise_in_hook", BOTH, STOPPED, "step"),
    ("rate", BOTH, {"epoch": 3, "step": 12, "evaluation": 6, "checkpoint": 6}, None),
    ("retry", BOTH, TWO_EPOCHS | {"search": 2, "epoch": 3, "step": 10, "after": 1}, "after"),
    ("raise_in_step", BOTH, STOPPED, "step"),
    ("interrupt", [LIGHTNING], STOPPED | {"outer": 1}, "step"),
    ("kill_in_checkpoint", BOTH, STOPPED | {"epoch": 1, "step": 2}, "checkpoint"),
]
UNRECORDED = [f"unrecorded:{package}" for package in BOTH]


def play(mode, scenes, *wrapper):
    """Checks each scene's phases. Returns the reports, and what the job printed without marks."""
    expected = {
        f"{name}:{package}": (calls, failed_in)
        for name, packages, calls, failed_in in scenes
        for package in packages
    }
    os.mkdir("scenes")
    command = [sys.executable, ROOT / "tests/workloads/trainers.py", mode, *UNRECORDED, *expected]
    variables = {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1", "OMP_NUM_THREADS": "1"}
    subprocess.run([*wrapper, *command], cwd="scenes", env=os.environ | variables, check=True)
    folder = Path("scenes").rename(mode)
    reports = {scene: report(folder / scene / "job.jg") for scene in expected}
    assert {
        scene: ({row["name"]: row["count"] for row in found["phases"]}, found["outcome"]["phase"])
        for scene, found in reports.items()
    } == expected
    return reports, [(folder / scene / "output").read_text() for scene in UNRECORDED]


def parents(found):
    return {name: row["parent"] for name, row in phases_of(found).items()}


# One test, since importing the frameworks takes most of its time.
def test_real_trainers_are_marked_and_otherwise_unchanged():
    called, untouched = play("callback", WITH_CALLBACK)
    automatic, output = play("none", UNDER_PYTHON, JOBGAUGE, "run", "-q", "--python", "--")

    assert output == untouched
    for text in output:
        assert "UserWarning: up" in text
        assert text.endswith("ValueError\n")
    for package in BOTH:
        assert parents(called[f"fit:{package}"]) == {
            "epoch": None,
            "step": "epoch",
            "evaluation": "epoch",
            "checkpoint": "epoch",
        }
        rows = phases_of(called[f"fit:{package}"])
        peaks = {name: row["peak_memory_bytes"] for name, row in rows.items()}
        assert peaks["checkpoint"] > max(peaks["step"], peaks["evaluation"]) + 80 * MIB
        saved = [file.read_bytes() for file in Path(f"callback/fit:{package}/out").rglob("*.*")]
        assert saved
        assert not any(b"JobgaugeCallback" in content for content in saved)

        (gauge,) = automatic[f"rate:{package}"]["gauges"]
        assert gauge["name"] == "steps_per_second"
        assert (gauge["min"], gauge["max"]) == pytest.approx((4, 4))
        resumed = phases_of(automatic[f"resume:{package}"])
        assert [resumed[name]["metadata"]["number"] for name in ("epoch", "step")] == [1, 7]
        assert parents(automatic[f"own_marks:{package}"])["forward"] == "step"
        assert parents(automatic[f"save_in_hook:{package}"])["checkpoint"] == "epoch"
        assert parents(automatic[f"retry:{package}"])["after"] is None
        assert automatic[f"raise_in_step:{package}"]["outcome"]["phase_metadata"] == {"number": 5}
