"""Ways to read a file that is larger than the job's memory: `paging.py NAME FILE`."""

import itertools
import mmap
import os
import random
import sqlite3
import sys
import time

MIB = 1 << 20
SECONDS = 8


def for_a_while(least_steps):
    """However slow the machine, it gets past the first reading of the file."""
    end = time.monotonic() + SECONDS
    for step in itertools.count():
        if step >= least_steps and time.monotonic() > end:
            return
        yield step


def paced(items):
    """Spreads the items over the job's time, so that even a fast disk leaves a job to judge."""
    start = time.monotonic()
    for number, item in enumerate(items):
        if (early := start + SECONDS * number / len(items) - time.monotonic()) > 0.01:
            time.sleep(early)
        yield item


def mapped(file, size=0, offset=0):
    return mmap.mmap(file, size, prot=mmap.PROT_READ, offset=offset)


def read_once(file, size):
    for offset in paced(range(0, size, MIB)):
        os.pread(file, MIB, offset)


def map_backwards(file, size):
    """Little is read ahead, so it takes many faults."""
    data = mapped(file)
    for offset in paced(range(size - 1, 0, -4 * mmap.PAGESIZE)):
        data[offset]


def map_in_pieces(file, size):
    piece = 2 * MIB
    for offset in paced(range(0, size - piece + 1, piece)):
        with mapped(file, piece, offset) as data:
            data[:: mmap.PAGESIZE]


def map_in_order(file, size):
    data = mapped(file)
    for offset in paced(range(0, size, MIB)):
        data[offset : offset + MIB : mmap.PAGESIZE]


def read_again(file, size):
    for _ in for_a_while(1200):
        os.pread(file, 64 << 10, random.randrange(size) & -(64 << 10))


def read_when_squeezed(file, size):
    """Its own memory leaves the cache too little room for the part that it keeps reading."""
    _held = b"x" * (10 * MIB)
    read_again(file, size // 5)


def read_when_throttled(file, size):
    """The same above memory.high, where no cache is left at all."""
    _held = b"x" * (16 * MIB)
    for number in for_a_while(0):
        os.pread(file, 64 << 10, number % 16 * (64 << 10))


def read_in_epochs(file, size):
    for number in for_a_while(120):
        os.pread(file, MIB, number * MIB % size)


def query(file, size):
    database = sqlite3.connect(f"file:{sys.argv[2]}?mode=ro&immutable=1", uri=True)
    database.execute(f"pragma mmap_size={size}")
    (rows,) = database.execute("select max(rowid) from t").fetchone()
    for _ in for_a_while(1200):
        database.execute("select v from t where rowid = ?", [random.randrange(rows)]).fetchone()


def outgrow(_file, _size):
    """Takes more than memory.high, and reads nothing."""
    held = [b"x" * (16 * MIB)]
    for _ in for_a_while(0):
        held.append(b"x" * (MIB // 8))


if __name__ == "__main__":
    descriptor = os.open(sys.argv[2], os.O_RDONLY)
    globals()[sys.argv[1]](descriptor, os.fstat(descriptor).st_size)
