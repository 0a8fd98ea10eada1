"""Solvers for dense and sparse matrices and for operators, with scipy.sparse.linalg's names.

`solve` has all the options, and tells how it went. Each solver waits, so none works under jit.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .. import _core, _dtypes
from .._array import Array
from .._callbacks import stoppable
from .._conversion import asarray
from .._devices import Device, device_for
from .._errors import chosen, positive
from .._table import table

__all__ = [
    "LinearOperator",
    "Preconditioner",
    "SolveProgress",
    "SolveResult",
    "bicgstab",
    "cg",
    "gmres",
    "jacobi",
    "lsqr",
    "solve",
    "spsolve",
]

_METHODS = dict.fromkeys([None, "jacobi", "cg", "bicgstab", "gmres", "lsqr", "lu", "lstsq"], 0)
# The values of qn_solve_flags.
_BUILT = {"multigrid": 2, "ilu": 4, "ic": 8}
_PRECONDITIONERS = {"none": 0, "diagonal": 1, **_BUILT}
# By qn_solve_scaling.
_SCALINGS = ((), ("rows",), ("columns",), ("rows", "columns"))
_RESTART = 30

LinearMap = Callable[[Array], Any]

spsolve = table.spsolve


class LinearOperator:
    """A matrix that is known by its products with vectors, which stay on the device.

    `rmatvec` multiplies by the conjugate transpose. LSQR needs it, and so does a gradient unless
    the method is CG. Jacobi and the diagonal preconditioner need the `diagonal`, and multigrid, ILU
    and IC a matrix as an `approximation`. The default `dtype` is that of the right-hand side.
    """

    def __init__(
        self,
        shape: tuple[int, int],
        matvec: LinearMap,
        rmatvec: LinearMap | None = None,
        *,
        dtype: Any = None,
        diagonal: Any = None,
        approximation: Any = None,
    ) -> None:
        rows, columns = map(operator.index, shape)
        if not callable(matvec) or not (rmatvec is None or callable(rmatvec)):
            raise TypeError("matvec and rmatvec are functions of a vector")
        self.shape, self.matvec, self.rmatvec = (rows, columns), matvec, rmatvec
        self.dtype, self.diagonal, self.approximation = dtype, diagonal, approximation

    def __matmul__(self, x: Any) -> Array:
        return self.matvec(asarray(x))

    def _on(self, device: Device) -> tuple[Any, ...]:
        dtype = "" if self.dtype is None else _dtypes.resolved(self.dtype, device).name
        return self.shape, dtype, _array(self.diagonal, device), _array(self.approximation, device)


class Preconditioner:
    """A preconditioner that is built once, on the host, to be the `M` of many solves.

    `kind` is "multigrid", "ilu" or "ic". `near_null` tells multigrid of a vector that A makes
    nearly zero. `levels` and `entries` give its size, and IC enlarged the diagonal by `shift`.
    """

    levels: int
    entries: int
    shift: float

    def __init__(self, A: Any, kind: str = "multigrid", *, near_null: Any = None) -> None:
        matrix, flag = asarray(A), chosen(_BUILT, kind, "kind")
        self.kind, self.shape, self.device = kind, matrix.shape, matrix.device
        built = _core.create_preconditioner(matrix, flag, _array(near_null, self.device))
        self._handle, self.levels, self.entries, self.shift = built

    def __matmul__(self, r: Any) -> Array:
        """An approximation to the x with A @ x = r. It does not wait."""
        return _core.apply_preconditioner(self._handle, _array(r, self.device))

    def __repr__(self) -> str:
        return f"<Preconditioner {self.kind} with {self.levels} levels and {self.entries} entries>"


class SolveProgress(NamedTuple):
    """What solve's callback is told. A later solve can resume from `x`."""

    x: Array
    iterations: int
    relative_residual: float


class SolveResult(NamedTuple):
    """The solution `x`, and the fields of qn_solve_result in quern/solve.h.

    `relative_residual` is computed afresh from x, and `history` has the method's running estimates.
    `condition` and `error_bound` are NaN unless the method was chosen for you or factorises.
    """

    x: Array
    reason: str
    iterations: int
    converged: bool
    method: str
    relative_residual: float
    history: np.ndarray[Any, Any]
    preconditioner: str
    scaling: tuple[str, ...]
    condition: float
    error_bound: float
    ill_conditioned: bool
    tried: str


def _array(value: Any, device: Device) -> Any:
    """None stays None. A Quern array must be on the device already."""
    if value is None:
        return None
    if isinstance(value, _core.Array) and value.device is not device:
        raise ValueError(f"an array is on {value.device}, not {device}; move it with to_device")
    if hasattr(value, "matvec"):
        raise TypeError("an operator must be a quern.sparse.linalg.LinearOperator")
    return asarray(value, device=device)


def _preconditioner(M: Any, device: Device) -> tuple[int, _core.Handle | None, LinearMap | None]:
    """M as a flag, a handle or a function."""
    if M is None or isinstance(M, str):
        return chosen(_PRECONDITIONERS, M or "none", "M"), None, None
    if isinstance(M, Preconditioner):
        return 0, M._handle, None
    if isinstance(M, LinearOperator):
        return 0, None, M.matvec
    if callable(M) and not hasattr(M, "matvec"):
        return 0, None, M
    return 0, None, _array(M, device).__matmul__


