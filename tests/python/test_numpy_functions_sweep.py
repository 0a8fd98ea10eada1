"""Arrays of indices, edits, sequences, sets and the less common ufuncs against NumPy."""

import numpy as np
import pytest
from algorithms import need
from binding import QuernError
from numpy_cases import all_results, compare, listed
from oracle import sample

rng = np.random.default_rng(1)
VALUES = {
    "a": sample(rng, "float32", (3, 4, 6)),
    "v": sample(rng, "float32", 6),
    "z": sample(rng, "complex64", 5),
    "k": rng.integers(-99, 99, (5, 11)).astype(np.int32),
    "i": rng.integers(-6, 6, 15).astype(np.int32),
    "j": rng.integers(0, 3, 6).astype(np.uint8),
    "r": rng.standard_normal(200).astype(np.float32),
    "t": np.float32([-1, -0.25, 0, 0, 1.5]),
}
CASES = """
dstack((v, v));; dstack([a[0], a[1, :, :, None]]);; block([[a[0], a[1, :, :2]], [v, v[0], v[1]]])
block([v, v[0]]);; block([[[v]], [[v]]]);; block([a, a]);; block(v)
unravel_index(abs(i), (2, 1, 4));; unravel_index(5, (2, 3));; unravel_index(i[:0], (0, 2))
ravel_multi_index((j, j[::-1] + 1), (3, 5));; ravel_multi_index(k[:2], (7, 9), 'wrap')
ravel_multi_index((i, 2), (4, 3), mode='clip');; ravel_multi_index((1, 2), (4, 3))
indices((2, 3));; indices((2, 1, 3), int8, True);; indices(());; ix_(j, v > 0, [1]);; ix_(j, [])
tri(3);; tri(2, 5, 1, bool);; diag_indices(3);; diag_indices(2, 3);; triu_indices(0)
tril_indices(4);; tril_indices(5, -1, 3);; tril_indices(3, 1, 6);; tril_indices(3, 9)
triu_indices(4, 1);; triu_indices(5, -2, 3);; triu_indices(3, 9);; triu_indices(2, -9, 4)
fill_diagonal(a[0], 9) => where(eye(4, 6), 9, a[0])
fill_diagonal(k.T[:, :2], [1, 2], True)[:5].ravel()[[0, 3, 6, 9]] => int32([1, 2, 1, 2])
fill_diagonal(k.T[:, :2], 0)[2:] => k.T[2:, :2]
fill_diagonal(zeros((2, 2, 2), bool), True).ravel() => arange(8) % 7 == 0
put(v, [-7, 8], [1, 2], 'wrap')[[5, 2]] => float32([1, 2])
select([a > 1, a < 0], [a, v], 7);; select([v > 0, v < -1], [v, 2]);; select([v > 0], [1], 0.5)
choose(j, [v, a[0], 3]);; choose(i[:6], a, mode='wrap');; choose(i, [1, 2], mode='clip')
delete(a, 1, 1);; delete(a, -1);; delete(v, [0, -1, 0]);; delete(a, v > 0, 2);; delete(v, [])
delete(v, argmax(v));; delete(v[:1], 0)
insert(v, 2, 9);; insert(v, -1, [7, 8]);; insert(v, [6, 0, 6, -3], [1, 2, 3, 4]);; insert(a, 1, 5)
insert(a[0], 1, v[:4], 1);; insert(a[0], [1], a[1, :, :2], 1);; insert(a, [0, 3], v, 0)
insert(k[0], 3, 2.5);; insert(v[:0], 0, 1);; insert(v, [], [])
resize(v, (4, 5));; resize(a.T, 5);; resize(v[:0], (2, 2));; resize(v, 0)
trim_zeros(pad(t, 2));; trim_zeros(pad(t, 2), 'b');; trim_zeros(v * 0, 'f');; trim_zeros(pad(k, 1))
trim_zeros(pad(k, 1), axis=1)
packbits(k > 0);; packbits(k, 0, 'little');; packbits(k[:0], 1);; unpackbits(uint8(k), 0)
unpackbits(j, count=-3, bitorder='little');; unpackbits(j[:1], count=11)
divmod(k, 7);; divmod(v, -0.75);; array_equiv(v, tile(v, (2, 1)));; array_equiv(v, t)
linspace(v, a[0], 5);; linspace(v, 2, 4, False, axis=-1);; linspace(z, 1j, 3);; linspace(v, 1, 1)
linspace(v.min(), v.max(), 7, retstep=True);; linspace(v, 5, 4, dtype=int32);; linspace(v, 1, 0)
linspace(0, 1, 5, False, True);; logspace(v, 1, 3);; logspace(0, 1, 3, base=abs(v), axis=1)
geomspace(1, 1000, 4);; geomspace(-8, -abs(v) - 1, 3, False);; geomspace(1j, -5, 4)
geomspace(2, 5, 1);; geomspace(-1, 1, 3, dtype=complex64)
hanning(8);; hamming(7);; blackman(9);; bartlett(6);; kaiser(12, 14);; hanning(1);; kaiser(0, 2)
ediff1d(a);; ediff1d(k, [1, 2], 3);; ediff1d(v[:0], to_begin=1)
unwrap(a * 3);; unwrap(a * 4, 5, 1);; unwrap(k, period=10);; unwrap(k, period=7);; unwrap(v[:0])
digitize(v, t);; digitize(a, t, True);; digitize(v, t[::-1]);; digitize(v, t[::-1], True)
digitize(v, t[:0]);; digitize(0, t);; digitize(v / 0, t)
histogram_bin_edges(r, 7);; histogram_bin_edges(k, 4, (0, 9));; histogram_bin_edges(r, t)
histogram2d(r, r[::-1] ** 2, 4);; histogram2d(r, r * r, (3, t), density=True)
histogram2d(r, -r, [2, 3], [(-1, 1), (0, 2)], weights=r);; histogram2d(r, r * r, t)
union1d(v, t);; intersect1d(k, i);; intersect1d(v, t, return_indices=True);; setxor1d(v, t)
setdiff1d(i, j);; setdiff1d(t[::-1], v[:0], True);; intersect1d(i, t)
polyder(v);; polyder(i, 3);; polyder(v, 9);; polyint(v);; polyint(i, 2, [1, 5]);; polyint(v, 2, 3)
vander(v);; vander(i, 3, True);; vander(z, 1);; vander(v, 0)
angle(z, deg=True);; zeros_like(v, shape=(2, 1));; full_like(k, 3, int8, shape=2)
array(v, ndmin=3)
concatenate((k[0], v), dtype=float32);; stack((j, j), 1, dtype=int8);; vstack(a);; concatenate(a, 1)
hstack((j, i), dtype=float32);; trace(k, dtype=int8);; cov(a[0], dtype=float32)
corrcoef(v, a[0, 0], dtype=float32);; meshgrid(v, j, copy=False);; isin(i, j, kind='sort')
median(a, 1, overwrite_input=False, keepdims=True);; quantile(a, 0.5, 0, keepdims=True)
quantile(a, [0, 0.3, 1], 2, method='inverted_cdf', weights=j)
percentile(a, 40, (2, 0), method='inverted_cdf', weights=abs(a[:, 0].T), keepdims=True)
quantile(k, 0.7, method='inverted_cdf', weights=k * k)
nanquantile(log(a[0]), [0.2, 0.9], 1, method='inverted_cdf', weights=abs(a[1]))
var(a, 1, mean=a[:, :1], ddof=1);; std(k, mean=3);; std(z, mean=z[0], where=t != 0)
nanvar(log(a), 2, mean=0.5, keepdims=True)
pad(a[0], (2, 1), 'linear_ramp');; pad(k, 4, 'linear_ramp', end_values=((5, -3), (0, 9)))
pad(z, (0, 3), 'linear_ramp', end_values=2);; pad(a[0], 1, 'maximum');; pad(k, (1, 2), 'mean')
pad(a, ((1, 0), (0, 0), (2, 1)), 'median', stat_length=(2, 9));; pad(k, 1, 'minimum', stat_length=2)
unique(log(a[0]), False, False, True, equal_nan=False);; unique(k, 0, 1, equal_nan=False)
unique_all(log(a[0]), equal_nan=False) => unique_all(log(a[0]))
average(a, 1, returned=True);; average(a, 2, j, True, keepdims=True);; average(k, 0, k * k, True)
interp(r * 9, [5, -1, 2.5], v[:3], period=4);; interp(v, [1], [2], period=-3)
histogram(r, 'auto');; histogram(i, 'sqrt');; histogram(r, 'scott', (0, 2));; histogram(j * 0, 'fd')
histogram_bin_edges(r, 'fd');; histogram_bin_edges(k, 'rice');; histogram_bin_edges(r, 'sturges')
grad(sum(insert(v, [1, 4], 0) * arange(8, dtype=float32)), v) => float32([0, 2, 3, 4, 6, 7])
grad(sum(logaddexp2(v, 1)), v) => 2**v / (2**v + 2)
"""


