"""Measures the special functions against SciPy. Run it to print the manual's table."""

import numpy as np
import scipy.special as sp
from binding import Context

ORDERS = np.array([-7, -2, 0, 1, 2, 3, 10, 25, 60, 100])[:, None]


def reals(count):
    rng = np.random.default_rng(0)
    return np.concatenate([rng.uniform(0, 120, count), 10 ** rng.uniform(-6, 4, count)])


def bessel_error(q, name, dtype, count):
    """The largest error, as a share of the value or of the oscillation around it."""
    x, rng = reals(count), np.random.default_rng(1)
    if np.dtype(dtype).kind == "c":
        # Half lie within 1e-3 of the real axis, where the functions oscillate.
        angle = rng.uniform(-np.pi, np.pi, x.size)
        x = x * np.cos(angle) + 1j * np.clip(x * np.sin(angle), -60, 60) * rng.choice(
            [1, 1e-5], x.size
        )
    elif name[0] != "y":
        x = x * rng.choice([-1, 1], x.size)
    x = x.astype(dtype)
    low = name[1:] in ("0", "1")
    n, wide = int(name[1]) if low else ORDERS, x.astype(np.result_type(x, float))
    found = q(f"{name}(x)", x=x) if low else q(f"{name}(n, x)", n=n.astype(np.int8), x=x)
    with np.errstate(all="ignore"):
        expected = getattr(sp, name if name[0] == "h" else name[0] + "v")(n, wide)
        swing = np.where(abs(wide) > abs(n), np.sqrt(2 / np.pi / np.maximum(abs(wide), 1)), 0)
        scale = np.maximum(abs(expected), swing * (name[0] != "h"))
        limits = np.finfo(dtype)
        held = (scale > limits.tiny * 1e8) & (scale < limits.max / 1e8)
        assert held.mean() > 0.5
        return (abs(found - expected) / scale)[held].max()


def erfinv_error(q, dtype, count):
    rng = np.random.default_rng(2)
    digits = -np.log10(np.finfo(dtype).epsneg)
    parts = [rng.uniform(-1, 1, count), 1 - 10 ** -rng.uniform(0, digits, count)]
    x = np.concatenate([*parts, -(10 ** rng.uniform(-30, 0, count))]).astype(dtype)
    return abs(q("erfinv(x)", x=x) / sp.erfinv(x.astype(float)) - 1).max()


if __name__ == "__main__":
    context = Context()
    dtypes = [d for d in ("float32", "float64", "complex64", "complex128") if context.has(d)]
    print("| Function |", " | ".join(dtypes), "|\n|---" + "|---" * len(dtypes) + "|")
    for function in ("j0", "j1", "y0", "y1", "jn", "yn", "hankel1", "hankel2"):
        errors = (f"{bessel_error(context, function, d, 10000):.1e}" for d in dtypes)
        print(f"| `{function}` |", " | ".join(errors), "|")
    errors = (f"{erfinv_error(context, d, 10**5):.1e}" if d[0] == "f" else "" for d in dtypes)
    print("| `erfinv` |", " | ".join(errors), "|")
    context.close()