def solve(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    method: str | None = None,
    rtol: float | None = None,
    maxiter: int | None = None,
    M: Any = None,
    restart: int | None = None,
    damp: float = 0.0,
    relaxation: float | None = None,
    callback: Callable[[SolveProgress], object] | None = None,
    callback_interval: int = 1,
) -> SolveResult:
    """Solves A @ x = b, or least squares, for a dense or sparse matrix or a LinearOperator.

    `b` may have a column for each right-hand side. Failing to converge raises nothing, so look at
    the result's `converged`. `method` is "cg", "bicgstab", "gmres", "jacobi", "lsqr", "lu" or
    "lstsq"; without one, it scales the system and tries those that suit it. `rtol` is 1e-5 in
    float32 and 1e-8 in float64. `restart` is for GMRES, `damp` for LSQR, `relaxation` for Jacobi.

    `M` is "diagonal", "multigrid", "ilu" or "ic", a Preconditioner, or a matrix, an operator or a
    function that is close to the inverse of A. `callback` may raise StopIteration to end the solve.
    """
    chosen(_METHODS, method, "method")
    device = M.device if isinstance(M, Preconditioner) else device_for(None, A, b, x0, M)
    flags, handle, precondition = _preconditioner(M, device)
    options = (
        *(method or "", flags, positive(rtol, "rtol"), positive(maxiter, "maxiter")),
        *(_array(x0, device), positive(relaxation, "relaxation"), damp),
        *(positive(restart, "restart"), positive(callback_interval, "callback_interval"), handle),
    )
    is_operator = isinstance(A, LinearOperator)
    system = A._on(device) if is_operator else _array(A, device)
    products = (A.matvec, A.rmatvec) if is_operator else (None, None)
    functions = *products, precondition, stoppable(callback, SolveProgress)
    with device:
        found = _core.solve(system, _array(b, device), options, functions)
    history, preconditioner, scaling = found[6:9]
    return SolveResult._make(
        (*found[:6], np.frombuffer(history or b""), preconditioner, _SCALINGS[scaling], *found[9:])
    )


def _as_scipy(
    A: Any, b: Any, x0: Any, rtol: float | None, atol: float, **options: Any
) -> tuple[Array, int]:
    if not atol >= 0:
        raise ValueError(f"atol must not be negative or NaN, and is {atol}")
    if atol:
        given = asarray(b, device=device_for(None, A, b, x0))
        length = float(table.max(table.norm(table.stop_gradient(given), axis=0)))
        usual = 1e-8 if given.dtype.char in "dD" else 1e-5
        rtol = max(usual if rtol is None else rtol, atol / (length or 1))
    result = solve(A, b, x0, rtol=rtol, **options)
    if result.converged:
        return result.x, 0
    has_run = result.reason in ("iteration limit", "stagnated", "stopped")
    return result.x, max(result.iterations, 1) if has_run else -1


def _of_x(callback: LinearMap | None) -> Callable[[SolveProgress], object] | None:
    return None if callback is None else lambda progress: callback(progress.x)


def cg(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float | None = None,
    atol: float = 0.0,
    maxiter: int | None = None,
    M: Any = None,
    callback: LinearMap | None = None,
) -> tuple[Array, int]:
    """Conjugate gradients, for a Hermitian, definite A. The options are as for solve.

    It gives x and SciPy's `info`: 0 if it converged, the number of iterations if it stopped short,
    and -1 if it broke down. `callback` gets each x.
    """
    return _as_scipy(
        A, b, x0, rtol, atol, method="cg", maxiter=maxiter, M=M, callback=_of_x(callback)
    )


def bicgstab(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float | None = None,
    atol: float = 0.0,
    maxiter: int | None = None,
    M: Any = None,
    callback: LinearMap | None = None,
) -> tuple[Array, int]:
    """BiCGSTAB, for any square A. It is called as cg is."""
    return _as_scipy(
        A, b, x0, rtol, atol, method="bicgstab", maxiter=maxiter, M=M, callback=_of_x(callback)
    )


def jacobi(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float | None = None,
    atol: float = 0.0,
    maxiter: int | None = None,
    relaxation: float | None = None,
    callback: LinearMap | None = None,
) -> tuple[Array, int]:
    """Jacobi sweeps, for a square A whose diagonal dominates. It is called as cg is."""
    options = {"maxiter": maxiter, "relaxation": relaxation, "callback": _of_x(callback)}
    return _as_scipy(A, b, x0, rtol, atol, method="jacobi", **options)


def gmres(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float | None = None,
    atol: float = 0.0,
    restart: int | None = None,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callable[[Any], object] | None = None,
    callback_type: str = "pr_norm",
) -> tuple[Array, int]:
    """Restarted GMRES, for any square A. It gives what cg does.

    As in SciPy, `maxiter` counts restarts, and `callback` gets the relative residual at each
    iteration, or with the `callback_type` "x", x at each restart. `restart` is 30 by default.
    """
    wants_x = chosen({"pr_norm": False, "x": True}, callback_type, "callback_type")
    cycle = positive(restart, "restart") or _RESTART
    options = {"restart": cycle, "maxiter": maxiter and maxiter * cycle, "M": M}
    if wants_x:
        options |= {"callback": _of_x(callback), "callback_interval": cycle}
    elif callback is not None:
        options["callback"] = lambda progress: callback(progress.relative_residual)
    return _as_scipy(A, b, x0, rtol, atol, method="gmres", **options)


def lsqr(
    A: Any,
    b: Any,
    damp: float = 0.0,
    *,
    rtol: float | None = None,
    iter_lim: int | None = None,
    x0: Any = None,
) -> SolveResult:
    """The x with the least norm(b - A @ x)**2 + damp**2 * norm(x)**2, for an A of any shape.

    The result starts as SciPy's does, with x, the reason and the number of iterations. `rtol`
    stands for both of SciPy's atol and btol.
    """
    return solve(A, b, x0, method="lsqr", rtol=rtol, maxiter=iter_lim, damp=damp)