@pytest.mark.parametrize(("number", "case"), list(enumerate(listed(CASES))))
def test_against_numpy(q, strided, number, case):
    compare(strided if number % 2 else q, case, VALUES)


def test_sequences_in_double_precision(q):
    need(q, "float64")
    for case in listed("kaiser(33, 8.6);; blackman(16);; geomspace(3, 1e9, 7);; linspace(i, 9, 5)"):
        compare(q, case, VALUES, 1e-14)


@pytest.mark.parametrize("replace", [True, False])
def test_choice_follows_the_probabilities(q, replace):
    p = np.float32([0, 0.5, 0.125, 0, 0.375, 0])
    if replace:
        drawn = q("choice(6, 2000, p=p, seed=1)", p=p)
    else:
        samples = [q("choice(6, 3, False, p, seed=s)", p=p, s=s) for s in range(60)]
        assert all(sorted(three) == [1, 2, 4] for three in samples)
        drawn = np.array(samples)[:, 0]
    shares = np.bincount(drawn, minlength=6) / len(drawn)
    assert (abs(shares - p) <= 3 * np.sqrt(p * (1 - p) / len(drawn))).all()


def test_choice_of_slices(q):
    a = np.arange(12, dtype=np.int32).reshape(2, 6)
    formula = "(choice(a, (2, 3), False, axis=1, seed=3), choice(a, seed=3), choice(4, 99, seed=3))"
    columns, row, numbers = all_results(q, formula, {"a": a})
    assert (np.sort(columns.reshape(2, 6)) == a).all()
    assert row.tolist() in a.tolist()
    assert set(numbers) == {0, 1, 2, 3}


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("block([[v], v])", "equally deep"),
        ("unravel_index(i, (9, 9))", "out of range"),
        ("ravel_multi_index((j, j), (2, 3))", "out of range"),
        ("ravel_multi_index((j, j), 9)", "2 arrays of indices do not fit 1"),
        ("quantile(v, 0.5, weights=j)", "needs the method"),
        ("quantile(a, 0.5, method='inverted_cdf', weights=j)", "fit neither"),
        ("quantile(t, 0.5, method='inverted_cdf', weights=t)", "negative"),
        ("quantile(t, 0.5, method='inverted_cdf', weights=0 * t)", "all zero"),
        ("pad(v, 1, 'mean', stat_length=0)", "over 0 elements"),
        ("pad(v, 1, 'edge', stat_length=1)", "lengths are for"),
        ("pad(v, 1, 'mean', end_values=1)", "needs the mode"),
        ("pad(v[:0], 1, 'mean')", "is empty"),
        ("ix_(k)", "must be a vector"),
        ("fill_diagonal(a, 0)", "more axes of one length"),
        ("choose(j, [1, 2])", "out of range"),
        ("select([v], [v])", "must be bool"),
        ("select([v > 0], [j], 300)", "does not fit uint8"),
        ("delete(v, 6)", "out of range"),
        ("delete(v, [1, 9])", "out of range"),
        ("insert(v, 7, 0)", "out of range"),
        ("insert(v, -7, 0)", "out of range"),
        ("packbits(v)", "integers or bools"),
        ("unpackbits(k)", "must be uint8"),
        ("geomspace(0, 1)", "cannot include 0"),
        ("ediff1d(k, 0.5)", "cannot join"),
        ("digitize(v, [0, 2, 1])", "never fall"),
        ("histogram2d(v, t)[0]", "one length"),
        ("histogram(v, 'auto', weights=v)[0]", "without weights"),
        ("histogram(v / 0, 'auto')[0]", "finite range"),
        ("interp(v, t, t, period=0)", "period cannot be 0"),
        ("gcd(v, 2)", "not defined for float32"),
        ("choice(3, 4, False, seed=1)", "without replacement"),
        ("choice(2, p=[0.5, 0.6], seed=1)", "do not sum to 1"),
        ("choice(2, 2, False, [1, 0], seed=1)", "too many choices"),
    ],
)
def test_refusals(q, formula, words):
    with pytest.raises(QuernError, match=words):
        q(formula, **VALUES)
