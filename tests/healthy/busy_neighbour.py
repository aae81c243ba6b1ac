"""Another user's work: it loads every core, and churns memory and the current folder's disk.

It prints a line once it has started, and runs until its standard input is closed.
"""

import multiprocessing
import os
import sys
import time

MIB = 1 << 20


def spin():
    while True:
        pass


def churn_memory():
    while True:
        held = [b"x" * (64 * MIB) for _ in range(8)]
        time.sleep(0.5)
        held.clear()


def churn_disk():
    block = os.urandom(32 * MIB)
    while True:
        with open("churned", "w+b", buffering=0) as file:
            file.write(block)
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            file.seek(0)
            file.read()
        time.sleep(0.25)


if __name__ == "__main__":
    for work in [spin] * len(os.sched_getaffinity(0)) + [churn_memory, churn_disk]:
        multiprocessing.get_context("fork").Process(target=work, daemon=True).start()
    print("started", flush=True)
    sys.stdin.read()
