"""Forked workers resample an array that they inherit, each into fresh memory."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import numpy as np

DATA = np.random.default_rng(0).lognormal(size=10_000_000)


def resampled_median(seed):
    return np.median(np.random.default_rng(seed).choice(DATA, len(DATA)))


if __name__ == "__main__":
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("fork")) as pool:
        print(np.percentile(list(pool.map(resampled_median, range(20))), [2.5, 97.5]))
