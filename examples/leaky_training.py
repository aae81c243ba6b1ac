"""A job in the shape of a training run, whose loader workers cache every batch and never stop.

    jobgauge run --python --memory-limit 1G -- python3 examples/leaky_training.py

It fits a line for a minute, and ends near that limit. The picture in the manual is its page.
"""

import multiprocessing
import os
import random
import tempfile
import time
import zlib

import jobgauge

MIB = 1 << 20
EPOCHS, STEPS, WORKERS = 5, 50, 2
STEP_SECONDS = 0.24  # as if it waited for an accelerator

dataset: list[bytes] = []
cache: list[bytes] = []


def make_batch(shard: int) -> list[tuple[float, float]]:
    cache.append(dataset[shard][:MIB])
    zlib.compress(cache[-1])
    return [(x, 3 * x + random.gauss(0, 0.2)) for x in (random.random() for _ in range(2000))]


def learn(slope: float, batch: list[tuple[float, float]]) -> float:
    errors = [(slope * x - y, x) for x, y in batch]
    jobgauge.gauge("loss", sum(error**2 for error, _ in errors) / len(batch))
    return slope - 0.02 * sum(error * x for error, x in errors) / len(batch)


def save_checkpoint() -> None:
    state = b"".join(dataset[:8])
    with tempfile.TemporaryFile(dir=".") as file:
        file.write(state[: 32 * MIB])
        os.fsync(file.fileno())
        time.sleep(0.5)


def main() -> None:
    with jobgauge.phase("load"):
        for shard in range(16):
            dataset.append(bytes([shard]) * (16 * MIB))
            time.sleep(0.2)
    slope = 0.0
    with multiprocessing.get_context("fork").Pool(WORKERS) as loaders:
        for epoch in range(EPOCHS):
            with jobgauge.phase("epoch", number=epoch):
                for _ in range(STEPS):
                    due = time.monotonic() + STEP_SECONDS
                    for batch in loaders.map(make_batch, random.sample(range(16), WORKERS)):
                        slope = learn(slope, batch)
                    time.sleep(max(due - time.monotonic(), 0))
            with jobgauge.phase("checkpoint"):
                save_checkpoint()


if __name__ == "__main__":
    main()
