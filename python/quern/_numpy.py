"""NumPy's functions that differ from those of formulas: they write in place, give Python's own
values or named tuples, or choose between a view and a copy."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from . import _core, _dtypes
from ._conversion import asarray, asnumpy
from ._devices import DeviceLike
from ._errors import check_casting, check_order
from ._table import deliver, table

if TYPE_CHECKING:
    from ._array import Array


def astype(
    x: Array,
    dtype: Any,
    /,
    order: str = "K",
    casting: str = "unsafe",
    *,
    copy: bool = True,
    device: DeviceLike = None,
) -> Array:
    """x, converted. With copy=False it is x itself if that has the type."""
    check_order(order)
    x = asarray(x, device=device)
    wanted = _dtypes.resolved(np.float64 if dtype is None else dtype, x.device)
    if casting != "unsafe":
        check_casting(x.dtype, wanted, casting)
    return x if not copy and x.dtype == wanted else table.astype(x, wanted)


def ascontiguousarray(a: Any, dtype: Any = None) -> Array:
    """An array of at least one axis: a copy, unless the elements lie in row order with no gaps."""
    array = table.atleast_1d(asarray(a, dtype))
    return array if array._is_contiguous else table.copy(array)


def _is_by_columns(a: Any, order: str) -> bool:
    """'A' and 'K' follow the storage, which is by columns in the transpose of a whole array."""
    if order not in ("A", "K"):
        return check_order(order)
    array = asarray(a)
    return not array._is_contiguous and array.T._is_contiguous


def reshape(a: Any, /, shape: Any, order: str = "C", *, copy: bool | None = None) -> Array:
    """The same elements in another shape: a view where strides allow it, unless `copy` is true."""
    if _is_by_columns(a, order):
        lengths = shape[::-1] if isinstance(shape, tuple | list) else shape
        return reshape(asarray(a).T, lengths, copy=copy).T
    result = table.reshape(a, shape)
    if copy is False and result.size and not shares_memory(a, result):
        raise ValueError("this shape needs a copy, and copy is False")
    return table.copy(result) if copy else result


def ravel(a: Any, order: str = "C") -> Array:
    """The elements along one axis; a view only if they lie in that order with no gaps."""
    return table.ravel(ascontiguousarray(table.transpose(a) if _is_by_columns(a, order) else a))


def permute_dims(a: Any, /, axes: Any = None) -> Array:
    """A view with the axes in this order; by default, reversed."""
    return table.transpose(a, axes)


def shares_memory(a: Any, b: Any, /) -> bool:
    """Whether the two are views of the same storage, even of different parts of it."""
    are_arrays = isinstance(a, _core.Array) and isinstance(b, _core.Array)
    return are_arrays and a.device is b.device and _core.shares_storage(a, b)


def shape(a: Any) -> tuple[int, ...]:
    """The lengths of the axes."""
    return (asarray(a) if _core.device_in(a) else np.asarray(a)).shape


def ndim(a: Any) -> int:
    """The number of axes."""
    return len(shape(a))


def size(a: Any, axis: Any = None) -> int:
    """The number of elements, in all or along the axes."""
    return np.size(np.broadcast_to(0, shape(a)), axis)


def isscalar(element: object) -> bool:
    """Whether it is one number. Quern's arrays without axes stand for NumPy's scalars."""
    return element.ndim == 0 if isinstance(element, _core.Array) else np.isscalar(element)


def unravel_index(indices: Any, shape: Any, order: str = "C") -> tuple[Array, ...]:
    """The index along each axis, for indices of the flattened array."""
    if check_order(order) and ndim(shape):
        return table.unravel_index(indices, shape[::-1])[::-1]
    return table.unravel_index(indices, shape)


def ravel_multi_index(multi_index: Any, dims: Any, mode: str = "raise", order: str = "C") -> Array:
    """The indices of the flattened array, for an index along each axis."""
    if check_order(order) and ndim(dims):
        multi_index, dims = multi_index[::-1], dims[::-1]
    return table.ravel_multi_index(multi_index, dims, mode)


def where(condition: Any, x: Any = None, y: Any = None, /) -> Any:
    """x where the condition holds, and y elsewhere; with neither, nonzero(condition)."""
    if (x is None) != (y is None):
        raise ValueError("where takes both x and y, or neither")
    return table.nonzero(condition) if x is None else table.where(condition, x, y)


def _target(a: object, function: str) -> Array:
    if not isinstance(a, _core.Array):
        raise TypeError(f"{function} writes to its first argument, which must be a Quern array")
    return a  # type: ignore[return-value]


def put(a: Array, ind: Any, v: Any, mode: str = "raise") -> None:
    """Writes v at the indices of the flattened array, in place."""
    _target(a, "put")[...] = table.put(a, ind, v, mode)


def put_along_axis(arr: Array, indices: Any, values: Any, axis: int | None) -> None:
    """Writes the values where take_along_axis reads, in place."""
    _target(arr, "put_along_axis")[...] = table.put_along_axis(arr, indices, values, axis)


def fill_diagonal(a: Array, val: Any, wrap: bool = False) -> None:
    """Writes val to the main diagonal, in place."""
    _target(a, "fill_diagonal")[...] = table.fill_diagonal(a, val, wrap)


def copyto(dst: Array, src: Any, casting: str = "same_kind", where: Any = True) -> None:
    """Writes src to dst where the condition holds."""
    kind = _dtypes.result_type(_target(dst, "copyto"), src) if np.isscalar(src) else None
    deliver(asarray(src, kind, device=dst.device), dst, casting, where)


def nan_to_num(x: Any, copy: bool = True, *args: Any, **keywords: Any) -> Array:
    """With NaN and infinities replaced by `nan`, `posinf` and `neginf`; in place without `copy`."""
    result = table.nan_to_num(x, True, *args, **keywords)
    return result if copy or not isinstance(x, _core.Array) else deliver(result, x)


def apply_along_axis(
    func1d: Callable[..., Any], axis: int, arr: Any, *args: Any, **keywords: Any
) -> Array:
    """Calls the function on each line along the axis."""
    lines = table.moveaxis(arr, axis, -1)
    outer = lines.shape[:-1]
    results = table.stack([func1d(lines[at], *args, **keywords) for at in np.ndindex(outer)])
    joined = table.reshape(results, outer + results.shape[1:])
    made = range(len(outer), joined.ndim)
    return table.moveaxis(
        joined, tuple(made), tuple(i - len(outer) + axis % lines.ndim for i in made)
    )


def fromfunction(function: Callable[..., Any], shape: Any, *, dtype: Any = float) -> Any:
    """The function of each element's indices."""
    return function(*table.indices(shape, dtype))


