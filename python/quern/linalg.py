"""Linear algebra, with the names of numpy.linalg, the array API and some of scipy.linalg.

As in NumPy, a matrix that cannot be factorised raises LinAlgError at the call, which therefore
waits. Under jit nothing waits, and the error comes when a result is read.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from numpy.linalg import LinAlgError as LinAlgError

from . import _core
from ._array import Array
from ._conversion import asarray
from ._table import Function, table


class EigResult(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


class QRResult(NamedTuple):
    Q: Array
    R: Array


class SlogdetResult(NamedTuple):
    sign: Array
    logabsdet: Array


class SVDResult(NamedTuple):
    U: Array
    S: Array
    Vh: Array


def _qr_result(first: Array, second: Array) -> tuple[Array, Array]:
    """The mode 'raw' gives a plain pair, whose second array has one axis fewer."""
    return (first, second) if second.ndim < first.ndim else QRResult(first, second)


def _checked(function: Function, named: Callable[..., Any] | None = None) -> Callable[..., Any]:
    @functools.wraps(function, updated=())
    def factorise(*args: Any, **keywords: Any) -> Any:
        result = function(*args, **keywords)
        arrays = result if isinstance(result, tuple) else (result,)
        device = arrays[0].device
        if not device._is_tracing:
            _core.evaluate(device, arrays)
            device.finish()
        return named(*result) if named and isinstance(result, tuple) else result

    factorise.__module__ = __name__
    return factorise


solve, inv, pinv = _checked(table.solve), _checked(table.inv), _checked(table.pinv)
tensorsolve, tensorinv = _checked(table.tensorsolve), _checked(table.tensorinv)
cholesky, cho_factor = _checked(table.cholesky), _checked(table.cho_factor)
solve_triangular, lstsq = _checked(table.solve_triangular), _checked(table.lstsq)
lu, lu_factor = _checked(table.lu), _checked(table.lu_factor)
eig, eigvals = _checked(table.eig, EigResult), _checked(table.eigvals)
eigh, eigvalsh = _checked(table.eigh, EigResult), _checked(table.eigvalsh)
svd, svdvals = _checked(table.svd, SVDResult), _checked(table.svdvals)
qr, slogdet = _checked(table.qr, _qr_result), _checked(table.slogdet, SlogdetResult)
matrix_power = _checked(table.matrix_power)

det, cond, matrix_rank = table.det, table.cond, table.matrix_rank
lu_solve, cho_solve = table.lu_solve, table.cho_solve
norm, matrix_norm, vector_norm = table.norm, table.matrix_norm, table.vector_norm
matmul, multi_dot, tensordot, vecdot = table.matmul, table.multi_dot, table.tensordot, table.vecdot
matrix_transpose = table.matrix_transpose


def cross(x1: Any, x2: Any, /, *, axis: int = -1) -> Array:
    """The cross products of the vectors of three along the axis."""
    return table.cross(x1, x2, axis=axis)


def diagonal(x: Any, /, *, offset: int = 0) -> Array:
    """A diagonal of the last two axes."""
    return table.diagonal(x, offset, -2, -1)


def trace(x: Any, /, *, offset: int = 0, dtype: Any = None) -> Array:
    """The sum of a diagonal of the last two axes."""
    return table.sum(diagonal(x, offset=offset), -1, dtype)


def outer(x1: Any, x2: Any, /) -> Array:
    """The product of each element of one vector with each of another."""
    if asarray(x1).ndim != 1 or asarray(x2).ndim != 1:
        raise ValueError("linalg.outer takes two vectors")
    return table.outer(x1, x2)
