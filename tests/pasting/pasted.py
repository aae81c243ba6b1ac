"""Submits the scripts under a real Slurm, twice, and judges what came of it."""

import lzma
import re
import shutil
import subprocess
import tarfile
from pathlib import Path

from batch_scripts import SCRIPTS

from harness import MIB, ROOT, report
from replay import without_this_machine

ARCHIVE = ROOT / "tests/data/pasted.tar.xz"
MOST_EXCESS = 1.3


def play(folder, hyperthreads):
    """On a node of four CPUs. Leaves a folder for each script, as tests/pasting/paste says."""
    shutil.rmtree(folder, ignore_errors=True)
    for name, script in SCRIPTS.items():
        if script.hyperthreads == hyperthreads:
            (folder / name).mkdir(parents=True)
            (folder / name / "job.sbatch").write_text(script.text())
    cores, threads = (2, 2) if hyperthreads else (4, 1)
    guest = [ROOT / "tests/system/in-guest", "--smp", f"4,cores={cores},threads={threads}"]
    script = f"CORES={cores} THREADS={threads} GPUS=2 tests/pasting/paste"
    subprocess.run([*guest, "--timeout", "3000", "--out", folder, script], cwd=ROOT, check=True)


def given_mib(folder):
    """The limit of the job's cgroup, as the kernel had it."""
    job_id = report(folder)["job_id"]
    return report("--job", job_id, folder)["allocation"]["memory_bytes"] / MIB


def check(name, folder):
    """Returns the line that was pasted, and the memory that it gave over the need."""
    script, first, again = SCRIPTS[name], folder / "first", folder / "again"
    pasted = (folder / "pasted").read_text().strip()
    assert report(first / "jobgauge-runs")["outcome"]["kind"] == script.ends
    assert report(first / "jobgauge-runs")["advice"]["line"] == pasted
    assert re.fullmatch(rf"#SBATCH {script.advised} --time=\S+", pasted)
    assert (again / "refusal").read_text() == ""
    assert set((again / "states").read_text().split()) == {"JobState=COMPLETED"}
    steps = report(again / "jobgauge-runs")["submission"]
    last_attempt = max(step["restarts"] for step in steps)
    assert {step["outcome"] for step in steps if step["restarts"] == last_attempt} == {"success"}
    excess = given_mib(again / "jobgauge-runs") / script.mib
    assert 1 <= excess <= MOST_EXCESS
    return pasted, excess


def keep(*folders):
    with (
        lzma.open(ARCHIVE, "wb", preset=9) as packed,
        tarfile.open(fileobj=packed, mode="w") as kept,
    ):
        for folder in folders:
            for path in sorted(folder.rglob("*")):
                if path.suffix == ".jg":
                    path.write_bytes(without_this_machine(path.read_bytes()))
                if path.suffix == ".jg" or path.name in ("pasted", "refusal", "states"):
                    kept.add(path, path.relative_to(folder))


def unpack_kept(name):
    with tarfile.open(ARCHIVE) as kept:
        for member in kept:
            if member.name.startswith(f"{name}/"):
                Path(member.name).parent.mkdir(parents=True, exist_ok=True)
                Path(member.name).write_bytes(kept.extractfile(member).read())
    return Path(name)
