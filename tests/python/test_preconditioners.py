"""How many steps multigrid and the incomplete factorisations take, and what they refuse."""

import json

import numpy as np
import pytest
import scipy.sparse as sp
from binding import QuernError, quern
from solving import applied, convection, line, poisson, relative_residual, solve


@pytest.fixture(autouse=True)
def float64(q):
    if not q.has("d"):
        pytest.skip("the device lacks float64")


def steps(q, a, method, kind, b=None):
    a = sp.csr_array(a)
    b = np.random.default_rng(0).random(a.shape[0]) if b is None else b
    found = solve(q, a, b, method, precondition=kind)
    assert found.converged and found.preconditioner == kind
    assert relative_residual(a, b, found.x) < 1.01e-8
    return found.iterations


def layered(side):
    """Diffusion through patches whose conductivities span six orders of magnitude."""
    patches = 10 ** np.random.default_rng(1).uniform(-3, 3, (side // 8, side // 8))
    k = np.pad(np.kron(patches, np.ones((8, 8))), 1, "edge")
    step, same = sp.diags_array([-1.0, 1], offsets=[-1, 0], shape=(side + 1, side)), sp.eye(side)
    down, across = sp.kron(step, same), sp.kron(same, step)
    between_rows = sp.diags_array((2 / (1 / k[1:, 1:-1] + 1 / k[:-1, 1:-1])).ravel())
    between_columns = sp.diags_array((2 / (1 / k[1:-1, 1:] + 1 / k[1:-1, :-1])).ravel())
    return down.T @ between_rows @ down + across.T @ between_columns @ across


def in_mixed_units(a):
    units = sp.diags_array(10 ** np.random.default_rng(2).uniform(-2, 2, a.shape[0]))
    return units @ a @ units


@pytest.mark.parametrize(
    "make,most",
    [
        (lambda: poisson(64), 12),
        (lambda: poisson(512), 14),
        (lambda: -poisson(64), 12),
        (lambda: sp.kronsum(poisson(20), line(20)), 12),
        (lambda: sp.kronsum(line(80), 1e-3 * line(80)), 12),
        (lambda: in_mixed_units(poisson(64)), 15),
        (lambda: layered(64), 25),
        (lambda: sp.eye(4096) + 0.01 * poisson(64), 10),
    ],
    ids=["64", "512", "negative", "3-D", "anisotropic", "units", "layered", "short time step"],
)
def test_multigrid_takes_few_steps(q, make, most):
    assert steps(q, make(), "cg", "multigrid") <= most


def test_multigrid_takes_a_singular_matrix_in_pieces(q):
    a = sp.block_diag([poisson(30, free=True), poisson(2, free=True), poisson(20, free=True)])
    assert steps(q, a, "cg", "multigrid", a @ np.cos(np.arange(1304.0))) <= 12


def test_multigrid_stays_sparse_on_a_graph_with_a_hub(q):
    rng, size = np.random.default_rng(3), 20000
    ends = rng.integers(0, size, (2, 4 * size))
    ends[0, : size // 2] = 0
    links = sp.csr_array((np.ones(4 * size), ends), (size, size))
    a = sp.csgraph.laplacian(links + links.T) + 0.01 * sp.eye(size)
    assert steps(q, a, "cg", "multigrid") <= 20


def test_incomplete_factors_cut_the_steps(q):
    assert steps(q, poisson(64), "cg", "ic") <= 0.4 * steps(q, poisson(64), "cg", "diagonal")
    windy = convection(64, 10)
    for method in "gmres", "bicgstab":
        assert steps(q, windy, method, "ilu") <= 0.25 * steps(q, windy, method, "diagonal")
    assert steps(q, convection(64, 0.1), "gmres", "multigrid") <= 20
    assert steps(q, line(500), "cg", "ic") == 1


def test_ic_shifts_a_definite_matrix_that_has_no_factor(q):
    kershaw = np.array([[3.0, -2, 0, 2], [-2, 3, -2, 0], [0, -2, 3, -2], [2, 0, -2, 3]])
    inverse = np.array([applied(q, kershaw, "ic", column) for column in np.eye(4)])
    assert np.linalg.eigvalsh(inverse).min() > 0
    assert steps(q, kershaw, "cg", "ic") <= 5


def test_ilu_replaces_a_zero_pivot(q):
    assert steps(q, np.array([[0.0, 1, 0], [1, 0, 2], [0, 3, 1]]), "gmres", "ilu") <= 3


@pytest.mark.parametrize(
    "rows,kind,words",
    [
        ([[1, 1], [1, 0]], "multigrid", "zero in row 1"),
        ([[1, 0], [0, -1]], "ic", "row 1 has -1 on the diagonal"),
        ([[1, np.nan], [np.nan, 1]], "ic", "holds NaN"),
        ([[1, 2, 3]], "ilu", "needs a square matrix"),
    ],
)
def test_refusals(q, rows, kind, words):
    with pytest.raises(QuernError, match=words):
        applied(q, np.array(rows, float), kind, np.ones(2))


@pytest.mark.parametrize("kind", ["multigrid", "ilu"])
def test_nan_ends_the_solve(q, kind):
    a = poisson(20)
    a.data[7] = np.nan
    assert solve(q, a, np.ones(400), "gmres", precondition=kind).reason == "NaN or infinity"


@pytest.mark.parametrize("kind", ["multigrid", "ilu", "ic"])
def test_formulas_and_the_command(q, kind):
    a = "diags([-1, 2, -1], [-1, 0, 1], shape=(300, 300))"
    np.testing.assert_allclose(q(f"A = {a}; cg(A, A @ ones(300), M='{kind}', maxiter=12)"), 1, 1e-5)
    report = json.loads(quern("solve", a, "--precondition", kind, "--json").stdout)
    assert (report["method"], report["preconditioner"]) == ("cg", kind)
    assert report["converged"] and report["iterations"] <= 12
