"""Python jobs that grow, with and without a leak: `jobs.py NAME`.

Most go by the clock, so that they keep their shape on a loaded machine.
"""

import ctypes
import mmap
import os
import sqlite3
import sys
import threading
import time

MIB = 1 << 20
SECONDS = 6


def steps(count, seconds=SECONDS):
    start = time.monotonic()
    for step in range(count):
        time.sleep(max(start + seconds * step / count - time.monotonic(), 0))
        yield step


def gather(seconds=SECONDS):
    return [b"x" * (MIB // 4) for _ in steps(480, seconds)]


def in_forks(count, work):
    for _ in range(count):
        if os.fork() == 0:
            work()
            os._exit(0)
    for _ in range(count):
        os.wait()


def leak():
    gather()


def leak_in_four_rounds():
    kept = []
    for _ in range(4):
        kept += [time.sleep(0.0125) or b"x" * (MIB // 4) for _ in range(60)]
        kept += [time.sleep(0.0125) or b"y" * (MIB // 4) for _ in range(60)]


def build_in_stages():
    inputs = [time.sleep(0.0125) or b"x" * (MIB // 4) for _ in range(160)]
    features = [time.sleep(0.0125) or b"y" * (MIB // 4) for _ in range(160)]
    results = [time.sleep(0.0125) or b"z" * (MIB // 4) for _ in range(160)]
    return inputs, features, results


class SlowToUnload:
    def __del__(self, sleep=time.sleep):
        sleep(0.7)


def leak_and_exit_slowly():
    """As with PyTorch, the interpreter lives on after main() has let go of the leak."""
    sys.modules["library"] = SlowToUnload()
    gather(seconds=2 * SECONDS)


def leak_in_thread():
    """glibc gives a thread its address space 64 MiB at a time."""
    malloc = ctypes.CDLL(None).malloc
    malloc.restype = ctypes.c_void_p

    def work():
        for _ in steps(1000):
            ctypes.memset(malloc(50_000), 1, 50_000)

    threading.Thread(target=work).start()


def leak_in_one_buffer():
    log = bytearray()
    for _ in steps(480):
        log += b"x" * (MIB // 4)


def leak_beside_a_reserve():
    _untouched = mmap.mmap(-1, 1024 * MIB, mmap.MAP_PRIVATE)
    gather()


def leak_segments():
    held = []
    for _ in steps(120):
        held.append(mmap.mmap(-1, MIB))
        held[-1].write(b"x" * MIB)


def free_and_sleep():
    gather()
    time.sleep(1)


def free_and_compute():
    gather()
    end = time.monotonic() + 1
    while time.monotonic() < end:
        pass


def fill_array():
    import numpy

    results = numpy.empty((600, MIB // 16))
    for step in steps(len(results), 2 * SECONDS):
        results[step] = numpy.random.rand(8, MIB // 16).mean(axis=0)


def fill_segment():
    pool = mmap.mmap(-1, 120 * MIB)
    for _ in steps(480):
        pool.write(b"x" * (MIB // 4))


def fill_in_forks():
    def work():
        buffer = mmap.mmap(-1, 60 * MIB, mmap.MAP_PRIVATE)
        for _ in steps(240):
            buffer.write(b"x" * (MIB // 4))

    in_forks(2, work)


def fill_page_cache():
    database = sqlite3.connect("data.db")
    database.executescript("pragma cache_size=-200000; pragma synchronous=off; create table t(v)")
    for _ in steps(480):
        database.executemany("insert into t values (zeroblob(1000))", [()] * 250)
        database.commit()


def fork_and_allocate():
    _data = b"x" * (100 * MIB)

    def work():
        _fresh = b"y" * (100 * MIB)
        time.sleep(3)

    in_forks(2, work)


def fork_and_replace():
    """The workers drop what they inherited, and take as much again."""
    data = [b"x" * 16384 for _ in range(6400)]

    def work():
        data.clear()
        data.extend(b"y" * 16384 for _ in range(6400))
        time.sleep(3)

    in_forks(2, work)


def fork_and_reuse_heap():
    """The parent has freed much of its heap, which malloc hands out again in the worker."""
    data = [b"x" * 16000 for _ in range(8000)]
    del data[:-1]

    def work():
        _fresh = [b"y" * 16000 for _ in range(8000)]
        time.sleep(3)

    in_forks(1, work)


def fork_and_count():
    """Only reference counts change, on the heap and beside a temporary array."""
    data = [b"x" * size for size in (100, 1000) for _ in range(80_000)]

    def work():
        bytearray(20 * MIB)
        for step in steps(20, 2):
            sum(map(len, data[step::20]))
        time.sleep(1)

    in_forks(2, work)


def fork_and_overwrite():
    data = mmap.mmap(-1, 100 * MIB, mmap.MAP_PRIVATE)

    def write(byte):
        data.seek(0)
        for _ in steps(100, 1):
            data.write(byte * MIB)
        time.sleep(1)

    write(b"x")
    in_forks(2, lambda: write(b"y"))


def fork_and_outlive():
    """The parent drops its data after the fork, while the workers take and free their own."""
    data = [b"x" * (100 * MIB)]
    if os.fork() == 0:
        for _ in steps(6, 3):
            _fresh = b"y" * (60 * MIB)
        os._exit(0)
    time.sleep(1)
    data.clear()
    os.wait()


def fork_and_both_allocate():
    def work():
        _fresh = b"y" * (150 * MIB)
        for _ in steps(6, 3):
            _more = b"y" * (40 * MIB)

    if os.fork() == 0:
        work()
        os._exit(0)
    work()
    os.wait()


def fork_and_refill():
    """The workers replace what they inherited piece by piece, so their size never changes."""
    data = [b"x" * (40 * MIB) for _ in range(4)]

    def work():
        for step in steps(len(data), 2):
            data[step] = b"y" * (40 * MIB)
        time.sleep(1)

    in_forks(2, work)


if __name__ == "__main__":
    globals()[sys.argv[1]]()
