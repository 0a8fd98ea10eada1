"""Arrays that are written as subscripts: mgrid, ogrid, r_ and c_."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ._conversion import NUMBERS, asarray
from ._devices import default_device, device_for
from ._dtypes import fitted, result_type
from ._table import table

if TYPE_CHECKING:
    from ._array import Array


def _steps(bounds: slice) -> Array:
    """As in NumPy, an imaginary step is a number of points, of which the last is the stop."""
    start = 0 if bounds.start is None else bounds.start
    if isinstance(bounds.step, complex):
        return table.linspace(start, bounds.stop, int(abs(bounds.step)))
    return table.arange(start, bounds.stop, 1 if bounds.step is None else bounds.step)


class Grid:
    """The coordinates of a grid, from a slice for each axis: mgrid[0:3, 0:1:5j].

    mgrid stacks them in one array. ogrid gives a tuple, in which each has only its own axis.
    """

    def __init__(self, *, sparse: bool) -> None:
        self.sparse = sparse

    def __getitem__(self, key: slice | tuple[slice, ...]) -> Any:
        if isinstance(key, slice):
            return _steps(key)
        axes = [_steps(bounds) for bounds in key]
        has_floats = any(axis.dtype.kind == "f" for axis in axes)
        axes = [table.astype(axis, float) if has_floats else axis for axis in axes]
        coordinates = table.meshgrid(*axes, sparse=self.sparse, indexing="ij")
        return coordinates if self.sparse else table.stack(coordinates)


class Joiner:
    """Arrays, numbers and slices, joined: as rows by r_[0, a, 1:4], and as columns by c_[a, b]."""

    def __init__(self, *, columns: bool) -> None:
        self.columns = columns

    def __getitem__(self, key: Any) -> Array:
        items = key if isinstance(key, tuple) else (key,)
        with device_for(None, items):
            parts = [_steps(item) if isinstance(item, slice) else item for item in items]
            parts = [part if type(part) in NUMBERS else asarray(part) for part in parts]
            dtype = fitted(result_type(*parts), default_device())
            parts = [asarray(part, dtype) for part in parts]
            if self.columns:
                return table.column_stack(parts)
            return table.concatenate([table.atleast_1d(part) for part in parts])


mgrid, ogrid = Grid(sparse=False), Grid(sparse=True)
r_, c_ = Joiner(columns=False), Joiner(columns=True)
