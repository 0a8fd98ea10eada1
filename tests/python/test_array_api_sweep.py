"""Splits, views as other types, general reductions and scatters against NumPy and SciPy."""

import numpy as np
import pytest
from algorithms import need
from binding import QuernError
from numpy_cases import compare, listed
from oracle import sample
from routines import Routine

rng = np.random.default_rng(0)
VALUES = {
    "a": sample(rng, "float32", (3, 4, 6)),
    "v": sample(rng, "float32", 6),
    "z": sample(rng, "complex64", (3, 5)),
    "k": rng.integers(-99, 99, (5, 70)).astype(np.int32),
    "i": rng.integers(-6, 6, 15).astype(np.int32),
    "x": sample(rng, "float32", 15),
    "w": rng.random((4, 6)) < 0.6,
    "n": np.float32([[1, np.nan, 3, 8], [np.nan, -2, 5, np.nan]]),
    "far": np.float32([[1e3, 999, -np.inf], [-np.inf] * 3, [np.inf, 0, 1], [-1e3, -1e3, -1001]]),
}
CASES = """
unstack(a);; unstack(a, axis=-1);; unstack(a[:0]);; split(a, 3, 2);; split(v, [2, 5, 9])
split(v, [4, -3]);; split(v, []);; split(v, abs(i[:3]));; array_split(v, 4);; array_split(v[:2], 3)
hsplit(v, 2);; hsplit(a, [1]);; vsplit(a, 3);; dsplit(a, 2)
broadcast_arrays(v, a[:, :1, :1]);; broadcast_arrays();; broadcast_shapes()
broadcast_shapes((3, 1), 4, (2, 1, 1));; broadcast_shapes((1,), (0,), ())
atleast_1d(v[0], v);; atleast_2d(v);; atleast_3d(v[0], v, a[0], a)
moveaxis(a, (0, 1), (-1, 0));; moveaxis(a, (), ());; moveaxis(a, [2], [1]);; expand_dims(v, (0, -1))
rot90(a);; rot90(a, 2);; rot90(a, -1, (2, 0));; rot90(a, 4)
a.view(int32);; (a + 1).view(uint8);; z.view(float32);; v.view(complex64);; v[0].view(uint32)
k.view(int16).view(int32) + 1;; v.view(float32);; a[:0].view(int8);; w.view(uint8).view(bool)
a.T.view(uint16) => ascontiguousarray(a.T).view(uint16)
hfft(z);; hfft(z, 7, norm='ortho');; hfft(z, axis=0, norm='forward');; ihfft(v);; ihfft(a, 5, 1)
cross(a, a[::-1, :1], axis=0);; cross(a, v[:3], axisa=0, axisc=1)
sum(a, 1, where=w, initial=2);; prod(a, where=w, axis=(0, 2), keepdims=True);; sum(k, initial=2.5)
min(a, 2, where=w, initial=0.5);; max(a[:0], 0, initial=3);; max(k, initial=500)
max(v, where=True)
any(a, 0, where=w);; all(a, 2, where=w);; mean(a, 1, where=w);; mean(v, where=False)
var(a, 2, where=w, ddof=1);; std(z, where=abs(z) > 1);; nansum(n, 1, initial=1)
nanmax(n, 0, initial=2);; nanmean(n, where=n != 3);; nanstd(n, 1, where=n != 3)
array_equal(n, n, equal_nan=True);; array_equal(n, nan_to_num(n), True)
reduce_axes(k | 48, 'bitwise_and', 1) => bitwise_and.reduce(k | 48, 1)
reduce_axes(k[:2], 'or', 0) => bitwise_or.reduce(k[:2])
reduce_axes(k, 'xor', initial=5) => bitwise_xor.reduce(k, None, initial=5)
reduce_axes(uint8(k), 'and', 0, where=k > 50) => bitwise_and.reduce(uint8(k), where=k > 50)
reduce_axes(k[:0], 'and', 0) => bitwise_and.reduce(k[:0])
reduce_axes(a, 'logical_xor', 2) => logical_xor.reduce(a, 2)
reduce_axes(a, 'logaddexp', 1, where=w) => logaddexp.reduce(a, 1, where=w, initial=-inf)
softmax(a, 1);; softmax(far, -1);; softmax(float16(v))
log_softmax(a, (0, 2));; log_softmax(far, 1)
logsumexp(a);; logsumexp(far, 1, keepdims=True);; logsumexp(v[:0]);; logsumexp(z, 0)
logsumexp(a, 2, b=abs(v));; logsumexp(a, 1, v, return_sign=True);; logsumexp(far[2], b=far[2] < 9)
logsumexp(float32([0, -40])) * 1e18
expit(a * 60);; logit(a / 2);; logit(float32(0.5001)) * 1e4
scatter_reduce(k[0], i, k[1, :15], 'bitwise_xor') => at(bitwise_xor, k[0], i, k[1, :15])
scatter_reduce(v, i, x, 'multiply') => at(multiply, v, i, x)
scatter_reduce(v, i, x, 'subtract') => at(subtract, v, i, x)
scatter_reduce(v, i, uint8(3), 'subtract') => at(subtract, v, i, uint8(3))
scatter_reduce(a[0], (i % 4, i), x, 'maximum') => at(maximum, a[0], (i % 4, i), x)
scatter_reduce(a[0], i, 0.5, 'min', axis=1) => at(minimum, a[0], (slice(None), i), 0.5)
scatter_reduce(v, i, x > -1, 'logical_and') => at(logical_and, v, i, x > -1)
scatter_reduce(v, i[:0], 2, 'prod') => v
grad(logsumexp(v), v) => softmax(v)
grad(softmax(v)[0], v) => softmax(v)[0] * (eye(6, dtype=float32)[0] - softmax(v))
grad(sum(expit(v)), v) => expit(v) * expit(-v)
grad(sum(z.view(float32) ** 2), z) => 2 * z
grad(sum(scatter_reduce(v, i, x, 'prod')), v) => at(multiply, ones_like(v), i, x)
"""


