"""Solvers for a fixed number of steps and to a tolerance, and the work on sparse matrices."""

from __future__ import annotations

import ctypes as c
import functools
import importlib
import tempfile
from pathlib import Path
from typing import Any, Callable

import numpy as np
from peers import Peer, Quern
from workload import Way, Workload, everywhere, on_device

sparse: Any = importlib.import_module("scipy.sparse")
linalg: Any = importlib.import_module("scipy.sparse.linalg")
matrix_market: Any = importlib.import_module("scipy.io")

STEPS = 200


def dense_system() -> dict[str, Any]:
    """Barely dominant, so that the sweeps are far from rounding errors at their end."""
    rng = np.random.default_rng(0)
    a = -rng.random((2048, 2048), dtype=np.float32)
    np.fill_diagonal(a, 0)
    np.fill_diagonal(a, -1.01 * a.sum(axis=1))
    return {"a": a, "b": rng.random(2048, dtype=np.float32)}


@functools.lru_cache(maxsize=1)
def poisson_system(side: int) -> dict[str, Any]:
    line = sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(side, side))
    a = sparse.kronsum(line, line, format="csr")
    return {"a": a, "b": np.random.default_rng(0).random(side * side)}


def upload_matrix(quern: Quern, a: Any) -> Any:
    if not sparse.issparse(a):
        return quern.upload(a)
    return quern.context.lazy("csr_array((v, j, p))", v=a.data, j=a.indices, p=a.indptr)


def quern_solver(method: str) -> Way:
    def prepare(quern: Quern, inputs: dict[str, Any]) -> Callable[[], Any]:
        a, b = upload_matrix(quern, inputs["a"]), quern.upload(inputs["b"])
        array = quern.binding.Array
        solve = quern.function("bench_solve", array, array, array, c.c_char_p, c.c_int64)
        return lambda: solve(a, b, method.encode(), STEPS)

    return prepare


def sweep(a: Any, b: Any, d: Any, x: Any) -> Any:
    return x + (b - a @ x) / d


def jacobi(peer: Peer, inputs: dict[str, Any]) -> Callable[[], Any]:
    """The peers' sweeps test nothing, while Quern's take the residual's norm."""
    a, b = on_device(peer, inputs).values()
    step = peer.compile(sweep)

    def run() -> Any:
        d, x = a.diagonal(), peer.xp.zeros_like(b)
        for _ in range(STEPS):
            x = step(a, b, d, x)
        return x

    return run


def library_solver(method: str) -> Way:
    """SciPy's solver, or CuPy's. CuPy's LSQR is a direct method, so its LSMR stands in."""

    def prepare(peer: Peer, inputs: dict[str, Any]) -> Callable[[], Any]:
        a, b, solvers = inputs["a"], peer.upload(inputs["b"]), linalg
        if peer.name == "CuPy":
            a = importlib.import_module("cupyx.scipy.sparse").csr_matrix(a)
            solvers = importlib.import_module("cupyx.scipy.sparse.linalg")
        if method == "cg":
            return lambda: solvers.cg(a, b, rtol=0, maxiter=STEPS)[0]
        return lambda: solvers.lsmr(a, b, atol=0, btol=0, conlim=0, maxiter=STEPS)[0]

    return prepare


def is_krylov_solution(method: str) -> Callable[..., bool]:
    """Checks x by the identity that defines it, which SciPy would take minutes to repeat.

    CG's residual is orthogonal to x, and to b. That of LSQR is orthogonal to A x, and in LSMR
    the same holds with A^T applied to both."""

    def cosine(u: Any, v: Any) -> float:
        return float(abs(u @ v) / np.linalg.norm(u) / np.linalg.norm(v))

    def accepts(x: Any, a: Any, b: Any) -> bool:
        image = a @ x
        r = b - image
        if method == "cg":
            return cosine(r, x) < 1e-6 and cosine(r, b) < 1e-6
        return min(cosine(r, image), cosine(a.T @ r, a.T @ image)) < 1e-6

    return accepts


def poisson_work(method: str, side: int, kind: str, target: float) -> Workload:
    rival = "CuPy" if kind == "gpu" else "NumPy/SciPy"
    matrix, vector = 64 * side * side, 8 * side * side
    return Workload(
        f"{method.upper()}, {STEPS} steps, Poisson on {side}²",
        kind,
        lambda: poisson_system(side),
        {"Quern": quern_solver(method), rival: library_solver(method)},
        accepts=is_krylov_solution(method),
        target=target,
        against=("CuPy", "SciPy"),
        moved_bytes=STEPS * (matrix + 10 * vector if method == "cg" else 2 * matrix + 11 * vector),
    )


