"""The solvers in float64: real matrices, every way to stop, and the command."""

import json
import os
import pty
import subprocess

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
import scipy.sparse.linalg
from binding import BUILD, QuernError, quern
from solving import dominant, poisson, relative_residual, solve

ALL = ["jacobi", "cg", "bicgstab", "gmres", "lsqr"]


@pytest.fixture(autouse=True)
def float64(q):
    if not q.has("d"):
        pytest.skip("the device lacks float64")


def sparse(rows):
    return sp.csr_array(np.array(rows, float))


def sample_system(shared, name):
    facts = json.loads((shared / "data/expected.json").read_text())["files"][f"mtx/{name}.mtx"]
    a = sp.csr_array(scipy.io.mmread(shared / f"data/mtx/{name}.mtx", spmatrix=False))
    return a, a @ np.ones(a.shape[1]), facts


@pytest.mark.parametrize(
    "name,method,flags,row",
    [
        ("jpwh_991", "jacobi", 0, "jacobi"),
        ("LFAT5", "jacobi", 0, "jacobi"),
        ("gr_30_30", "cg", 0, "cg"),
        ("494_bus", "cg", 0, "cg"),
        ("494_bus", "cg", 1, "cg_jacobi_preconditioned"),
    ],
)
def test_iteration_counts_on_real_matrices(q, shared, name, method, flags, row):
    a, b, facts = sample_system(shared, name)
    found = solve(q, a, b, method, flags=flags)
    assert found.reason == "converged" and relative_residual(a, b, found.x) < 1.01e-8
    assert found.iterations == pytest.approx(facts[row]["iterations"], rel=0.05)


@pytest.mark.parametrize("name", ["well1033", "illc1033"])
def test_least_squares_with_a_published_right_side(q, shared, name):
    a, _, facts = sample_system(shared, name)
    b = scipy.io.mmread(shared / f"data/mtx/{name}_rhs1.mtx")
    found = solve(q, a, b, "lsqr")
    r = b - a @ found.x
    assert (found.method, found.reason) == ("lsqr", "least-squares solution")
    assert found.x.shape == (320, 1)
    assert found.iterations == pytest.approx(facts["with_rhs"]["lsqr"]["iterations"], rel=0.15)
    assert np.linalg.norm(a.T @ r) <= 1.01e-8 * sp.linalg.norm(a) * np.linalg.norm(r)


@pytest.mark.parametrize(
    "name,method",
    [
        ("nos4_header_restored", "cg"),
        ("cage5", "gmres"),
        ("west0067", "lsqr"),
        ("lp_afiro", "lsqr"),
    ],
)
def test_a_limit_chooses_the_iteration_that_suits(q, shared, name, method):
    a, b, _ = sample_system(shared, name)
    found = solve(q, a, b, max_iterations=10**4)
    assert found.method == method and relative_residual(a, b, found.x) < 1.01e-8


def test_bicgstab_restarts_after_a_breakdown(q, shared):
    a, b, _ = sample_system(shared, "jpwh_991")
    assert solve(q, a, b, "bicgstab").converged


@pytest.mark.parametrize("method", ALL)
def test_limits_guesses_and_nothing_to_solve(q, method):
    a, b = poisson(7), np.arange(49.0)
    cut = solve(q, a, b, method, max_iterations=3)
    assert (cut.reason, cut.converged, cut.iterations) == ("iteration limit", False, 3)
    assert cut.residual == pytest.approx(relative_residual(a, b, cut.x))
    assert cut.history[-1] == pytest.approx(cut.residual)
    resumed = solve(q, a, b, method, cut.x)
    assert resumed.converged and resumed.history[0] == pytest.approx(cut.residual)
    assert solve(q, a, b, method, resumed.x).iterations == 0
    nothing = solve(q, a, 0 * b, method, cut.x)
    assert (nothing.converged, nothing.iterations, nothing.residual) == (True, 0, 0)
    assert not nothing.x.any()


@pytest.mark.parametrize("method", ALL)
def test_iterations_queued_ahead_change_nothing(q, method):
    a, b = poisson(7), np.cos(np.arange(49.0))
    free = solve(q, a, b, method)
    exact = solve(q, a, b, method, max_iterations=free.iterations)
    assert exact.converged and exact.x.tobytes() == free.x.tobytes()


@pytest.mark.parametrize("method", [*ALL, "lu", "lstsq"])
def test_several_right_sides(q, method):
    a, x = poisson(4), np.cos(np.arange(48.0)).reshape(16, 3) * [1e-9, 0, 1e9]
    found = solve(q, a, a @ x, method)
    assert found.converged and 0 < found.residual <= 1e-8
    assert len(found.history) == found.iterations + 1
    assert (np.abs(found.x - x).max(axis=0) <= 1e-6 * np.abs(x).max(axis=0)).all()
    assert solve(q, a, np.ones((16, 0)), method).x.shape == (16, 0)


