"""Sparse matrices and the solvers through ctypes, and matrices to try them on."""

import ctypes as c
from types import SimpleNamespace

import numpy as np
import scipy.sparse as sp
from binding import Array, declare, lib

METHODS = ["auto", "jacobi", "cg", "bicgstab", "gmres", "lsqr", "lu", "lstsq"]
PRECONDITIONERS = {"none": 0, "diagonal": 1, "multigrid": 2, "ilu": 4, "ic": 8}


class Options(c.Structure):
    _fields_ = [
        ("size", c.c_size_t),
        ("method", c.c_int),
        ("flags", c.c_uint32),
        ("tolerance", c.c_double),
        ("max_iterations", c.c_int64),
        ("guess", Array),
        ("relaxation", c.c_double),
        ("damping", c.c_double),
        ("restart", c.c_int64),
    ]


class Result(c.Structure):
    _fields_ = [
        ("size", c.c_size_t),
        ("method", c.c_int),
        ("reason", c.c_int),
        ("converged", c.c_bool),
        ("iterations", c.c_int64),
        ("relative_residual", c.c_double),
        ("relaxation", c.c_double),
        ("history", c.POINTER(c.c_double)),
        ("preconditioner", c.c_uint32),
        ("scaling", c.c_uint32),
        ("condition", c.c_double),
        ("error_bound", c.c_double),
        ("ill_conditioned", c.c_bool),
        ("tried", c.c_char_p),
    ]


declare("qn_solve", Array, Array, Array, c.c_void_p, c.c_void_p)
declare("qn_preconditioner_create", Array, Array, c.c_int, c.c_void_p)
declare("qn_preconditioner_apply", Array, Array, Array)
declare("qn_solve_reason_name", c.c_char_p, c.c_int)


def handle_of(q, a):
    if not sp.issparse(a):
        return a if isinstance(a, Array) else q.upload(a)
    a = sp.csr_array(a)
    return q.lazy(
        f"csr_array((v, j, p), shape={a.shape})",
        v=a.data,
        j=a.indices.astype(np.int32),
        p=a.indptr.astype(np.int32),
    )


def to_scipy(q, handle):
    """Takes the CSR arrays as they are, and checks that they are in canonical form."""
    shape = tuple(lib.qn_shape_of(handle).dims[:2])
    parts = tuple(q(f"a.{name}", a=handle) for name in ("data", "indices", "indptr"))
    a = sp.csr_array(parts, shape=shape)
    assert a.has_canonical_format
    return a


def solve(q, a, b, method="auto", guess=None, precondition=None, **settings):
    if precondition:
        settings["flags"] = PRECONDITIONERS[precondition]
    options = Options(c.sizeof(Options), METHODS.index(method), **settings)
    if guess is not None:
        options.guess = q.upload(guess)
    result = Result(c.sizeof(Result))
    x = q.check(lib.qn_solve(handle_of(q, a), handle_of(q, b), c.byref(options), c.byref(result)))
    return SimpleNamespace(
        x=q.download(x),
        method=METHODS[result.method],
        reason=lib.qn_solve_reason_name(result.reason).decode(),
        converged=result.converged,
        iterations=result.iterations,
        residual=result.relative_residual,
        relaxation=result.relaxation,
        history=np.array(result.history[: result.iterations + 1]),
        preconditioner={flag: name for name, flag in PRECONDITIONERS.items()}[
            result.preconditioner
        ],
        scaling=["none", "rows", "columns", "both"][result.scaling],
        condition=result.condition,
        error_bound=result.error_bound,
        ill_conditioned=result.ill_conditioned,
        tried=result.tried.decode(),
    )


def applied(q, a, kind, r):
    """What a preconditioner makes of a vector."""
    built = lib.qn_preconditioner_create(handle_of(q, a), PRECONDITIONERS[kind], None)
    return q.download(q.check(lib.qn_preconditioner_apply(built, q.upload(r))))


def relative_residual(a, b, x):
    return np.linalg.norm(b - a @ x.astype(np.complex128)) / np.linalg.norm(b.astype(np.complex128))


def values(rng, dtype, *shape):
    real, imag = rng.standard_normal((2, *shape))
    return (real + 1j * imag if np.dtype(dtype).kind == "c" else real).astype(dtype)


def dominant(rng, dtype, n, hermitian=False, density=0.2):
    """A dense array on which every method converges."""
    a = values(rng, dtype, n, n) * (rng.random((n, n)) < density)
    a = a + a.conj().T if hermitian else a
    np.fill_diagonal(a, 0)
    np.fill_diagonal(a, 1 + 2 * abs(a).sum(axis=1))
    return a


def line(length, free=False):
    """Second differences, between fixed ends or free ones."""
    diagonal = np.full(length, 2.0)
    diagonal[[0, -1]] = 1 if free else 2
    return sp.diags_array([-1.0, diagonal, -1.0], offsets=[-1, 0, 1], shape=(length, length))


def poisson(side, free=False):
    return sp.csr_array(sp.kronsum(line(side, free), line(side, free)))


def convection(side, speed):
    """Diffusion with a wind, by upwind differences."""
    wind = speed * sp.diags_array([-1.0, 1.0], offsets=[-1, 0], shape=(side, side))
    return sp.csr_array(sp.kronsum(line(side) + wind, line(side) + wind / 2))
