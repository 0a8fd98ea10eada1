"""Scans of every type and axis, and at the edges of every tile."""

import numpy as np
import pytest
from algorithms import around, contexts, need, same
from binding import DTYPES
from oracle import sample

any_shape = contexts("chunks", "groups", "small_groups", "own")
chunks = contexts("chunks")
UFUNCS = {
    "sum": "add",
    "prod": "multiply",
    "min": "minimum",
    "max": "maximum",
    "and": "bitwise_and",
    "or": "bitwise_or",
    "xor": "bitwise_xor",
}


def test_tile_edges(any_shape):
    rng = np.random.default_rng(1)
    for size in [0, *around(2, 8, 64, 512, 2048), 16385]:
        same(any_shape, "cumsum(a, dtype=int32)", a=sample(rng, np.int32, size))


def test_axes(any_shape):
    rng = np.random.default_rng(2)
    for shape in [(3, 5, 7), (70, 2, 9), (2, 700, 3), (2, 4, 67), (1, 3, 2100), (0, 3, 2)]:
        for axis in (0, 1, -1):
            same(any_shape, f"cumsum(a, {axis}, int32)", a=sample(rng, np.int32, shape))


@pytest.mark.parametrize("dtype", DTYPES)
def test_types(strided, dtype):
    need(strided, dtype)
    same(strided, "cumsum(a)", a=sample(np.random.default_rng(3), dtype, (3, 50)))


@pytest.mark.parametrize("dtype", ["bool", "float16", "complex128"])
def test_types_in_chunks(chunks, dtype):
    need(chunks, dtype)
    same(chunks, f"cumsum(a, 1, '{dtype}')", a=sample(np.random.default_rng(3), dtype, (3, 50)))


@pytest.mark.parametrize(
    ("op", "dtype"),
    [
        ("prod", "int8"),
        ("prod", "complex64"),
        ("min", "float16"),
        ("min", "bool"),
        ("max", "uint8"),
        ("max", "complex64"),
        ("and", "int16"),
        ("or", "bool"),
        ("xor", "uint32"),
    ],
)
def test_operators(q, op, dtype):
    a = sample(np.random.default_rng(4), dtype, (5, 19))
    same(q, f"scan(a, '{op}', 1)", f"{UFUNCS[op]}.accumulate(a, 1)", tolerance=1e-5, a=a)


def test_nan_stays(strided):
    a = np.array([3, 1, 2, np.nan, 0, 7], np.float32)
    same(strided, "cummin(a)", "minimum.accumulate(a)", a=a)
    same(strided, "nancumsum(a)", a=a)


def by_segments(a, starts, exclusive):
    totals = np.cumsum(a)
    first = np.maximum.accumulate(np.where(starts, np.arange(a.size), 0))
    return (totals - (totals - a)[first] - a * exclusive).astype(a.dtype)


@pytest.mark.parametrize("exclusive", [False, True])
def test_segments(any_shape, exclusive):
    rng = np.random.default_rng(5)
    for size, density in [(1, 1), (100, 0.3), (2500, 0.001)]:
        a, starts = sample(rng, np.float32, size), rng.random(size) < density
        formula = f"cumsum(a, exclusive={exclusive}, starts=starts)"
        same(any_shape, formula, by_segments(a, starts, exclusive), a=a, starts=starts)


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("cumsum(a[1:, 1:] * 2 + b[1:])", None),
        ("cumsum(a.T, 1)", None),
        ("cumsum(a[::-1, ::3], 0)", None),
        ("cumsum(ravel(a)[3:])", None),
        ("cumsum(a - max(a, 1, keepdims=True), 1)", None),
        ("cumsum(broadcast_to(b, (5, 12)))", None),
        ("cumsum(ones(9, float32))", None),
        ("cumsum(a[2, 3])", None),
        ("cumulative_sum(a, axis=-1, include_initial=True)", None),
        ("cumsum(a, 1, reverse=True)", "cumsum(a[:, ::-1], 1)[:, ::-1]"),
        ("cumsum(a, starts=arange(12) == 0)", "ravel(cumsum(a, 1))"),
        ("cummax(int8(b), exclusive=True)", "append(int8(-128), maximum.accumulate(int8(b))[:-1])"),
    ],
)
def test_fused_inputs_and_options(strided, formula, expected):
    rng = np.random.default_rng(6)
    a, b = sample(rng, np.float32, (7, 12)), sample(rng, np.float32, 12)
    same(strided, formula, expected, a=a, b=b)
