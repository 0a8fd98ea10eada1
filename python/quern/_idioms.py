"""NumPy's functions that take Python's own objects, or are short for an idiom."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _numpy
from ._conversion import asarray, asnumpy
from ._devices import DeviceLike, device_for
from ._table import table

if TYPE_CHECKING:
    from ._array import Array


def frombuffer(
    buffer: Any, dtype: Any = float, count: int = -1, offset: int = 0, *, device: DeviceLike = None
) -> Array:
    """A vector with a copy of the buffer's bytes."""
    return asarray(np.frombuffer(buffer, dtype, count, offset), device=device)


def fromiter(
    iter: Iterable[Any], dtype: Any, count: int = -1, *, device: DeviceLike = None
) -> Array:
    """A vector of the iterable's numbers."""
    return asarray(np.fromiter(iter, dtype, count), device=device)


def ndenumerate(arr: Any) -> Iterator[tuple[tuple[int, ...], Array]]:
    """Each element's index, and the element."""
    a = asarray(arr)
    return ((index, a[index]) for index in np.ndindex(a.shape))


def vectorize(pyfunc: Callable[..., Any], *args: Any, **keywords: Any) -> Callable[..., Any]:
    """numpy.vectorize: the function is called on the host for each element, which is slow."""
    on_host = np.vectorize(pyfunc, *args, **keywords)

    def call(*operands: Any) -> Any:
        result = on_host(*map(asnumpy, operands))
        with device_for(None, operands):
            return tuple(map(asarray, result)) if isinstance(result, tuple) else asarray(result)

    return call


def putmask(a: Array, /, mask: Any, values: Any) -> None:
    """Where the mask holds, writes the values, repeated to the array's shape, in place."""
    with a.device:
        chosen = table.astype(table.reshape(mask, a.shape), bool)
        _numpy.copyto(a, table.resize(values, a.shape), "unsafe", chosen)


def place(arr: Array, mask: Any, vals: Any) -> None:
    """Writes the values in turn to the places where the mask holds, in place."""
    with arr.device:
        _numpy.put(arr, table.flatnonzero(table.reshape(mask, arr.shape)), vals)


def diagflat(v: Any, k: int = 0) -> Array:
    """The matrix with the flattened array on diagonal k."""
    return table.diag(table.ravel(v), k)


def diag_indices_from(arr: Array) -> tuple[Array, ...]:
    """The tuple that indexes the diagonal of an array whose axes have one length."""
    if arr.ndim < 2 or len(set(arr.shape)) > 1:
        raise ValueError(f"an array of shape {arr.shape} has no diagonal through all its axes")
    return table.diag_indices(len(arr), arr.ndim, device=arr.device)


def tril_indices_from(arr: Array, k: int = 0) -> tuple[Array, Array]:
    """The rows and the columns that tril keeps of this matrix."""
    rows, columns = arr.shape
    return table.tril_indices(rows, k, columns, device=arr.device)


def triu_indices_from(arr: Array, k: int = 0) -> tuple[Array, Array]:
    """The rows and the columns that triu keeps of this matrix."""
    rows, columns = arr.shape
    return table.triu_indices(rows, k, columns, device=arr.device)


def matvec(x1: Any, x2: Any, /) -> Array:
    """Each matrix of x1 times the vector along the last axis of x2."""
    with device_for(None, x1, x2):
        return table.matmul(x1, asarray(x2)[..., None])[..., 0]


def vecmat(x1: Any, x2: Any, /) -> Array:
    """The conjugate of each vector along the last axis of x1, times the matrix of x2."""
    with device_for(None, x1, x2):
        return table.matmul(table.conj(x1)[..., None, :], x2)[..., 0, :]


def real_if_close(a: Any, tol: float = 100) -> Array:
    """The real parts if each imaginary part is within `tol` roundings of 0, and otherwise a."""
    z = asarray(a)
    if z.dtype.kind != "c":
        return z
    limit = tol * float(np.finfo(z.dtype).eps) if tol > 1 else tol
    return z.real if table.all(abs(z.imag) < limit) else z
