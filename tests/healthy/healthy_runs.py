"""Runs the healthy programs, and keeps their recordings."""

import contextlib
import io
import lzma
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from harness import ROOT, jobgauge
from healthy_programs import PROGRAMS
from replay import without_this_machine

HERE = Path(__file__).resolve().parent
INSTALLED = ROOT / "build/healthy"
# Holds PROGRAM/LOAD-N.jg, as the archive does.
LATEST = ROOT / "build/healthy-runs"
ARCHIVE = ROOT / "tests/data/healthy.tar.xz"
LOADS = ("idle", "busy")
FULL_RUNS = 5
RUNS = int(os.environ.get("HEALTHY_RUNS", FULL_RUNS))
# Threads that spin at a barrier take many times longer beside a neighbour.
LONGEST_SECONDS = 600


def chosen(variable, choices):
    """The choices that the variable names, with commas between them. All if it is not set."""
    names = os.environ[variable].split(",") if os.environ.get(variable) else list(choices)
    if unknown := set(names) - set(choices):
        raise ValueError(f"{variable} has {sorted(unknown)}; choose from {', '.join(choices)}")
    return names


def folder_on_disk():
    """Not in /tmp, which may be memory."""
    return tempfile.TemporaryDirectory(dir=ROOT / "build")


@contextlib.contextmanager
def busy_neighbour():
    command = [sys.executable, HERE / "busy_neighbour.py"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with folder_on_disk() as folder, subprocess.Popen(command, cwd=folder, **pipes) as neighbour:
        assert neighbour.stdout.readline() == b"started\n"
        yield


def record_once(program, path):
    with folder_on_disk() as folder:
        shutil.copytree(HERE / "programs", folder, dirs_exist_ok=True)
        os.chmod(folder, 0o777)  # PostgreSQL runs as another user.
        # Nothing else is passed on: OMP_NUM_THREADS, for one, would change the programs.
        search = f"{INSTALLED}/bin:{os.environ['PATH']}"
        environment = {"PATH": search, "HOME": folder, "TMPDIR": folder, "LANG": "C.UTF-8"}
        options = {"cwd": folder, "env": environment, "timeout": LONGEST_SECONDS}
        done = jobgauge(
            "run", "-o", path, "--threshold", "stalled=2", "--", *PROGRAMS[program], **options
        )
    assert done.returncode == 0, done.stderr


def record(program, load):
    """Replaces the program's latest recordings under that load."""
    assert INSTALLED.is_dir(), "run tools/healthy first"
    (LATEST / program).mkdir(parents=True, exist_ok=True)
    for earlier in (LATEST / program).glob(f"{load}-*.jg"):
        earlier.unlink()
    with busy_neighbour() if load == "busy" else contextlib.nullcontext():
        for run in range(1, RUNS + 1):
            record_once(program, LATEST / program / f"{load}-{run}.jg")


def keep_latest():
    """Replaces the archive. It takes every run, whatever was found in it."""
    loads = chosen("HEALTHY_LOAD", LOADS)
    runs = [f"{load}-{run}.jg" for load in loads for run in range(1, RUNS + 1)]
    names = [f"{program}/{run}" for program in PROGRAMS for run in runs]
    if missing := [name for name in names if not (LATEST / name).exists()]:
        sys.exit(f"{LATEST} lacks {len(missing)} recordings, such as {missing[0]}")
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name in names:
            data = without_this_machine((LATEST / name).read_bytes())
            assert bytes(ROOT) not in data, f"{name} holds a path of this machine"
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    ARCHIVE.write_bytes(lzma.compress(packed.getvalue(), preset=9 | lzma.PRESET_EXTREME))
    print(f"{ARCHIVE}: {len(names)} recordings in {ARCHIVE.stat().st_size:,} bytes")


def unpack_kept(folder):
    with tarfile.open(ARCHIVE) as archive:
        for member in archive:
            path = folder / member.name
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(archive.extractfile(member).read())
