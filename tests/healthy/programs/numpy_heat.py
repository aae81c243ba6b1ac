"""Solves the heat equation, filling an array of snapshots that it allocated at the start."""

import numpy as np

steps, size = 1500, 500
field = np.random.default_rng(0).random((size, size))
snapshots = np.zeros((steps // 25, size, size))
for step in range(steps):
    around = sum(np.roll(field, shift, axis) for shift in (1, -1) for axis in (0, 1))
    field += 0.2 * (around - 4 * field)
    if step % 25 == 0:
        snapshots[step // 25] = field
np.save("variance.npy", snapshots.var(axis=(1, 2)))
