"""A solve without a method gives the right x, or says that it cannot."""

import json

import numpy as np
import pytest
import scipy.io
import scipy.linalg
import scipy.sparse as sp
from binding import QuernError, quern
from solving import convection, line, poisson, solve, values

LARGE = 48  # the side of a grid whose matrix is not factorised at once
# A limit puts an iteration first, which must not bring the wrong answers back.
BOTH_WAYS = pytest.mark.parametrize("settings", [{}, {"max_iterations": 10**4}], ids=["", "limit"])


@pytest.fixture(autouse=True)
def float64(q):
    if not q.has("d"):
        pytest.skip("the device lacks float64")


def units(count, orders, seed=0):
    return 10 ** np.random.default_rng(seed).uniform(-orders, orders, count)


def held_bar(nodes, stiffness):
    """A bar whose ends are moved to 0 and 1 by Lagrange multipliers, with its displacements."""
    ends = sp.csr_array(([1.0, 1], ([0, 1], [0, nodes - 1])))
    a = sp.block_array([[stiffness * line(nodes, free=True), ends.T], [ends, None]], format="csr")
    return a, np.eye(1, nodes + 2, nodes + 1)[0], np.linspace(0, 1, nodes)


@BOTH_WAYS
@pytest.mark.parametrize(
    "a,b,x",
    [
        ([[1, 1.7e9], [1, 1.75e9], [1, 1.8e9]], [3, 4, 5], [-31, 2e-8]),
        ([[0, 1e-9], [1, 0]], [1, 1], [1, 1e9]),
        ([[1, 0], [0, 1e-12]], [1, 1e-12], [1, 1]),
        ([[1, 2], [2, 1]], [1, 3**0.5 - 2], [(2 * 3**0.5 - 5) / 3, (4 - 3**0.5) / 3]),
        ([[1e-200, 2e-200], [3e200, 4e200]], [3e-200, 7e200], [1, 1]),
        ([[1, 1, 0], [0, 0, 1e-12]], [2, 3e-12], [1, 1, 3]),
        ([[1, 1], [2, 2], [3, 3]], [2, 4, 6], [1, 1]),
        ([[1, 1, 1], [1e3, 1e3, 1e3]], [3, 0], [1 / (1 + 1e6)] * 3),
    ],
    ids=["dates", "swap", "small row", "indefinite", "extreme", "wide", "collinear", "no solution"],
)
def test_small_systems(q, a, b, x, settings):
    found = solve(q, np.array(a, float), np.array(b, float), **settings)
    assert found.converged
    np.testing.assert_allclose(found.x, x, 1e-6)


def test_longley(q, shared):
    table = np.loadtxt(shared / "data/csv/nist_longley.csv", delimiter=",", skiprows=1)
    found = solve(q, np.column_stack([np.ones(16), table[:, 1:]]), table[:, 0])
    assert (found.method, found.scaling, found.ill_conditioned) == ("lstsq", "columns", False)
    assert found.x[0] == pytest.approx(-3482258.63459582, 1e-10)


@pytest.mark.parametrize("name", ["west0067", "bcsstk03", "illc1033", "494_bus"])
def test_real_matrices(q, shared, name):
    a = sp.csr_array(scipy.io.mmread(shared / f"data/mtx/{name}.mtx", spmatrix=False))
    np.testing.assert_allclose(solve(q, a, a @ np.ones(a.shape[1])).x, 1, 1e-8)


@pytest.mark.parametrize("nodes", [20, 3000])
def test_a_stiff_bar_with_lagrange_multipliers(q, nodes):
    a, b, displacements = held_bar(nodes, 2e11)
    found = solve(q, a, b)
    assert found.converged and (found.iterations > 0) == (nodes > 20)
    np.testing.assert_allclose(found.x[:nodes], displacements, atol=1e-7)
    np.testing.assert_allclose(np.abs(found.x[nodes:]), 2e11 / (nodes - 1), 1e-6)


@pytest.mark.parametrize(
    "make,method,preconditioner",
    [
        (lambda: poisson(LARGE), "cg", "multigrid"),
        (lambda: sp.eye(LARGE**2) + poisson(LARGE), "cg", "diagonal"),
        (lambda: convection(LARGE, 0.2), "gmres", "multigrid"),
        (lambda: sp.kron(poisson(34), [[0, 1], [1, 0]]), None, None),
        (lambda: poisson(LARGE) - 0.02 * sp.eye(LARGE**2), None, None),
    ],
    ids=["poisson", "dominant", "convection", "zero diagonal", "helmholtz"],
)
def test_large_systems(q, make, method, preconditioner):
    a = sp.csr_array(make())
    x = values(np.random.default_rng(1), "d", a.shape[0], 2)
    found = solve(q, a, a @ x)
    assert found.converged and not found.ill_conditioned
    assert np.linalg.norm(found.x - x) <= min(found.error_bound, 1e-5) * np.linalg.norm(x)
    if method:
        assert (found.method, found.preconditioner, found.tried) == (method, preconditioner, "")


def test_the_next_method_follows_a_failure(q):
    found = solve(
        q, sp.csr_array(np.array([[1.0, 2], [2, 1]])), np.array([1, 3**0.5 - 2]), restart=9
    )
    assert found.converged and found.method == "lu" and found.tried.startswith("cg: ")


