"""The parts of a formula that are Python's own: lists, tuples, numbers and steps."""

import numpy as np
import pytest
from binding import QuernError
from oracle import check, numpy_value

VALUES = {
    "a": np.arange(1, 7, dtype=np.float32).reshape(2, 3),
    "k": np.int32([2, 0, -1]),
    "n": 3,
}

LIKE_PYTHON = """
array([0] * n); array(2 * (1, 2.5), float32); [1, 2] * -1; array([1, 2] + [3], int8)
zeros(a.shape + (2,), int8); zeros((2,) * 2 + a.shape[1:], int8); stack([k] * 2 + [-k])
a.shape == (2, 3); a.shape != (2, 3, 1); (1, 2) < (1, 3); (1, 2) >= (1, 2, 0); [nan * 1] == [1]
add([1, 2], [3, 4]); [1, 2, 3] * k; array([1, 2]) * 2; k == [2, 0, 1]
a / float(n); a / float(sum(a)); a * int(-2.7); k * int(a[0, 1]); a * complex(n); int(True)
k[int(n / 2)]; float(uint8(200)) * a; int(2.0**63); a * float32(n); fabs(int16(k)); fabs(-2)
a.astype('f2'); a.astype('<i4'); a.astype('b1'); a.astype('c8'); k.astype('single'); half(a)
uint64(2**64 - 1); uint64((1 << 64) - n); float32(2.0**64 - 1); float32(float(2**64) - 1)
zeros(k[:2], int8); a.reshape(k[::2]); tile(a, k[::-2] + 2); roll(a, k[::2], axis=(1, 0))
pad(a, k[:2]); pad(a, array([[1, 0], [0, 2]]), constant_values=k[::2]); histogram(a, 2, k[1::-1])[0]
"""


@pytest.mark.parametrize(
    "formula", [part for line in LIKE_PYTHON.strip().splitlines() for part in line.split("; ")]
)
def test_like_python(q, formula):
    if not q.has(numpy_value(formula, **VALUES).dtype):
        pytest.skip("the device lacks the type")
    check(q, formula, **VALUES)


@pytest.mark.parametrize(
    "formula",
    [
        "x, y = meshgrid(k, k); x - 2 * y",
        "rows, columns = a.shape; a * rows - columns",
        "first, second = a * 2; first - second * first",
        "a, k = k, a; k[0] * float32(a)",
        "x, = [k]; x",
        "k \\\n + 1",
    ],
)
def test_steps(q, formula):
    check(q, formula, **VALUES)


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("k[0:3 2]", "expected ',' or ']' but found '2'"),
        ("k[]", "no index"),
        ("x, y = k; x", "3 values cannot be unpacked into 2 names"),
        ("x, y = 1, 2, 3; x", "3 values"),
        ("x, y = n; x", "len"),
        ("0,5", "found ','"),
        ("k + 1 += 1", "can be written to"),
        ("k[0] = k[1] = 1", "one target"),
        ("not k", "~"),
        ("[0] * 10**18", "use concatenate or tile"),
        ("x = [0]" + "; x = x + x" * 60, "use concatenate or tile"),
        ("[k] == [k]", r"array\(\)"),
        ("int(nan)", "cannot hold nan"),
        ("float(1j)", "cannot hold"),
        ("a.astype('>f4')", "must be a type"),
    ],
)
def test_refusals(q, formula, words):
    with pytest.raises(QuernError, match=words):
        q(formula, **VALUES)


def test_results_have_numpys_names(q):
    a = np.array([[2.0, 1], [1, -3]])
    assert q("r = svd(a); r.U * r.S @ r.Vh", a=a) == pytest.approx(a)
    assert q("qr(a).Q @ qr(a).R", a=a) == pytest.approx(a)
    assert q("eigh(a).eigenvalues", a=a) == pytest.approx(np.linalg.eigvalsh(a))
    assert q("slogdet(a).sign * exp(slogdet(a).logabsdet)", a=a) == pytest.approx(-7)
    assert q("unique_all(a).counts", a=a).tolist() == [1, 2, 1]
    for formula in ("svd(a).Q", "svd(a)[1:].U", "(a, a).S"):
        with pytest.raises(QuernError, match="unknown attribute"):
            q(formula, a=a)