def issparse(a: object) -> bool:
    """Whether it is one of Quern's sparse matrices."""
    return isinstance(a, _core.Array) and a._is_sparse


def nnz(a: Array) -> int:
    """The number of stored entries."""
    return operator.index(table.nnz(a))


class UniqueAllResult(NamedTuple):
    values: Array
    indices: Array
    inverse_indices: Array
    counts: Array


class UniqueCountsResult(NamedTuple):
    values: Array
    counts: Array


class UniqueInverseResult(NamedTuple):
    values: Array
    inverse_indices: Array


# The table's functions take all NaNs for one by default, and the standard's keep them apart.
def unique_values(x: Array, /) -> Array:
    """The distinct elements, ascending."""
    return table.unique_values(x, equal_nan=False)


def unique_all(x: Array, /) -> UniqueAllResult:
    """The distinct elements, their first places, each element's place among them, and counts."""
    return UniqueAllResult(*table.unique_all(x, equal_nan=False))


def unique_counts(x: Array, /) -> UniqueCountsResult:
    """The distinct elements and their counts."""
    return UniqueCountsResult(*table.unique_counts(x, equal_nan=False))


def unique_inverse(x: Array, /) -> UniqueInverseResult:
    """The distinct elements, and each element's place among them."""
    return UniqueInverseResult(*table.unique_inverse(x, equal_nan=False))


class Flat:
    """An array's elements in row order, as `a.flat` gives them."""

    def __init__(self, base: Array) -> None:
        self.base = base

    def __len__(self) -> int:
        return self.base.size

    def __iter__(self) -> Iterator[Array]:
        return map(self.base.__getitem__, np.ndindex(self.base.shape))

    def __getitem__(self, key: Any) -> Array:
        return table.flatten(self.base)[key]

    def __setitem__(self, key: Any, value: Any) -> None:
        put(self.base, table.ravel(table.arange(len(self), device=self.base.device)[key]), value)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        return asnumpy(self.base, dtype).ravel()

    def _compare(self, relation: Callable[..., Any], other: Any) -> Any:
        return relation(self[:], other[:] if isinstance(other, Flat) else other)

    __eq__, __ne__, __lt__, __le__, __gt__, __ge__ = map(
        functools.partial(functools.partialmethod, _compare),
        (operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge),
    )
