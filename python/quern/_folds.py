"""A ufunc's reduce, accumulate and reduceat: by the library where it has the operation, and
otherwise by calls of the ufunc on slices."""

from __future__ import annotations

import math
from typing import Any

from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from . import _table
from ._errors import UnsupportedError

_SCANS = {"add": "cumsum", "multiply": "cumprod", "minimum": "cummin", "maximum": "cummax"}
_BITS = {f"{kind}_{name}": name for kind in ("bitwise", "logical") for name in ("and", "or", "xor")}
_LIBRARY_REDUCES = {*_SCANS, *_BITS, "logaddexp"}
# These may be grouped in any way, so they take a few large steps and not one for each element.
_ASSOCIATIVE = {"fmin", "fmax", "gcd", "lcm", "hypot", "logaddexp", "logaddexp2"}
_IDENTITIES = {"gcd": 0, "hypot": 0, "logaddexp2": -math.inf}


def _operand(function: _table.ufunc, array: Any, dtype: Any) -> Any:
    """The array in the type that the function gives for it."""
    a = _table.table.array(array, dtype)
    return a.astype(function(a, a).dtype, copy=False)


def reduce(
    function: _table.ufunc, array: Any, axis: Any, dtype: Any, keepdims: bool, **keywords: Any
) -> Any:
    table, name = _table.table, function.__name__
    if name in _LIBRARY_REDUCES:
        return table.reduce_axes(array, name, axis, dtype, keepdims=keepdims, **keywords)
    a, initial = _operand(function, array, dtype), keywords.pop("initial", None)
    if keywords:
        raise UnsupportedError(f"{name}.reduce does not take {next(iter(keywords))!r}")
    axes = normalize_axis_tuple(range(a.ndim) if axis is None else axis, a.ndim)
    if len(axes) > 1 and name not in _ASSOCIATIVE:
        raise ValueError(f"{name} depends on the order, so it reduces one axis at a time")
    rest = [length for i, length in enumerate(a.shape) if i not in axes]
    count = math.prod(a.shape[i] for i in axes)
    rows = table.moveaxis(a, axes, range(len(axes))).reshape([count, *rest])
    first = _IDENTITIES.get(name) if initial is None else initial
    if first is not None:
        rows = table.concatenate([table.full_like(a, first, shape=[1, *rest]), rows])
    if not len(rows):
        raise ValueError(f"{name}.reduce of no elements needs an initial value")
    while len(rows) > 1 and name in _ASSOCIATIVE:
        half = len(rows) // 2
        rows = table.concatenate([function(rows[:half], rows[half : 2 * half]), rows[2 * half :]])
    result = table.copy(rows[0])
    for row in rows[1:]:
        result = function(result, row)
    return table.expand_dims(result, axes) if keepdims else result


def _scan(name: str, array: Any, axis: int, dtype: Any, **keywords: Any) -> Any:
    table = _table.table
    if name in _SCANS:
        return _table.named(_SCANS[name])(array, axis, dtype, **keywords)
    a = table.array(array, "bool" if name.startswith("logical") else None)
    return table.scan(a, _BITS[name], axis, dtype or a.dtype, **keywords)


def accumulate(function: _table.ufunc, array: Any, axis: int, dtype: Any) -> Any:
    table, name = _table.table, function.__name__
    if name in _SCANS or name in _BITS:
        return _scan(name, array, axis, dtype)
    rows = table.moveaxis(_operand(function, array, dtype), axis, 0).copy()
    if name in _ASSOCIATIVE:
        for step in (1 << i for i in range(max(len(rows) - 1, 0).bit_length())):
            rows[step:] = function(rows[:-step], rows[step:])
    else:
        for i in range(1, len(rows)):
            rows[i] = function(rows[i - 1], rows[i])
    return table.moveaxis(rows, 0, axis)


def reduce_at(function: _table.ufunc, array: Any, indices: Any, axis: int, dtype: Any) -> Any:
    """Slices may overlap, so they are laid end to end, and one scan starts anew at each."""
    table, name = _table.table, function.__name__
    if name not in _SCANS and name not in _BITS:
        raise UnsupportedError(f"{name} has no reduceat")
    a, starts = table.array(array), table.array(indices)
    axis = normalize_axis_index(axis, a.ndim)
    if starts.ndim != 1 or (starts.size and starts.dtype.kind not in "iu"):
        raise TypeError("the indices of reduceat must be a vector of integers")
    starts = starts.astype(int)
    if table.any((starts < 0) | (starts >= a.shape[axis])):
        raise IndexError(f"an index of reduceat is out of range for axis {axis} of {a.shape}")
    lengths = table.maximum(table.diff(starts, append=a.shape[axis]), 1)
    ends = table.cumsum(lengths)
    offsets = table.repeat(ends - lengths, lengths)
    within = table.arange(len(offsets)) - offsets
    laid = table.moveaxis(a, axis, -1)[..., table.repeat(starts, lengths) + within]
    running = _scan(name, laid, -1, dtype, starts=table.broadcast_to(within == 0, laid.shape))
    return table.moveaxis(running[..., ends - 1], -1, axis)
