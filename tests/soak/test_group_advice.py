"""Runs an array and a Snakemake workflow under a real Slurm, and again with the group's request."""

import json
import shutil
import subprocess

import pytest

from harness import MIB, ROOT, jobgauge

TASK_MIB = (60, 120, 200, 280)
ARRAY = """#!/bin/bash
#SBATCH --array=0-3 {request}
mib=({sizes})
exec jobgauge run -- hog hold ${{mib[SLURM_ARRAY_TASK_ID]}}
"""
# The request, and how the tasks end with it.
FIRST_ROUNDS = {
    "wasteful": ("--mem=1400M --cpus-per-task=2 --time=2:00:00", ["success"] * 4),
    "killed": ("--mem=240M --cpus-per-task=1 --time=10", ["success"] * 3 + ["oom_kill"]),
}
MOST_EXCESS = 1.3


def play(script, folder, *options):
    guest = [ROOT / "tests/system/in-guest", *options, "--memory", "3072", "--timeout", "3000"]
    subprocess.run([*guest, "--out", folder, f"tests/pasting/{script}"], cwd=ROOT, check=True)


def jobs_in(folder):
    return json.loads(jobgauge("list", "--json", folder / "jobgauge-runs").stdout)


def enforced_mib(job):
    assert job["allocation"]["memory_is_enforced"]
    return job["allocation"]["memory_bytes"] / MIB


def states(folder):
    return (folder / "states").read_text().split()


def read_yaml(path):
    """With Snakemake's parser, since the tests' own Python has none."""
    code = "import json, sys, yaml; json.dump(yaml.safe_load(sys.stdin), sys.stdout)"
    python = ROOT / "build/snakemake/bin/python"
    return json.loads(subprocess.check_output([python, "-c", code], input=path.read_bytes()))


@pytest.fixture(scope="module")
def arrays():
    folder = ROOT / "build/guest-arrays"
    shutil.rmtree(folder, ignore_errors=True)
    for name, (request, _) in FIRST_ROUNDS.items():
        (folder / name).mkdir(parents=True)
        script = ARRAY.format(request=request, sizes=" ".join(map(str, TASK_MIB)))
        (folder / name / "job.sbatch").write_text(script)
    play("paste-array", folder)
    return folder


@pytest.mark.parametrize("name", FIRST_ROUNDS)
def test_every_task_of_an_array_finishes_with_the_pasted_line(arrays, name):
    first, again = arrays / name / "first", arrays / name / "again"
    tasks = sorted(jobs_in(first), key=lambda job: int(job["allocation"]["array_index"]))
    assert [task["outcome"]["kind"] for task in tasks] == FIRST_ROUNDS[name][1]
    assert states(again) == ["COMPLETED"] * 4
    tasks = jobs_in(again)
    assert [task["outcome"]["kind"] for task in tasks] == ["success"] * 4
    (given,) = set(map(enforced_mib, tasks))
    line = (arrays / name / "pasted").read_text().strip()
    print(f"\n{name}: {line} gave {given / max(TASK_MIB):.2f} times the largest need", end=" ")
    assert f"--mem={given:.0f}M " in line
    assert 1 <= given / max(TASK_MIB) <= MOST_EXCESS


def test_every_job_of_a_workflow_finishes_with_the_profile():
    folder = ROOT / "build/guest-workflow"
    shutil.rmtree(folder, ignore_errors=True)
    # NumPy needs the instructions of a Nehalem.
    play("paste-profile", folder, "--cpu", "Nehalem")
    first, again = folder / "first", folder / "again"
    profile = read_yaml(again / "sized/config.yaml")
    print(f"\n{profile}", end=" ")
    for attempt in (first, again):
        assert states(attempt) == ["COMPLETED"] * 4
        assert (attempt / "summary.txt").read_text() == "LARGE\nSMALL\n"
        rows = sorted((job["name"], *job["labels"].values()) for job in jobs_in(attempt))
        assert rows == [("align", "large"), ("align", "small"), ("merge",), ("summarise",)]
    assert set(map(enforced_mib, jobs_in(first))) == {1400}
    for job in jobs_in(again):
        request = profile["set-resources"][job["name"]]
        assert enforced_mib(job) == request["mem_mb"] < 1400 / 2
        assert job["allocation"]["seconds"] == 60 * request["runtime"] < 7200 / 2
        assert job["allocation"]["cpus"] == profile["set-threads"][job["name"]]
