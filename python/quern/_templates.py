"""Kernel templates: you write the work for one element, and Quern the kernel around it."""

from __future__ import annotations

import builtins
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from . import _core, _dtypes
from ._conversion import asarray
from ._devices import Device, device_for
from ._kernels import Build, BuildOptions, KernelBase
from ._records import RecordArray, Struct, is_struct, struct_for, type_name
from ._table import table

if TYPE_CHECKING:
    from ._array import Array

# The values of qn_scan_flags.
_EXCLUSIVE, _REVERSE = 1, 2


def _indices(given: range | slice | None) -> tuple[int, ...]:
    if given is None:
        return ()
    if not isinstance(given, range | slice) or given.stop is None:
        raise TypeError("range is a range, or a slice with a stop")
    return given.start or 0, given.stop, 1 if given.step is None else given.step


class ElementwiseKernel(KernelBase):
    """A kernel that runs the statements of `operation` for each index `i`, of `n`.

        axpy = ElementwiseKernel("float *y, const float *x, float a", "y[i] += a * x[i]")

    `preamble` holds functions and types, and each work-item runs `loop_prep` before its elements
    and `after_loop` after them. It takes Program's keywords, and is built at its first call.
    """

    def __init__(
        self,
        arguments: str,
        operation: str,
        name: str = "elementwise",
        *,
        preamble: str = "",
        loop_prep: str | None = None,
        after_loop: str | None = None,
        **build: Unpack[BuildOptions],
    ) -> None:
        self._options = Build(None, **build)
        self._parts = name, preamble, arguments, operation, loop_prep, after_loop

    def _create(self, device: Device) -> _core.Handle:
        return _core.template_kernel(device, self._options.on(device), *self._parts)

    def __call__(self, *args: Any, range: builtins.range | slice | None = None) -> None:
        """Runs over the first array, or over `range`. Arguments are checked as a Kernel's are."""
        _core.apply_template(*self._bind(args), False, _indices(range))


class ReductionKernel(KernelBase):
    """A kernel that computes `map_expr` for each index `i`, and joins the values in any order with
    `reduce_expr`, an expression of `a` and `b`.

        squares = ReductionKernel("float32", "0", "a + b", "x[i] * x[i]", "const float *x")

    `dtype_out` is a number's type, a vector_dtype or a Struct, and `neutral` is the value that
    changes nothing. By default it takes one array, `in`, of that type. It takes Program's keywords,
    and is built at its first call.
    """

    def __init__(
        self,
        dtype_out: Any,
        neutral: str,
        reduce_expr: str,
        map_expr: str = "in[i]",
        arguments: str | None = None,
        name: str = "reduction",
        *,
        preamble: str = "",
        **build: Unpack[BuildOptions],
    ) -> None:
        self._options = Build(None, **build)
        self._dtype = np.dtype(dtype_out)
        self._struct: Struct | None = None
        if is_struct(self._dtype):
            self._struct = struct_for(self._dtype)
            self._options.structs.append(self._struct)
        c_type = self._struct.name if self._struct else type_name(self._dtype)
        arguments = f"const {c_type} *in" if arguments is None else arguments
        self._parts = name, preamble, arguments, map_expr, None, None, c_type, neutral, reduce_expr

    def _create(self, device: Device) -> _core.Handle:
        return _core.template_kernel(device, self._options.on(device), *self._parts)

    def __call__(self, *args: Any, range: builtins.range | slice | None = None) -> Any:
        """The result over the first array, or over `range`: an Array without axes, one of a
        vector's length, or a RecordArray. It does not wait."""
        result = _core.apply_template(*self._bind(args), True, _indices(range))
        if self._struct:
            return RecordArray.from_bytes(result, self._struct)
        if self._dtype.kind == "c":
            return table.complex(result[0], result[1])
        return result != 0 if self._dtype.kind == "b" else result


class ScanKernel:
    """A running result of `scan_expr`, an associative expression of an earlier `a` and `b`.

    `arguments` names the arrays, which are broadcast together. The other expressions see each one's
    element under its name, and its place `i`. `input_expr` makes a running value of them, by
    default the first. `output_expr` makes the result, of `dtype`, from `item` and `previous`: the
    running value with and without this element. `place_expr` says where along the axis that goes,
    and a negative place drops it. The running value has the type of the result, unless `scan_type`
    names another of at most `scan_bytes`.
    """

    def __init__(
        self,
        dtype: Any,
        scan_expr: str,
        neutral: str,
        arguments: str = "x",
        *,
        input_expr: str | None = None,
        output_expr: str | None = None,
        place_expr: str | None = None,
        scan_type: str | None = None,
        scan_bytes: int = 16,
        preamble: str = "",
    ) -> None:
        self._dtype = _dtypes.name_of(dtype)
        self._names = tuple(name.strip().encode() for name in arguments.split(","))
        self._parts = (
            *(preamble, scan_type, scan_bytes, input_expr),
            *(scan_expr, neutral, output_expr, place_expr),
        )

    def __call__(
        self,
        *arrays: Any,
        axis: int = -1,
        exclusive: bool = False,
        reverse: bool = False,
        starts: Any = None,
    ) -> Array:
        """The scan along an axis, as a new array. It is lazy, and the work before it fuses.

        An `exclusive` scan leaves out each element's own part, and a segmented one starts afresh
        wherever `starts` is not zero.
        """
        device = device_for(None, arrays, starts)
        inputs = tuple(asarray(array, device=device) for array in arrays)
        flags = _EXCLUSIVE * bool(exclusive) | _REVERSE * bool(reverse)
        return _core.scan_with(
            device, self._parts, self._names, inputs, axis, flags, self._dtype, starts
        )
