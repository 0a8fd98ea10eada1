"""Indexing and random numbers at sizes where work-items meet, on the device itself."""

import generators
import numpy as np
import pytest
import scipy.stats
from algorithms import need
from oracle import assert_same, check

COUNT = 400_003
rng = np.random.default_rng(0)


@pytest.mark.parametrize("length", [1000, 2**23])
def test_the_last_value_stays(q, strided, length):
    i = rng.integers(0, 1000, COUNT, np.int32) * np.int32(length // 1000)
    values, expected = np.arange(COUNT, dtype=np.int32), np.zeros(length, np.int32)
    expected[i] = values
    for context in (q, strided):
        assert_same(context("put(a, i, v)", a=expected * 0, i=i, v=values), expected)


@pytest.mark.parametrize("dtype", ["int64", "float32"])
def test_no_sum_is_lost(q, strided, dtype):
    need(q, dtype)
    values = rng.integers(-8, 9, COUNT).astype(dtype) * (2**31 + 1 if dtype == "int64" else 1)
    for length in (7, 100_000):
        i = rng.integers(0, length, COUNT, np.int32)
        start = np.ones(length, dtype)
        expected = start.copy()
        np.add.at(expected, i, values)
        for context in (q, strided):
            assert_same(context("scatter_add(a, i, v)", a=start, i=i, v=values), expected, 0)


def test_repeatable_sums_have_the_same_bits(q):
    i, values = rng.integers(0, 50, COUNT, np.int32), rng.random(COUNT, np.float32)
    arrays = {"i": q.upload(i), "v": q.upload(values)}
    formula = "scatter_add(zeros(50, float32), i, v, repeatable=True)"
    first = q(formula, **arrays)
    assert_same(first, np.bincount(i, values).astype(np.float32))
    assert all(q(formula, **arrays).tobytes() == first.tobytes() for _ in range(100))


def test_weighted_histogram(q):
    need(q, "float64")
    a, w = rng.standard_normal(COUNT).astype(np.float32), rng.integers(0, 9, COUNT) / 4
    check(q, "histogram(a, 1000, (-3, 3), weights=w)[0]", 0, a=a, w=w)


def test_reads_fuse(q):
    a, i = rng.random((300, 301), np.float32), rng.integers(-300, 300, 300, np.int32)
    formula = "(2 * a)[i] + roll(a, 1, 1) + pad(a, 1, 'reflect')[2:, :-2]"
    before = q.stats().launches
    check(q, formula, 0, a=a, i=i)
    assert q.stats().launches == before + 1


def test_positions_past_32_bits(q):
    need(q, "int64")
    i = np.array([2**33 + 5, -1, 7])
    assert_same(q("uniform(2**34, seed=1)[i]", i=i), generators.uniform(i % 2**34, 1), 0)


def test_uniforms_and_integers_have_the_defined_bits(q):
    assert_same(q("uniform(n, seed=8)", n=COUNT), generators.uniform(range(COUNT), 8), 0)
    found = q("integers(20001, 3 * 2**30, seed=8, dtype=uint32)")
    assert_same(found, generators.integers(range(20001), 8, 0, 3 * 2**30).astype(np.uint32))


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 5e-7), ("float64", 1e-15)])
def test_normals_are_within_the_stated_tolerance(q, dtype, tolerance):
    need(q, dtype)
    values = q(f"normal(n, seed=8, dtype={dtype})", n=COUNT)
    assert_same(values, generators.normal(range(COUNT), 8, dtype), tolerance, floor=1)
    assert scipy.stats.kstest(values, "norm").pvalue > 0.01
    assert abs(np.corrcoef(values, generators.uniform(range(COUNT), 8))[0, 1]) < 0.01
