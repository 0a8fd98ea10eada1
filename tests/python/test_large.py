"""Sizes at which indices and sums run out of bits."""

import numpy as np
import pytest


def test_past_two_to_the_31_elements(q):
    if not q.has("int64"):
        pytest.skip("the device lacks int64")
    assert q("sum(broadcast_to(a, 2**31 + 5))", a=np.ones(1, np.uint8)) == 2147483653


@pytest.mark.parametrize(
    "formula", ["sum(a[:2**25])", "sum(a[::2])", "sum(a.reshape(-1, 2), axis=0)[1]"]
)
def test_long_sums_of_ones(q, formula):
    assert q(formula, a=np.ones(2**26, np.float32)) == 2**25


def test_long_rows_count_each_element_once(q):
    a = np.random.default_rng(6).integers(0, 2**32, (3, 3_000_077), np.uint32)
    for formula, b in [
        ("sum(a[:, 5:], dtype=uint32)", 1),
        ("sum(a[:, 5:] * b, dtype=uint32)", a[0, 5:]),
    ]:
        assert q(formula, a=a, b=b) == np.sum(a[:, 5:] * b, dtype=np.uint32)


def test_deviation_of_many_ones(q):
    assert q("std(a)", a=np.ones(2**25, np.float32)) == 0


@pytest.mark.parametrize(("left", "right"), [("float32", "float32"), ("complex64", "float32")])
@pytest.mark.parametrize("count", [200_000, 10**8])
def test_long_dot_products(q, left, right, count):
    rng = np.random.default_rng(7)
    a, b = (
        (rng.random(2000) * (1 + 0.5j if left == "complex64" else 1)).astype(left),
        rng.random(2000).astype(right),
    )
    found = q(
        "vdot(broadcast_to(a, (n, 2000)), broadcast_to(b, (n, 2000)))", a=a, b=b, n=count // 2000
    )
    np.testing.assert_allclose(
        found, np.vdot(a.astype(complex), b.astype(float)) * (count // 2000), rtol=1e-4
    )


def test_sums_repeat_to_the_bit(q):
    a = q.upload(np.random.default_rng(8).normal(size=1_000_003).astype(np.float32))
    for formula in ("sum(a)", "dot(a, a)"):
        assert len({q(formula, a=a).tobytes() for _ in range(100)}) == 1


def test_large_transfers_keep_every_byte(q):
    a = np.random.default_rng(9).integers(0, 256, 70_000_001, np.uint8)
    assert np.array_equal(q("a[3:]", a=a), a[3:])
