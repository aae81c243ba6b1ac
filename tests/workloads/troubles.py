"""Jobs that have a finding, and close ones that have none: `troubles.py NAME [NUMBER...]`.

Each goes by the clock, so that it keeps its shape on a loaded machine.
"""

import ctypes
import hashlib
import mmap
import os
import sys
import threading
import time
from pathlib import Path

MIB = 1 << 20
SECONDS = 5
LIBRARY = Path(__file__).resolve().parents[2] / "build/libjobgauge.so.1"


def moments(seconds=SECONDS):
    start = time.monotonic()
    while (now := time.monotonic() - start) < seconds:
        yield now
        time.sleep(0.02)


def touched(size):
    memory = mmap.mmap(-1, size, mmap.MAP_PRIVATE)
    memory.madvise(mmap.MADV_NOHUGEPAGE)
    write_to(memory, 0, size)
    return memory


def write_to(memory, start, end):
    memory[start : end : mmap.PAGESIZE] = b"x" * len(range(start, end, mmap.PAGESIZE))


def follow(mib_at):
    held = []
    for now in moments():
        wanted = int(mib_at(now))
        del held[wanted:]
        held += [touched(MIB) for _ in range(wanted - len(held))]


def in_workers(count, work):
    for _ in range(count):
        if os.fork() == 0:
            Path("/proc/self/comm").write_text("loader")
            work()
            os._exit(0)
    for _ in range(count):
        os.wait()


def leak():
    marks = ctypes.CDLL(str(LIBRARY))
    marks.jobgauge_phase_begin(b"load")
    held = [touched(8 * MIB)]
    marks.jobgauge_phase_end()
    marks.jobgauge_phase_begin(b"train")
    for now in moments():
        held += [touched(MIB) for _ in range(int(12 * now) + 1 - len(held))]
    marks.jobgauge_phase_end()


def leak_in_workers():
    _larger_but_steady = touched(80 * MIB)
    in_workers(2, lambda: follow(lambda now: 6 * now))


def plateau():
    follow(lambda now: 20 * min(now, 3))


def sawtooth():
    follow(lambda now: 30 * (now % 1.7))


def forks(writes):
    shared = touched(64 * MIB)

    def work():
        for now in moments(4):
            end = min(int(now * 20), 64) * MIB
            if writes:
                write_to(shared, 0, end)
            else:
                shared[0 : end : mmap.PAGESIZE]

    in_workers(2, work)


def threads(busy, asleep=0):
    for _ in range(busy):
        work = ("sha256", b"", b"", 1 << 30)
        threading.Thread(target=hashlib.pbkdf2_hmac, args=work).start()
    for _ in range(asleep):
        threading.Thread(target=time.sleep, args=[60]).start()
    time.sleep(4)
    os._exit(0)


def writer(waits):
    """Four threads write all the time: through to the disk, or to the cache."""

    def work(name):
        file = os.open(name, os.O_WRONLY | os.O_CREAT | (os.O_DIRECT | os.O_SYNC) * waits)
        block = touched(8 * MIB if waits else mmap.PAGESIZE)
        while True:
            os.pwrite(file, block, 0)
            time.sleep(0 if waits else 0.01)

    for number in range(4):
        threading.Thread(target=work, args=[f"data{number}"]).start()
    time.sleep(4)
    os._exit(0)


def allocator(allocated, reserved, split, counted, leak=0):
    """Holds so many MiB on a busy GPU, and tells of them as the hook for PyTorch does."""
    import jobgauge._native

    for step in range(SECONDS * 5):
        more = leak * step
        with open("gpus", "a") as scenario:
            scenario.write(f"0.used={counted + more}\n0.compute={os.getpid()}:{counted + more}\n")
        figures = (allocated + more, reserved + more, allocated + more, split, allocated + more)
        jobgauge._native.publish_allocator(
            "pytorch", "gpu0", "", *(mib * MIB for mib in figures), -1, -1
        )
        time.sleep(0.2)


if __name__ == "__main__":
    globals()[sys.argv[1]](*map(int, sys.argv[2:]))
