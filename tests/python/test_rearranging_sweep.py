"""Rolling, repeating, padding, slopes, averages and histograms against NumPy."""

import numpy as np
import pytest
from algorithms import need
from binding import DTYPES, QuernError
from oracle import assert_same, check, numpy_value, sample

rng = np.random.default_rng(0)
VALUES = {
    "a": sample(rng, "float32", (3, 4, 19)),
    "v": sample(rng, "float32", 19),
    "k": rng.integers(0, 6, 19).astype(np.int32),
    "t": np.cumsum(rng.integers(1, 5, 19)).astype(np.float32) / 4,
    "r": rng.standard_normal(1001).astype(np.float32),
}
MODES = ["constant", "edge", "reflect", "symmetric", "wrap"]

EXACT = """
roll(a, 5); roll(a.T, -230); roll(a, -1, axis=1); roll(a, (1, 40), axis=(0, -1)); roll(a, 2, (1, 2))
roll(a, (1, 2), 2); roll(a[:0], 1); roll(a[:0], 1, 0); roll(v[3], 2); roll(v, 0)
roll(a[::-1, 1:, ::-2], (1, -1), (0, 2)); roll(broadcast_to(v[:2, None], (2, 9)), (1, 4), (0, 1))
roll(a.T * 2, 1, 1); roll(ones((2, 3)), 1, 1); roll(a[:, :1], 3, 1); roll(v[::-1], -1, 0)
tile(v, 3); tile(v, (2, 1, 2)); tile(a.T, (2, 3)); tile(a, (0, 2)); tile(a[:0], 2); tile(v[0], 4)
repeat(a, 2); repeat(a, 3, axis=1); repeat(a.T, [2], 0); repeat(a, 0, 2); repeat(v[0], 3)
repeat(v, k); repeat(a, k, axis=-1); repeat(v, k * 0); repeat(a[:0], k[:0], 0)
pad(a, ((1, 2), (0, 0), (3, 0))); pad(a, (1, 2), constant_values=7); pad(a, 0)
pad(k, 2, constant_values=2.5)
pad(a[0], 1, constant_values=((1, 2), (3, 4))); pad(a[0], ((1,), (2,)), constant_values=(5, 6))
pad(a[:0], 1, constant_values=3); pad(a[:0], ((0, 0), (1, 1), (0, 2)), 'edge')
outer(v, k); outer(a[0], v[:0]); outer(v, 2)
meshgrid(v, k[:3])[0]; meshgrid(v, k[:3])[1]; meshgrid(v, k[:3], a[0], indexing='ij')[2]
meshgrid(v, k[:3], t[:2], sparse=True)[0]; meshgrid(v)[0]
diag(v); diag(v, 2); diag(k, -3); diag(v[:0], 2); diag(a[0]); diag(a[0], 17); diag(a[0], -9)
triu(a); triu(a, 3); tril(a, -1); tril(v); triu(a[0] * inf, 2); tril(a[0], 2**40)
diff(a); diff(a, 3, axis=1); diff(a, 9, axis=0); diff(v, 0)
diff(a, prepend=v[0], append=a[..., :2])
bincount(k); bincount(k, minlength=40); bincount(k, v); bincount(k[:0], minlength=2)
bincount(k > 2)
histogram(r)[0]; histogram(r)[1]; histogram(r, 37, (-1, 1.5))[0]; histogram(r, 37, (-1, 1.5))[1]
histogram(k, 5)[0]; histogram(k, 5)[1]; histogram(a, 16)[0]; histogram(v * 0, 3)[1]
histogram(v[:0])[0]
histogram(r, [-1, 0, 0, 0.3, 2])[0]; histogram(k, [1, 4])[0]; histogram(v, 4, weights=k)[0]
histogram(log(r), 7, (-3, 0))[0]; histogram(linspace(0, 1, 301), 100)[0]; histogram(r, 3000)[0]
"""
ROUNDED = """
gradient(v); gradient(k, 0.5); gradient(v, t); gradient(v, t, edge_order=2); gradient(v[:2])
gradient(a, 2, edge_order=2)[0]; gradient(a, 0.1, t, axis=(1, 2))[1]; gradient(a.T, t, axis=0)
trapezoid(v); trapezoid(a, t); trapezoid(a.T, t, axis=0); trapezoid(k, dx=2)
trapezoid(a, a * a, axis=1)
average(a); average(a, weights=a * a); average(a, 2, t); average(k, weights=k + 1)
average(a, (2, 0), a[:, 0].T ** 2, keepdims=True); average(a, -1, k)
interp(r * 9, t, v); interp(a, t, v * 1j, -5, 5); interp(t, t, v); interp(r, t[:1], v[:1])
interp([nan, inf, -inf, 1, 2], [0, 1, 2, 3], [0, 1, inf, 3]); interp(3, t, k)
histogram(r, density=True)[0]; histogram(r, [-2, 0, 1], density=True, weights=r * r)[0]
"""


