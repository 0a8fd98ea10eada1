"""Random arrays against their definition, in every type and under every kind of view."""

import generators
import numpy as np
import pytest
from algorithms import need
from binding import QuernError
from oracle import assert_same

SEED = 0xFEDCBA9876543210


def test_definition_gives_the_known_answers(shared):
    seen = 0
    for line in (shared / "data/rng/kat_vectors.txt").read_text().splitlines():
        name, rounds, *rest = line.split() or ["", ""]
        if (name, rounds) in [("philox4x32", "10"), ("threefry4x32", "20")]:
            values = [int(word, 16) for word in rest]
            assert getattr(generators, name[:-4])(values[:4], values[4:-4]) == values[-4:]
            seen += 1
    assert seen == 6


@pytest.mark.parametrize("name", ["philox", "threefry"])
def test_words(shaped, name):
    for size in [0, 1, 3, 4, 15, 16, 17, 133]:
        found = shaped(f"random_bits({size}, seed={SEED}, stream=4000000000, generator='{name}')")
        expected = generators.words(
            range(size), SEED, stream=4000000000, generator=getattr(generators, name)
        )
        assert_same(found, expected.astype(np.uint32))


@pytest.mark.parametrize("view", ["[1:]", "[:, 3:]", ".T", "[::-1, ::-1]", "[:, ::2]", "[2, 5]"])
def test_a_view_has_the_values_of_the_whole(shaped, view):
    whole = generators.uniform(range(18 * 37), 5).reshape(18, 37)
    expected = np.asarray(eval("whole" + view, {"whole": whole}))
    assert_same(shaped(f"uniform((18, 37), seed=5){view} + 0"), expected, 0)


@pytest.mark.parametrize("start", [2**31 - 32, 2**34 - 20, 2**50 + 1])
def test_far_positions(shaped, start):
    need(shaped, "int64")
    found = shaped("copy(uniform(2**52, seed=1)[start:start + 64])", start=start)
    assert_same(found, generators.uniform(range(start, start + 64), 1), 0)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_floats(shaped, dtype):
    need(shaped, dtype)
    at = range(1203)
    assert_same(
        shaped(f"uniform(1203, seed=3, dtype={dtype})"), generators.uniform(at, 3, dtype), 0
    )
    tolerance = {"float16": 1e-3, "float32": 1e-6, "float64": 2e-15}[dtype]
    found = shaped(f"normal(1203, seed=3, dtype={dtype})")
    assert_same(found, generators.normal(at, 3, dtype), tolerance, floor=1)
    chances = generators.wide_words(at, 3, generators.EXPONENTIAL) / 2.0**64
    found = shaped(f"exponential(1203, 2, seed=3, dtype={dtype})")
    assert_same(found, (-2 * np.log(chances)).astype(dtype), tolerance, floor=1)


@pytest.mark.parametrize(
    ("dtype", "low", "high"),
    [("float16", 1000, 1002), ("float16", -1, 0), ("float32", 2**24 - 2, 2**24)],
)
def test_a_range_leaves_out_its_end(q, dtype, low, high):
    values = q(f"uniform(500, {low}, {high}, seed=1, dtype={dtype})")
    assert low <= values.min() < values.max() < high


@pytest.mark.parametrize(
    ("dtype", "low", "high"),
    [
        ("bool", 0, 2),
        ("int8", -128, 128),
        ("uint16", 7, 8),
        ("int32", -5, 1001),
        ("int32", -(2**31), 2**31),
        ("uint32", 0, 2**31 + 1),  # half of all words are drawn again
        ("int64", 0, 2**32 + 1),
        ("int64", -(2**62) - 1, 2**62),
    ],
)
def test_integers(shaped, dtype, low, high):
    need(shaped, dtype)
    found = shaped(f"integers(83, low, high, seed=9, dtype={dtype})", low=low, high=high)
    assert_same(found, generators.integers(range(83), 9, low, high).astype(dtype))


def test_parameters_in_arrays_keep_the_type(q):
    expected = generators.normal(range(6), 3).reshape(2, 3) * [[1], [2]] + [0, 10, 20]
    found = q("normal((2, 3), [0, 10, 20], [[1], [2]], seed=3)")
    assert_same(found, expected.astype(np.float32), floor=1)


def test_bits_of_other_widths(q):
    need(q, "uint64")
    assert_same(q("random_bits(21, seed=2, dtype=uint64)"), generators.wide_words(range(21), 2))
    assert_same(
        q("random_bits(21, seed=2, dtype=int8)"), generators.words(range(21), 2).astype("b")
    )


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("uniform(3)", "no value for 'seed'"),
        ("uniform(3, seed=-1)", "'seed' must be from 0"),
        ("uniform(3, seed=1, stream=2**32)", "'stream' must be from 0 to 4294967295"),
        ("uniform(3, seed=1, generator='mt')", "philox|threefry"),
        ("uniform(-3, seed=1)", "negative"),
        ("uniform(3, 2, 1, seed=1)", "must rise"),
        ("uniform(3, 0, inf, seed=1)", "must rise"),
        ("normal(3, seed=1, dtype=int32)", "not int32"),
        ("normal(3, 0, -1, seed=1)", "is negative"),
        ("normal(3, zeros((2, 3)), seed=1)", r"'loc' has shape \(2, 3\)"),
        ("exponential(1, ones(4), seed=1)", r"'scale' has shape \(4,\)"),
        ("normal(3, 1j, seed=1)", "'loc' must be real"),
        ("permutation(3, axis=1, seed=1)", "axis 1"),
        ("integers(3, 0, seed=1)", "no integer from 0"),
        ("integers(3, 257, seed=1, dtype=uint8)", "0 to 256 do not fit uint8"),
        ("integers(3, 3, seed=1, dtype=bool)", "do not fit bool"),
        ("integers(3, 3, seed=1, dtype=float32)", "not float32"),
    ],
)
def test_refusals(q, formula, words):
    with pytest.raises(QuernError, match=words):
        q(formula)


def test_permutations(q):
    order = np.argsort(generators.wide_words(range(300), 4, generators.PERMUTATION), kind="stable")
    np.testing.assert_array_equal(q("permutation(300, seed=4)"), order)
    a = np.arange(600, dtype=np.float32).reshape(2, 300)
    assert_same(q("permutation(a, axis=1, seed=4)", a=a), a[:, order], 0)
    assert q("permutation(0, seed=4)").shape == (0,)
