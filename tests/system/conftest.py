"""Boots a real kernel with each version of cgroups, and plays `scenes` in it."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from kernel_log import victims_in

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
VERSIONS = ["v1", "v2"]


class Guest:
    def __init__(self, version):
        self.version = version
        self.folder = ROOT / "build" / f"guest-{version}"
        shutil.rmtree(self.folder, ignore_errors=True)
        script = f"tests/system/scenes {os.environ.get('SCENES', '')}"
        options = ["--steady", "--cgroup", version, "--timeout", "1800", "--out", self.folder]
        self.process = subprocess.Popen([HERE / "in-guest", *options, script], cwd=ROOT)

    def text(self, name):
        return (self.folder / name).read_text()

    def status(self, name):
        return int(self.text(f"{name}.status"))

    def victims(self, group):
        return victims_in(self.folder / "kernel.log", group)

    def report(self, *names):
        paths = [self.folder / f"{name}.jg" for name in names]
        command = [ROOT / "build/jobgauge", "report", "--json", *paths]
        return json.loads(subprocess.check_output(command))


@pytest.fixture(scope="session")
def guests():
    (ROOT / "build/dataset").write_bytes(os.urandom(100 << 20))
    started = {version: Guest(version) for version in VERSIONS}
    assert [guest.process.wait() for guest in started.values()] == [0, 0]
    return started


@pytest.fixture(params=VERSIONS)
def guest(request, guests):
    return guests[request.param]
