"""Solves Poisson's equation by sparse LU factorisation."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

size = 550
line = sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(size, size))
factors = splu(sparse.kronsum(line, line).tocsc())
for source in np.random.default_rng(0).random((10, size * size)):
    print(factors.solve(source).max())