@pytest.mark.parametrize(("number", "case"), list(enumerate(listed(CASES))))
def test_against_numpy(q, strided, number, case):
    compare(strided if number % 2 else q, case, VALUES)


def test_wide_types(q):
    need(q, "float64")
    for case in listed("float64(v).view(uint8);; softmax(i);; logsumexp(i);; mean(k, where=k > 0)"):
        compare(q, case, VALUES, 1e-14)


@pytest.mark.parametrize(
    "step",
    [
        "softmax(v.view(uint8).view(float32))",
        "scatter_reduce(v, i, x, 'min') + 1",
        "insert(delete(v, argmax(v)), 1, 0) + linspace(v.min(), 1, 6)",
        "v[triu_indices(3)[1]] + choice(v, 6, p=softmax(v), seed=1)",
    ],
)
def test_in_a_routine(q, step):
    others = {name: q.upload(VALUES[name]) for name in "ix"}
    routine = Routine(q, lambda v: [q.lazy(step, v=v, **others)], 1, 1)
    expected = VALUES["v"]
    for _ in range(3):
        expected = q(step, v=expected, **others)
    found = q.download(routine.repeat(3, [q.upload(VALUES["v"])])[0])
    np.testing.assert_allclose(found, expected, 1e-6)


def test_softmax_is_one_kernel(q):
    a = q.upload(sample(rng, "float32", (64, 64)))
    before = q.stats().launches
    q("softmax(a, 1)", a=a)
    assert q.stats().launches == before + 1


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("split(v, 4)[0]", "no 4 equal parts"),
        ("split(v, 0)[0]", "at least one part"),
        ("split(v, v)[0]", "vector of integers"),
        ("unstack(zeros(2**30))[0]", "at most"),
        ("broadcast_shapes(2, 3)", "do not broadcast"),
        ("moveaxis(a, (0, 1), 2)", "2 sources do not fit 1"),
        ("rot90(a, 1, (0, -3))", "twice"),
        ("v[:3].view(complex64)", "no whole number"),
        ("v[0].view(uint8)", "another size"),
        ("b = v.view(int32); b[0] = 1; v", "read-only"),
        ("grad(sum(v.view(float16)), v)", "reads bits"),
        ("max(v, where=v > 0)", "needs 'initial'"),
        ("sum(v, where=w)", "does not broadcast"),
        ("reduce_axes(v, 'xor')", "need integers"),
        ("scatter_reduce(k[0], i, x, 'max')", "cannot be combined"),
        ("scatter_reduce(v, i + 9, x, 'max')", "out of range"),
    ],
)
def test_refusals(q, formula, words):
    with pytest.raises(QuernError, match=words):
        q(formula, **VALUES)
