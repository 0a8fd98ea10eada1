"""The blocked factorisations, by kernels, judged by residual ratios on hard matrices.

test_factor_sweep.py has small matrices, LAPACK, and the functions that are built on these."""

import factoring as f
import numpy as np
import pytest
from binding import Context, QuernError

REGULAR = [kind for kind in f.KINDS if kind != "deficient"]
ORDER = 70


@pytest.fixture(scope="module")
def q():
    context = Context("libraries=0")
    yield context
    context.close()


def some(kinds=f.KINDS, form="general", shape=(ORDER, ORDER)):
    return f.matrices(np.random.default_rng(3), *shape, "float32", kinds, form)


def launches_for(q, check, a):
    before = q.stats().launches
    check(q, a)
    return q.stats().launches - before


def test_solve(q):
    a = some(REGULAR)
    f.check_solve(q, a, 40)
    a[3:, :, 67] = 0
    with pytest.raises(QuernError, match=r"singular.*matrix 3 of the batch"):
        f.check_solve(q, a, 40)


def test_cholesky(q):
    a = some(REGULAR, "definite")
    f.check_cholesky(q, a)
    a[3:, 67, 67] *= -1
    with pytest.raises(QuernError, match=r"not positive definite.*matrix 3 of the batch"):
        f.check_cholesky(q, a)


def test_svd(q):
    """It starts and ends with a blocked QR."""
    f.check_svd(q, some())


def test_eigh(q):
    """Only clusters of eigenvalues should need Jacobi's method."""
    apart = launches_for(q, f.check_eigh, some(["random", "tiny", "huge"], "hermitian"))
    close = launches_for(q, f.check_eigh, some(["graded", "deficient", "clustered"], "hermitian"))
    assert apart < close


def test_tall_and_thin(q):
    """Cholesky QR must serve the first pair, and give up on the second."""
    r = f.check_qr(q, some(["random", "huge"], shape=(9001, 6)))
    f.check_qr(q, some(["graded", "deficient"], shape=(9001, 6)))
    # Reflections leave negative numbers on the diagonal too.
    assert np.all(np.diagonal(r, 0, 1, 2) > 0)