def test_the_worst_right_side_is_reported(q):
    a, b = poisson(7), np.stack([np.zeros(49), np.arange(49.0), np.zeros(49)], axis=1)
    found, alone = (solve(q, a, side, "cg", max_iterations=3) for side in (b, b[:, 1]))
    assert (found.reason, found.residual) == ("iteration limit", alone.residual)
    assert np.array_equal(found.x[:, 1], alone.x) and not found.x[:, ::2].any()


def test_the_same_bits_every_time(q):
    a, b = poisson(20), np.cos(np.arange(400.0))
    assert len({solve(q, a, b, "cg").x.tobytes() for _ in range(100)}) == 1


@pytest.mark.parametrize("method", ALL)
def test_a_tolerance_below_rounding_is_not_claimed(q, method):
    a, b = poisson(6), np.cos(np.arange(36.0))
    found = solve(q, a, b, method, tolerance=1e-19)
    assert (found.converged, found.reason) == (False, "stagnated") and found.residual < 1e-13


@pytest.mark.parametrize("method", ALL)
@pytest.mark.parametrize("poison", [np.nan, np.inf])
def test_values_that_are_not_finite(q, method, poison):
    a, b = poisson(3), np.ones(9)
    assert solve(q, a, np.append(b[1:], poison), method).reason == "NaN or infinity"
    a.data[1] = poison
    found = solve(q, a, b, method)
    assert found.reason == "NaN or infinity" and found.iterations <= 2


def test_named_failures(q):
    swap, b = sparse([[0, 1], [1, 0]]), np.array([1.0, 0])
    assert solve(q, swap, b, "jacobi").reason == "zero on the diagonal"
    assert solve(q, swap, b, "gmres", flags=1).reason == "zero on the diagonal"
    assert solve(q, swap, b, "cg").reason == "breakdown"
    assert solve(q, swap, b, "bicgstab").reason == "breakdown"
    assert solve(q, swap, b, "gmres", restart=1).reason == "stagnated"
    assert solve(q, swap, b, "gmres").converged
    singular = solve(q, sparse([[1, 1], [1, 1]]), b, "gmres")
    assert not singular.converged and singular.residual == pytest.approx(0.5**0.5)
    hopeless = solve(q, sparse([[1, 3], [3, 1]]), b, "jacobi")
    assert hopeless.reason == "diverged" and hopeless.residual <= 1


@pytest.mark.parametrize("coupling", [0.9, 0.51, 0.5])
def test_jacobi_shrinks_its_factor(q, coupling):
    a = sparse(np.full((3, 3), coupling) + (1 - coupling) * np.eye(3))
    found = solve(q, a, np.array([1.0, 2, 3]), "jacobi")
    assert found.converged and found.relaxation < 2 / (1 + 2 * coupling)


def plain_sweeps(a, b):
    x = np.zeros_like(b)
    for count in range(1, 10**5):
        x += (b - a @ x) / a.diagonal()
        if relative_residual(a, b, x) <= 1e-8:
            return count
    raise AssertionError("plain Jacobi does not converge")


def test_jacobi_waits_out_a_rise(q):
    a, b = sp.diags_array([1.0, -2.0], offsets=[0, 1], shape=(45, 45)).tocsr(), np.ones(45)
    found = solve(q, a, b, "jacobi")
    assert found.converged and found.history.max() > 1e12
    assert (found.iterations, found.relaxation) == (plain_sweeps(a, b), 1)


@pytest.mark.parametrize("radius", [0.9, 0.998])
def test_jacobi_converges_after_a_rise_far_longer_than_the_matrix(q, radius):
    pair = np.array([[0, radius], [radius, 0]])
    step = np.kron(np.eye(3), pair) + 0.05 * np.eye(6, k=2)
    a, b = sparse(np.eye(6) - step), np.ones(6)
    found = solve(q, a, b, "jacobi", max_iterations=10**5)
    assert found.converged and found.iterations < 3 * plain_sweeps(a, b)


def test_gmres_follows_scipy(q):
    rng = np.random.default_rng(1)
    a, b = sp.csr_array(dominant(rng, "d", 60)), rng.random(60)
    history = []
    sp.linalg.gmres(a, b, rtol=1e-8, restart=4, callback=history.append, callback_type="pr_norm")
    found = solve(q, a, b, "gmres", restart=4)
    np.testing.assert_allclose(found.history[1:9], history[:8], 1e-6)


