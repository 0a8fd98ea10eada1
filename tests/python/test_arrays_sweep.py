"""Generators, views, assignment, reductions and products against NumPy."""

import itertools

import numpy as np
import pytest
from algorithms import need_nan
from binding import QuernError, lib
from oracle import assert_same, check, numpy_value, sample

RNG = np.random.default_rng(3)
A = sample(RNG, "float32", (5, 6, 19))
NANS = np.where(RNG.random(A.shape) < 0.2, np.float32("nan"), A)


@pytest.mark.parametrize(
    "formula",
    [
        "zeros((2, 3), int8)",
        "ones(3, dtype=bool)",
        "full((2, 2), [1, 2], float32)",
        "full_like(a, 2)[0]",
        "zeros_like(a, uint8).shape",
        "arange(5)",
        "arange(10, 0, -3, int16)",
        "arange(0.5, 2, 0.1)",
        "arange(0.5, 5, 1.5, dtype=int32)",
        "arange(3, 3)",
        "arange(250, 260, dtype=int32).astype(uint8)",
        "linspace(0, 1, 7)",
        "linspace(3, -2, 4, endpoint=False)",
        "linspace(2, 5, 1)",
        "linspace(-3, 3, 5, dtype=int32)",
        "eye(3, 4, 1)",
        "eye(3, k=-2, dtype=int32)",
        "array([[1, 2.5], [True, 4]])",
        "array([a[0, 0], a[1, 1]])",
        "arange(6)[::-2]",
        "arange(6)[4::-3]",
        "a[..., None, 2]",
        "a[-1, 10:, :]",
        "a[:, -100:100:4, 3:1]",
        "a.reshape(-1, 19, 2)",
        "a.T.reshape(6, -1)",
        "a.transpose(1, 2, 0)",
        "moveaxis(a, 0, -1)",
        "swapaxes(a, 0, 1).mT",
        "expand_dims(a, (0, 3))",
        "squeeze(a[:1, :, 3:4], axis=0)",
        "broadcast_to(a[0, 0], (2, 19))",
        "flip(a, (0, 2))",
        "fliplr(flipud(a))",
        "diagonal(a, -2, 2, 0)",
        "concatenate([a, a[:, :2] > 0], axis=1)",
        "concatenate((a, a[0]), axis=None)",
        "stack([a[0], a[1]], axis=-1)",
        "hstack((a[0], a[1]))",
        "vstack((a[0, 0], a[1]))",
        "column_stack((a[0, 0], a[1, 1]))",
        "a.shape[::-1]",
        "a.size + a.ndim + len(a) + a.shape[-1]",
        "trace(a)",
    ],
)
def test_making_and_viewing(q, formula):
    if not q.has(numpy_value(formula, a=A).dtype):
        pytest.skip("the device lacks the type")
    check(q, formula, a=A)


@pytest.mark.parametrize("seed", range(24))
def test_assignment_to_views(q, strided, seed):
    q = strided if seed % 2 else q
    rng = np.random.default_rng(seed)
    views = [
        "x",
        "x.T",
        "x[::-1]",
        "x[:, ::-1].T",
        "x[3]",
        "x[:, 0]",
        "diagonal(x)",
        "x[1:, :-1]",
        "x[:-1, 1:]",
        "x.real",
        "x.T.imag",
    ]
    x = sample(rng, "complex64", (18, 18))
    handle, earlier = q.upload(x), []
    for _ in range(4):
        target = views[rng.integers(len(views))]
        view = numpy_value(target, x=x)
        view.flags.writeable = True
        sources = [
            v for v in views if numpy_value(v, x=x).shape == view.shape[-numpy_value(v, x=x).ndim :]
        ]
        value = (
            sources[rng.integers(len(sources))]
            + ".real" * (view.dtype.kind == "f")
            + " + 1" * rng.integers(2)
        )
        earlier.append((q.lazy("-x[2:5]", x=handle), -x[2:5]))
        q.check(lib.qn_assign(q.lazy(target, x=handle), q.lazy(value, x=handle)))
        view[...] = numpy_value(value, x=x).copy()
    for found, expected in [(handle, x), *earlier]:
        assert_same(q.download(found), expected, 0)


REDUCTIONS = "sum prod min max argmin argmax any all count_nonzero mean var std ptp".split()
REDUCTIONS += ["nan" + name for name in "sum prod min max argmin argmax mean var std".split()]


@pytest.mark.parametrize("name", REDUCTIONS)
def test_reductions(q, strided, name):
    if not q.has("int64") and name.endswith(("argmin", "argmax", "nonzero")):
        pytest.skip("the device lacks int64")
    a = NANS if name.startswith("nan") or name.endswith(("min", "max")) else A
    check(q, f"{name}(a[:, :2, :3])", a=a, floor=1)
    check(strided, f"{name}(a, axis=1, keepdims=True)", a=a, floor=1)
    check(q, f"{name}(a, axis={-1 if 'arg' in name else (0, 2)})", a=a, floor=1)


