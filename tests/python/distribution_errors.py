"""Measures the distribution functions against SciPy. Run it to print the manual's table."""

import numpy as np
import scipy.special as sp
from binding import Context

DIRECT = "i0 i1 i0e i1e expit logit ndtr log_ndtr ndtri erfcx erfcinv xlogy xlog1py entr rel_entr"
# The error of these grows with the logarithm of the result, and is given as a multiple of it.
EXPONENTIALS = "beta betaln gammainc gammaincc betainc betaincc chdtr chdtrc stdtr fdtr fdtrc"


def arguments(name, count):
    rng = np.random.default_rng(0)

    def decades(low, high):
        return 10 ** rng.uniform(low, high, count)

    def mixed(first, second):
        return np.where(rng.random(count) < 0.5, first, second)

    a, b, deviations = decades(-2, 6), decades(-2, 6), rng.normal(0, 4, count)
    if name in ("logit", "ndtri", "erfcinv"):
        return [mixed(decades(-30, 0), rng.random(count)) * (2 if name == "erfcinv" else 1)]
    # The ranges of beta and gammainc leave out where SciPy itself loses many digits.
    if name in ("beta", "betaln"):
        return [decades(-2, 1.8), decades(-2, 1.8)]
    if name in ("xlogy", "xlog1py", "rel_entr"):
        return [a, mixed(b, a * decades(-0.1, 0.1))]
    if name.startswith(("gammainc", "chdtr")):
        a = decades(-5, 7)
        return [a, mixed(abs(a + rng.uniform(-4, 4, count) * np.sqrt(a)), decades(-3, 2))]
    if name.startswith(("betainc", "fdtr")):
        odds = np.exp(deviations * np.sqrt(1 / (a + 0.3) + 1 / (b + 0.3)))
        return [a, b, odds if name[0] == "f" else a * odds / (a * odds + b)]
    x = mixed(deviations * 3, mixed(1, -1) * decades(-5, 3))
    return [a, x] if name == "stdtr" else [abs(x) if name == "entr" else x]


def error(q, name, dtype, count):
    """The largest error, in units of the type's precision."""
    values = dict(zip("abc", (x.astype(dtype) for x in arguments(name, count))))
    found = q(f"{name}({', '.join(values)})", **values)
    limits = np.finfo(dtype)
    with np.errstate(all="ignore"):
        expected = getattr(sp, name)(*(x.astype(float) for x in values.values()))
        scale = np.maximum(abs(expected), name == "betaln")
        held = (scale > limits.tiny * 1e8) & (scale < limits.max / 1e8)
        if name in EXPONENTIALS.split() and name != "betaln":
            scale *= 1 + abs(np.log(scale))
        assert held.mean() > 0.1
        return (abs(found - expected) / scale)[held].max() / limits.eps


if __name__ == "__main__":
    context = Context()
    dtypes = [dtype for dtype in ("float32", "float64") if context.has(dtype)]
    print("| Function |", " | ".join(dtypes), "|\n|---" + "|---" * len(dtypes) + "|")
    for function in f"{DIRECT} {EXPONENTIALS}".split():
        errors = (f"{error(context, function, dtype, 20000):.0f}" for dtype in dtypes)
        print(f"| `{function}` |", " | ".join(errors), "|")
    context.close()
