"""Each of these adds twice its limit, after a test that took more."""

import asyncio
import gc
import mmap
import multiprocessing
import os
import subprocess
import sys
import threading
import time
import unittest
from multiprocessing.shared_memory import SharedMemory

import pytest

import scenes
from scenes import LIMIT, MIB, SIZE, hold, until_read

pytestmark = pytest.mark.max_memory(LIMIT)
PROGRAM = [sys.executable, "-S", scenes.__file__]


def test_the_highest():
    hold(2 * SIZE)


def test_a_spike_below_that():
    hold()


def test_garbage_for_the_next():
    cycle = [b"x" * SIZE]
    cycle.append(cycle)


def test_after_garbage():
    gc.collect()
    hold()


def test_a_thread():
    thread = threading.Thread(target=hold)
    thread.start()
    thread.join()


def test_asyncio():
    async def main():
        hold()

    asyncio.run(main())


def test_a_subprocess():
    subprocess.run(PROGRAM, check=True)


def test_a_daemon():
    assert subprocess.check_output(["setsid", "--fork", *PROGRAM]) == b"done\n"


def test_a_forked_daemon():
    reading, writing = os.pipe()
    if not (child := os.fork()):
        os.setsid()
        if not os.fork():
            hold()
        os._exit(0)
    os.close(writing)
    os.waitpid(child, 0)
    os.read(reading, 1)


def test_forks_that_share_it():
    data = b"x" * SIZE
    with multiprocessing.get_context("fork").Pool(3):
        until_read()
    assert data


@pytest.mark.parametrize("turn", ["first", "again"])
def test_a_fork_server(turn):
    multiprocessing.set_forkserver_preload(["scenes", "_pytest.config"])
    worker = multiprocessing.get_context("forkserver").Process(target=hold)
    worker.start()
    worker.join()


@pytest.fixture
def pool():
    with multiprocessing.get_context("fork").Pool(1) as workers:
        yield workers


def test_in_the_pool_of_its_fixture(pool):
    pool.apply(hold)


def fill(memory):
    for at in range(0, SIZE, MIB):
        memory[at : at + MIB] = b"x" * MIB
    until_read()


def test_named_shared_memory():
    memory = SharedMemory(create=True, size=SIZE)
    fill(memory.buf)
    memory.close()
    memory.unlink()


def test_anonymous_shared_memory():
    with mmap.mmap(-1, SIZE) as memory:
        fill(memory)


@pytest.fixture(scope="session")
def late_data():
    return b"x" * SIZE


def test_around_a_session_fixture(request):
    first = b"x" * (SIZE // 2)
    request.getfixturevalue("late_data")
    hold(len(first))


def test_with_everything_mocked(monkeypatch, tmp_path):
    kept = test_with_everything_mocked.kept = [b"x" * SIZE]
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "environ", {})
    for name in ("os.read", "select.poll", "socket.socket", "json.loads"):
        monkeypatch.setattr(name, None)
    monkeypatch.setattr(time, "monotonic", lambda: 0)
    assert kept


class Old(unittest.TestCase):
    def test_unittest(self):
        hold()
