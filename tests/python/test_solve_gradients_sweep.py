"""The gradients of iterative solves, against central differences of NumPy's solutions."""

import numpy as np
import pytest
from solving import values


def solution(a, b, damping=0, guess=0):
    if damping:
        return np.linalg.solve(a.conj().T @ a + damping**2 * np.eye(a.shape[1]), a.conj().T @ b)
    start = guess * np.ones((a.shape[1], *b.shape[1:]))
    return start + np.linalg.pinv(a) @ (b - a @ start)


def assert_slope(loss, gradient, x):
    direction = values(np.random.default_rng(1), x.dtype, *x.shape)
    expected = (loss(x + 1e-6 * direction) - loss(x - 1e-6 * direction)) / 2e-6
    assert np.vdot(gradient, direction).real == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(
    ("call", "shape", "dtype", "settings"),
    [
        ("lsqr(a, b)", (2, 3), "complex128", {}),
        ("lsqr(a, b, ones(3))", (2, 3), "float64", {"guess": 1}),
        ("lsqr(a, b, damp=0.5)", (3, 2), "complex128", {"damping": 0.5}),
        ("spsolve(a, b)", (3, 2), "float64", {}),
        ("gmres(with_data(csr_array(ones((3, 3))), a.T.ravel()).T, b)", (3, 3), "complex128", {}),
        ("lsqr(with_data(csr_array(ones((3, 2))), a.ravel()), b)", (3, 2), "float64", {}),
    ],
)
def test_matrix_and_right_hand_side(q, call, shape, dtype, settings):
    rng = np.random.default_rng(0)
    a, b, w = values(rng, dtype, *shape), values(rng, dtype, shape[0]), values(rng, dtype, shape[1])
    both = q(f"g, h = vjp({call}, (a, b), w); concatenate((g.ravel(), h))", a=a, b=b, w=w)
    for_a, for_b = both[: a.size].reshape(shape), both[a.size :]
    assert_slope(lambda at: np.vdot(w, solution(at, b, **settings)).real, for_a, a)
    assert_slope(lambda at: np.vdot(w, solution(a, at, **settings)).real, for_b, b)


def test_second_gradient(q):
    rng = np.random.default_rng(0)
    a, b, w = values(rng, "float64", 2, 2), values(rng, "float64", 2), values(rng, "float64", 2, 2)
    hessian = "grad(sum(w * grad(sum({}(a, b)**2), a)), a)"
    found, expected = (q(hessian.format(name), a=a, b=b, w=w) for name in ("bicgstab", "solve"))
    assert found == pytest.approx(expected)
