"""einsum and its kin, covariances and polynomial fits, against NumPy."""

import numpy as np
import pytest
from binding import QuernError
from oracle import check, sample

RNG = np.random.default_rng(7)
SHAPES = {"a": (3, 4), "b": (4, 5), "c": (5, 3), "t": (2, 3, 4), "s": (3, 3, 2), "v": (4,)}
ARRAYS = {name: sample(RNG, "float32", shape) for name, shape in SHAPES.items()}
ARRAYS["z"] = sample(RNG, "complex64", (3, 4))
ARRAYS["w"] = RNG.standard_normal((2, 3, 6))


@pytest.mark.parametrize(
    "formula",
    [
        "einsum('ij,jk', a, b)",
        "einsum('kj, jB', a, b)",
        "einsum('ij,jk,ki->', a, b, c, optimize=True)",
        "einsum('iij->ji', s)",
        "einsum('ii...', s)",
        "einsum('...j,...j->...', t, z)",
        "einsum('b...j,jk->k...b', t, b)",
        "einsum('ij,ij,j->i', a[:1], a, v)",
        "einsum('ij,k,->kj', a, v, 2.5)",
        "einsum('ij,jk', a[:, :0], b[:0])",
        "einsum('ij->i', int8(100 * (a > 0)))",
        "einsum('ij,jk->k', a > 1, b > 1)",
        "d = float64(a); einsum('ab,bc,cd,de,ef,fg,gh,hi,ij,jk,kl', d,b,c, a,b,c, a,b,c, a,b)",
        "einsum(a, [0, 1], b, [1, 2], [2, 0])",
        "einsum(a, (26, 51), b, (51, 25))",
        "einsum(t, [0, ..., 1], b, [1, 2], [2, ..., 0])",
        "einsum(a, arange(2), 2.5, [], [])",
        "einsum(2.5, [])",
        "multi_dot([a, b, c])",
        "multi_dot([v, b, c, a, v])",
        "tensordot(t, a)",
        "tensordot(v, a, 0)",
        "tensordot(t, s, ([1, 0], [0, -1]))",
        "tensordot(a, c, (0, 1))",
        "vecdot(z, t)",
        "vecdot(a, z, axis=0)",
        "tensorsolve(w, float64(a[:2, :3]))",
        "tensorsolve(moveaxis(w, 2, 0), float64(a[:2, :3]), (0,))",
        "tensorinv(w)",
        "cov(a)",
        "cov(v)",
        "cov(z, a, rowvar=False, bias=True)",
        "cov(a, fweights=[1, 2, 0, 3], aweights=[1, 0.5, 2, 1], ddof=2)",
        "corrcoef(z)",
        "corrcoef(v, a[0])",
        "polyval(v, a)",
        "polyval([1, 0, -2], 3)",
        "polyfit([0, 1, 2], [1, 3, 5], 1)",
        "polyfit(w[0, 0], w[1].T, 2, w=w[0, 1])",
        "polyfit(w[0, 0], w[1, 0], 2, full=True)[1]",
        "polyfit(w[0, 0], w[1].T, 2, cov=True)[1]",
        "polyfit(w[0, 0], w[1, 0], 2, cov='unscaled')[1]",
    ],
)
def test_like_numpy(q, formula):
    if not q.has("float64"):
        pytest.skip("the device lacks float64")
    check(q, formula, floor=100, **ARRAYS)


@pytest.mark.parametrize("subscripts", ["iij->ji", "ijk", "...k->k...", "ijk->ik"])
def test_einsum_gives_a_view_unless_it_sums(q, subscripts):
    a = np.arange(18, dtype=np.int32).reshape(3, 3, 2)
    found = q(f"b = copy(a); v = einsum('{subscripts}', b); v[1:] += 100; b", a=a)
    np.einsum(subscripts, a)[1:] += 100
    np.testing.assert_array_equal(found, a)


def test_einsum_avoids_a_large_intermediate(q):
    """From left to right, this would make a matrix of 10**10 elements."""
    before = q.stats().peak_bytes
    total = q("x = ones((100000, 2), float32); einsum('ij,kj,kl->il', x, x[:, :1], x[:, :1])[0, 0]")
    assert total == 200000 and q.stats().peak_bytes < before + 10**7


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("einsum('ij,jk', a, c)", "axis 0 of operand 1 has length 5"),
        ("einsum('ii', a[:1])", "axis 1 of operand 0"),
        ("einsum('ijk', a)", "3 letters"),
        ("einsum('ij,jk', a)", "too few operands"),
        ("einsum('ij', a, b)", "too many operands"),
        ("einsum('ij->k', a)", "'k' in 'ij->k' is in no operand"),
        ("einsum('ij->ii', a)", "twice"),
        ("einsum('i...->i', a)", "needs '...'"),
        ("einsum('i2', a)", "character 2"),
        ("einsum(a)", "no value for 'operands'"),
        ("einsum(a, a)", "each label must be an integer"),
        ("einsum(a, [0, 1], v, 1)", "labels must be a list"),
        ("einsum(a, [0, 52])", "from 0 to 51, not 52"),
        ("einsum(a, [0, -1])", "from 0 to 51, not -1"),
        ("einsum(a, [0, 1], [2])", "'C' in 'AB->C' is in no operand"),
        ("tensordot(a, a, 1)", "axis 1 of the first array has length 4"),
        ("tensordot(a, v, 2)", "no 2 to sum over"),
        ("vecdot(a, v[:1])", "4 and 1 elements"),
        ("multi_dot([a, a])", "must have 4 rows"),
        ("tensorinv(t)", "as many elements"),
        ("cov(t)", "two at most"),
        ("cov(a, aweights=[1, 2])", "vector of 4"),
        ("polyfit(v, v[1:], 1)", "a row for each x"),
        ("polyfit(v, v, -1)", "degree"),
    ],
)
def test_refusals(q, formula, message):
    with pytest.raises(QuernError, match=message):
        q(formula, **ARRAYS)
