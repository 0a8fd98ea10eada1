"""Faults that other libraries have shipped, on arrays that lie in device memory: a generator or a
lazy copy would fuse away the layout that is in question."""

import numpy as np
import pytest
from binding import QuernError, lib

NAN = np.nan


@pytest.mark.parametrize(
    ("formula", "a", "expected"),
    [
        ("sum(a)", [], 0),
        ("prod(a)", [], 1),
        ("any(a)", [], False),
        ("all(a)", [], True),
        ("sum(a, axis=0)", np.ones((0, 2)), [0, 0]),
        ("a[::-2]", range(6), [5, 3, 1]),
        ("a[4::-3]", range(6), [4, 1]),
        ("sum(a[1:4])", range(8), 6),
        ("a[0] + a[1].T", [[[0, 1], [0, 0]], [[0, 0], [1, 0]]], [[0, 2], [0, 0]]),
        ("sort(a)", [0.77, 0, NAN, 0.5, 0.85], [0, 0.5, 0.77, 0.85, NAN]),
        ("csr_array((a, ([1, 3], [0, 2])), shape=(4, 4)) @ ones(4, float32)", [1, 2], [0, 1, 0, 2]),
    ],
)
def test_small_inputs(q, formula, a, expected):
    assert np.array_equal(q(formula, a=np.float32(a)), np.float32(expected), equal_nan=True)


def test_nothing_has_no_greatest_element(q):
    with pytest.raises(QuernError, match="no elements"):
        q("max(a)", a=np.float32([]))


@pytest.mark.parametrize(("dtype", "gap"), [("complex64", 1e-25), ("complex128", 1e-200)])
def test_beside_the_poles_of_inverse_tangents(q, dtype, gap):
    z = np.array([1 + gap * 1j, -1 + gap * 1j, 1 - gap * 1j], dtype)
    np.testing.assert_allclose(q("arctanh(z)", z=z), np.arctanh(z), rtol=1e-6)
    np.testing.assert_allclose(q("arctan(z)", z=z * 1j), np.arctan(z * 1j), rtol=1e-6)


def test_a_scatter_whose_result_meets_its_own_input(q):
    """The reader of the old values cannot run first, since it needs the new ones too."""
    x = np.arange(12.0).reshape(3, 4)
    twice = np.array([[2], [1], [1]])
    assert np.array_equal(q("grad(sum(insert(x, 1, x[0], 0)**2), x)", x=x), 2 * x * twice)


def test_a_product_replaces_nan(q):
    target = q.upload(np.full((3, 2), NAN, np.float32))
    lib.qn_assign(q.lazy("c[1:]", c=target), q.lazy("a @ a", a=np.float32([[1, 2], [3, 4]])))
    assert q("c[1:]", c=target).tolist() == [[7, 10], [15, 22]]
