"""Small factorisations with a GPU's teams, and the functions that are built on them."""

import ctypes.util
import json

import factoring as f
import numpy as np
import pytest
import scipy.linalg
from binding import Context, QuernError
from oracle import assert_same, check, numpy_value
from routines import compile_step

REGULAR = [kind for kind in f.KINDS if kind != "deficient"]
HAS_LAPACK = bool(ctypes.util.find_library("lapacke"))
needs_lapack = pytest.mark.skipif(not HAS_LAPACK, reason="LAPACKE is not installed")
RNG = np.random.default_rng(11)
ARRAYS = {
    "a": f.random(RNG, (2, 3, 3), "f").astype("f"),
    "r": f.random(RNG, (4, 3), "f").astype("f"),
    "z": f.random(RNG, (3, 3), "F").astype("F"),
}


def opened(tuning):
    context = Context(tuning)
    yield context
    context.close()


@pytest.fixture(scope="module")
def q():
    yield from opened("libraries=0,chunks=0,group_size=8")


@pytest.fixture(scope="module")
def lapack():
    yield from opened("libraries=2")


@pytest.fixture(params=["q", pytest.param("lapack", marks=needs_lapack)])
def either(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize(
    ("dtype", "order", "copies"), [("float32", 9, 1), ("complex128", 4, 1), ("float32", 2, 13)]
)
def test_square(either, dtype, order, copies):
    """With many copies, each work-item has a matrix of its own."""
    if not either.has(dtype):
        pytest.skip(f"the device lacks {dtype}")
    rng = np.random.default_rng(order)

    def some(kinds, form="general"):
        return f.matrices(rng, order, order, dtype, list(kinds) * copies, form)

    f.check_lu(either, some(f.KINDS))
    f.check_solve(either, some(REGULAR), 2)
    f.check_cholesky(either, some(REGULAR, "definite"))
    f.check_qr(either, some(f.KINDS))
    f.check_svd(either, some(f.KINDS))
    f.check_eigh(either, some(f.KINDS, "hermitian"))


@pytest.mark.parametrize("shape", [(5, 3), (2, 4)])
def test_oblong(either, shape):
    a = f.matrices(np.random.default_rng(0), *shape, "float32", ["graded", "deficient"])
    f.check_lu(either, a)
    f.check_qr(either, a, "complete")
    f.check_svd(either, a, full=True)


@pytest.mark.parametrize(
    ("shape", "dtype"), [((2, 5, 3), "f"), ((2, 4), "F"), ((19, 18), "f"), ((0, 3), "f")]
)
def test_raw_qr(either, shape, dtype):
    a = (f.random(np.random.default_rng(0), shape, dtype) * 3.0 ** np.arange(shape[-1])).astype(
        dtype
    )
    for part in "01":
        check(either, f"qr(a, 'raw')[{part}]", 1e-3, floor=0.01, a=a)


@pytest.mark.parametrize(
    "formula",
    [
        "solve(a, r[0])",
        "solve(a[0], a[:, :, :2])",
        "solve(a[:, None], a)",
        "inv(z)",
        "det(a)",
        "det(float32(diag([1e30, 1e30, 1e-30, 1e-20])))",
        "det(0 * a)",
        "slogdet(z)[0]",
        "slogdet(a)[1]",
        "matrix_power(a, -3)",
        "matrix_power(int32([[1, 1], [1, 0]]), 20)",
        "matrix_power(a, 0)",
        "cholesky(z @ conj(z).T, upper=True)",
        "qr(r)[0]",
        "qr(r, 'complete')[1]",
        "abs(svd(r.T)[2][:3])",
        "abs(eigh(z)[1])",
        "qr(z, 'r')",
        "svd(a, compute_uv=False, hermitian=True)",
        "eigvalsh(z, 'U')",
        "lstsq(r, r[:, :2] ** 2)[0]",
        "lstsq(r, r[:, 0] ** 2)[1]",
        "lstsq(r.T, r[0])[1]",
        "lstsq(r[:, [0, 1, 0]], r[:, 2], 1e-5)[0]",
        "lstsq(r[:, [0, 1, 0]], r[:, 2], 1e-5)[2]",
        "pinv(r.T)",
        "pinv(stack([r, r]), rtol=float32([0, 0.9]))",
        "matrix_rank(stack([r, r]), rtol=float32([0.9, 0]))",
        "matrix_rank(r[:, [0, 1, 0]])",
        "matrix_rank(a, 1.0)",
        "cond(r)",
        "cond(a, -inf)",
        "cond(float32([[1, 2], [2, 4]]), 'fro')",
        "norm(r, 2)",
        "norm(a, 'nuc', axis=(2, 0), keepdims=True)",
        "norm(a, -1, axis=(1, 0))",
        "matrix_norm(a, ord=-2)",
        "vector_norm(a, axis=(0, 1), ord=3)",
        "det(a[:, :0, :0])",
        "inv(a[:0])",
        "solve(a, a[:, :, :0])",
        "svd(r[:, :0])[0]",
        "qr(r[:0])[1]",
        "eigh(r[:0, :0])[0]",
        "pinv(r[:0])",
        "lstsq(r[:0], r[:0, 0])[0]",
    ],
)
def test_like_numpy(q, formula):
    check(q, formula, 2e-4, floor=1, **ARRAYS)


@pytest.mark.parametrize(
    "formula",
    [
        "lu(r)[0]",
        "lu_factor(z)[0]",
        "lu_factor(z)[1]",
        "lu_solve(lu_factor(z), z[0] ** 2)",
        "lu_solve(lu_factor(z), z[0] ** 2, 2)",
        "cho_solve(cho_factor(z @ z.conj().T), z)",
        "solve_triangular(z, z, 'T')",
        "solve_triangular(z, z, 2, True, True)",
    ],
)
def test_like_scipy(either, formula):
    expected = eval(formula, {**vars(scipy.linalg), **ARRAYS})
    assert_same(either(formula, **ARRAYS), expected, 2e-4, floor=1)


def test_longley(either, shared):
    """NIST's certified coefficients, for a design whose condition number is 5e9."""
    if not either.has("float64"):
        pytest.skip("the device lacks float64")
    name = "csv/nist_longley.csv"
    known = json.loads((shared / "data" / "expected.json").read_text())
    known = next(part[name] for part in (known, *known.values()) if name in part)
    table = either.load(shared / "data" / name)
    design = np.column_stack([np.ones(16), table[:, 1:]])
    found = either("lstsq(a, y)[0]", a=design, y=table[:, 0])
    np.testing.assert_allclose(found, known["certified"]["coefficients"], rtol=1e-9)


def test_in_a_routine(either):
    """Each step is replayed on new values, and a later run still reports its own fault."""
    step = "solve(cholesky(x @ x.T + eye(3, dtype=float32)), x + 1) / svdvals(x)[0]"
    routine = compile_step(either, f"x = {step}", ["x"], ["x"])
    expected = ARRAYS["a"][0]
    found = either.download(routine.repeat(3, [either.upload(expected)])[0])
    for _ in range(3):
        expected = numpy_value(step, x=expected)
    assert_same(found, expected, 2e-4, floor=1)
    with pytest.raises(QuernError, match="NaN or infinity"):
        either.download(routine.repeat(3, [either.upload(expected * np.nan)])[0])


@needs_lapack
@pytest.mark.parametrize("name", "az")
def test_eig(q, name):
    a = ARRAYS[name]
    values, vectors = f.results(q, "qn_eig", 2, a)
    assert values.dtype == np.complex64 and values.imag.any()
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=-2), 1, 1e-5)
    f.assert_small(a @ vectors - vectors * values[..., None, :], f.norm(a), a, "the residual")
    assert_same(q("eigvals(a)", a=a), values, floor=1)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("inv(float32([[1, 2, 3], [4, 5, 6], [7, 8, 9]]))", "singular(?!.*batch)"),
        ("solve_triangular(a * float32([[[1]], [[0]]]), r[0])", "singular.*matrix 1 of"),
        ("solve_triangular(a / 0, r[0])", "NaN or infinity.*matrix 0 of"),
        ("det(a / float32([[[1]], [[0]]]))", "NaN or infinity.*matrix 1 of"),
        ("qr(r / 0)[1]", "NaN or infinity"),
        ("qr(r / 0, 'raw')[1]", "NaN or infinity"),
        ("qr(r[0], 'raw')[1]", "axes"),
        ("grad(sum(qr(r, 'raw')[0]), r)", "qr_raw has no gradient"),
        ("svd(a / 0)[0]", "NaN or infinity.*matrix 0 of"),
        ("eigvalsh(a / 0)", "NaN or infinity.*matrix 0 of"),
        ("cholesky(a / 0)", "NaN or infinity.*matrix 0 of"),
        ("cholesky(float32([[[1]], [[-1]], [[0]]]))", "not positive definite.*matrix 1 of"),
        ("inv(r)", r"shape \(4, 3\) is not square"),
        ("svd(r[0])", "no matrix"),
        ("solve(a, r[:, 0])", "one vector of 3"),
        ("lu_solve(a, r[0])", "the pair that lu_factor gives"),
        ("lu_solve((z, [0, 1]), r[0])", r"pivots of shape \(3,\)"),
        ("cond(r[:0])", "empty"),
    ],
)
def test_refusals(either, formula, message):
    with pytest.raises(QuernError, match=message):
        either(formula, **ARRAYS)