def quern_converger(preconditioner: str, set_up_apart: bool = False) -> Way:
    def prepare(quern: Quern, inputs: dict[str, Any]) -> Callable[[], Any]:
        a, b = upload_matrix(quern, inputs["a"]), quern.upload(inputs["b"])
        handle, name = quern.binding.Array, preconditioner.encode()
        converge = quern.function("bench_converge", handle, handle, handle, c.c_char_p, handle)
        if not set_up_apart:
            return lambda: converge(a, b, name, handle())
        kept = quern.function("bench_precondition", handle, handle, c.c_char_p)(a, name)
        return lambda: converge(a, b, b"none", kept)

    return prepare


def pyamg_converger(peer: Peer, inputs: dict[str, Any]) -> Callable[[], Any]:
    """PyAMG's defaults, which smooth by symmetric Gauss-Seidel, with its set-up."""
    build = importlib.import_module("pyamg").smoothed_aggregation_solver
    a, b = sparse.csr_matrix(inputs["a"]), inputs["b"]
    return lambda: build(a).solve(b, tol=1e-8, accel="cg")


def has_converged(x: Any, a: Any, b: Any) -> bool:
    return bool(np.linalg.norm(b - a @ x) <= 1.05e-8 * np.linalg.norm(b))


def converging_work(name: str, side: int, kind: str, rival: str, target: float) -> Workload:
    """The host does the set-up, so a GPU is timed without it."""
    apart = kind == "gpu"
    ways = {"Quern": quern_converger(name, apart), "Quern/plain CG": quern_converger("none")}
    if name == "multigrid" and not apart:
        ways["NumPy/PyAMG"] = pyamg_converger
    return Workload(
        f"CG with {name} to 1e-8, Poisson on {side}², set-up {'apart' if apart else 'included'}",
        kind,
        lambda: poisson_system(side),
        ways,
        accepts=has_converged,
        target=target,
        against=(rival,),
    )


def quern_square(quern: Quern, inputs: dict[str, Any]) -> Callable[[], Any]:
    return quern.formula("(a @ a).data", {"a": upload_matrix(quern, inputs["a"])})


def scipy_square(peer: Peer, inputs: dict[str, Any]) -> Callable[[], Any]:
    """Quern's rows are always sorted, so SciPy sorts its own."""
    a = inputs["a"]
    return lambda: (a @ a).sorted_indices().data


@functools.lru_cache(maxsize=1)
def scratch_folder() -> Any:
    return tempfile.TemporaryDirectory()


def matrix_file() -> dict[str, Any]:
    """Entries in no order, with all their digits."""
    rng, side, count = np.random.default_rng(0), 10**6, 10**7
    a = sparse.coo_array((rng.random(count), rng.integers(0, side, (2, count))), (side, side))
    path = Path(scratch_folder().name) / "random.mtx"
    matrix_market.mmwrite(path, a)
    return {"path": path, "values": (a.data, a.tocsr().data)}


def quern_load(quern: Quern, inputs: dict[str, Any]) -> Callable[[], Any]:
    lib, array = quern.binding.lib, quern.binding.Array
    values_of = quern.binding.declare("qn_sparse_values", array, array)
    return lambda: values_of(lib.qn_load(quern.context.pointer, bytes(inputs["path"])))


def scipy_load(peer: Peer, inputs: dict[str, Any]) -> Callable[[], Any]:
    """SciPy stops at coordinates, while Quern goes on to CSR."""
    return lambda: matrix_market.mmread(inputs["path"]).data


WORKLOADS = [
    Workload(
        f"Jacobi, {STEPS} sweeps, dense 2048²",
        "gpu",
        dense_system,
        {"Quern": quern_solver("jacobi"), **everywhere(jacobi, ("CuPy", "PyTorch", "JAX"))},
        expected=lambda **inputs: jacobi(Peer(), inputs)(),
        tolerance=1e-4,
        target=3,
    ),
    poisson_work("cg", 128, "gpu", 10),
    poisson_work("lsqr", 128, "gpu", 10),
    poisson_work("cg", 2048, "gpu", 2),
    poisson_work("lsqr", 2048, "gpu", 2.5),
    poisson_work("cg", 1024, "cpu", 1),
    converging_work("multigrid", 2048, "gpu", "plain CG", 10),
    converging_work("multigrid", 512, "cpu", "PyAMG", 1),
    converging_work("multigrid", 2048, "cpu", "plain CG", 5),
    converging_work("ic", 512, "cpu", "plain CG", 1),
    Workload(
        "Sparse A @ A, Poisson on 1024²",
        "cpu",
        lambda: poisson_system(1024),
        {"Quern": quern_square, "NumPy/SciPy": scipy_square},
        expected=lambda **inputs: scipy_square(Peer(), inputs)(),
        target=0.5,
        against=("SciPy",),
    ),
    Workload(
        "Matrix Market file of 1e7 entries",
        "cpu",
        matrix_file,
        {"Quern": quern_load, "NumPy/SciPy": scipy_load},
        accepts=lambda found, path, values: any(np.array_equal(found, v) for v in values),
        target=0.5,
        against=("SciPy",),
    ),
]