@pytest.mark.parametrize(
    "formula",
    [
        "sum(a[:0])",
        "prod(a[:0])",
        "any(a[:0])",
        "all(a[:0])",
        "sum(a[:0, 0, :2], axis=0)",
        "max(a[:0], axis=1)",
        "mean(a[:0])",
        "sum(a, axis=())",
        "argmax(a[:1], axis=0)",
        "var(a, ddof=1, axis=0)",
        "std(a[0, 0, :1], ddof=1)",
        "nanvar(n, axis=0, ddof=4)",
        "nanmax(n * nan)",
        "nanmean(n * nan)",
        "sum(uint8([200, 200, 200]))",
        "sum(uint8([200, 200]), dtype=uint8)",
        "mean(int8(a))",
        "sum(arange(8, dtype=float32)[1:4])",
        "var(float32([1e6, 1e6 + 1, 1e6 + 2]))",
        "var(a + 1j * a[::-1])",
        "max(a + 1j * a[::-1])",
        "mean(float16(a))",
        "x = float32([1, nan, 5, 0.1]); stack((min(x), float32(argmin(x)), nanmin(x)))",
        "norm(a)",
        "norm(a, 1, axis=0)",
        "norm(a[0, 0], inf)",
        "norm(a[0, 0], -inf)",
        "norm(a[0, 0], 3)",
        "norm(a[0, 0], 0)",
        "norm(a[0], 'fro')",
        "norm(a[0], 1)",
        "norm(a, inf, (2, 0), True)",
        "norm(a + 2j, axis=1)",
        "norm(int8(a))",
        "norm(a[:0])",
        "norm(a[0, :0], inf)",
        "norm(n)",
        "a @ a[0, 0]",
        "a[0, :, 0] @ a",
        "dot(a, 2 * a[0].T)",
        "vdot(a * 1j, a + 1j)",
        "inner(a, a[0] + 1)",
        "inner(a[0, 0], a[1, 1]) + inner(2, a[0, 0, 0])",
        "cross(a[..., :3], a[0, 0, 1:4])",
        "stack([array_equal(a, a * 1), array_equal(a, a[0])])",
        "stack([array_equal(n, n), array_equal(a, -a)])",
        "sinc(floor(a) / 3)",
        "sinc(a[0] * 0.5j)",
        "append(a, a[0, 0] * 2)",
        "append(a, a[:, :1], axis=1)",
        "logspace(-1, 3, 7, False, 2, float32)",
        "int8(a[0]) @ int8(a[0, 0] * 30)",
        "(a[0] > 0) @ (a[0, 0] > 1)",
    ],
)
def test_edges_of_reductions_and_products(q, formula):
    expected = numpy_value(formula, a=A, n=NANS)
    if not q.has(expected.dtype):
        pytest.skip("the device lacks the type")
    if not np.isfinite(expected).all():
        need_nan(q)
    check(q, formula, a=A, n=NANS, floor=1)


@pytest.mark.parametrize("scale", [1e30, 1e-30, 1e12, 1e-19, 1e-10])
def test_norm_neither_overflows_nor_vanishes(q, scale):
    a = (A.ravel() * scale).astype(np.float32)
    np.testing.assert_allclose(q("norm(a)", a=a), np.linalg.norm(a.astype(float)), rtol=1e-6)


@pytest.mark.parametrize(
    "pair", list(itertools.product(["float32", "float64", "complex64", "complex128"], repeat=2))
)
def test_dot_of_every_pair(q, pair):
    if not all(map(q.has, pair)):
        pytest.skip("the device lacks float64")
    a, b = (sample(RNG, dtype, 301) for dtype in pair)
    check(q, "stack((dot(a, b), vdot(a, b)))", a=a, b=b)


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("max(a[:0])", "no elements"),
        ("cross(a, a[..., :3])", "must have length 3"),
        ("nanargmin(a * nan)", "nothing but NaN"),
        ("int32(a) ** int32(a)", "negative power"),
        ("a + a[0, :4]", r"\(5, 6, 19\) and \(4, 19\) do not broadcast at column 3"),
        ("a[5]", "index 5 is out of range"),
        ("a[0, 0, 0, 0]", "4 indices"),
        ("a[::0]", "step"),
        ("a[0.5]", "integer"),
        ("sum(a, axis=3)", "axis 3"),
        ("sum(a, axis=(0, 0))", "axis"),
        ("sum(a, axes=0)", "no parameter 'axes'"),
        ("sum()", "no value for 'a'"),
        ("sin(a, a)", "too many"),
        ("reshape(a, (7, -1))", "570 elements"),
        ("a @ a[0, :, 0]", "inner lengths are 19 and 6"),
        ("norm(a[0], 3)", "no norm of order 3"),
        ("uint8(a) + 300", "300 does not fit uint8"),
        ("a & 1", "not defined for"),
        ("[[1, 2], [3]]", "shape"),
        ("arange(0, 1, 0)", "length"),
        ("zeros(-1)", "-1"),
        ("frob(a)", "unknown function 'frob'"),
        ("np.sin(a)", "leave the module's name off"),
        ("a.b", "unknown attribute"),
        ("(a", "formula ends"),
        ("a a", "column 3"),
        ("", "a value"),
        ("1 < a < 2", "do not chain"),
        ("'); }", "column 1"),
        ("float32", "must be an array"),
        ("(" * 300 + "a" + ")" * 300, "nests"),
        ("$2", r"\$2"),
    ],
)
def test_mistakes_are_named(q, formula, words):
    with pytest.raises(QuernError, match=words):
        q(formula, a=A)
    assert q("a[0, 0, 0]", a=A) == A[0, 0, 0]
