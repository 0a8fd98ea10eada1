"""Reading and writing at indices against NumPy, in kernels of a CPU's and a small GPU's shape."""

import ctypes as c

import numpy as np
import pytest
from algorithms import need
from binding import DTYPES, Array, QuernError, declare, lib
from oracle import assert_same, check, sample

rng = np.random.default_rng(0)
BLOCK = np.arange(360, dtype=np.float32).reshape(3, 4, 5, 6)
put = declare("qn_put", c.c_int, Array, Array, Array)
add_at = declare("qn_add_at", c.c_int, Array, Array, Array)


def random_subscript(rng, shape):
    """The text of a subscript, and the arrays that it names."""
    items, values, axis = [], {}, 0
    length, dots = int(rng.integers(0, 4)), False
    while axis < len(shape) and rng.random() < 0.9:
        name, kind, n = f"i{len(items)}", rng.integers(10), shape[axis]
        if kind < 3:
            form = [(length,), (2, 1), (1,), (2, length)][rng.integers(4)]
            values[name] = rng.integers(-n, n, form).astype(rng.choice(["int8", "int32"]))
        elif kind == 3:
            form = shape[axis : axis + rng.integers(1, 3)]
            size = int(np.prod(form))
            values[name] = (rng.permutation(size) < length).reshape(form)
            axis += len(form) - 1
        elif kind == 4 and not dots:
            name, dots = "...", True
            shape, axis = shape[int(rng.integers(axis, len(shape) + 1)) :], -1
        elif kind == 5:
            name, axis = str(rng.choice(["None", "None", "True"])), axis - 1
        else:
            name = str(rng.choice([":", "::-2", "1:", str(rng.integers(-n, n)), "[-1]"]))
        items.append(name)
        axis += 1
    items += [":"] * (len(shape) - axis) * dots
    return f"[{', '.join(items)},]" if items else "[()]", values


@pytest.mark.parametrize("seed", range(45))
def test_subscripts(q, seed):
    turned = seed % 3 == 0
    text, values = random_subscript(np.random.default_rng(seed), BLOCK.shape[:: 1 - 2 * turned])
    check(q, ("(a + 1).T" if turned else "a") + text, 0, a=BLOCK, **values)


@pytest.mark.parametrize(
    "formula",
    [
        "a[a > 100]",
        "a[:, a[0] % 7 == 0]",
        "a[[]]",
        "a[zeros(0, bool)]",
        "a[:, zeros((0, 0), bool)]",
        "a[False]",
        "a[[True, False, True], 1]",
        "a[0, ..., [1, 2], 1, 1]",
        "a[(0, 1), (2, 3)]",
        "a[:0][:, [1]]",
        "imag(a * 1j)[[2, 0], :, [1]]",
        "take(a, [[5, -1]])",
        "take(a.T, [7, 300])",
        "take(a, 2, axis=-1)",
        "take(a, [-9, 4, 77], axis=2, mode='wrap')",
        "take(a, [-9, 4, 77], axis=2, mode='clip')",
        "take_along_axis(a, argsort(-a, axis=1), axis=1)",
        "take_along_axis(a[:1], array([[[[1, -1]]], [[[0, 2]]]]), 3)",
        "take_along_axis(a, array([3, 1]), None)",
        "sum(a[[2, 2]] * 2, axis=1)",
    ],
)
def test_reads(shaped, formula):
    check(shaped, formula, 0, a=BLOCK)


@pytest.mark.parametrize("dtype", [dtype for dtype in DTYPES if "int" in dtype])
def test_a_bad_index_is_an_error_in_every_type(q, dtype):
    need(q, dtype)
    a, limits = np.arange(100, dtype=np.float32), np.iinfo(dtype)
    check(q, "a[i]", 0, a=a, i=np.array([99, 0, 5], dtype))
    far = [100, -101, limits.max, limits.min, 2**32 + 1]
    for bad in [value for value in far if value and limits.min <= value <= limits.max]:
        for formula in ["a[i]", "put(a, i, [1, 2])", "scatter_add(a, i, 1)"]:
            with pytest.raises(QuernError, match="index out of range"):
                q(formula, a=a, i=np.array([3, bad], dtype))


def test_one_index_cannot_make_up_for_another(q):
    with pytest.raises(QuernError, match="index out of range"):
        q("a[0, 0][[0], [7]]", a=BLOCK)


@pytest.mark.parametrize("dtype", DTYPES)
def test_writes_in_every_type(shaped, dtype):
    need(shaped, dtype)
    a, values = sample(rng, dtype, 23), sample(rng, dtype, 203)
    i = rng.integers(-23, 23, 203).astype(np.int32)
    written, added = a.copy(), a.copy()
    written[i] = values
    np.add.at(added, i, values)
    assert_same(shaped("scatter(a, i, v)", a=a, i=i, v=values), written, 0)
    assert_same(shaped("scatter_add(a, i, v)", a=a, i=i, v=values), added, 0)


