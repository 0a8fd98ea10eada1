"""SciPy's functions give NumPy's results, and leave the data on the device."""

import numpy as np
import pytest
import quern
from dispatching import check_on_device, library, samples

MODULES = ["fft", "integrate", "signal", "special", "stats"]
NAMES = {name: library(f"scipy.{name}") for name in MODULES}
X = samples(150, 3)
FRACTIONS = 1 / (1.1 + np.abs(X[:, 0]))

CALLS = """
    fft.fft(x, axis=0)
    fft.irfftn(fft.rfftn(x[:30], norm="ortho"), s=(30, 3))
    fft.ihfftn(x[:30])
    fft.fht(a[:64], 0.1, 0.5)
    stats.describe(x)[1:]
    stats.zscore(x, ddof=1)
    stats.gmean(p)
    stats.iqr(x)
    stats.rankdata(x, axis=0)
    stats.mode(x // 2)
    stats.quantile(x, 0.3)
    stats.circmean(x)
    stats.pearsonr(a, b)
    stats.ttest_ind(a, b, equal_var=False)
    stats.normaltest(a)
    stats.mannwhitneyu(a, b)
    special.logsumexp(x, axis=0)
    special.softmax(x, axis=1)
    special.polygamma(2, p)
    signal.fftconvolve(a, b[:9], mode="same")
    signal.oaconvolve(a, b[:9])
    signal.hilbert(a)
    signal.resample(a, 50)
    signal.freqz(a, worN=32)
    signal.windows.kaiser(16, 5.0, xp=x.__array_namespace__())
    integrate.cumulative_simpson(a)
""".strip().split("\n")


@pytest.mark.parametrize("call", [call.strip() for call in CALLS])
def test_calls(call):
    def program(x, p):
        result = eval(call, NAMES | {"x": x, "a": x[:, 0], "b": x[:, 1], "p": p})
        return list(result) if isinstance(result, tuple) else result

    check_on_device(program, X, FRACTIONS, share=0.05)


@pytest.mark.parametrize("name", ["erf", "erfinv", "expit", "gammaln", "i0e", "psi"])
def test_special_functions_are_querns(name):
    check_on_device(getattr(NAMES["special"], name), FRACTIONS, share=0)


def test_a_special_function_that_quern_lacks_goes_through_the_host():
    before = quern.stats().downloaded_bytes
    check_on_device(NAMES["special"].spence, FRACTIONS, share=1)
    assert quern.stats().downloaded_bytes - before == 2 * FRACTIONS.nbytes


def test_scipy_can_be_traced():
    """Under jit, its probe fails, and it leaves out the checks that would read values."""
    zscore = NAMES["stats"].zscore
    found = quern.jit(zscore)(quern.asarray(X))
    np.testing.assert_allclose(np.asarray(found), zscore(X), atol=1e-12)
