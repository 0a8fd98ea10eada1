"""The Array type: its methods, and Python's and NumPy's protocols."""

from __future__ import annotations

import functools
import math
import sys
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any, Self

import numpy as np

from . import _core, _dispatch, _dlpack, _numpy
from ._conversion import asarray, asnumpy, check_keeps_history
from ._devices import DeviceLike
from ._table import table

API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")


class Array(_core.Array):
    """An array on an OpenCL device, with NumPy's semantics.

    Operations are lazy: they are fused and run when a value is read. Slices are views, and an
    expression sees its inputs as they were when it was built.
    """

    __slots__ = ("__weakref__",)
    __module__ = "quern"
    __array_priority__ = 100

    # The methods that are functions of the table.
    all, any, sum, prod, mean = table.all, table.any, table.sum, table.prod, table.mean
    min, max, argmin, argmax = table.min, table.max, table.argmin, table.argmax
    var, std, cumsum, cumprod = table.var, table.std, table.cumsum, table.cumprod
    squeeze, swapaxes, transpose = table.squeeze, table.swapaxes, table.transpose
    diagonal, trace, dot, take = table.diagonal, table.trace, table.dot, table.take
    clip, round, conj, conjugate = table.clip, table.round, table.conj, table.conj
    repeat, choose, nonzero = table.repeat, table.choose, table.nonzero
    argsort, argpartition, searchsorted = table.argsort, table.argpartition, table.searchsorted
    copy, todense, toarray = table.copy, table.todense, table.todense
    ravel, put = _numpy.ravel, _numpy.put

    @property
    def T(self) -> Array:
        """A view with the axes reversed."""
        return table.transpose(self)

    @property
    def mT(self) -> Array:
        """A view with the last two axes swapped."""
        return table.matrix_transpose(self)

    @property
    def real(self) -> Array:
        """A view of the real parts."""
        return table.real(self)

    @real.setter
    def real(self, value: Any) -> None:
        table.real(self)[...] = value

    @property
    def imag(self) -> Array:
        """A view of the imaginary parts."""
        return table.imag(self)

    @imag.setter
    def imag(self, value: Any) -> None:
        table.imag(self)[...] = value

    @property
    def flat(self) -> _numpy.Flat:
        """The elements in row order, to read and write by one index."""
        return _numpy.Flat(self)

    @flat.setter
    def flat(self, value: Any) -> None:
        self.flat[:] = value

    @property
    def itemsize(self) -> int:
        """The bytes of one element."""
        return self.dtype.itemsize

    @property
    def nbytes(self) -> int:
        """The bytes of all elements."""
        return self.size * self.itemsize

    def _stored(self) -> Self:
        if not self._is_sparse:
            raise AttributeError("only a sparse matrix has this attribute")
        return self

    data = property(lambda self: table.data(self._stored()), doc="A sparse matrix's values.")
    indices = property(lambda self: table.column_indices(self._stored()), doc="Their columns.")
    indptr = property(lambda self: table.indptr(self._stored()), doc="Where each row starts.")
    nnz = property(lambda self: _numpy.nnz(self._stored()), doc="The number of stored entries.")

    # These are properties, since libraries take whatever has such methods for a sparse matrix.
    @property
    def tocsr(self) -> Callable[..., Array]:
        """tocsr(copy=False) gives the sparse matrix itself, which is stored by rows."""
        matrix = self._stored()
        return lambda copy=False: table.copy(matrix) if copy else matrix

    @property
    def multiply(self) -> Callable[[Any], Array]:
        """multiply(other) gives a sparse matrix times another array, element by element."""
        return functools.partial(table.multiply, self._stored())

    def astype(
        self,
        dtype: Any,
        order: str = "K",
        casting: str = "unsafe",
        subok: bool = True,
        copy: bool = True,
        *,
        device: DeviceLike = None,
    ) -> Array:
        """The array, converted. With copy=False it is the array itself if that has the type."""
        return _numpy.astype(self, dtype, order, casting, copy=copy, device=device)

    def reshape(self, *shape: Any, order: str = "C", copy: bool | None = None) -> Array:
        """The same elements in another shape; a view where strides allow it."""
        return _numpy.reshape(self, shape[0] if len(shape) == 1 else shape, order, copy=copy)

    def flatten(self, order: str = "C") -> Array:
        """A copy of the elements along one axis."""
        return table.copy(_numpy.ravel(self, order))

    def view(self, dtype: Any = None) -> Array:
        """The same array, or its bytes as another type in a copy that cannot be written."""
        return self[...] if dtype is None else table.view(self, dtype)

    def compress(self, condition: Any, axis: int | None = None) -> Array:
        """The slices where the condition holds."""
        return table.compress(condition, self, axis)

    def fill(self, value: Any) -> None:
        """Sets every element."""
        self[...] = value

    def sort(self, *args: Any, **keywords: Any) -> None:
        """Sorts in place."""
        self[...] = table.sort(self, *args, **keywords)

    def partition(self, kth: Any, axis: int = -1) -> None:
        """Puts each kth element in its sorted place, in place."""
        self[...] = table.partition(self, kth, axis)

    def item(self, *index: Any) -> Any:
        """One element as a Python number, for which this computes and waits."""
        key = index[0] if len(index) == 1 else index
        element = self if not index else self[key] if isinstance(key, tuple) else self.flat[key]
        if element.size != 1:
            raise ValueError(f"an array of shape {element.shape} is not one number")
        check_keeps_history(element)
        return _core.item(element)

    def tolist(self) -> Any:
        """The values in nested lists."""
        return asnumpy(self).tolist()

    def tobytes(self, order: Any = "C") -> bytes:
        """The values as bytes."""
        return asnumpy(self).tobytes(order)

    def get(self) -> np.ndarray[Any, Any]:
        """A NumPy array with the values."""
        return asnumpy(self)

    def to_device(self, device: DeviceLike, /, *, stream: None = None) -> Array:
        """The array on another device, or itself if it is there."""
        if stream is not None:
            raise ValueError("Quern has no streams: a device has one queue")
        return asarray(self, device=device)

    def _number(self) -> Any:
        if self.size != 1:
            raise TypeError(f"an array of shape {self.shape} is not one number")
        return _core.item(self)

    def __bool__(self) -> bool:
        if self.size != 1:
            raise ValueError(f"an array of shape {self.shape} has no truth value; use any or all")
        return bool(_core.item(self))

    def __int__(self) -> int:
        return int(self._number())

    def __float__(self) -> float:
        check_keeps_history(self)
        return float(self._number())

    def __complex__(self) -> complex:
        check_keeps_history(self)
        return complex(self._number())

    def __index__(self) -> int:
        if self.ndim or self.dtype.kind not in "iu":
            raise TypeError("only one integer, in an array without axes, is an index")
        return int(_core.item(self))

    def __hash__(self) -> int:
        """That of the number, so that an element can be a key, as NumPy's scalars can."""
        if self.ndim:
            raise TypeError("an array with axes is not hashable")
        return hash(_core.item(self))

    def __round__(self, digits: int | None = None) -> Any:
        return round(self._number()) if digits is None else table.round(self, digits)

    def __trunc__(self) -> int:
        return math.trunc(self._number())

    def __divmod__(self, other: Any) -> tuple[Array, Array]:
        return self // other, self % other

    def __rdivmod__(self, other: Any) -> tuple[Array, Array]:
        return other // self, other % self

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("an array without axes has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Array]:
        return map(self.__getitem__, range(len(self)))

    def __reversed__(self) -> Iterator[Array]:
        return iter(self[::-1])

    def __contains__(self, value: Any) -> bool:
        return bool(table.any(self == value))

    def _text(self, show: Any) -> str:
        """NumPy's text, for which only the elements that it shows are read."""
        if self.device._is_tracing or self._is_sparse:
            kind = "sparse" if self._is_sparse else "traced"
            return f"<{kind} array of shape {self.shape} and type {self.dtype}>"
        options, values = np.get_printoptions(), table.stop_gradient(self)
        if self.size <= options["threshold"]:
            return show(asnumpy(values))
        edge, corners = options["edgeitems"], values
        for axis, length in enumerate(self.shape):
            if length > 2 * edge + 1:
                corners = table.take(corners, [*range(edge + 1), *range(-edge, 0)], axis)
        with np.printoptions(threshold=0):
            text: str = show(asnumpy(corners))
        return text.replace(f"shape={corners.shape}", f"shape={self.shape}")

    def __repr__(self) -> str:
        return self._text(repr).replace("array(", "Array(", 1)

    def __str__(self) -> str:
        return self._text(str)

    def __format__(self, specification: str) -> str:
        return format(self._number(), specification) if specification else str(self)

    def __copy__(self) -> Self:
        return table.copy(self)

    def __deepcopy__(self, memo: object) -> Self:
        return table.copy(self)

    def __reduce__(self) -> tuple[Any, ...]:
        if not self._is_sparse:
            values = asnumpy(self)
            return _restore, (values[()] if self._is_scalar else values, self.device)
        parts = table.data(self), table.column_indices(self), table.indptr(self)
        return table.csr_array, (parts, self.shape)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        if copy is False:
            raise ValueError("the values must be copied from the device, and copy is False")
        return asnumpy(self, dtype)

    def __array_namespace__(self, *, api_version: str | None = None) -> ModuleType:
        if api_version is not None and api_version not in API_VERSIONS:
            raise ValueError(f"Quern has the array API's versions {', '.join(API_VERSIONS)}")
        return sys.modules["quern"]

    __dlpack__, __dlpack_device__ = _dlpack.to_dlpack, _dlpack.dlpack_device
    __array_ufunc__ = _dispatch.array_ufunc
    __array_function__ = _dispatch.array_function


def _restore(values: np.ndarray[Any, Any] | np.generic, device: DeviceLike) -> Array:
    """Pickles name this function, so it keeps its name and its parameters."""
    array = asarray(values, device=device)
    return array[()] if isinstance(values, np.generic) else array
