"""The functions that Quern computes itself on PoCL, held to OpenCL's bounds."""

import numpy as np
import pytest

RARE = np.float32([0.0, -0.0, np.inf, -np.inf, np.nan, 8192, -8192.001, 1e9, -3e38, 1, -1, 0.5])


def assert_within(found, exact, ulps):
    rounded = exact.astype(np.float32)
    plain = np.isfinite(rounded) & (exact != 0)
    np.testing.assert_array_equal(found[~plain], rounded[~plain])
    signed = ~np.isnan(exact)
    np.testing.assert_array_equal(np.signbit(found[signed]), np.signbit(exact[signed]))
    assert np.max(np.abs(found[plain] - exact[plain]) / np.spacing(np.abs(rounded[plain]))) <= ulps


@pytest.mark.parametrize(("name", "ulps"), [("sin", 4), ("cos", 4), ("tan", 5)])
def test_angles(q, name, ulps):
    """Beside a multiple of π/2, a result's digits are those that the reduction keeps."""
    rng = np.random.default_rng(0)
    seams = np.float32(np.arange(-6000, 6001) * np.pi / 2)
    spread = rng.normal(size=50_000) * 10 ** rng.uniform(-6, 4, 50_000)
    x = np.concatenate([seams, np.nextafter(seams, 1e9), np.float32(spread), RARE])
    found = q(f"{name}(x)", x=x)
    with np.errstate(invalid="ignore"):
        assert_within(found, getattr(np, name)(x.astype(np.float64)), ulps)


def test_exponentials(q):
    """From results that underflow, through those below the normal range, to those that overflow."""
    rng = np.random.default_rng(3)
    x = np.float32([*rng.uniform(-110, 95, 50_000), *rng.normal(size=50_000), *RARE])
    with np.errstate(over="ignore"):
        assert_within(q("exp(x)", x=x), np.exp(x.astype(np.float64)), 3)


def test_a_result_depends_on_neither_its_neighbours_nor_its_place(q):
    x = np.random.default_rng(1).uniform(0.1, 10, 1003).astype(np.float32)
    formula = "stack([sin(x), cos(x), tan(x), x**sqrt(abs(x))])"
    among_rare = np.stack([np.resize(RARE, x.size), x], axis=1).ravel()[1:]
    np.testing.assert_array_equal(q(formula, x=among_rare)[:, ::2], q(formula, x=x))


def test_powers(q):
    rng = np.random.default_rng(2)
    a = np.concatenate([RARE, np.float32([2, -2, 3]), np.float32(rng.lognormal(0, 3, 200))])
    b = np.concatenate([RARE, np.float32([2, 3, -3]), np.float32(rng.normal(0, 2, 200))])
    a, b = (each.ravel() for each in np.meshgrid(a, b))
    found = q("a**b", a=a, b=b)
    with np.errstate(all="ignore"):
        assert_within(found, a.astype(np.float64) ** b, 16)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_rounding(q, dtype):
    if not q.has(dtype):
        pytest.skip(f"the device lacks {dtype}")
    x = np.concatenate([RARE, np.arange(-9, 10) / 4, [2**23 - 0.5, 0.5 - 2**52]]).astype(dtype)
    found = q("stack([floor(x), ceil(x), trunc(x)])", x=x)
    expected = np.stack([np.floor(x), np.ceil(x), np.trunc(x)])
    np.testing.assert_array_equal(found, expected, strict=True)
    np.testing.assert_array_equal(np.signbit(found[found == 0]), np.signbit(expected[found == 0]))
