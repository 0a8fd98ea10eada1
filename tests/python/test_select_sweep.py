"""Selection by a mask for every size of element, and at the edges of every tile."""

import numpy as np
import pytest
from algorithms import around, contexts, keys, need, same
from oracle import sample

any_shape = contexts("chunks", "groups", "small_groups", "own")


def test_tile_edges(any_shape):
    rng = np.random.default_rng(1)
    for size in [0, *around(2, 32, 256, 2048)]:
        a = rng.random(size, np.float32)
        for limit in (0.5, -1.0, 2.0) if size < 300 else (0.5,):
            same(any_shape, "extract(a > limit, a)", a=a, limit=limit)
        expected = np.concatenate([a[a > 0.3], a[a <= 0.3]])
        same(any_shape, "stable_partition(a, a > 0.3)", expected, a=a)


@pytest.mark.parametrize("dtype", ["bool", "float16", "int64", "complex64", "complex128"])
def test_types(strided, dtype):
    need(strided, dtype)
    same(strided, "extract(a, a)", a=keys(np.random.default_rng(2), dtype, (9, 31)))


@pytest.mark.parametrize(
    "formula",
    [
        "a[a > 0.5]",
        "a[a[:, :, 0] > 0]",
        "flatnonzero(a)",
        "flatnonzero(a[:0])",
        "nonzero(a > 0)[0]",
        "nonzero(a > 0)[1]",
        "nonzero(a > 0)[2]",
        "where(a > 0)[1]",
        "argwhere(a > 1)",
        "argwhere(a > 9)",
        "argwhere(a[:, :0])",
        "argwhere(a[0, 0, 0] < 9)",
        "extract(a.T > 0, 2 * a.T)",
        "compress([True, False, True], a, 1)",
        "compress([0, 1, 0, 0, 0], a, 0)",
        "compress([1, 0, 1], a)",
        "compress([1, 0, 1], a[:0], -1)",
    ],
)
def test_forms(strided, formula):
    same(strided, formula, a=sample(np.random.default_rng(3), np.float32, (3, 4, 5)))
