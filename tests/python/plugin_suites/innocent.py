"""None of these adds as much as its limit."""

import mmap
import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import jobgauge
import scenes
from scenes import LIMIT, MIB, SIZE, until_read

pytestmark = pytest.mark.max_memory(LIMIT)
left = []


def test_it_has_no_company():
    assert threading.active_count() == 1
    assert Path(f"/proc/self/task/{os.getpid()}/children").read_text() == ""
    links = [os.readlink(path) for path in Path("/proc/self/fd").iterdir() if path.exists()]
    assert [link for link in links if link.startswith(("socket:", "/memfd:"))] == []
    assert "JOBGAUGE_MARKS" not in os.environ


@pytest.fixture(scope="session")
def big():
    return b"x" * SIZE


@pytest.fixture
def own():
    return b"x" * SIZE


def test_fixtures(big, own):
    until_read()


@pytest.fixture(scope="module")
def segment():
    with open(os.memfd_create("segment"), "w+b") as file:
        file.write(b"x" * SIZE)
        yield file


def test_mapping_shared_memory_that_was_there(segment):
    with mmap.mmap(segment.fileno(), SIZE) as memory:
        assert memory.find(b"y") < 0
        until_read()


def start_waiting(*wrapper):
    command = [*wrapper, sys.executable, "-S", scenes.__file__, "when-asked"]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)


@pytest.fixture(scope="session")
def server():
    return start_waiting()


def test_the_child_of_a_session_fixture(server):
    assert server.communicate(b"\n")[0] == b"done\n"


def test_leaving_processes():
    later = 'read line; echo | setsid --fork "$@"'
    left.extend([start_waiting(), start_waiting("sh", "-c", later, "sh")])


@pytest.mark.parametrize("kind", ["a child", "its daemon"])
def test_what_an_earlier_test_left(kind):
    assert left.pop(0).communicate(b"\n")[0] == b"done\n"


def test_a_mapped_file():
    with open(os.environ["FILE_ON_DISK"], "rb") as file:
        memory = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
    with memory:
        assert len(memory) > SIZE
        assert memory.find(b"nothing of the kind") < 0
        until_read()


def test_churn():
    for _ in range(20):
        assert b"x" * (8 * MIB)


def test_its_own_tracker(tmp_path):
    with jobgauge.track(tmp_path / "own.jg") as run, jobgauge.phase("step"):
        until_read()
    assert [phase["name"] for phase in run.summary()["phases"]] == ["step"]


def test_capfd(capfd):
    os.write(1, b"only this")
    assert capfd.readouterr() == ("only this", "")


def test_pytester(pytester):
    pytester.makepyfile("import pytest\n@pytest.mark.max_memory('1G')\ndef test_inner(): pass")
    pytester.inline_run("-p", "pytest_jobgauge").assertoutcome(passed=1)
