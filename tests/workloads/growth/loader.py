"""A DataLoader whose workers read a million paths: `loader.py list|frozen|numpy`."""

import gc
import sys
import time

import numpy
import torch.utils.data

COUNT, BATCH = 1_000_000, 5000


def make_paths(kind):
    names = (f"/data/images/train/{number:040}.jpg" for number in range(COUNT))
    if kind == "numpy":
        return numpy.fromiter(names, "S64", COUNT)
    return list(names)


class Batches(torch.utils.data.Dataset):
    def __init__(self, paths):
        self.paths = paths

    def __len__(self):
        return COUNT // BATCH

    def __getitem__(self, first):
        time.sleep(0.02)
        return sum(self.paths[number] is not None for number in range(first, COUNT, len(self)))


batches = Batches(make_paths(sys.argv[1]))
if sys.argv[1] == "frozen":
    gc.freeze()
sum(torch.utils.data.DataLoader(batches, None, num_workers=2, multiprocessing_context="fork"))
