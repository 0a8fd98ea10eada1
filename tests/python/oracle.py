"""NumPy as the judge of a formula."""

import warnings

import numpy as np
import scipy.special

NAMES = {
    **{name: getattr(scipy.special, name) for name in ("erf", "erfc", "gamma", "gammaln")},
    **{
        name: getattr(module, name)
        for module in (np.fft, np.linalg, np)
        for name in dir(module)
        if name[0] != "_"
    },
    "astype": lambda a, dtype: np.asarray(a).astype(dtype),
}
TOLERANCES = {"e": 4e-3, "f": 2e-5, "F": 2e-5, "d": 1e-12, "D": 1e-12}


def numpy_value(formula, /, **values):
    *steps, last = formula.split(";")
    names = {**NAMES, **values}
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for step in steps:
            exec(step.strip(), names)
        return np.asarray(eval(last.strip(), names))


def assert_same(found, expected, tolerance=None, floor=0.0, note=""):
    """Same shape and type. Floats are within `tolerance` times their size plus `floor`."""
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype), note
    if expected.dtype.kind not in "fc":
        np.testing.assert_array_equal(found, expected, err_msg=note)
        return
    tolerance = TOLERANCES[expected.dtype.char] if tolerance is None else tolerance
    wide = np.complex128 if expected.dtype.kind == "c" else np.float64
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(
            found.astype(wide), expected.astype(wide), tolerance, tolerance * floor, err_msg=note
        )


def check(q, formula, /, tolerance=None, floor=0.0, **values):
    assert_same(q(formula, **values), numpy_value(formula, **values), tolerance, floor, formula)


def sample(rng, dtype, shape):
    """Small values of either sign, whose sums and products are mostly exact."""
    kind = np.dtype(dtype).kind
    if kind == "b":
        return np.asarray(rng.random(shape) < 0.5)
    values = rng.integers(0 if kind == "u" else -8, 9, shape)
    if kind == "c":
        values = values + 1j * rng.integers(-8, 9, shape)
    return np.asarray(values / 4 if kind in "fc" else values).astype(dtype)
