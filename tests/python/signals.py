"""NumPy and SciPy as the judges of transforms and convolutions."""

import numpy as np
import pytest
import scipy.signal
from oracle import NAMES, numpy_value


def noise(dtype, *shape, seed=0):
    rng = np.random.default_rng(seed)
    values = rng.standard_normal(shape)
    if np.dtype(dtype).kind == "c":
        values = values + 1j * rng.standard_normal(shape)
    return values.astype(dtype)


def by_channel(function):
    def run(image, taps, *options, method="auto", **named):
        if image.ndim == 2:
            return function(image, taps, *options, **named)
        planes = np.moveaxis(image, 2, 0)
        return np.stack([function(plane, taps, *options, **named) for plane in planes], 2)

    return run


def with_any_method(function):
    return lambda *arguments, method="auto": function(*arguments)


JUDGES = {
    "fft": np.fft.fft,
    "convolve": with_any_method(NAMES["convolve"]),
    "correlate": with_any_method(NAMES["correlate"]),
    "fftconvolve": scipy.signal.fftconvolve,
    "convolve2d": by_channel(scipy.signal.convolve2d),
    "correlate2d": by_channel(scipy.signal.correlate2d),
}


def check_signal(q, formula, /, **values):
    """Same shape and type, and errors of a few roundings of the largest result."""
    found, expected = q(formula, **values), numpy_value(formula, **JUDGES, **values)
    if expected.dtype.kind in "fc" and not q.has(expected.dtype):
        expected = expected.astype(np.float32 if expected.dtype.kind == "f" else np.complex64)
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype), formula
    if expected.dtype.kind not in "fc":
        np.testing.assert_array_equal(found, expected, err_msg=formula)
        return
    largest = float(np.abs(expected[np.isfinite(expected)]).max(initial=0))
    error = 24 * float(np.finfo(expected.dtype).eps) * largest
    np.testing.assert_allclose(found, expected, 0, error, err_msg=formula)


def needs(q, dtype):
    if not q.has(dtype):
        pytest.skip(f"the device lacks {dtype}")
