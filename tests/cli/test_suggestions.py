"""Each suggestion of the findings on memory and storage, tried on a real job.

test_paging.py tries more memory, in the guest.
"""

import concurrent.futures
import mmap
import os
import random
import subprocess
import time
from pathlib import Path

import pytest

from harness import MIB, ROOT, exported, track

GROWTH = ROOT / "tests/workloads/growth"

pytestmark = pytest.mark.soak


def copies(kind):
    found, _ = track(ROOT / "build/peers/bin/python", GROWTH / "loader.py", kind)
    most = max(line["value"] for line in exported() if line["name"] == "memory_copied")
    print(f"{kind}: copied {most // MIB} MiB, peak {found['memory']['peak_bytes'] // MIB} MiB")
    return most, "copy-on-write" in [finding["name"] for finding in found["findings"]]


def test_arrays_end_the_copying_and_gc_freeze_does_not():
    before, is_found = copies("list")
    assert is_found
    assert copies("frozen")[0] > 0.8 * before
    after, is_found = copies("numpy")
    assert (after < 0.25 * before, is_found) == (True, False)


def test_a_class_histogram_names_what_a_jvm_keeps():
    subprocess.run(["javac", "-d", ".", GROWTH / "Heap.java"], check=True)
    with subprocess.Popen(["java", "Heap", "leak", "600"]) as job:
        try:
            time.sleep(5)
            lines = subprocess.check_output(["jcmd", str(job.pid), "GC.class_histogram"], text=True)
        finally:
            job.kill()
    _, _, size, name, *_ = next(x for x in lines.splitlines() if " 1: " in x).split()
    assert (name, int(size) > 20 * MIB) == ("[B", True)


def test_object_size_names_what_r_keeps():
    largest = "cat(names(which.max(sapply(mget(ls()), object.size))))"
    script = f"commandArgs <- function(...) 'leak'; source('{GROWTH}/heap.R'); {largest}"
    assert subprocess.check_output(["Rscript", "-e", script], text=True) == "held"


def stored(name, size):
    with open(name, "wb") as file:
        file.write(os.urandom(size))
    return name


def forget(*names):
    os.sync()
    for name in names:
        with open(name, "rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def assert_faster(before, after, names=()):
    def seconds(work):
        forget(*names)
        start = time.monotonic()
        work()
        return time.monotonic() - start

    slow, fast = (min(seconds(work) for _ in range(3)) for work in (before, after))
    print(f"from {slow:.3f} s to {fast:.3f} s")
    assert fast < 0.9 * slow


def test_reading_a_mapped_file_in_order_first():
    name = stored("data", 32 * MIB)

    def look_up():
        with open(name, "rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
            data.madvise(mmap.MADV_RANDOM)
            for _ in range(10000):
                data[random.randrange(len(data))]

    def warm_and_look_up():
        subprocess.run(["cat", name], stdout=subprocess.DEVNULL, check=True)
        look_up()

    assert_faster(look_up, warm_and_look_up, [name])


def test_reading_fewer_files():
    small = [stored(f"small{number}", 8192) for number in range(2048)]
    large = stored("large", 8192 * 2048)
    assert_faster(
        lambda: [Path(name).read_bytes() for name in small], Path(large).read_bytes, [*small, large]
    )


def test_reading_ahead_in_threads():
    names = [stored(f"part{number}", MIB // 4) for number in range(512)]

    def read(name):
        return len(Path(name).read_bytes())

    def read_ahead():
        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            sum(pool.map(read, names))

    assert_faster(lambda: sum(map(read, names)), read_ahead, names)


def test_syncing_less_often():
    def write(pieces):
        with open("log", "wb", buffering=0) as file:
            for _ in range(pieces):
                file.write(bytes(2 * MIB // pieces))
                os.fsync(file.fileno())

    assert_faster(lambda: write(256), lambda: write(4))
