"""A /dev/shm of a test's own, and commands that fill it."""

import os
import subprocess
import sys

import pytest

from harness import MIB, exported, started, unshared

FILL = "head -c 60m /dev/zero"


@pytest.fixture
def inside():
    """The start of a command that sees a /dev/shm of this test's own, and a tmpfs at `memory`."""
    os.mkdir("memory")
    script = "mount -t tmpfs none /dev/shm && mount -t tmpfs none memory && echo && exec sleep 120"
    with started([*unshared("--mount"), "sh", "-c", script]) as keeper:
        assert keeper.stdout.readline() == "\n"
        user = [] if os.getuid() == 0 else ["--user", "--preserve-credentials"]
        yield ["nsenter", f"--target={keeper.pid}", "--mount", *user, "--wd"]


def shell(inside, script):
    subprocess.run([*inside, "sh", "-c", script], check=True)


def python(code):
    return f"{sys.executable} -S -c 'import mmap, os, sys; {code}; print(flush=True); input()'"


def levels(name, device="tree"):
    lines = [x for x in exported() if (x["name"], x["device"]) == (name, device)]
    return [line["value"] / MIB for line in lines] or [0]
