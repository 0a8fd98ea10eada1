"""Inputs and judges that the tests of scans, sorts and selection share."""

import contextlib
import ctypes as c
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from binding import Context, declare
from oracle import assert_same, numpy_value

# The kernels for CPUs, those for GPUs, and those again as groups of 12 make them.
SHAPES = {
    "chunks": "chunks=1",
    "groups": "chunks=0,vector_bytes=16,group_size=64,fast_paths=0",
    "small_groups": "chunks=0,vector_bytes=16,group_size=12,fast_paths=0",
}


def contexts(*names):
    """A fixture with a context for each named shape; "own" is the device's, with fast paths."""

    @pytest.fixture(scope="module", params=names)
    def fixture(request):
        context = Context(SHAPES.get(request.param))
        if request.param == "own" and not has_fast_paths(context):
            context.close()
            pytest.skip("the device has no fast paths")
        yield context
        context.close()

    return fixture


def has_fast_paths(context):
    return "scan_look_back" in explained(context, "cumsum(a)", a=np.ones(4, np.float32))


BUSY = """
from binding import Context
q = Context()
a = q.lazy("uniform((4096, 4096), seed=1)")
print(flush=True)
while True:
    q("sum(sort(a))", a=a)
"""


@contextlib.contextmanager
def another_process():
    """Keeps the device busy meanwhile."""
    with subprocess.Popen(
        [sys.executable, "-c", BUSY], stdout=subprocess.PIPE, cwd=Path(__file__).parent
    ) as other:
        try:
            other.stdout.readline()
            yield
            assert other.poll() is None
        finally:
            other.kill()


def explained(context, formula, /, **values):
    """The launches and kernels of a formula."""
    declare("qn_explain_begin", None, c.c_void_p)(context.pointer)
    context(formula, **values)
    return declare("qn_explain_end", c.c_char_p, c.c_void_p)(context.pointer).decode()


def need(context, *dtypes):
    for dtype in dtypes:
        if not context.has(dtype):
            pytest.skip(f"the device lacks {np.dtype(dtype).name}")


def need_nan(q):
    info = (c.c_uint64 * 3)(24)  # the start of a qn_device_info, up to its features
    declare("qn_context_device", c.c_int, c.c_void_p, c.c_void_p)(q.pointer, info)
    if not np.frombuffer(info, np.uint32)[4] & 32:
        pytest.skip("the device lacks infinity and NaN")


def around(*edges):
    return sorted({size for edge in edges for size in (edge - 1, edge, edge + 1)})


def keys(rng, dtype, shape):
    """Any bits, with many repeats; among floats, both zeros, infinities and NaN of either sign."""
    dtype, size = np.dtype(dtype), int(np.prod(shape))
    if dtype.kind == "b":
        return rng.random(shape) < 0.5
    if dtype.kind == "c":
        parts = rng.choice([-np.inf, -1, -0.0, 0, 2, 3, np.nan], (size, 2))
        return parts.astype(dtype.char.lower()).view(dtype).reshape(shape)
    values = np.frombuffer(rng.bytes(size * dtype.itemsize), dtype).copy()
    if dtype.kind == "f":
        values[np.isnan(values)] = np.nan
        special = np.array([0, -0.0, np.nan, -np.nan, np.inf, -np.inf], dtype)
    else:
        special = np.array([0, np.iinfo(dtype).min, np.iinfo(dtype).max], dtype)
    repeats = rng.choice(np.concatenate([special, values[:8]]), size)
    return np.where(rng.random(size) < 0.3, repeats, values).reshape(shape)


def same(context, formula, expected=None, /, tolerance=0, **values):
    """Compares with NumPy's value of the formula, or of another, or with a given array."""
    if not isinstance(expected, np.ndarray):
        expected = numpy_value(expected or formula, **values)
    if not context.has(expected.dtype):
        narrow = f"{expected.dtype.kind}{expected.dtype.itemsize // 2}"
        expected, tolerance = expected.astype(narrow), tolerance and max(tolerance, 1e-5)
    assert_same(context(formula, **values), expected, tolerance, note=formula)