@pytest.mark.parametrize("dtype", ["int64", "float32", "complex128"])
@pytest.mark.parametrize(("length", "count"), [(1, 0), (5, 1), (300, 64), (3, 1025)])
def test_adding_at_any_size(shaped, dtype, length, count):
    need(shaped, dtype)
    scale = 2**31 + 1 if dtype == "int64" else 1
    a, values = sample(rng, dtype, length), sample(rng, dtype, count) * scale
    i = rng.integers(0, length, count).astype(np.int32)
    expected = a.copy()
    np.add.at(expected, i, values)
    for option in (False, True):
        found = shaped(f"scatter_add(a, i, v, repeatable={option})", a=a, i=i, v=values)
        assert_same(found, expected, 0)


def test_writes_along_axes(shaped):
    i, j = np.array([[3], [0], [3]], np.int8), np.array([1, -1, 1], np.int8)
    values = sample(rng, "float32", (3, 3, 1))
    written, added, along = BLOCK.copy(), BLOCK.copy(), BLOCK.copy()
    written[:, i, j] = values
    np.add.at(added, (slice(None), i, j), values)
    assert_same(shaped("scatter(a, (i, j), v, 1)", a=BLOCK, i=i, j=j, v=values), written, 0)
    assert_same(shaped("scatter_add(a, (i, j), v, 1)", a=BLOCK, i=i, j=j, v=values), added, 0)
    k = rng.integers(0, 5, (3, 4, 1, 6)).astype(np.int32)
    np.put_along_axis(along, k, -1, 2)
    assert_same(shaped("put_along_axis(a, k, -1, 2)", a=BLOCK, k=k), along, 0)


@pytest.mark.parametrize("view", ["a", "a.T", "a[::-1, 1:]", "a.imag", "a.real.T[::2]"])
@pytest.mark.parametrize("adds", [False, True])
def test_writes_reach_the_storage_and_spare_its_readers(shaped, view, adds):
    start = sample(rng, "complex64", (8, 9))
    whole, expected = shaped.upload(start), start.copy()
    part, target = eval(view, {"a": expected}), shaped.lazy(view, a=whole)
    earlier = shaped.lazy("a + 0", a=whole)
    i = rng.integers(0, 5 if adds else part.size, 50).astype(np.int32)
    values = shaped.lazy("t[1]", t=target)  # it overlaps the target
    (np.add.at if adds else np.put)(part, i, part[1].copy())
    shaped.check((add_at if adds else put)(target, shaped.upload(i), values))
    assert_same(shaped.download(whole), expected, 0)
    assert_same(shaped.download(earlier), start, 0)


def test_a_refused_write_loses_nothing(q):
    a, i = q.upload(np.arange(3, dtype=np.int32)), q.upload(np.int32([0, 1]))
    with pytest.raises(QuernError, match="qn_add_at: a value of shape"):
        q.check(add_at(a, i, a))
    with pytest.raises(QuernError, match="read-only"):
        q.check(put(q.lazy("broadcast_to(a, (2, 3))", a=a), i, i))
    np.testing.assert_array_equal(q.download(a), [0, 1, 2])
    add_at(a, i, a)
    put(a, i, i)
    lib.qn_error_clear(q.pointer)
    with pytest.raises(QuernError, match="invalid"):
        q.download(a)


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("a[[0.5]]", "indices must be integers, not float"),
        ("a[[0, 1], [0, 1, 2]]", r"shapes \(2,\) and \(3,\) do not broadcast"),
        ("a[:, [True, False]]", r"mask of shape \(2,\) does not fit"),
        ("a[[0], 4]", "index 4 is out of range for an axis of length 4"),
        ("a[:0][[0]]", "axis of length 0"),
        ("a[a > 0, 0]", "5 indices were given"),
        ("a[" + "[" * 14 + "0" + "]" * 15, "at most 16 axes"),
        ("take(a, [True])", "flatnonzero"),
        ("take(a, [0], axis=4)", "axis 4"),
        ("take_along_axis(a, [0], 0)", "must match"),
        ("put(a, [0], [])", "no values"),
        ("scatter(a, [0], 1j)", "complex value"),
        ("scatter(a, (0, 0, 0), 1, axis=2)", "3 indices were given"),
        ("scatter_add(astype(a, int32), [0], 0.5)", "cannot be added"),
    ],
)
def test_refusals(q, formula, words):
    with pytest.raises(QuernError, match=words):
        q(formula, a=BLOCK)
