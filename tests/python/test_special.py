"""The accuracy of the special functions on the device itself."""

import pytest
from special_errors import bessel_error, erfinv_error


@pytest.mark.parametrize(
    ("name", "dtype", "bound"),
    [
        ("jn", "float32", 1e-5),
        ("y1", "float64", 5e-15),
        ("hankel2", "complex128", 5e-11),
    ],
)
def test_bessel(q, name, dtype, bound):
    if not q.has(dtype):
        pytest.skip(f"the device lacks {dtype}")
    assert bessel_error(q, name, dtype, 1000) < bound


@pytest.mark.parametrize(("dtype", "bound"), [("float32", 5e-7), ("float64", 1e-15)])
def test_erfinv(q, dtype, bound):
    if not q.has(dtype):
        pytest.skip(f"the device lacks {dtype}")
    assert erfinv_error(q, dtype, 10000) < bound
