"""Every solver on small systems, over types, kinds of matrix and shapes of kernel."""

import numpy as np
import pytest
import scipy.sparse as sp
from binding import Context
from solving import applied, dominant, poisson, relative_residual, solve, values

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


def incomplete_product(a):
    """L U of ILU(0), by elimination that drops whatever falls outside the pattern."""
    factors = a.astype("D")
    for k in range(len(a)):
        factors[k + 1 :, k] /= factors[k, k]
        update = np.outer(factors[k + 1 :, k], factors[k, k + 1 :])
        factors[k + 1 :, k + 1 :] -= update * (a[k + 1 :, k + 1 :] != 0)
    return (np.tril(factors, -1) + np.eye(len(a))) @ np.triu(factors)


@pytest.mark.parametrize("kind", ["ilu", "ic"])
@pytest.mark.parametrize("dtype", ["f", "F"])
def test_incomplete_factors_over_wide_and_narrow_levels(q, grouped, kind, dtype):
    rng = np.random.default_rng(6)
    a, r = dominant(rng, dtype, 60, kind == "ic", 0.04), values(rng, "F", 60)
    expected = np.linalg.solve(incomplete_product(a), r)
    for context in q, grouped:
        np.testing.assert_allclose(applied(context, sp.csr_array(a), kind, r), expected, atol=1e-5)


def test_a_multigrid_cycle_is_hermitian_on_every_shape_of_kernel(q, grouped):
    rng = np.random.default_rng(7)
    phases = sp.diags_array(np.exp(0.1j * rng.random(144)))
    a = sp.csr_array(phases @ poisson(12) @ phases.conj(), dtype="F")
    u, v = values(rng, "F", 2, 144)
    of_u, of_v = applied(grouped, a, "multigrid", u), applied(grouped, a, "multigrid", v)
    assert np.vdot(u, of_v) == pytest.approx(np.vdot(of_u, v), 1e-4)
    assert relative_residual(a, u, of_u) < 0.3
    np.testing.assert_allclose(applied(q, a, "multigrid", u), of_u, atol=1e-4)


@pytest.mark.parametrize("kind", ["multigrid", "ilu", "ic"])
def test_preconditioners_of_tiny_systems(grouped, kind):
    a, b = poisson(2).astype("f"), np.float32([1, 2, 3, 4])
    check_solution(solve(grouped, a, b, "cg", precondition=kind), a, b, 1e-5)
    assert solve(grouped, a[:0, :0], np.zeros(0, "f"), "cg", precondition=kind).converged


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
