"""Writes a signal to a file, maps it, and averages its spectrum."""

import numpy as np

rng = np.random.default_rng(0)
np.save("signal.npy", rng.standard_normal((1100, 65_536), dtype=np.float32))

signal = np.load("signal.npy", mmap_mode="r")
for window in (np.hanning, np.hamming, np.blackman, np.bartlett):
    taper = window(signal.shape[1])
    print(sum(np.abs(np.fft.rfft(row * taper)) ** 2 for row in signal).argmax())
