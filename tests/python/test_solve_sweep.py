"""Every solver on small systems, over types, kinds of matrix and shapes of kernel."""

import numpy as np
import pytest
import scipy.sparse as sp
from binding import Context
from solving import dominant, relative_residual, solve, values

SQUARE = ["jacobi", "cg", "bicgstab", "gmres"]


@pytest.fixture(scope="module")
def grouped():
    context = Context("chunks=0,group_size=4,groups_per_unit=2")
    yield context
    context.close()


def check_solution(found, a, b, tolerance):
    true = relative_residual(a, b, found.x)
    assert found.reason == "converged" and found.x.dtype == b.dtype
    assert found.residual <= tolerance and true <= 1.1 * tolerance
    assert abs(found.residual - true) <= 0.1 * tolerance
    assert found.history[0] == 1 and found.history[-1] <= tolerance < found.history[-2]


@pytest.mark.parametrize("method", [*SQUARE, "lsqr"])
@pytest.mark.parametrize("dtype,is_sparse", [("f", False), ("F", True), ("D", False)])
def test_types(grouped, method, dtype, is_sparse):
    if not grouped.has(dtype):
        pytest.skip("the device lacks float64")
    rng = np.random.default_rng(1)
    a, b = dominant(rng, dtype, 11, method == "cg", 1), values(rng, dtype, 11)
    tolerance = 1e-8 if dtype == "D" else 1e-5
    check_solution(solve(grouped, sp.csr_array(a) if is_sparse else a, b, method), a, b, tolerance)
    if method in SQUARE[1:]:
        found = solve(grouped, sp.csr_array(a) if is_sparse else a, b, method, flags=1, restart=3)
        check_solution(found, a, b, tolerance)


def test_a_real_matrix_with_a_long_row_and_a_complex_right_side(grouped):
    rng = np.random.default_rng(2)
    a = np.diag(rng.uniform(4, 5, 40)).astype("f")
    a[3] += 0.05
    b = values(rng, "F", 40)
    for method in "bicgstab", "lsqr":
        check_solution(solve(grouped, sp.csr_array(a), b, method), a, b, 1e-5)


@pytest.mark.parametrize("shape", [(9, 4), (4, 9)])
@pytest.mark.parametrize("damping,guessed", [(0, False), (0.7, False), (0.7, True)])
def test_complex_least_squares(grouped, shape, damping, guessed):
    rng = np.random.default_rng(3)
    a, b = values(rng, "F", *shape), values(rng, "F", shape[0])
    guess = values(rng, "F", shape[1]) if guessed else None
    found = solve(grouped, sp.csr_array(a), b, "lsqr", guess, damping=damping)
    stacked = np.vstack([a, damping * np.eye(shape[1])])
    expected = np.linalg.lstsq(stacked, np.concatenate([b, np.zeros(shape[1])]))[0]
    assert found.converged
    np.testing.assert_allclose(found.x, expected, atol=1e-4)
    assert abs(found.residual - relative_residual(a, b, found.x)) < 1e-5


def test_least_squares_are_judged_at_any_scale(grouped):
    rng = np.random.default_rng(5)
    a, b = values(rng, "f", 6, 3), values(rng, "f", 6)
    large = solve(grouped, a * 1e10, b * 1e30, "lsqr")
    assert large.reason == "least-squares solution"
    np.testing.assert_allclose(large.x / 1e20, np.linalg.lstsq(a, b)[0], 1e-4)
    assert solve(grouped, a * 1e-25, b * 1e-25, "lsqr").reason == "stagnated"


@pytest.mark.parametrize("method", [*SQUARE, "lsqr"])
def test_scale_and_emptiness(grouped, method):
    rng = np.random.default_rng(4)
    a, b = dominant(rng, "f", 5, True, 1), values(rng, "f", 5)
    for scale in 1e30, 1e-30:
        check_solution(solve(grouped, a, b * scale, method), a, b * scale, 1e-5)
    empty = solve(grouped, a[:0, :0], b[:0], method)
    assert empty.converged and empty.x.shape == (0,)
