"""From Python's and NumPy's values to Quern's arrays, and back."""

from __future__ import annotations

import contextvars
import operator
import types
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _core, _dtypes
from ._devices import Device, DeviceLike, device_for
from ._errors import TraceError, check_order
from ._table import table

if TYPE_CHECKING:
    from ._array import Array

NUMBERS = (bool, int, float, complex)


# Whether a function is running whose gradient will be taken.
differentiating = contextvars.ContextVar("differentiating", default=False)


def check_keeps_history(a: _core.Array) -> None:
    """Refuses to let values leave their device if a gradient would then take them for constants."""
    if differentiating.get() and a._is_watched:
        raise TraceError(
            "these values would leave the device, and count as constants in the gradient; use"
            " Quern's functions on them, or read quern.stop_gradient(x)"
        )


def _upload(host: np.ndarray[Any, Any], device: Device) -> Array:
    dtype = _dtypes.fitted(host.dtype, device)
    if dtype.kind in "iu" and dtype.itemsize < host.dtype.itemsize and host.size:
        limits = np.iinfo(dtype)
        if host.min() < limits.min or host.max() > limits.max:
            raise OverflowError(f"a value does not fit {dtype}, the widest such type on {device}")
    if host.ndim == 0:
        # A single value reaches kernels as an argument.
        return table.full._apply(device, ((), host.astype(dtype).item(), dtype.name), {})
    return _core.upload(device, np.asarray(host, dtype, order="C").data, dtype.name, host.shape)


def _is_scipy_sparse(value: object) -> bool:
    return hasattr(value, "tocsr") and not isinstance(value, _core.Array)


def _upload_sparse(matrix: Any, dtype: Any, device: Device) -> Array:
    if matrix.ndim != 2:
        raise ValueError(f"a sparse matrix has two axes, and this has shape {matrix.shape}")
    rows = matrix.tocsr()
    # SciPy's arrays may have room to spare after the entries.
    parts = rows.data[: rows.nnz], rows.indices[: rows.nnz], rows.indptr
    return table.csr_array(tuple(_upload(part, device) for part in parts), rows.shape, dtype)


def asarray(
    obj: Any,
    /,
    dtype: Any = None,
    order: str | None = None,
    *,
    device: DeviceLike = None,
    copy: bool | None = None,
    like: object = None,
) -> Array:
    """An array with these values: the same one if it serves, unless `copy` is true.

    It takes what numpy.asarray takes, lists that hold Quern's arrays, and SciPy's sparse matrices,
    which stay sparse. With copy=False, it refuses whatever would need a copy, such as data on the
    host.
    """
    check_order(order)
    place = device_for(device, obj)
    wanted = None if dtype is None else _dtypes.resolved(dtype, place)
    if isinstance(obj, _core.Array):
        changes = obj.device is not place or (wanted is not None and obj.dtype != wanted)
        if not changes and not copy and not obj._is_weak:
            return obj  # type: ignore[return-value]
        if changes and copy is False:
            raise ValueError("another type or device needs a copy, and copy is False")
        if obj.device is not place:
            check_keeps_history(obj)
        moved = obj if obj.device is place else _core.share(obj, place)
        made = table.astype(moved, obj.dtype if wanted is None else wanted)
        return made[...] if made._is_scalar else made
    if copy is False:
        raise ValueError("data from the host must be copied to the device, and copy is False")
    if _core.device_in(obj) is not None:
        return asarray(table.array(obj, wanted), device=place)
    if _is_scipy_sparse(obj):
        return _upload_sparse(obj, wanted, place)
    if hasattr(obj, "mask") and isinstance(obj, np.ma.MaskedArray):
        raise TypeError("Quern has no masked arrays; use its filled() or its data")
    if wanted is not None and _dtypes.fitted(wanted, place) != wanted:
        return table.zeros._apply(place, ((), wanted), {})  # which raises the library's error
    return _upload(np.asarray(obj, wanted), place)


def array(
    object: Any,
    dtype: Any = None,
    *,
    copy: bool | None = True,
    order: str | None = "K",
    subok: bool = False,
    ndmin: int = 0,
    device: DeviceLike = None,
    like: Any = None,
) -> Array:
    """A new array with these values, and at least `ndmin` axes."""
    made = asarray(object, dtype, order, device=device, copy=copy)
    return made[(*[None] * (ndmin - made.ndim), ...)] if made.ndim < ndmin else made


