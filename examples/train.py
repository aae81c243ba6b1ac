"""A small job in the shape of a training run, for `make demo`.

It loads 400 MiB, forks four workers that share those pages, and then needs 300 MiB more for a
moment, in a child. Its true peak is therefore 700 MiB, plus the interpreters.
"""

import contextlib
import multiprocessing
import time
import zlib

MIB = 1 << 20
EPOCHS = 2
dataset: list[bytes] = []


def phase(name: str, **metadata: object) -> contextlib.AbstractContextManager[object]:
    """The job runs without the Python package too, and then has no phases."""
    try:
        import jobgauge
    except ImportError:
        return contextlib.nullcontext()
    return jobgauge.phase(name, metadata)


def learn_from(shard: int) -> int:
    return len(zlib.compress(dataset[shard]))


def save_checkpoint() -> int:
    checkpoint = b"x" * (300 * MIB)
    return zlib.crc32(checkpoint)


def main() -> None:
    with phase("load"):
        for shard in range(16):
            dataset.append(bytes([shard]) * (25 * MIB))
            time.sleep(0.05)
    context = multiprocessing.get_context("fork")
    with context.Pool(4) as workers:
        for epoch in range(EPOCHS):
            with phase("epoch", number=epoch):
                workers.map(learn_from, range(len(dataset)), chunksize=8)
    with phase("checkpoint"):
        saver = context.Process(target=save_checkpoint)
        saver.start()
        saver.join()
    time.sleep(0.5)


if __name__ == "__main__":
    main()
