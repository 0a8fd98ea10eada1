"""Arrays print as NumPy prints them."""

import numpy as np
import pytest
from binding import DTYPES, lib

pytestmark = pytest.mark.skipif(
    np.lib.NumpyVersion(np.__version__) < "2.3.0", reason="older NumPy prints float32 differently"
)


def text_of(q, values):
    return q.check(lib.qn_format(q.upload(values), None)).decode()


@pytest.mark.parametrize("dtype", DTYPES)
def test_random_arrays(q, dtype):
    if not q.has(dtype):
        pytest.skip(f"the device lacks {dtype}")
    rng = np.random.default_rng(4)
    for _ in range(300):
        shape = tuple(rng.choice([0, 1, 2, 3, 3, 9, 11]) for _ in range(rng.integers(4)))[:2] + (
            2,
        ) * rng.integers(2)
        parts = rng.normal(size=(2, *shape)) * 10.0 ** rng.choice(
            [0, 0, 1, 2, 3, -3, -5, 6, 9, 17, 120]
        )
        parts = parts.round(rng.choice([0, 1, 3, 12]))
        if np.dtype(dtype).kind in "fc":
            parts[rng.random(parts.shape) < 0.03] = rng.choice([np.nan, np.inf, -np.inf])
        with np.errstate(all="ignore"):
            values = np.array(parts[0]).astype(dtype)
            if values.dtype.kind == "c":
                values.imag = parts[1]
            assert text_of(q, values) == str(values)


@pytest.mark.parametrize("shape", [(1001,), (40, 50), (7, 3, 60), (2, 2, 2, 200)])
def test_long_arrays_are_elided(q, shape):
    values = np.random.default_rng(5).normal(size=shape).astype(np.float32)
    assert text_of(q, values) == str(values)
