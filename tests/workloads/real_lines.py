"""Jobs of real libraries whose lines are known, as in lines.py: `real_lines.py SCENE`."""

import sys
import time


def merge():
    import numpy as np
    import pandas as pd

    rng = np.random.default_rng(0)
    keys = rng.integers(0, 20_000, 400_000)
    orders = pd.DataFrame({"key": keys, "price": rng.random(len(keys))})
    clicks = pd.DataFrame({"key": keys[::-1], "seconds": rng.random(len(keys))})
    joined = orders.merge(clicks, on="key")  # merge.peak
    print(joined.groupby("key").price.sum().max())


class Images:
    def __len__(self):
        return 240

    def __getitem__(self, index):
        import torch

        pixels = sorted((index * at) % 251 for at in range(60_000))  # loader.hot
        return torch.tensor(pixels[:64], dtype=torch.float32)


def loader():
    import torch

    model = torch.nn.Linear(64, 1)
    data = torch.utils.data.DataLoader(
        Images(), batch_size=8, num_workers=2, multiprocessing_context=sys.argv[2]
    )
    for _ in range(2):
        for batch in data:  # loader.waiting
            model(batch).sum().backward()


def tensor():
    import torch

    weights = torch.ones(50_000_000)  # tensor.builder
    time.sleep(0.2)
    print(torch.cat([weights, weights]).sum())  # tensor.peak


def array():
    import numpy as np

    time.sleep(0.2)
    print(np.ones(40_000_000).sum())  # array.peak


def segfault():
    import numpy as np

    beyond = np.lib.stride_tricks.as_strided(np.zeros(40_000_000), shape=(10**11,), strides=(8,))
    time.sleep(0.2)
    print(np.sin(beyond, out=beyond))  # segfault.victim


if __name__ == "__main__":
    globals()[sys.argv[1]]()
