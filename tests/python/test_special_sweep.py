"""The special functions in every type, at their edges, and as weak scalars."""

import itertools

import numpy as np
import pytest
import scipy.special as sp
from algorithms import need, need_nan
from binding import QuernError
from oracle import assert_same, check
from special_errors import bessel_error

EDGES = [0.0, -0.0, 1e-20, -1.5, 1, -1, 0.3, 8, 8.000001, 1e4 + 0.5, np.inf, -np.inf, np.nan]
FLOATS = ["float16", "float32", "float64"]


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        *itertools.product(["jn", "yn", "hankel1"], ["float32", "complex128"]),
        *itertools.product(["j0", "y0", "hankel2"], ["float64", "complex64"]),
        *itertools.product(["j1", "y1"], ["float32", "complex64"]),
    ],
)
def test_bessel(q, name, dtype):
    need(q, dtype)
    assert bessel_error(q, name, dtype, 12) < (3e-5 if np.finfo(dtype).bits == 32 else 5e-11)


@pytest.mark.parametrize("dtype", FLOATS)
def test_edges(q, dtype):
    need_nan(q)
    need(q, dtype)
    x = np.array(EDGES * 2, dtype)
    wide = x.astype(float)
    with np.errstate(all="ignore"):
        for name, order in [("jn", 0), ("jn", 1), ("jn", -3), ("yn", 0), ("yn", 1), ("yn", -3)]:
            expected = getattr(sp, name[0] + "v" if name == "jn" else name)(order, wide)
            expected[(wide == np.inf) | (wide == -np.inf) & (name == "jn")] = 0
            assert_same(q(f"{name}({order}, x)", x=x), expected.astype(dtype), floor=1)
        assert_same(q("erfinv(x)", x=x), sp.erfinv(wide).astype(dtype))


@pytest.mark.parametrize("dtype", [*FLOATS, "int16"])
def test_parts_of_floats(q, strided, dtype):
    need(q, dtype)
    x = np.array(EDGES * 3, dtype) if dtype in FLOATS else np.arange(-20, 20, dtype=dtype)
    n = np.resize([0, 3, -9, 2**31 - 1, -(2**31), 14, 200], x.size).astype(np.int32)
    for context in (q, strided):
        for formula in ["frexp(x)[0]", "frexp(x)[1]", "modf(x)[0]", "modf(x)[1]", "ldexp(x, n)"]:
            check(context, formula, 0, x=x, n=n)
    check(q, "signbit(modf(x[:12])[0])", x=x)
    check(q, "ldexp(x, -2)", 0, x=x)


def test_narrow_arguments(q):
    x = np.array([3000], np.float16)
    assert_same(q("jn(2049, x)", x=x), sp.jv(2049, [3000.0]).astype(np.float16))
    check(q, "ldexp(x, 3)", x=np.array([True, False]))


def test_orders_in_an_array(q):
    need_nan(q)
    found = q("jn(n, 2)", n=np.array([0.5, 1e6, np.nan, 2], np.float32))
    assert_same(found, np.array([np.nan, np.nan, np.nan, sp.jv(2, 2)], np.float32))


@pytest.mark.parametrize(
    ("formula", "value"),
    [
        ("j0(2) + y1(2)", sp.j0(2) + sp.y1(2)),
        ("jn(-3, 2.5) + yn(4, 9)", sp.jv(-3, 2.5) + sp.yn(4, 9)),
        (
            "imag(hankel2(3, -2)) + real(hankel1(2, -7))",
            sp.hankel2(3, -2).imag + sp.hankel1(2, -7).real,
        ),
        ("erfinv(-0.999999) + erfinv(0.1)", sp.erfinv(-0.999999) + sp.erfinv(0.1)),
        ("ldexp(frexp(12)[0], frexp(12)[1]) + modf(2.5)[0]", 12.5),
    ],
)
def test_weak_scalars_stay_weak(q, formula, value):
    assert_same(q(f"float32(1) * ({formula})"), np.array(value, np.float32))


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("jn(0.5, 1)", "integer from -32767 to 32767, not 0.5"),
        ("hankel1(40000, 1)", "not 40000"),
        ("ldexp(1, 0.5)", "exponent must be an integer"),
        ("erfinv([1j])", "not defined for complex"),
        ("frexp([1j])[0]", "not defined for complex"),
    ],
)
def test_refusals(q, formula, words):
    with pytest.raises(QuernError, match=words):
        q(formula)
