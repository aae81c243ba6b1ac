"""Dense linear algebra: least squares, eigenvalues and an SVD."""

import numpy as np

rng = np.random.default_rng(0)
A = rng.normal(size=(8000, 1900))
b = A @ rng.normal(size=1900) + rng.normal(size=8000)
covariance = A.T @ A
print(np.linalg.lstsq(A, b)[1])
print(np.linalg.eigh(covariance)[0][-1])
print(np.linalg.svd(A[:1900], compute_uv=False)[0])