def asnumpy(a: Any, dtype: Any = None) -> np.ndarray[Any, Any]:
    """A NumPy array with the values, for which this computes and waits."""
    if not isinstance(a, _core.Array):
        return np.asarray(a, dtype)
    check_keeps_history(a)
    host = np.empty(a.shape, a.dtype)
    _core.download(a, host.data)
    return np.asarray(host, dtype)


def _holds_values(value: object) -> bool:
    kinds = np.ndarray, np.generic, list, tuple, range, *NUMBERS
    return isinstance(value, kinds) or _is_scipy_sparse(value)


def operand(
    value: object, device: Device, target: Array | None = None
) -> Array | types.NotImplementedType:
    """What stands beside an array in an operator, or is written to the target."""
    if not _holds_values(value) or isinstance(value, str | bytes):
        return NotImplemented
    return asarray(value, None if target is None else target.dtype, device=device)


def argument(value: Any, device: Device) -> Any:
    """An argument of the table's functions that is no array, number, string, list or None."""
    if isinstance(value, type | np.dtype):
        return _dtypes.resolved(value, device).name
    if isinstance(value, range | Iterator):
        return list(value)
    if isinstance(value, int) and not isinstance(value, np.generic):
        return operator.index(int(value))
    if _holds_values(value) or hasattr(value, "__array__"):
        return asarray(value, device=device)
    raise TypeError(f"an argument cannot be of type {type(value).__name__}")


def _index(item: Any) -> Any:
    """One item of a subscript as an int, a slice, None, ..., an Array or a NumPy array."""
    if isinstance(item, slice | types.EllipsisType | None):
        return item
    found: Any
    if _core.device_in(item) is not None:
        found = item if isinstance(item, _core.Array) else asarray(item)
    else:
        is_empty = isinstance(item, list | tuple) and np.size(item) == 0
        found = np.asarray(item, np.intp if is_empty else None)
    if found.dtype.kind not in "biu":
        raise IndexError(f"an index must be an integer or a mask, not of type {found.dtype}")
    is_integer = isinstance(found, np.ndarray) and found.ndim == 0 and found.dtype.kind != "b"
    return int(found) if is_integer else found


def _axes_taken(item: Any) -> int:
    if item is None or item is Ellipsis:
        return 0
    return item.ndim if getattr(item, "dtype", None) == np.bool else 1


def _check_bounds(items: list[Any], shape: tuple[int, ...]) -> None:
    """The device would find a bad index only at the next read, and spoil a write's target."""
    axis = 0
    for item in items:
        if isinstance(item, np.ndarray) and item.dtype.kind != "b" and item.size:
            for end in int(item.min()), int(item.max()):
                if axis < len(shape) and not -shape[axis] <= end < shape[axis]:
                    raise IndexError(f"index {end} is out of range for axis {axis} of {shape}")
        axis += len(shape) - sum(map(_axes_taken, items)) if item is Ellipsis else _axes_taken(item)


def subscript(a: Array, key: Any) -> tuple[tuple[Any, ...], bool]:
    """The key with nothing in it that lives on the host but integers and slices, and whether it
    gives a copy where NumPy gives a view."""
    items = [_index(item) for item in (key if isinstance(key, tuple) else (key,))]
    _check_bounds(items, a.shape)
    arrays = [item for item in items if isinstance(item, _core.Array | np.ndarray)]
    has_only_integers = all(item.ndim == 0 and item.dtype.kind != "b" for item in arrays)
    is_element = len(items) == a.ndim and not any(
        isinstance(item, slice | types.EllipsisType | None) for item in items
    )
    is_view = bool(arrays) and has_only_integers and not is_element
    if is_view and not a.device._is_tracing:
        return tuple(int(i) if isinstance(i, _core.Array) else i for i in items), False  # type: ignore[call-overload]
    on_device = (_upload(i, a.device) if isinstance(i, np.ndarray) else i for i in items)
    return tuple(on_device), is_view