@pytest.mark.parametrize("symmetric", [True, False])
def test_a_large_system_in_mixed_units(q, symmetric):
    columns = units(LARGE**2, 8)
    rows = columns if symmetric else units(LARGE**2, 8, 1)
    a = sp.csr_array(sp.diags_array(rows) @ poisson(LARGE) @ sp.diags_array(columns))
    found = solve(q, a, a @ (1 / columns))
    assert found.converged and found.scaling == "both" and found.iterations > 0
    np.testing.assert_allclose(found.x * columns, 1, 1e-5)


def test_a_large_fit_in_mixed_units(q):
    rng = np.random.default_rng(2)
    plain = sp.random_array((9000, 500), density=0.01, rng=rng, format="csr")
    b, columns = rng.random(9000), units(500, 8)
    found = solve(q, plain * columns, b)
    assert (found.method, found.reason) == ("lsqr", "least-squares solution")
    expected = np.linalg.solve((plain.T @ plain).toarray(), plain.T @ b)
    np.testing.assert_allclose(found.x * columns, expected, atol=1e-10)


@BOTH_WAYS
def test_a_square_system_without_a_solution_fails(q, settings):
    for a in [[1, 1], [1, 1]], [[0, 1], [0, 0]], np.arange(1, 10).reshape(3, 3) / 10:
        found = solve(q, np.array(a, float), np.eye(len(a))[-1], **settings)
        assert not found.converged


def test_one_of_many_solutions_is_flagged(q):
    a = poisson(5, free=True)
    x = np.cos(np.arange(25.0))
    found = solve(q, a, a @ x)
    assert found.converged and found.ill_conditioned and found.condition == np.inf
    np.testing.assert_allclose(found.x, x - x.mean(), atol=1e-12)
    assert solve(q, a, a @ x, "lu").reason == "singular matrix"
    assert solve(q, a, np.ones(25), "lstsq").reason == "least-squares solution"
    large = poisson(LARGE, free=True)
    iterated = solve(q, large, large @ np.cos(np.arange(LARGE**2)))
    assert iterated.converged and iterated.ill_conditioned and iterated.iterations > 0


@BOTH_WAYS
@pytest.mark.parametrize("size", [4, 10])
def test_the_condition_number(q, size, settings):
    a = scipy.linalg.hilbert(size)
    found = solve(q, a, a @ np.ones(size), **settings)
    assert found.converged and found.ill_conditioned == (size > 4)
    assert np.linalg.norm(found.x - 1) / size**0.5 <= found.error_bound
    if not settings:
        assert 0.01 < found.condition / np.linalg.cond(a) < 2


def test_rounding_errors_above_the_tolerance_are_no_failure(q):
    for nodes in 20, 3000:
        a, b, _ = held_bar(nodes, 2e11)
        found = solve(q, a, b)
        assert found.reason == "converged to rounding error" and found.residual > 1e-8
        strict = solve(q, a, b, tolerance=1e-8)
        assert (strict.reason, strict.tried) == ("stagnated", "")


def test_nothing_to_solve_and_nan(q):
    for shape in (0, 0), (3, 0), (0, 3), (3, 3):
        found = solve(q, np.eye(*shape), np.zeros(shape[0]))
        assert found.converged and np.array_equal(found.x, np.zeros(shape[1]))
    assert solve(q, np.array([[np.nan]]), np.ones(1)).reason == "NaN or infinity"
    assert solve(q, np.eye(1), np.array([np.inf])).reason == "NaN or infinity"
    assert not solve(q, np.array([[1e-200]]), np.array([1e200])).converged


def test_formulas(q):
    np.testing.assert_allclose(q("spsolve(csr_array([[0, 1e-9], [1, 0]]), [1, 1])"), [1, 1e9])
    for b, words in ("[1, 2]", "no solution was found"), ("[2, 2]", "singular to working"):
        with pytest.raises(QuernError, match=words):
            q(f"spsolve(ones((2, 2)), {b})")


def test_the_command_says_what_it_chose():
    run = quern("solve", "[[0, 1e-9], [1, 0]]", "[[1., 2], [1, 2]]")
    assert (run.returncode, run.stdout) == (0, "[[1.e+00 2.e+00]\n [1.e+09 2.e+09]]\n")
    assert run.stderr.startswith("lu on scaled rows and columns: solved")
    run = quern("solve", "1 / (1 + arange(10)[:, None] + arange(10))", "--json")
    report = json.loads(run.stdout)
    assert run.returncode == 0 and report["condition"] > 1e12
    assert f"warning: {report['warning']}" in run.stderr and "condition number" in run.stderr
    assert quern("solve", "[[3.]]", "[1.]", "--precision", 12).stdout == "[0.333333333333]\n"
    run = quern("solve", "ones((2, 2))", "[1., 2]")
    assert (run.returncode, run.stdout) == (1, "") and "singular matrix" in run.stderr


def test_solve_sends_a_sparse_matrix_to_spsolve(q):
    with pytest.raises(QuernError, match="use spsolve"):
        q("solve(eye_array(2), [1.0, 1])")
