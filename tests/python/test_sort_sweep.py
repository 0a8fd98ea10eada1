"""Sorts of every type and axis, at the edges of every tile, and what stands on them."""

import numpy as np
import pytest
from algorithms import around, contexts, keys, need, same
from binding import DTYPES
from oracle import sample

any_shape = contexts("chunks", "groups", "small_groups", "own")
small_shape = contexts("chunks", "small_groups")


def descending(a):
    """The places of a stable descending sort, with NaN last."""
    return np.argsort(-a if a.dtype.kind in "fc" else ~a, kind="stable")


def check_sort(context, a, axis=-1):
    places = np.argsort(a, axis, kind="stable")
    same(context, f"argsort(a, {axis})", places, a=a)
    found = context(f"sort(a, {axis})", a=a)
    assert found.tobytes() == np.take_along_axis(a, places, axis).tobytes()


def test_tile_edges(any_shape):
    rng = np.random.default_rng(1)
    for size in [0, *around(2, 16, 48, 128, 192), 1024, 1025]:
        a = keys(rng, np.uint8, size)
        same(any_shape, "argsort(a)", "argsort(a, kind='stable')", a=a)


def test_rows(any_shape):
    rng = np.random.default_rng(2)
    for shape in [(150, 3), (9, 37), (3, 130), (2, 2100), (0, 4), (4, 0)]:
        same(any_shape, "argsort(a)", "argsort(a, kind='stable')", a=keys(rng, np.uint8, shape))


@pytest.mark.parametrize("dtype", DTYPES)
def test_types(q, dtype):
    need(q, dtype)
    a = keys(np.random.default_rng(3), dtype, 140)
    same(q, "argsort(a)", "argsort(a, kind='stable')", a=a)
    same(q, "argsort(a, descending=True)", descending(a), a=a)


@pytest.mark.parametrize("dtype", ["float16", "int32", "float64"])
def test_types_in_tiles(small_shape, dtype):
    need(small_shape, dtype)
    a = keys(np.random.default_rng(4), dtype, 140)
    assert small_shape("sort(a, descending=True)", a=a).tobytes() == a[descending(a)].tobytes()


def test_axes(q):
    a = keys(np.random.default_rng(5), np.float32, (4, 5, 6))
    for axis in (0, 1, 2):
        check_sort(q, a, axis)
    same(q, "sort(a[::-1, 1:] * 2, axis=None)", a=a)


@pytest.mark.parametrize("dtype", ["bool", "float64", "complex128"])
def test_values_move_with_keys(small_shape, dtype):
    need(small_shape, dtype)
    rng = np.random.default_rng(6)
    a, b = sample(rng, np.int16, (2, 150)), sample(rng, dtype, (2, 150))
    same(small_shape, "sort_by_key(a, b)[0]", "sort(a)", a=a, b=b)
    expected = "take_along_axis(b, argsort(a, kind='stable'), 1)"
    same(small_shape, "sort_by_key(a, b)[1]", expected, a=a, b=b)


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("lexsort((a, b))", None),
        ("lexsort(a)", None),
        ("top_k(a, 3)[0]", "-sort(-a)[:, :3]"),
        ("top_k(a, 2, 0, mode='smallest')[1]", "argsort(a, 0, kind='stable')[:2]"),
        ("top_k(a, 0)[1]", "argsort(a)[:, :0]"),
        ("partition(b, 4)[:, 4]", None),
        ("searchsorted(sort(a, None), b)", None),
        ("searchsorted(sort(a, None), a, side='right')", None),
        ("searchsorted(a[0, :0], a)", None),
        ("searchsorted(b[0], b, sorter=argsort(b[0]))", None),
        ("isin(a, b[0, :4])", None),
        ("isin(a, a[0], invert=True)", None),
        ("isin(a, a[:0])", None),
        ("median(b)", None),
        ("median(a, 0)", None),
        ("median(b[:, 1:], (1,), keepdims=True)", None),
        ("median(b[:, :0], 1)", None),
        ("nanmedian(a, 1)", None),
        ("quantile(b, 0.3)", None),
        ("quantile(b, [0, 0.25, 1], 1)", None),
        ("quantile(int8(b)[:0], [0.5], 1, method='lower')", None),
        ("percentile(a, 70, 1, method='midpoint')", None),
        ("nanquantile(a, 0.6, 1, keepdims=True)", None),
    ],
)
def test_on_sorting(q, formula, expected):
    rng = np.random.default_rng(7)
    a, b = sample(rng, np.float32, (2, 6, 11))
    a[0, 2] = a[1, 3:6] = a[4] = np.nan
    same(q, formula, expected, tolerance=1e-6, a=a, b=b)


@pytest.mark.parametrize("signed", ["int8", "int64"])
def test_isin_is_exact_between_signed_and_uint64(q, signed):
    need(q, "uint64")
    a = np.array([-1, 0, 5, 7, 2**53, 2**53 + 3, 2**63 - 1, -(2**63)]).astype(signed)
    b = np.array([0, 5, 2**53 + 1, 2**53 + 3, 2**63, 2**64 - 1], np.uint64)
    for x, y in [(a, b), (b, a)]:
        same(q, "isin(a, b)", np.array([v in y.tolist() for v in x.tolist()]), a=x, b=y)


@pytest.mark.parametrize("dtype", ["uint8", "float32", "complex64"])
def test_unique(q, dtype):
    for shape in [(6, 15), (1,), (0,)]:
        a = keys(np.random.default_rng(8), dtype, shape)
        for i in range(4):
            formula = f"unique(a, True, True, True)[{i}]"
            if dtype == "complex64" and a.size > 1:
                # Which of several complex NaNs stands for all differs between NumPy's releases.
                a[np.isnan(a)] = complex(np.nan, 0)
            same(q, formula, a=a)


@pytest.mark.parametrize(
    "method",
    "lower higher nearest inverted_cdf averaged_inverted_cdf closest_observation "
    "interpolated_inverted_cdf hazen weibull median_unbiased normal_unbiased".split(),
)
def test_quantile_methods(q, method):
    a, fractions = np.random.default_rng(10).random(8, np.float32), np.arange(33, dtype="f") / 32
    same(q, f"quantile(a, f, method='{method}')", tolerance=1e-6, a=a, f=fractions)


def test_unique_slices(q):
    a = np.random.default_rng(11).integers(0, 2, (2, 14, 2)).astype(np.uint8)
    for i in range(4):
        same(q, f"unique(a, True, True, True, 1)[{i}]", a=a)
    same(q, "unique(a[:, :0], axis=1)", a=a)
    same(q, "unique(a[:0], axis=1)", a=a)


def test_groups(q):
    rng = np.random.default_rng(9)
    k, v = sample(rng, np.uint8, 90), sample(rng, np.float32, (90, 3))
    distinct = np.unique(k)
    same(q, "reduce_by_key(k, v[:, 0])[0]", distinct, k=k, v=v)
    sums = np.array([v[k == key].sum(0) for key in distinct])
    same(q, "reduce_by_key(k, v[:, 0])[1]", sums[:, 0], k=k, v=v)
    same(q, "reduce_by_key(k, v)[1]", sums, k=k, v=v)
    same(q, "reduce_by_key(k, 1)[1]", "unique_counts(k).counts", k=k)
    same(q, "reduce_by_key(k[:0], v[:0])[1]", v[:0], k=k, v=v)
    starts = np.flatnonzero(np.diff(k // 4, prepend=9))
    same(q, "reduce_runs(k // 4, v, 'max')[1]", np.maximum.reduceat(v, starts), k=k, v=v)