def compare(q, formula, tolerance):
    expected = numpy_value(formula, **VALUES)
    if not q.has(expected.dtype):
        expected = expected.astype(f"{expected.dtype.kind}{expected.dtype.itemsize // 2}")
    if formula.startswith("histogram") and not q.has("float64") and expected.dtype.kind == "f":
        tolerance = 1e-6
    assert_same(q(formula, **VALUES), expected, tolerance, floor=1)


def listed(text):
    return [formula.strip() for formula in text.strip().replace("\n", ";").split(";")]


@pytest.mark.parametrize(("number", "formula"), list(enumerate(listed(EXACT))))
def test_exact(q, strided, number, formula):
    compare(strided if number % 2 else q, formula, 0)


@pytest.mark.parametrize("formula", listed(ROUNDED))
def test_rounded(q, formula):
    compare(q, formula, 2e-6)


@pytest.mark.parametrize("mode", MODES)
def test_pad(shaped, mode):
    for text in ["v, 3", "v[:3], (11, 8)", "v[:1], 2", "a.T, ((0, 19), (0, 0), (4, 2))"]:
        check(shaped, f"pad({text}, '{mode}')", 0, **VALUES)


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_type(q, dtype):
    need(q, dtype)
    formula = "diff(triu(pad(tile(roll(a, 1, 0), 2), 1)))"
    check(q, formula, 0, a=sample(rng, dtype, (5, 9)))


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("roll(a, (1, 2, 3), (0, 1))", "3 shifts do not fit 2 axes"),
        ("roll(a, 1, 3)", "axis 3"),
        ("tile(a, -1)", "repeated -1 times"),
        ("tile(a, 2**62)", "repeated 4611686018427387904 times"),
        ("repeat(v, k - 3)", "must not be negative"),
        ("repeat(v, [1, 2])", "do not fit an axis of length 19"),
        ("repeat(v, 1.5)", "must be integers"),
        ("pad(v, -1)", "cannot be -1"),
        ("pad(a, ((1, 2), (3, 4)))", "a pair for each axis"),
        ("pad(v[:0], 1, 'wrap')", "is empty"),
        ("pad(v, 1, 'edge', constant_values=1)", "needs the mode"),
        ("diag(a)", "vector or a matrix"),
        ("triu(v[0])", "axis -1"),
        ("diff(v, -1)", "-1 times"),
        ("gradient(v[:2], edge_order=2)", "at least 3 samples"),
        ("gradient(v, t[1:])", "do not fit axis 0"),
        ("gradient(a, 1, 2)", "2 spacings do not fit 3 axes"),
        ("average(a, weights=v)", "fit neither"),
        ("interp(v, t, k[1:])", "one length"),
        ("bincount(k - 1)", "no bin for the value -1"),
        ("bincount(v)", "must be integers"),
        ("bincount(k, v[1:])", "weights have shape"),
        ("histogram(v, 0)[0]", "cannot be 0 bins"),
        ("histogram(v / 0)[0]", "must be finite"),
        ("histogram(v, 3, (2, 1))[0]", "must be finite and rise"),
        ("histogram(float32([-3e38, 3e38]))[0]", "wider than float32 holds"),
        ("histogram(v, [2, 1])[0]", "never fall"),
        ("histogram(v + 2**20, 1000)[0]", "cannot tell 1000 bins"),
    ],
)
def test_refusals(q, formula, words):
    with pytest.raises(QuernError, match=words):
        q(formula, **VALUES)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_values_beside_an_edge_fall_on_its_right_side(q, dtype):
    need(q, "float64")
    ranges = [(7, -0.3, 1.1), (40, 10, 13), (3, -6e4, 6e4)]
    if dtype != "float16":
        ranges += [(999, 0, 1), (300, 1e4, 1e4 + 1), (5, -3e38, 3e38), (6, 0, 1e-36)]
    for bins, low, high in ranges:
        edges = np.linspace(low, high, bins + 1).astype(dtype)
        below, above = (np.nextafter(edges, edges.dtype.type(end)) for end in (-np.inf, np.inf))
        v = np.concatenate([edges, below, above, above, np.array([np.nan, np.inf], dtype)])
        found = q("histogram(v, n, (low, high))[0]", v=v, n=bins, low=float(low), high=float(high))
        assert_same(found, np.histogram(v, edges)[0], note=f"{bins} from {low} to {high}")