def test_least_squares(q):
    a = sparse([[1, 0], [0, 1], [1, 1]])
    found = solve(q, a, np.array([1.0, 2, 4]), "lsqr")
    assert found.reason == "least-squares solution" and found.iterations == 2
    np.testing.assert_allclose(found.x, [4 / 3, 7 / 3])
    orthogonal = solve(q, a, np.array([1.0, 1, -1]), "lsqr")
    assert orthogonal.converged and not orthogonal.x.any() and orthogonal.residual == 1


@pytest.mark.parametrize(
    "shape,length,settings,words",
    [
        ((3, 2), 3, {"method": "cg"}, r"cg needs a square matrix, not shape \(3, 2\)"),
        ((3, 3), 4, {}, r"b has shape \(4,\)"),
        ((3, 3), (3, 2), {"guess": np.ones(3)}, "for each right-hand side a column"),
        ((3, 3), 3, {"flags": 6}, "2 preconditioners are given"),
        ((3, 2), 3, {"method": "lu"}, "lu needs a square matrix"),
        ((3, 2), 3, {"method": "auto", "flags": 4}, "a preconditioner needs a square matrix"),
        ((3,), 3, {}, "must have two axes"),
        ((3, 3), 3, {"guess": np.ones(2)}, "the guess has shape"),
        ((3, 3), 3, {"guess": np.ones(3) * 1j}, "the guess is complex"),
        ((3, 3), 3, {"tolerance": np.nan}, "the tolerance is nan"),
        ((3, 3), 3, {"max_iterations": -1}, "the iteration limit is -1"),
        ((3, 3), 3, {"method": "lsqr", "flags": 1}, "takes no preconditioner"),
        ((3, 3), 3, {"method": "cg", "damping": 1}, "takes no damping"),
        ((3, 3), 3, {"restart": 5000}, "may be up to 1000"),
    ],
)
def test_refusals(q, shape, length, settings, words):
    with pytest.raises(QuernError, match=words):
        solve(q, np.ones(shape), np.ones(length), **{"method": "gmres", **settings})


def test_formulas(q):
    system = "A = diags([-1, 2, -1], [-1, 0, 1], shape=(4, 4)); b = array([1., 0, 0, 1]); "
    for call in "cg(A, b, M='diagonal')", "gmres(A, b, restart=4)", "lsqr(A, b, rtol=1e-10)":
        np.testing.assert_allclose(q(system + call), 1)
    with pytest.raises(QuernError, match=r"jacobi: it did not converge \(iteration limit, after 2"):
        q(system + "jacobi(A, b, maxiter=2)")
    np.testing.assert_allclose(q(system + "gmres(A, b, M=None, restart=None)"), 1)
    for call in "cg(A, b, maxiter=0)", "cg(A, b, rtol=0)", "jacobi(A, b, relaxation=0)":
        with pytest.raises(QuernError, match="is 0, and must be above 0"):
            q(system + call)


def test_command_saves_and_reports(shared, tmp_path):
    folder = shared / "data/mtx"
    run = quern("solve", folder / "gr_30_30.mtx", "--method=cg", "--json", "-o", tmp_path / "x.npy")
    report = json.loads(run.stdout)
    assert (run.returncode, run.stderr, report["method"]) == (0, "", "cg")
    assert report["converged"] and report["iterations"] == 41 and report["relative_residual"] < 1e-8
    np.testing.assert_allclose(np.load(tmp_path / "x.npy"), 1, 1e-6)

    words = folder / "bcsstk03.mtx", "--method=jacobi", "--json", "-o", tmp_path / "y.npy"
    run = quern("solve", *words)
    assert run.returncode == 1 and not json.loads(run.stdout)["converged"]
    assert "jacobi did not converge: iteration limit" in run.stderr
    assert not (tmp_path / "y.npy").exists()


def test_command_shows_progress_on_a_terminal():
    terminal, program_side = pty.openpty()
    system = ["diags([-1, 2, -1], [-1, 0, 1], shape=(120, 120))", "--method", "cg"]
    run = subprocess.run(
        [BUILD / "bin/quern", "solve", *system], stdout=subprocess.PIPE, stderr=program_side
    )
    shown = os.read(terminal, 4096).decode()
    os.close(terminal)
    os.close(program_side)
    assert run.returncode == 0 and run.stdout.startswith(b"[1. 1. 1.")
    assert "iteration 50, relative residual" in shown and "converged in 60 iterations" in shown


@pytest.mark.parametrize(
    "words",
    [
        "",
        "a b c",
        "a --method sor",
        "a --precondition sor",
        "a --method lu --precondition ilu",
        "a --tol -1",
        "a --tol 1e-3x",
        "a --max-iterations 0",
        "a --method cg --damping 1",
        "a --method lsqr --precondition diagonal",
    ],
)
def test_command_refuses_wrong_usage(words):
    run = quern("solve", *words.split())
    assert (run.returncode, run.stdout) == (2, "") and "quern solve: " in run.stderr
