"""Calls Quern from Python through ctypes, with NumPy arrays in and out.

Usage: python3 from_python.py [PATH OF libquern.so]"""

from __future__ import annotations

import ctypes as c
import sys
from typing import Any

import numpy as np

# In the order of qn_dtype, which starts at 1.
DTYPES = [np.dtype(code) for code in "? i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8 c8 c16".split()]


class Handle(c.Structure):
    """qn_array and qn_scope."""

    _fields_ = [("context", c.c_void_p), ("slot", c.c_uint32), ("generation", c.c_uint32)]


class Shape(c.Structure):
    _fields_ = [("rank", c.c_int32), ("dims", c.c_int64 * 16)]


class Argument(c.Structure):
    """qn_arg."""

    _fields_ = [
        ("kind", c.c_int),
        ("handle", Handle),
        ("integer", c.c_int64),
        ("real", c.c_double),
        ("imag", c.c_double),
        ("data", c.c_void_p),
        ("bytes", c.c_size_t),
    ]


# The result and the parameters of each function that is used.
SIGNATURES: dict[str, list[Any]] = {
    "qn_open": [c.c_void_p, c.c_char_p],
    "qn_close": [c.c_int, c.c_void_p],
    "qn_error_message": [c.c_char_p, c.c_void_p],
    "qn_error_clear": [None, c.c_void_p],
    "qn_scope_begin": [Handle, c.c_void_p],
    "qn_scope_end": [None, Handle],
    "qn_from_host": [Handle, c.c_void_p, c.c_int, Shape, c.c_void_p, c.c_size_t],
    "qn_arg_array": [Argument, Handle],
    "qn_arg_real": [Argument, c.c_double],
    "qn_formula": [Handle, c.c_void_p, c.c_char_p, c.c_void_p, c.c_void_p, c.c_size_t],
    "qn_shape_of": [Shape, Handle],
    "qn_dtype_of": [c.c_int, Handle],
    "qn_to_host": [c.c_int, Handle, c.c_int, c.c_void_p, c.c_size_t],
}


class Quern:
    def __init__(self, path: str) -> None:
        self.library = c.CDLL(path)
        for name, (result, *parameters) in SIGNATURES.items():
            function = getattr(self.library, name)
            function.restype, function.argtypes = result, parameters
        self.context = self.library.qn_open(None)

    def close(self) -> None:
        self.library.qn_close(self.context)

    def argument(self, value: Any) -> Any:
        if isinstance(value, float):
            return self.library.qn_arg_real(value)
        value = np.require(value, requirements="C")
        shape = Shape(value.ndim, (c.c_int64 * 16)(*value.shape))
        dtype = DTYPES.index(value.dtype) + 1
        array = self.library.qn_from_host(
            self.context, dtype, shape, value.ctypes.data, value.nbytes
        )
        return self.library.qn_arg_array(array)

    def evaluate(self, formula: str, **values: Any) -> Any:
        library, count = self.library, len(values)
        scope = library.qn_scope_begin(self.context)
        try:
            names = (c.c_char_p * count)(*(name.encode() for name in values))
            arguments = (Argument * count)(*map(self.argument, values.values()))
            result = library.qn_formula(self.context, formula.encode(), names, arguments, count)
            shape, dtype = library.qn_shape_of(result), library.qn_dtype_of(result)
            out = np.empty(shape.dims[: shape.rank], DTYPES[dtype - 1])
            # The first error sticks, so one check at the end covers all the calls.
            if library.qn_to_host(result, dtype, out.ctypes.data, out.nbytes):
                raise ValueError(library.qn_error_message(self.context).decode())
            return out
        finally:
            library.qn_error_clear(self.context)
            library.qn_scope_end(scope)


def main() -> None:
    quern = Quern(sys.argv[1] if len(sys.argv) > 1 else "libquern.so.0")
    points = np.random.default_rng(0).random((1000, 3), dtype=np.float32)
    lengths = quern.evaluate("sqrt(sum((p - centre)**2, axis=1))", p=points, centre=0.5)
    np.testing.assert_allclose(lengths, np.linalg.norm(points - 0.5, axis=1), rtol=1e-5)
    print(f"the mean distance from the centre is {lengths.mean():.3f}")
    try:
        quern.evaluate("p + p.T", p=points)
    except ValueError as error:
        print("a mistake gives a message:", error)
    else:
        sys.exit("shapes that do not broadcast were accepted")
    quern.close()


if __name__ == "__main__":
    main()
