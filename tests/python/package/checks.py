"""Comparisons with NumPy for the tests of the package."""

import numpy as np
import quern


def same(found, expected, rtol=1e-6):
    """Asserts that Quern's result has NumPy's structure, shapes, types and values."""
    if isinstance(expected, tuple | list):
        assert len(found) == len(expected)
        for ours, theirs in zip(found, expected):
            same(ours, theirs, rtol)
        return
    assert isinstance(found, quern.Array)
    expected = np.asarray(expected)
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    if expected.dtype.kind in "fc":
        scale = np.abs(expected[np.isfinite(expected)]).max(initial=0)
        np.testing.assert_allclose(np.asarray(found), expected, rtol, rtol * scale)
    else:
        np.testing.assert_array_equal(np.asarray(found), expected)


def as_numpy_does(program, rtol=1e-6):
    """Runs program(xp) with each of the two modules."""
    same(program(quern), program(np), rtol)
