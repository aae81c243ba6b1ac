"""Real programs that share memory, against their summed PSS and the blocks of their files."""

import contextlib
import ctypes
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from harness import MIB, RUN, report, started, unshared, wait_until

# Each job prints its pid when it has got to its peak, and stays there until the file `end` exists.
HOLD = """
    os.write(1, b"%d\\n" % os.getpid())
    while not os.path.exists("end"):
        time.sleep(0.05)
"""

DATA_LOADER = f"""
import os, time, torch

class Images(torch.utils.data.Dataset):
    def __len__(self):
        return 16 * 8

    def __getitem__(self, index):
        return torch.ones(1).expand(1 << 20)

if __name__ == "__main__":
    loader = torch.utils.data.DataLoader(Images(), batch_size=8, num_workers=2, prefetch_factor=8)
    batches = iter(loader)
    {HOLD}
    assert [batch.nbytes for batch in batches] == [32 << 20] * 16
"""

SHARED_MEMORY = f"""
import multiprocessing, os, time
from multiprocessing.shared_memory import SharedMemory

def touch(name, first_mib, last_mib):
    global block
    block = SharedMemory(name)
    for at in range(first_mib << 20, last_mib << 20, 4096):
        block.buf[at] = 1

if __name__ == "__main__":
    block = SharedMemory(create=True, size=1024 << 20)
    context = multiprocessing.get_context("spawn")
    # No process maps the pages that this one leaves behind.
    filler = context.Process(target=touch, args=(block.name, 0, 300))
    filler.start()
    filler.join()
    pools = [context.Pool(1) for _ in range(2)]
    for pool in pools:
        pool.apply(touch, (block.name, 200, 400))
    {HOLD}
    for pool in pools:
        pool.terminate()
    block.unlink()
"""

# The handles are those of MPICH's ABI.
MPI_RANK = f"""
import os, time
from ctypes import CDLL, byref, c_int, c_ssize_t, c_void_p, memset

WORLD, NO_INFO = 0x44000000, 0x1C000000
if __name__ == "__main__":
    mpi = CDLL("libmpich.so.12")
    mpi.MPI_Init(None, None)
    size = c_ssize_t(300 << 20 if os.environ["PMI_RANK"] == "0" else 0)
    start, window = c_void_p(), c_int()
    mpi.MPI_Win_allocate_shared(size, 1, NO_INFO, WORLD, byref(start), byref(window))
    mpi.MPI_Win_shared_query(window, 0, byref(size), byref(c_int()), byref(start))
    memset(start, 1, size.value)
    mpi.MPI_Barrier(WORLD)
    {HOLD}
    mpi.MPI_Win_free(byref(window))
    mpi.MPI_Finalize()
"""

JAVA = """
public class Heap {
    public static void main(String[] arguments) throws Exception {
        byte[][] arrays = new byte[2400][];
        // Up to Java 20, each collection moves the program to another mapping of the same heap.
        for (int round = 0; round < 3; round++) {
            for (int i = 0; i < arrays.length; i++) {
                if (arrays[i] == null)
                    arrays[i] = new byte[200_000];
                java.util.Arrays.fill(arrays[i], (byte) round);
            }
            System.gc();
        }
        System.out.println(ProcessHandle.current().pid());
        while (!new java.io.File("end").exists())
            Thread.sleep(50);
        java.lang.ref.Reference.reachabilityFence(arrays);
    }
}
"""


def with_descendants(pids):
    for pid in pids:
        yield pid
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                yield from with_descendants(children.read_text().split())


def files_in_memory(pids):
    """The bytes of each that is open, by device and inode."""
    # conda-forge's Python is built without os.memfd_create.
    with open(ctypes.CDLL(None).memfd_create(b"any", 0)) as memfd:
        devices = {os.fstat(memfd.fileno()).st_dev, os.stat("/dev/shm").st_dev}
    files = {}
    for pid in with_descendants(pids):
        for link in Path(f"/proc/{pid}/fd").iterdir():
            with contextlib.suppress(FileNotFoundError):
                if (status := link.stat()).st_dev in devices:
                    files[status.st_dev, status.st_ino] = status.st_blocks * 512
    return files


def bytes_held(pids):
    """PSS misses the pages of a file that nobody maps, so an open file counts by its blocks."""
    files = files_in_memory(pids)
    kib = 0
    for pid in with_descendants(pids):
        rollup = Path(f"/proc/{pid}/smaps_rollup").read_text()
        kib += sum(map(int, re.findall(r"Pss_(?:Anon|Shmem): +(\d+)", rollup)))
        mappings = Path(f"/proc/{pid}/smaps").read_text()
        for major, minor, inode, pss in re.findall(
            r"^\w+-\w+ \S+ \w+ (\w+):(\w+) (\d+) .*?^Pss: +(\d+)", mappings, re.M | re.S
        ):
            kib -= int(pss) * ((os.makedev(int(major, 16), int(minor, 16)), int(inode)) in files)
    return kib * 1024 + sum(files.values())


def wait_for_samples(ranks):
    def counts():
        paths = sorted(Path("jobgauge-runs").glob("*.jg"))
        return len(paths) == ranks and [report(path)["recorder"]["samples"] for path in paths]

    before = wait_until(counts)
    wait_until(lambda: all(now >= then + 3 for now, then in zip(counts(), before, strict=True)))


def check_peak(command, *, at_least_mib, ranks=1, files_mib=0):
    """`files_mib` is what the job's files are still to grow to when it says that it is ready."""
    # Beside another process the cgroup's count is not the job's, on any machine.
    with started(["sleep", "600"]), started(command, stdin=subprocess.DEVNULL) as job:
        try:
            pids = [int(job.stdout.readline()) for _ in range(ranks)]
            wait_until(lambda: sum(files_in_memory(pids).values()) >= files_mib * MIB)
            wait_for_samples(ranks)
            truth = bytes_held(pids)
        finally:
            # Killed, the job would leave its files in /dev/shm.
            Path("end").touch()
            print(*job.communicate())
    assert job.returncode == 0
    assert truth > at_least_mib * MIB
    found = report()
    assert found["memory"]["source"] != "cgroup"
    assert found["memory"]["peak_bytes"] == pytest.approx(truth, rel=0.05)
    mapped = found["memory"]["mapped_file_peak_bytes"]
    assert truth <= found["advice"]["memory_bytes"] <= 1.3 * (truth + mapped) + 32 * MIB
    return found


def python(source):
    Path("job.py").write_text(source)
    return [*RUN, sys.executable, "job.py"]


def test_the_batches_in_a_data_loaders_queue_count():
    check_peak(python(DATA_LOADER), at_least_mib=600, files_mib=512)


def test_a_block_of_shared_memory_counts_as_far_as_it_is_filled():
    check_peak(python(SHARED_MEMORY), at_least_mib=400)


def test_a_heap_that_zgc_maps_three_times_counts_once():
    Path("Heap.java").write_text(JAVA)
    java = ["java", "-XX:+UseZGC", "-Xmx600m", "-XX:-UsePerfData", "Heap.java"]
    check_peak([*RUN, *java], at_least_mib=460)


def test_a_window_that_two_mpi_ranks_share_counts_once():
    # MPICH listens on every interface.
    offline = [*unshared("--net"), "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    launcher = ["mpiexec.hydra", "-launcher", "fork", "-hosts", "127.0.0.1", "-n", "2"]
    found = check_peak([*offline, *launcher, *python(MPI_RANK)], at_least_mib=300, ranks=2)
    assert len(found["ranks"]) == 2
