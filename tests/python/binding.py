"""Quern's C interface through ctypes, as far as the tests need it."""

import ctypes as c
import os
import subprocess
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("QUERN_BUILD_DIR", ROOT / "build"))
SHARED = Path(os.environ.get("QUERN_SHARED_DIR", ROOT.parent / "shared"))
DTYPES = (
    "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 "
    "float16 float32 float64 complex64 complex128"
).split()
COUNTERS = "launches compiles disk_hits live_handles live_bytes pooled_bytes peak_bytes allocations"
COUNTERS += " pool_hits uploaded_bytes downloaded_bytes copies copied_bytes schedules traces"


class Array(c.Structure):
    _fields_ = [("context", c.c_void_p), ("slot", c.c_uint32), ("generation", c.c_uint32)]


class Shape(c.Structure):
    _fields_ = [("rank", c.c_int32), ("dims", c.c_int64 * 16)]


class Arg(c.Structure):
    _fields_ = [
        ("kind", c.c_int),
        ("context", c.c_void_p),
        ("slot", c.c_uint32),
        ("generation", c.c_uint32),
        ("integer", c.c_int64),
        ("real", c.c_double),
        ("imag", c.c_double),
        ("data", c.c_void_p),
        ("bytes", c.c_size_t),
    ]


class Stats(c.Structure):
    _fields_ = [("size", c.c_size_t)] + [(name, c.c_uint64) for name in COUNTERS.split()]


class DeviceInfo(c.Structure):
    _fields_ = [
        ("size", c.c_size_t),
        ("index", c.c_int32),
        ("kind", c.c_int),
        ("facts", c.c_uint32 * 4),
        ("memory_bytes", c.c_uint64),
        ("max_buffer_bytes", c.c_uint64),
        ("local_memory_bytes", c.c_uint64),
        ("max_group_size", c.c_uint64),
        ("name", c.c_char * 256),
    ]


lib = c.CDLL(str(BUILD / "lib" / "libquern.so"))


def declare(name, result, *parameters):
    function = getattr(lib, name)
    function.restype, function.argtypes = result, parameters
    return function


declare("qn_open", c.c_void_p, c.c_char_p)
declare("qn_close", c.c_int, c.c_void_p)
declare("qn_error", c.c_int, c.c_void_p)
declare("qn_error_message", c.c_char_p, c.c_void_p)
declare("qn_error_clear", None, c.c_void_p)
declare("qn_context_stats", c.c_int, c.c_void_p, c.c_void_p)
declare("qn_context_has_dtype", c.c_bool, c.c_void_p, c.c_int)
declare("qn_context_device", c.c_int, c.c_void_p, c.c_void_p)
declare("qn_explain_begin", None, c.c_void_p)
declare("qn_explain_end", c.c_char_p, c.c_void_p)
declare("qn_scope_begin", Array, c.c_void_p)
declare("qn_scope_end", None, Array)
declare("qn_from_host", Array, c.c_void_p, c.c_int, Shape, c.c_void_p, c.c_size_t)
declare("qn_to_host", c.c_int, Array, c.c_int, c.c_void_p, c.c_size_t)
declare("qn_formula", Array, c.c_void_p, c.c_char_p, c.c_void_p, c.c_void_p, c.c_size_t)
declare("qn_assign", c.c_int, Array, Array)
declare("qn_eval_all", c.c_int, c.c_void_p, c.c_size_t)
declare("qn_shape_of", Shape, Array)
declare("qn_dtype_of", c.c_int, Array)
declare("qn_format", c.c_char_p, Array, c.c_void_p)
declare("qn_load", Array, c.c_void_p, c.c_char_p)
declare("qn_save", c.c_int, Array, c.c_char_p)
declare("qn_arg_array", Arg, Array)
declare("qn_arg_bool", Arg, c.c_bool)
declare("qn_arg_int", Arg, c.c_int64)
declare("qn_arg_real", Arg, c.c_double)
declare("qn_arg_complex", Arg, c.c_double, c.c_double)


class QuernError(Exception):
    pass


def code_of(dtype):
    return DTYPES.index(np.dtype(dtype).name) + 1


class Context:
    """`q("a + b", a=..., b=...)` gives a formula's value as a NumPy array."""

    def __init__(self, tuning=None):
        before = os.environ.get("QUERN_TUNE", "")
        os.environ["QUERN_TUNE"] = tuning or before
        self.pointer = lib.qn_open(None)
        os.environ["QUERN_TUNE"] = before
        self.check()

    def close(self):
        assert lib.qn_close(self.pointer) == 0

    def check(self, result=None):
        if lib.qn_error(self.pointer):
            message = lib.qn_error_message(self.pointer).decode(errors="replace")
            lib.qn_error_clear(self.pointer)
            raise QuernError(message)
        return result

    def has(self, dtype):
        return lib.qn_context_has_dtype(self.pointer, code_of(dtype))

    def stats(self):
        stats = Stats(size=c.sizeof(Stats))
        lib.qn_context_stats(self.pointer, c.byref(stats))
        return stats

    def device(self):
        info = DeviceInfo(size=c.sizeof(DeviceInfo))
        lib.qn_context_device(self.pointer, c.byref(info))
        return info

    def explained(self):
        """What has been queued since qn_explain_begin."""
        return self.check(lib.qn_explain_end(self.pointer)).decode()

    def upload(self, values):
        values = np.asarray(values, order="C")
        shape = Shape(values.ndim, (c.c_int64 * 16)(*values.shape))
        return self.check(
            lib.qn_from_host(
                self.pointer, code_of(values.dtype), shape, values.ctypes.data, values.nbytes
            )
        )

    def download(self, array):
        shape, code = lib.qn_shape_of(array), self.check(lib.qn_dtype_of(array))
        values = np.empty(shape.dims[: shape.rank], DTYPES[code - 1])
        lib.qn_to_host(array, code, values.ctypes.data, values.nbytes)
        return self.check(values)

    def argument(self, value):
        if isinstance(value, (np.ndarray, np.generic)):
            value = self.upload(value)
        if isinstance(value, complex):
            return lib.qn_arg_complex(value.real, value.imag)
        packers = {
            Array: lib.qn_arg_array,
            bool: lib.qn_arg_bool,
            int: lib.qn_arg_int,
            float: lib.qn_arg_real,
        }
        return packers[type(value)](value)

    def lazy(self, formula, /, **values):
        """A handle, which lives until the context closes. Values may be handles too."""
        names = (c.c_char_p * len(values))(*(name.encode() for name in values))
        args = (Arg * len(values))(*map(self.argument, values.values()))
        return self.check(lib.qn_formula(self.pointer, formula.encode(), names, args, len(values)))

    def __call__(self, formula, /, **values):
        scope = lib.qn_scope_begin(self.pointer)
        try:
            return self.download(self.lazy(formula, **values))
        finally:
            lib.qn_scope_end(scope)

    def load(self, path):
        return self.download(self.check(lib.qn_load(self.pointer, os.fsencode(path))))

    def save(self, values, path):
        self.check(lib.qn_save(self.upload(values), os.fsencode(path)))


def quern(*words, **environment):
    """Runs the command."""
    return subprocess.run(
        [BUILD / "bin" / "quern", *map(str, words)],
        capture_output=True,
        text=True,
        check=False,
        env={**os.environ, **{name: str(value) for name, value in environment.items()}},
    )
