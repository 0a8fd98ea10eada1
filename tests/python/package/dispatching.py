"""Runs SciPy's and scikit-learn's code on NumPy's arrays and on Quern's, and compares the two.

SciPy reads its switch when it is imported, so tests take both libraries from this module.
"""

import importlib
import os

import numpy as np
import quern

os.environ["SCIPY_ARRAY_API"] = "1"


def library(name):
    """A module of SciPy or scikit-learn, with the array API switched on."""
    if name.startswith("sklearn"):
        importlib.import_module("sklearn").set_config(array_api_dispatch=True)
    return importlib.import_module(name)


def _compare(found, expected, rtol):
    if isinstance(expected, tuple | list):
        for ours, theirs in zip(found, expected, strict=True):
            _compare(ours, theirs, rtol)
        return
    if np.ndim(expected):
        assert isinstance(found, quern.Array)
        assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    sizes = np.abs(np.ravel(expected))
    scale = sizes[np.isfinite(sizes)].max(initial=0)
    np.testing.assert_allclose(np.asarray(found), expected, rtol, rtol * scale)


def check_on_device(program, *data, rtol=1e-8, share=0.1):
    """Asserts that program(*data) gives the same with Quern's arrays as with NumPy's, and that at
    most `share` of the first array's bytes come to the host meanwhile."""
    arrays = [quern.asarray(values) for values in data]
    before = quern.stats().downloaded_bytes
    found = program(*arrays)
    downloaded = quern.stats().downloaded_bytes - before
    _compare(found, program(*(values.copy() for values in data)), rtol)
    assert downloaded <= share * data[0].nbytes


def samples(count, features, dtype=np.float64):
    """Rows whose features have distinct spreads and means, and are correlated."""
    rng = np.random.default_rng(5)
    rotation = np.linalg.qr(rng.normal(size=(features, features)))[0]
    spread = rng.normal(size=(count, features)) * 3 * 0.6 ** np.arange(features)
    return (spread @ rotation + np.linspace(-1, 1, features)).astype(dtype)
