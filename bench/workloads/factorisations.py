"""Dense factorisations. Factors differ by their signs, so residuals judge them."""

from __future__ import annotations

from typing import Any, Callable

import numpy as np
from peers import Quern
from workload import Way, Workload, everywhere, function

Inputs = dict[str, Any]


def adjoint(a: Any) -> Any:
    return a.conj().mT


def general(shape: tuple[int, ...], dtype: str) -> Inputs:
    rng = np.random.default_rng(0)
    a: Any = rng.standard_normal(shape)
    if np.dtype(dtype).kind == "c":
        a = a + 1j * rng.standard_normal(shape)
    return {"a": a.astype(dtype)}


def system(shape: tuple[int, ...], dtype: str) -> Inputs:
    return {**general(shape, dtype), "b": np.ones((*shape[:-1], 1), dtype)}


def definite(shape: tuple[int, ...], dtype: str) -> Inputs:
    a = general(shape, dtype)["a"]
    return {"a": a @ adjoint(a) / shape[-1] + np.eye(shape[-1], dtype=dtype)}


def natively(name: str) -> Way:
    """Quern's way: a function of native/factorisations.c, which computes all of the results."""

    def prepare(quern: Quern, inputs: Inputs) -> Callable[[], Any]:
        arrays = [quern.upload(value) for value in inputs.values()]
        array: Any = quern.binding.Array
        run = quern.function(f"bench_dense_{name}", array, *[array] * len(arrays))
        return lambda: run(*arrays)

    return prepare


def is_small(error: Any, scale: Any) -> bool:
    tolerance = 1e-11 if np.finfo(scale.dtype).bits == 64 else 5e-4
    return bool(np.all(np.abs(error).max((-2, -1)) <= tolerance * np.abs(scale).max((-2, -1))))


def solves(x: Any, a: Any, b: Any) -> bool:
    return is_small(a @ x - b, x)


def is_root(lower: Any, a: Any) -> bool:
    return is_small(lower @ adjoint(lower) - a, a) and not np.triu(lower, 1).any()


def is_orthonormal(q: Any) -> bool:
    gram = adjoint(q) @ q
    return is_small(gram - np.eye(q.shape[-1]), gram)


def triangulates(q: Any, a: Any) -> bool:
    r = np.triu(adjoint(q) @ a)
    return is_orthonormal(q) and is_small(q @ r - a, r)


def is_diagonal(a: Any) -> bool:
    return is_small(a * (1 - np.eye(a.shape[-1])), a)


def are_left_vectors(u: Any, a: Any) -> bool:
    rows = adjoint(u) @ a
    return is_orthonormal(u) and is_diagonal(rows @ adjoint(rows)) and is_small(u @ rows - a, rows)


def are_eigenvectors(vectors: Any, a: Any) -> bool:
    return is_orthonormal(vectors) and is_diagonal(adjoint(vectors) @ a @ vectors)


# For each: its inputs, the peers' call, and the judge of the one result that is checked.
JOBS: dict[str, tuple[Any, Callable[..., Any], Callable[..., bool]]] = {
    "solve": (system, lambda xp, a, b: xp.linalg.solve(a, b), solves),
    "cholesky": (definite, lambda xp, a: xp.linalg.cholesky(a), is_root),
    "qr": (general, lambda xp, a: xp.linalg.qr(a)[0], triangulates),
    "svd": (general, lambda xp, a: xp.linalg.svd(a, full_matrices=False)[0], are_left_vectors),
    "eigh": (definite, lambda xp, a: xp.linalg.eigh(a)[1], are_eigenvectors),
}


def factorisation(
    name: str, kind: str, target: float, *shape: int, dtype: str = "float64"
) -> Workload:
    inputs, call, accepts = JOBS[name]
    peers: tuple[str, ...] = ("NumPy", "CuPy", "PyTorch")
    if len(shape) == 3 and name != "solve":
        peers = ("NumPy", "PyTorch")  # CuPy takes minutes over a large batch
    batch = f"{shape[0]} of " if len(shape) == 3 else ""
    suffix = "" if dtype == "float64" else f", {dtype}"
    return Workload(
        f"factorise: {name}, {batch}{shape[-2]}\N{MULTIPLICATION SIGN}{shape[-1]}{suffix}",
        kind,
        lambda: inputs(shape, dtype),
        {"Quern": natively(name), **everywhere(function(call), peers)},
        accepts=accepts,
        target=target,
    )


WORKLOADS = [
    factorisation("qr", "gpu", 2, 10**6, 64),
    factorisation("svd", "gpu", 2, 10**6, 64),
    factorisation("solve", "gpu", 2, 10**5, 8, 8),
    factorisation("svd", "gpu", 2, 10**5, 8, 8),
    factorisation("eigh", "gpu", 2, 30000, 3, 3),
    factorisation("solve", "gpu", 0.6, 4096, 4096),
    factorisation("qr", "gpu", 0.6, 4096, 4096),
    factorisation("cholesky", "gpu", 0.4, 4096, 4096),
    factorisation("svd", "gpu", 0.7, 2048, 2048),
    factorisation("eigh", "gpu", 0.25, 2048, 2048),
    factorisation("qr", "cpu", 0.9, 10**5, 64),
    factorisation("svd", "cpu", 0.9, 10**5, 64),
    factorisation("solve", "cpu", 2, 20000, 8, 8),
    factorisation("svd", "cpu", 2, 10000, 8, 8),
    factorisation("eigh", "cpu", 2, 30000, 3, 3),
    factorisation("solve", "cpu", 0.9, 1500, 1500),
    factorisation("qr", "cpu", 0.9, 1000, 1000),
    factorisation("cholesky", "cpu", 0.9, 1500, 1500),
    factorisation("svd", "cpu", 0.9, 600, 600),
    factorisation("eigh", "cpu", 0.9, 600, 600),
    *(factorisation(name, "cpu", 2, 10**5, 16, 16) for name in JOBS),
    *(factorisation(name, "cpu", 0.9, 600, 600, dtype="complex64") for name in JOBS),
]
