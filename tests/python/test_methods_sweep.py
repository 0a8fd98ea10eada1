"""Arrays' methods, literals and a few functions' corners, each beside NumPy's."""

import inspect

import numpy as np
import pytest
from binding import QuernError, quern
from oracle import assert_same, check, numpy_value

VALUES = {
    "a": np.float32([[3, -1.5, 2], [0, 7.25, -4]]),
    "k": np.int32([4, 0, 9]),
    "u": np.uint8([0, 7, 255]),
    "z": np.complex64([1 + 2j, complex(np.nan, np.inf)]),
    "odd": np.float32([np.nan, np.inf, -np.inf, 2]),
}

# Each method, with all that NumPy takes by place before `out` or `order`.
METHODS = """
a.all(0); a.any(1); a.argmax(1); a.argmin(0); k.argpartition(1, 0); a.argsort(0, 'stable')
a.astype(int8); a.clip(0, 2); a.compress([1, 0, 1], 1); z[:1].conj(); z[:1].conjugate(); a.copy()
a.cumprod(0, float32); a.cumsum(1, int32); a.diagonal(1, 0, 1); a.dot(a.T); a.flatten()
a.max(0); a.mean(1, float32); a.min(1); a.nonzero(); k.prod(0, int32); a.ravel(); a.repeat(2, 1)
a.reshape(3, 2); a.round(1); u.searchsorted(u, 'right', [0, 1, 2]); a[None].squeeze(0)
a.std(0, float32); a.sum(1, float32); a.swapaxes(0, 1); a.take([2, 0], 1); a.trace(1, 0, 1)
a.transpose(1, 0); a.var(1, float32); a.item(1, 2); a.view(uint16); (k > 1).choose([7, 9])
"""
IN_PLACE = {"partition": "k.partition(1, 0)", "put": "k.put([0], [5])", "sort": "a.sort(0)"}

CORNERS = """
k.compress([1, 0, 1]); a.compress(condition=[0, 1], axis=0); a.compress(axis=1, condition=[0, 1])
a.item(4) * a; k.item(-1) * u; k[:1].item() * u; a.item((0, 1)) * a; z.item(0) * a; (k > 1).item(0)
u * a.itemsize; u * a.nbytes; var(a, correction=1)
clip(u, None, 300); clip(u, -5, None); u.clip(max=300); clip(u, a_min=3, a_max=None); clip(k, 1, 2)
nan_to_num(odd); nan_to_num(odd, nan=-1); nan_to_num(odd, True, inf, 1, -2); nan_to_num(k, nan=0.5)
nan_to_num(z, nan=-1, posinf=5); nan_to_num(odd, nan=arange(4)); nan_to_num(float16(odd), neginf=1)
array([2**53 + 1, 1.0], int64); int64([2**53 + 1, 1.0]); array([2**64 - 1, 0], uint64)
array([[1.9, -128.5], [True, 127]], int8); array([k, [2**53 + 1, 0.5, 1]], int64); array([], int8)
array([1j, 0], bool); array([1, 2**63]); array([2**63, -1]); uint8(k - 5)
gradient([1, nan, 3, 4], [0, 1, 2, 3]); gradient([1, nan, 3, 4], [0, 1, 2, 4])
gradient([1, inf, 3, 4], [0, 2, 4, 6], edge_order=2); gradient([1, 2, inf, 3, 4], [0, 1, 3, 4, 7])
gradient([[1, nan, 3], [2, 5, inf]], [0, 2, 4], axis=1)
interp([0, 0.5, 1, 1.5, 2.5, 3.5, 4.5, nan], arange(6), [inf, inf, 1, -inf, inf, nan])
interp([0.5, nan], [0, 1], [inf, inf]); interp([0.5], [0, 1], [inf + 1j, inf + 3j])
"""


def formulas(text):
    return [part for line in text.strip().splitlines() for part in line.split("; ")]


@pytest.mark.parametrize("formula", formulas(METHODS) + formulas(CORNERS))
def test_like_numpy(q, formula):
    if not q.has("float64") or not q.has("int64"):
        pytest.skip("the device lacks a wide type")
    check(q, formula, **VALUES)


def test_one_bound_may_go_by_its_long_name(q):
    assert q("clip(a, a_min=0)", **VALUES).tolist() == VALUES["a"].clip(0).tolist()


@pytest.mark.parametrize("formula", IN_PLACE.values())
def test_a_method_that_works_in_place_gives_a_copy_unless_it_is_a_step(q, formula):
    name = formula[0]
    expected = numpy_value(f"{formula}; {name}", **{name: VALUES[name].copy()})
    assert_same(q(formula, **VALUES), expected)
    assert_same(q(f"{formula}; {name}", **VALUES), expected)


def test_every_other_method_is_refused(q):
    tested = {formula.split(".")[1].split("(")[0] for formula in formulas(METHODS)}
    for name, _ in inspect.getmembers(np.ndarray, callable):
        if name[0] != "_" and name not in tested and name not in {*IN_PLACE, "resize"}:
            with pytest.raises(QuernError, match="unknown function"):
                q(f"a.{name}()", **VALUES)


@pytest.mark.parametrize(
    "formula",
    formulas("""
array([1.5, 300], int8); array([-1], uint8); array(300, int8); int8([300]); uint8(-1)
array([nan], int32); array([1j], float32); array([k, [0, 0, 300]], int8); k.item(); a.item(0, 0, 0)
"""),
)
def test_what_numpy_refuses(q, formula):
    with pytest.raises((OverflowError, ValueError, TypeError)):
        numpy_value(formula, **VALUES)
    with pytest.raises(QuernError, match=r"does not fit|do not fit|needs an index"):
        q(formula, **VALUES)


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("a.reshape(-1, -1)", r"only one length .* \(-1, -1\)"),
        ("a.reshape(-1, -2)", r"\(-1, -2\)"),
        ("histogram(k)", r"tuple of 2 arrays of different shapes.*\[0\]"),
    ],
)
def test_messages(q, formula, words):
    with pytest.raises(QuernError, match=words):
        q(formula, **VALUES)


def test_several_results_are_printed_or_saved(tmp_path):
    assert quern("eval", "histogram(arange(5), 2)").stdout == "[2 3]\n[0. 2. 4.]\n"
    assert quern("eval", "eye(2, 3).shape").stdout == "[2 3]\n"
    for formula in ("histogram(arange(5), 2)", "(arange(2), ones(2, float32))"):
        assert quern("eval", formula, "-o", tmp_path / "r.npz", "--stats").returncode == 0
        with np.load(tmp_path / "r.npz") as saved:
            for name, expected in zip(saved, eval(formula, vars(np)), strict=True):
                assert_same(saved[name], expected)
    refused = quern("eval", "histogram(arange(5))", "-o", tmp_path / "r.npy")
    assert refused.returncode == 1 and ".npz" in refused.stderr
    assert not (tmp_path / "r.npy").exists()


@pytest.mark.parametrize(
    ("words", "warnings"),
    [
        (["normal(0, 1, 1000, seed=1)", "--stats", "--repeat", 3], 1),
        (["sum(x)", "x=uniform(0.0, 1.0, 10, seed=1)"], 1),
        (["normal(5, 2, 1000, seed=1).size"], 1),
        (["normal(5, 2, scale=1000, seed=1).size"], 0),
        (["normal(1000, 0, 1, seed=1).size + uniform(10, 0, 100, seed=1).size"], 0),
    ],
)
def test_a_size_in_numpys_place_draws_a_warning(words, warnings):
    done = quern("eval", *words)
    assert done.returncode == 0
    assert done.stderr.count("takes the shape first") == warnings
