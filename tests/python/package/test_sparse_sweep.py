"""Sparse matrices, solvers and the minimiser, against SciPy."""

import gc
import pickle
import weakref

import numpy as np
import pytest
import quern
import scipy.optimize
import scipy.sparse
import scipy.sparse.linalg
from checks import same
from quern import sparse
from quern.sparse import linalg

RNG = np.random.default_rng(0)
N = 12
WIDE = scipy.sparse.csr_array(RNG.normal(size=(5, 7)) * (RNG.random((5, 7)) < 0.5))
HOST = scipy.sparse.diags([-1.0, 3.0, -1.0], [-1, 0, 1], shape=(N, N)).tocsr()
B = RNG.normal(size=N)
X = np.linalg.solve(HOST.toarray(), B)


@pytest.fixture(scope="module", autouse=True)
def small_groups():
    """Oclgrind takes its time over each work-item, and a solver launches many kernels."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("QUERN_TUNE", "group_size=2")
        device = quern.Device.open()
    with device:
        yield


def same_matrix(found, expected):
    assert sparse.issparse(found)
    back = sparse.to_scipy(found)
    assert isinstance(back, scipy.sparse.csr_array) and back.dtype == expected.dtype
    np.testing.assert_allclose(back.toarray(), expected.toarray(), atol=1e-12, strict=True)


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "dia", "bsr", "lil", "dok"])
def test_each_of_scipys_layouts_arrives(layout):
    same_matrix(quern.asarray(WIDE.asformat(layout)), WIDE)
    same_matrix(sparse.csr_array(WIDE.asformat(layout), dtype="f4"), WIDE.astype("f4"))


def test_scipys_methods():
    A = quern.asarray(WIDE)
    assert A.tocsr() is A
    same_matrix(A.tocsr(copy=True), WIDE)
    for other in (WIDE, 2.5, B[:7], WIDE.toarray()):
        same_matrix(A.multiply(other), WIDE.multiply(other))
    with pytest.raises(AttributeError, match="only a sparse"):
        quern.ones(3).multiply(2)


def test_parts_duplicates_and_empty_matrices():
    A = sparse.coo_array(([1, 2, 4], ([1, 0, 1], [2, 0, 2])), shape=(3, 3))
    same(
        (A.data, A.indices, A.indptr), (np.int64([2, 5]), np.int32([0, 2]), np.int32([0, 1, 2, 2]))
    )
    assert A.nnz == 2 and not hasattr(quern.ones(2), "nnz")
    untidy = scipy.sparse.csr_matrix(([1j, 2, 3], [1, 0, 1], [0, 3]), shape=(1, 2))
    same_matrix(pickle.loads(pickle.dumps(quern.asarray(untidy))), untidy)
    for shape in (3, 4), (0, 2):
        same_matrix(quern.asarray(scipy.sparse.csr_array(shape)), scipy.sparse.csr_array(shape))
    untidy.indices[0] = 9
    pytest.raises(IndexError, quern.asarray, untidy)
    pytest.raises(ValueError, quern.asarray, WIDE, copy=False)


@pytest.mark.parametrize(
    "program",
    [
        lambda sp, A: A @ A.T + sp.eye_array(5, format="csr"),
        lambda sp, A: abs(A) * 2 - A * WIDE,
        lambda sp, A: sp.kron(A[1:3, ::2], np.ones((2, 1))),
        lambda sp, A: sp.tril(A, 1) - sp.triu(A.toarray(), 2),
        lambda sp, A: sp.diags_array([1.0, 2.0], offsets=[0, 1], shape=(5, 5)) @ A,
    ],
)
def test_operations_that_give_sparse_matrices(program):
    same_matrix(program(sparse, sparse.csr_array(WIDE)), program(scipy.sparse, WIDE))


def test_products_under_jit_and_grad():
    A = quern.asarray(HOST)
    same(quern.jit(lambda A, x: A @ x)(A, B), HOST @ B)
    same(B @ A, B @ HOST)
    slope = quern.grad(lambda values: (sparse.with_data(A, values) @ B).sum())(A.data)
    same(slope, B[HOST.indices])
    total = quern.jit(lambda A, x: (A @ x).sum())
    same(quern.grad(lambda values: total(sparse.with_data(A, values), B))(A.data), B[HOST.indices])
    dense = HOST.toarray()
    same(quern.grad(lambda a: total(sparse.csr_array(a), B))(dense), (dense != 0) * B)


def test_a_matrix_from_a_body_is_transposed_in_the_routines_inside_it():
    A, step = quern.asarray(HOST), quern.jit(lambda u, A: u @ A)
    slope = quern.jit(quern.grad(lambda v: step.repeat(2, B, sparse.with_data(A, v)).sum()))
    dense = np.outer(B, HOST.sum(axis=1)) + (B @ HOST)[:, None]
    same(slope(A.data), dense[HOST.nonzero()])


def test_files_pass_both_ways(tmp_path):
    sparse.save_npz(tmp_path / "ours", WIDE)
    assert (scipy.sparse.load_npz(tmp_path / "ours.npz") != WIDE).nnz == 0
    scipy.sparse.save_npz(tmp_path / "theirs", WIDE.tocoo())
    same_matrix(sparse.load_npz(tmp_path / "theirs.npz"), WIDE)
    quern.save(tmp_path / "a.mtx", WIDE)
    same_matrix(quern.load(tmp_path / "a.mtx"), WIDE)
    quern.savez(tmp_path / "dense", B)
    pytest.raises(ValueError, sparse.load_npz, tmp_path / "dense.npz")
    pytest.raises(TypeError, sparse.save_npz, tmp_path / "dense", B)


@pytest.mark.parametrize("name", ["cg", "bicgstab", "gmres", "jacobi"])
def test_scipys_solvers(name):
    solver, seen = getattr(linalg, name), []
    x, info = solver(HOST, B, callback=seen.append)
    same(x, X)
    assert info == 0 and len(seen) > 2
    limits = {"restart": 2, "maxiter": 1} if name == "gmres" else {"maxiter": 2}
    assert solver(HOST, B, **limits)[1] == 2
    rough, info = solver(HOST, B, rtol=0, atol=0.1)
    assert info == 0 and 1e-4 < np.linalg.norm(HOST @ rough.get() - B) <= 0.1
    assert solver(HOST, B * np.nan)[1] == -1


def test_the_result_says_how_it_went():
    result = linalg.solve(HOST, B, method="cg", M="diagonal", rtol=1e-10)
    same(result.x, X, 1e-9)
    assert result[1:5] == ("converged", result.iterations, True, "cg")
    assert result.history.shape == (result.iterations + 1,) and result.history[0] == 1
    assert result.preconditioner == "diagonal" and result.relative_residual < 1e-10
    rows = 2.0 ** (8 * np.arange(N))
    chosen = linalg.solve(HOST.toarray() * rows[:, None], np.stack([B * rows] * 2, 1))
    same(chosen.x, np.stack([X, X], 1))
    assert chosen.method == "lu" and "rows" in chosen.scaling and not chosen.ill_conditioned
    singular = linalg.solve(np.ones((2, 2)), [1.0, 2.0])
    assert (singular.converged, singular.reason) == (False, "singular matrix")
    same(linalg.spsolve(HOST, B), X)
    expected = scipy.sparse.linalg.lsqr(WIDE.T, B[:7], 0.5, atol=1e-12, btol=1e-12)
    same(linalg.lsqr(WIDE.T, B[:7], 0.5)[0], expected[0])


def test_each_form_of_a_preconditioner():
    inverse = np.linalg.inv(HOST.toarray())
    built = linalg.Preconditioner(HOST, "ic")
    assert built.entries >= 2 * N - 1 and built.shift == 0
    same(built @ B, X)
    operator = linalg.LinearOperator((N, N), lambda r: inverse @ r)
    for M in (
        "ic",
        "multigrid",
        built,
        inverse,
        sparse.csr_array(inverse),
        operator,
        operator.matvec,
    ):
        result = linalg.solve(HOST, B, method="cg", M=M)
        same(result.x, X)
        assert result.iterations == 1


def test_operators_and_their_gradients():
    A = quern.asarray(HOST)
    wide = linalg.LinearOperator(
        WIDE.shape, lambda x: sparse.csr_array(WIDE) @ x, lambda y: y @ WIDE
    )
    same(linalg.lsqr(wide, B[:5]).x, np.linalg.pinv(WIDE.toarray()) @ B[:5])
    known = linalg.LinearOperator(
        (N, N), A.__matmul__, diagonal=np.full(N, 3.0), approximation=HOST
    )
    same(linalg.jacobi(known, B)[0], X)
    assert linalg.solve(known, B, method="gmres", M="ilu").iterations == 1
    maps = []

    def loss(shift):
        def shifted(x):
            return A @ x + shift * x

        maps.append(weakref.ref(shifted))
        return linalg.cg(linalg.LinearOperator((N, N), shifted), B, rtol=1e-12)[0].sum()

    same(quern.grad(loss)(0.0), -np.linalg.solve(HOST.toarray(), X).sum())
    gc.collect()
    quern.finish()
    assert maps[0]() is None


def test_a_callback_stops_a_solve_that_then_resumes():
    seen = []

    def stop(progress):
        seen.append(progress)
        if progress.iterations == 4:
            raise StopIteration

    result = linalg.solve(HOST, B, method="cg", callback=stop, callback_interval=2)
    assert result.reason == "stopped" and [p.iterations for p in seen] == [2, 4]
    residual = np.linalg.norm(B - HOST @ seen[0].x.get()) / np.linalg.norm(B)
    assert seen[0].relative_residual == pytest.approx(residual)
    same(linalg.cg(HOST, B, seen[1].x)[0], X)


def test_refused_solves_leave_the_device_working():
    def operator(function):
        return linalg.LinearOperator((N, N), function)

    other = quern.zeros(N, device=quern.Device.open())
    gc.collect()
    before = quern.stats().live_handles
    for error, A, options in [
        (ZeroDivisionError, operator(lambda x: 1 / 0), {}),
        (ZeroDivisionError, HOST, {"M": lambda x: 1 / 0}),
        (ZeroDivisionError, HOST, {"callback": lambda progress: 1 / 0}),
        (TypeError, operator(lambda x: None), {}),
        (ValueError, operator(lambda x: x[1:]), {}),
        (ValueError, operator(lambda x: x), {"method": "lsqr"}),
        (ValueError, operator(lambda x: other), {}),
        (TypeError, scipy.sparse.linalg.aslinearoperator(HOST), {}),
        (ValueError, WIDE, {}),
        (ValueError, quern.asarray(HOST), {"x0": other}),
        (ValueError, HOST, {"method": "minres"}),
        (ValueError, HOST, {"M": "amg"}),
        (ValueError, HOST, {"maxiter": 0}),
        (ValueError, HOST, {"rtol": np.nan}),
    ]:
        with pytest.raises(error):
            linalg.solve(A, B, **{"method": "cg", **options})
    del A, options
    gc.collect()
    same(linalg.cg(HOST, B)[0], X)
    assert quern.stats().live_handles == before
    pytest.raises(quern.TraceError, quern.jit(lambda b: linalg.cg(HOST, b)[0]), B)


def rosenbrock(x):
    return (100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum()


def test_minimize_by_lbfgs():
    seen = []
    result = quern.minimize(rosenbrock, [-1.2, 1, 0], callback=seen.append)
    same(result.x, scipy.optimize.minimize(rosenbrock, [-1.2, 1, 0]).x, 1e-4)
    assert result.success and result.fun < 1e-10 and result.nfev >= result.nit == len(seen)
    assert seen[-1] == result[3:]
    assert quern.minimize(rosenbrock, [0, 0], maxiter=2)[1:3] == (False, "iteration limit")


def test_minimize_by_adam_over_a_dictionary_with_arguments():
    def loss(p, x, power, A):
        return ((p["slope"] * x + p["offset"] - (A @ x + 1)) ** power).mean()

    def stop(progress):
        if progress.fun < 1e-5:
            raise StopIteration

    start = {"slope": quern.zeros(()), "offset": 0.0}
    args = B, 2, 2 * sparse.eye_array(N)
    result = quern.minimize(loss, start, args, "adam", learning_rate=0.2, callback=stop)
    same((result.x["slope"], result.x["offset"], start["slope"]), (2.0, 1.0, 0.0), 1e-2)
    assert result.message == "stopped"


def test_refused_minimisations():
    for error, function, start, options in [
        (ZeroDivisionError, lambda x: 1 / 0, B, {}),
        (ZeroDivisionError, rosenbrock, B, {"callback": lambda progress: 1 / 0}),
        (quern.TraceError, lambda x: float(x[0]), B, {}),
        (TypeError, lambda x: None, B, {}),
        (ValueError, lambda x: x, B, {}),
        (TypeError, rosenbrock, np.arange(3), {}),
        (TypeError, rosenbrock, {}, {}),
        (ValueError, rosenbrock, B, {"method": "newton"}),
        (ValueError, rosenbrock, B, {"betas": (0.9, 1)}),
    ]:
        with pytest.raises(error):
            quern.minimize(function, start, **options)
