"""Products through NumPy and SciPy, against NumPy's own integer arithmetic, and solvers."""

import multiprocessing

import numpy as np
from scipy import linalg
from scipy.linalg import blas

random = np.random.default_rng(1)
a, b = random.integers(-8, 9, (150, 70)), random.integers(-8, 9, (70, 40))


def product_is_right(dtype):
    return np.array_equal(a.astype(dtype) @ b.astype(dtype), a @ b)


assert product_is_right(np.float64) and product_is_right(np.float32)
assert np.array_equal((a * 1j) @ (b + 1j), 1j * (a @ b) - a.sum(axis=1, keepdims=True))
x = a.astype(float)
assert np.array_equal(x.T @ x, a.T @ a)

assert np.array_equal(blas.cgemm(2, a, b), 2 * a @ b)
triangle = np.tril(a[:70], -1) + np.eye(70, dtype=int)
assert np.array_equal(blas.dtrsm(1, triangle, triangle @ b, lower=True), b)
assert blas.ddot(x[0], x[1]) == a[0] @ a[1]

gram, eye = x.T @ x, np.eye(70)
assert np.allclose(gram @ np.linalg.solve(gram, b), b)
assert np.allclose((gram + 9j * eye) @ np.linalg.inv(gram + 9j * eye), eye)
lower = np.linalg.cholesky(gram)
assert np.allclose(lower @ lower.T, gram)
assert np.allclose(x[:70] @ linalg.lu_solve(linalg.lu_factor(x[:70]), b), b)
assert np.allclose(gram @ linalg.cho_solve(linalg.cho_factor(gram), b), b)
assert np.allclose(lower @ linalg.solve_triangular(lower, b, lower=True), b)
assert np.allclose(x[:70] @ linalg.inv(x[:70]), eye)

q, r = np.linalg.qr(x)
assert np.allclose(q @ r, x) and np.allclose(q.T @ q, eye)
assert np.allclose(linalg.qr_multiply(x * 1j, b, "left")[0], linalg.qr(x * 1j)[0][:, :70] @ b)
assert np.allclose(linalg.lapack.dgels(x, x @ b)[1][:70], b)

small, positive = x[:12, :8], gram[:8, :8]
w, v = np.linalg.eigh(positive)
assert np.allclose(positive @ v, v * w)
assert np.allclose(linalg.eigh(positive + 0j, subset_by_index=(2, 4))[0], w[2:5])
assert np.allclose(linalg.eigh(eye[:8, :8], positive)[0], 1 / w[::-1])
u, s, vt = np.linalg.svd(small, full_matrices=False)
assert np.allclose(u * s @ vt, small)
replaced = np.asfortranarray(small)
linalg.svd(replaced, overwrite_a=True)
assert not np.array_equal(replaced, small)
assert np.allclose(np.linalg.lstsq(small, small @ w)[0], w)

with multiprocessing.get_context("fork").Pool(2) as pool:
    assert all(pool.map(product_is_right, [np.float32, np.float64] * 2))
assert product_is_right(np.float64)
