"""Work that a real Slurm, Open MPI and MPICH run outside the job's process tree."""

import shutil
import subprocess

import pytest

import spec
from harness import ROOT

FOLDER = ROOT / "build/guest-two-nodes"
ALLOCATION = 8

WARNINGS = {
    "script": "use `srun -N2 -n2 jobgauge run -- samples 2`",
    "hydra-one-node": "mpiexec.hydra started its ranks through srun",
    "openmpi-here": None,  # although it has a daemon on the other node
    "step": None,
    "driver": None,
}


@pytest.fixture(scope="module", autouse=True)
def played():
    shutil.rmtree(FOLDER, ignore_errors=True)
    command = ["tests/system/in-guest", "--timeout", "900", "--out", FOLDER]
    subprocess.run([*command, "tests/system/two-nodes"], cwd=ROOT, check=True)


def fields_of(case, kind):
    (path,) = (FOLDER / case).glob("jobgauge-runs/*.jg")
    records = spec.records(path.read_bytes())
    return [payload.fields() for found, payload, _ in records if found == kind]


def test_ranks_outside_the_tree_are_named():
    for case, warning in WARNINGS.items():
        printed = (FOLDER / case / "stderr").read_text()
        topics = [note["topic"] for note in fields_of(case, spec.NOTE)]
        assert printed.count("jobgauge: warning") == topics.count(b"elsewhere") == bool(warning), (
            case
        )
        assert not warning or warning in printed


def test_only_the_driver_has_a_launcher_beside_it():
    found = {case: fields_of(case, ALLOCATION)[-1].get("launches_beside") for case in WARNINGS}
    one_node = {"hydra-one-node": None}
    assert found == dict.fromkeys(WARNINGS, 0) | one_node | {"driver": 1}
