"""NumPy's functions that take Python's own objects, or are short for an idiom."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _core, _numpy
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

    def for_host(value: Any) -> Any:
        return asnumpy(value) if isinstance(value, _core.Array) else value

    def call(*operands: Any, **named: Any) -> Any:
        result = on_host(*map(for_host, operands), **{k: for_host(v) for k, v in named.items()})
        with device_for(None, operands, named):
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


def piecewise(x: Any, condlist: Any, funclist: Any, *args: Any, **keywords: Any) -> Array:
    """Where each condition holds, its number, or its function of those elements. One more function
    than there are conditions serves where none holds."""
    with device_for(None, x, condlist):
        x, conditions = asarray(x), asarray(condlist, bool)
        if conditions.ndim == 0 or (conditions.ndim == 1 and x.ndim):
            conditions = conditions[None]
        masks = list(conditions)
        if len(funclist) == len(masks) + 1:
            masks.append(~table.any(conditions, 0))
        if len(funclist) != len(masks):
            raise ValueError(f"there are {len(masks)} conditions and {len(funclist)} functions")
        result = table.zeros_like(x)
        for mask, piece in zip(masks, funclist, strict=True):
            if not callable(piece):
                result[mask] = piece
            elif (chosen := x[mask]).size:
                result[mask] = piece(chosen, *args, **keywords)
        return result


def roots(p: Any) -> Array:
    """The roots of the polynomial with these coefficients, which start at the highest power.

    They are real if all of them are, and their order may differ from NumPy's."""
    given = table.atleast_1d(asarray(p))
    if given.ndim != 1:
        raise ValueError(f"the coefficients must be a vector, and have shape {given.shape}")
    leading = table.trim_zeros(given * 1.0, "f")
    kept = table.trim_zeros(leading, "b")
    zeros = table.zeros_like(leading[len(kept) :])
    if len(kept) < 2:
        return zeros
    companion = table.eye(len(kept) - 1, k=-1, dtype=kept.dtype, device=kept.device)
    companion[0] = -kept[1:] / kept[0]
    found = table.concatenate([table.eigvals(companion), zeros])
    return found if table.any(found.imag) or kept.dtype.kind == "c" else found.real.copy()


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
