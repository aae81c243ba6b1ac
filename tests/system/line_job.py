"""Runs out of memory at a known line: `line_job.py SCENE`."""

import os
import sys
import time

MIB = 1 << 20


class Dataset:
    def __init__(self):
        self.cache = []

    def __getitem__(self, index):
        self.cache.append(b"x" * (2 * MIB))  # leak
        time.sleep(0.05)


def leak():
    for count, _ in enumerate(Dataset()):
        if count == 43:  # The kernel takes no second victim while one of this priority exits.
            os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(1))


def worker():
    if os.fork() == 0:
        leak()
    os.wait()
    sys.exit(1)


def sudden():
    time.sleep(1)
    return b"x" * (400 * MIB)  # sudden


globals()[sys.argv[1]]()
