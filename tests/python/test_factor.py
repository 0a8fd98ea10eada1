"""Factorisations by LAPACK and by kernels, judged by residual ratios on hard matrices.

These have a CPU's teams of one. test_factor_sweep.py has a GPU's, and the smaller functions."""

import ctypes.util
import json

import factoring as f
import numpy as np
import pytest
from binding import Context, QuernError

REGULAR = [kind for kind in f.KINDS if kind != "deficient"]


@pytest.fixture(scope="module", params=["lapack", "kernels"])
def q(request):
    if request.param == "lapack" and not ctypes.util.find_library("lapacke"):
        pytest.skip("LAPACKE is not installed")
    context = Context("libraries=2" if request.param == "lapack" else "libraries=0")
    if not context.has("float64"):
        pytest.skip("the device lacks float64")
    yield context
    context.close()


@pytest.fixture
def rng():
    return np.random.default_rng(3)


def test_blocked_lu_and_solve(q, rng):
    f.check_lu(q, f.matrices(rng, 100, 140, "d"))
    f.check_solve(q, f.matrices(rng, 100, 100, "d", REGULAR), 40)


def test_blocked_cholesky(q, rng):
    f.check_cholesky(q, f.matrices(rng, 140, 140, "d", REGULAR, "definite"))


def test_blocked_qr(q, rng):
    f.check_qr(q, f.matrices(rng, 150, 140, "d"), "complete")


def test_blocked_svd(q, rng):
    f.check_svd(q, f.matrices(rng, 70, 80, "d"), full=True)


def test_blocked_eigh(q, rng):
    f.check_eigh(q, f.matrices(rng, 70, 70, "d", form="hermitian"))


@pytest.mark.parametrize("kinds", [("random", "huge"), ("graded", "deficient")])
def test_tall_and_thin(q, rng, kinds):
    """Cholesky QR serves the first pair, and must give up on the second."""
    f.check_qr(q, f.matrices(rng, 9001, 6, "d", kinds))


def test_longley(q, shared):
    """NIST's certified coefficients, for a design whose condition number is 5e9."""
    name = "csv/nist_longley.csv"
    known = json.loads((shared / "data" / "expected.json").read_text())
    known = next(part[name] for part in (known, *known.values()) if name in part)
    table = q.load(shared / "data" / name)
    design = np.column_stack([np.ones(16), table[:, 1:]])
    found = q("lstsq(a, y)[0]", a=design, y=table[:, 0])
    np.testing.assert_allclose(found, known["certified"]["coefficients"], rtol=1e-9)


@pytest.mark.parametrize(
    ("formula", "spoil", "cause"),
    [
        ("solve(a, a)", np.nan, "NaN or infinity"),
        ("solve(a, a)", 0, "singular"),
        ("cholesky(a)", -1, "not positive definite"),
        ("cholesky(a)", np.inf, "NaN or infinity"),
        ("eigh(a)[1]", np.nan, "NaN or infinity"),
        ("svd(a)[0]", -np.inf, "NaN or infinity"),
    ],
)
def test_a_fault_names_the_first_bad_matrix(q, formula, spoil, cause):
    a = np.tile(np.eye(70), (2, 3, 1, 1))
    a[1, 1:, 67, 67] = spoil
    with pytest.raises(QuernError, match=f"{cause}.*matrix 4 of the batch"):
        q(formula, a=a)
