"""Sparse matrices against SciPy, over types and shapes of kernel."""

import numpy as np
import pytest
import scipy.sparse as sp
from binding import DTYPES, Context, QuernError, lib
from oracle import assert_same, check, sample
from solving import handle_of, to_scipy

TUNINGS = ["chunks=1", "chunks=0,group_size=8,groups_per_unit=3"]


@pytest.fixture(scope="module", params=TUNINGS)
def shaped(request):
    context = Context(request.param)
    yield context
    context.close()


def scattered(rng, dtype, shape, density=0.3):
    return (sample(rng, dtype, shape) * (rng.random(shape) < density)).astype(dtype)


def with_row_lengths(rng, lengths, width):
    columns = np.concatenate([rng.choice(width, n, replace=False) for n in lengths])
    offsets = np.cumsum([0, *lengths])
    return sp.csr_array((sample(rng, "f", len(columns)), columns, offsets), (len(lengths), width))


@pytest.mark.parametrize(
    "left,right",
    [(t, t) for t in ("bool", "int8", "uint32", "int64", "float16", "float64", "complex64")]
    + [("int16", "float32"), ("float32", "complex64"), ("complex64", "complex128")],
)
def test_products_have_numpys_types(q, left, right):
    if not (q.has(left) and q.has(right)):
        pytest.skip("the device lacks the type")
    rng = np.random.default_rng(1)
    a, x = scattered(rng, left, (7, 11)), sample(rng, right, 11)
    assert_same(q("csr_array(a) @ x", a=a, x=x), a @ x)
    assert_same(q("todense(csr_array(a))", a=a), a)


@pytest.mark.parametrize(
    "lengths",
    [
        [0, 1, 0, 3, 2] * 5,
        [9] * 9,
        [32, 33, 31, 0, 1, 16, 16],
        [2] * 40 + [300, 0, 0, 4500, 1, 257],
    ],
    ids=["short", "longest short", "tile edges", "uneven"],
)
def test_rows_of_any_length(shaped, lengths):
    rng = np.random.default_rng(2)
    a = with_row_lengths(rng, lengths, max(lengths) + 7)
    x, y = sample(rng, "f", (a.shape[1], 2)), sample(rng, "f", a.shape[0])
    handle = handle_of(shaped, a)
    assert_same(shaped("a @ x[:, 1]", a=handle, x=x), a @ x[:, 1])
    assert_same(shaped("a @ x", a=handle, x=x), a @ x)
    assert_same(shaped("a.T @ y", a=handle, y=y), a.T @ y)


def test_dense_operands_on_either_side(shaped):
    rng = np.random.default_rng(3)
    a = scattered(rng, "F", (5, 6))
    wide, tall = sample(rng, "F", (6, 35)), sample(rng, "F", (3, 5))
    names = {"a": handle_of(shaped, sp.csr_array(a)), "wide": wide, "tall": tall}
    assert_same(shaped("dot(a, wide)", **names), a @ wide)
    assert_same(shaped("tall @ a", **names), tall @ a)
    assert_same(shaped("tall[1] @ a", **names), tall[1] @ a)
    assert_same(shaped("adjoint(a) @ tall[2]", **names), a.conj().T @ tall[2])
    assert_same(shaped("a @ wide[:, :0]", **names), a @ wide[:, :0])


@pytest.mark.parametrize("shape", [(0, 0), (0, 3), (3, 0), (2, 3)])
def test_matrices_without_entries(q, shape):
    a = q.lazy(f"csr_array({shape}, dtype=float32)")
    dense = np.zeros(shape, "f")
    assert_same(q("todense(kron(a, a) * 2)", a=a), np.kron(dense, dense))
    assert_same(q("todense(a.T + a.T)", a=a), dense.T)
    assert_same(q("a.T @ x", a=a, x=np.ones(shape[0], "f")), np.zeros(shape[1], "f"))
    assert_same(q("diagonal(a)", a=a), dense.diagonal())
    assert_same(q("todense(tril(a @ a.T)[1:])", a=a), (dense @ dense.T)[1:])
    assert_same(q("sum(a * ones(a.shape[1], float32), axis=0)", a=a), dense.sum(axis=0))


@pytest.mark.parametrize("dtype", [t for t in DTYPES if t != "float16"])
def test_coordinates_in_any_order_with_duplicates(q, dtype):
    if not q.has(dtype):
        pytest.skip("the device lacks the type")
    rng = np.random.default_rng(4)
    rows, columns = rng.integers(0, 4, 200, np.uint8), rng.integers(0, 30, 200, np.int32)
    v = sample(rng, dtype, 200)
    found = to_scipy(q, q.lazy("csr_array((v, (i, j)), shape=(5, 30))", v=v, i=rows, j=columns))
    assert_same(found.toarray(), sp.coo_array((v, (rows, columns)), (5, 30)).toarray())


@pytest.mark.parametrize("columns", [[1, 4, 0, 2, 3], [1, 4, 3, 0, 2], [1, 4, 0, 2, 2]])
def test_rows_are_sorted_and_repeated_entries_added(q, columns):
    values, offsets = np.float32([1, 2, 4, 8, 16]), [0, 2, 2, 5]
    a = sp.csr_array((values, columns, offsets), (3, 5))
    assert np.array_equal(to_scipy(q, handle_of(q, a)).toarray(), a.toarray())


@pytest.mark.parametrize(
    "formula",
    [
        "a + b",
        "a - b",
        "a + 2 * a",
        "a.T - b.T * 1j",
        "-a / 4",
        "conj(a).T",
        "a.real + b",
        "a.imag",
        "(a.T * c).T",
        "astype(b, int32)",
        "kron(a, b.T)",
        "kron(b, d)",
        "a @ b.T",
        "a.T @ a",
        "a[1:3]",
        "a[::-1, 1::2]",
        "a.T[4:, :]",
        "a[2:2]",
        "a[[3, 0, -1, 0]]",
        "a[:, [5, 1]]",
        "take(a, [7, -9], axis=1, mode='wrap')",
        "a[v[:4] > 0]",
        "tril(a)",
        "triu(a.T, -1)",
        "triu(a, 9)",
        "abs(a)",
        "sqrt(abs(b))",
        "b ** 2",
        "a * v",
        "v[:4, None] * a",
        "a.T / exp(v[:4])",
        "a * outer(v[:4], v)",
        "a * b",
        "a * a",
        "a[1]",
        "a[:, -1]",
        "a[2, 3]",
        "a[[0, 3, 1], [2, 2, -1]]",
        "sum(a)",
        "sum(a, axis=0)",
        "sum(a.T, axis=0, keepdims=True)",
        "mean(b, axis=1)",
        "mean(b, keepdims=True)",
        "diagonal(a)",
        "diagonal(a, 2)",
        "diagonal(a.T, 1)",
        "diagonal(a, -1, 1, 0)",
        "diagonal(a, 9)",
        "trace(a)",
    ],
)
def test_operations_match_the_dense_ones(q, formula):
    rng = np.random.default_rng(5)
    a, b = scattered(rng, "F", (4, 6), 0.5), scattered(rng, "f", (4, 6), 0.5)
    rest = {"c": np.float32(3), "d": sample(rng, "f", (2, 2)), "v": sample(rng, "f", 6)}
    sparse = {name: handle_of(q, sp.csr_array(m)) for name, m in {"a": a, "b": b}.items()}
    dense = {"a": a, "b": b, **rest}
    assert_same(q(f"todense({formula})", **sparse, **rest), q(formula, **dense))
    is_dense = formula.startswith(("diag", "trace", "sum", "mean")) or q(formula, **dense).ndim < 2
    assert q(f"issparse({formula})", **sparse, **rest) != is_dense
    if not is_dense:
        to_scipy(q, q.lazy(formula, **sparse, **rest))


@pytest.mark.parametrize("dtype", ["bool", "int8", "int64", "float16"])
def test_sums_and_sparse_products_have_numpys_types(q, dtype):
    if not q.has(dtype):
        pytest.skip("the device lacks the type")
    a = scattered(np.random.default_rng(9), dtype, (5, 7), 0.6)
    assert_same(q("todense(csr_array(a) @ csr_array(a).T)", a=a), a @ a.T)
    assert_same(q("sum(csr_array(a), axis=1)", a=a), q("sum(a, axis=1)", a=a))


def test_sparse_products_with_long_rows(shaped):
    a = with_row_lengths(np.random.default_rng(10), [2] * 20 + [70, 0, 1], 75)
    found = to_scipy(shaped, shaped.lazy("a.T @ a", a=handle_of(shaped, a)))
    assert_same(found.toarray(), (a.T @ a).toarray())


@pytest.mark.parametrize(
    "shapes", [((2, 3), (3, 2)), ((3,), (2, 2)), ((), (2,)), ((2, 1, 2), (3,))]
)
def test_dense_kron(q, shapes):
    rng = np.random.default_rng(6)
    check(q, "kron(a, b)", a=sample(rng, "f", shapes[0]), b=sample(rng, "f", shapes[1]))


def test_diagonals(q):
    v = np.arange(4, dtype="f")
    for formula, expected in {
        "diags([v, 5, v[1:]], [0, 2, -1], shape=(4, 5))": sp.diags_array(
            [v, [5] * 3, v[1:]], offsets=[0, 2, -1], shape=(4, 5), dtype="f"
        ),
        "diags(v, -2)": sp.diags_array(v, offsets=-2),
        "eye_array(3, 4, k=1, dtype=float32)": sp.eye_array(3, 4, k=1, dtype="f"),
    }.items():
        assert_same(to_scipy(q, q.lazy(formula, v=v)).toarray(), expected.toarray())


def test_new_values_follow_the_order_of_a_transposed_matrix(q):
    a = sp.csr_array(scattered(np.random.default_rng(7), "f", (5, 4), 0.6))
    expected = sp.csr_array(a.T)
    expected.data = np.arange(a.nnz, dtype=np.int32)
    found = q("todense(with_data(a.T, arange(a.nnz, dtype=int32)))", a=handle_of(q, a))
    assert_same(found, expected.toarray())


@pytest.mark.parametrize("size", [0, 3, 12])
def test_printing_is_scipys(q, size):
    a = sp.csr_array(scattered(np.random.default_rng(8), "f", (size, size), 0.7))
    assert q.check(lib.qn_format(handle_of(q, a), None)).decode() == str(a)


@pytest.mark.parametrize(
    "formula,words",
    [
        ("cos(a)", "sparse matrix does not take cos"),
        ("a * ones(4)", r"\(4,\).*\(3, 3\)"),
        ("a * eye_array(4)", r"shapes \(3, 3\) and \(4, 4\)"),
        ("a ** 0", "except to a plain number above 0"),
        ("2 ** a", "except to a plain number above 0"),
        ("1 / a", "as the divisor"),
        ("a + 1", "with a dense array or a number"),
        ("prod(a)", "prod: a sparse matrix does not take"),
        ("a[3]", "index 3 is out of range"),
        ("a[[0, 3]]", "out of range"),
        ("a[[0, 1], [0, 7]]", "out of range"),
        ("a[[[0, 1]]]", "the indices must be a vector"),
        ("a[None]", "a sparse matrix does not take"),
        ("sort(a)", "a sparse matrix does not take"),
        ("reshape(a, -1)", "reshape: a sparse matrix does not take"),
        ("concatenate([a, a])", "a sparse matrix does not take"),
        ("a @ eye_array(4)", "inner lengths are 3 and 4"),
        ("a @ ones(4)", "inner lengths are 3 and 4"),
        ("a @ ones((2, 3, 3))", "a vector or a matrix"),
        ("a + eye_array(4)", r"shapes \(3, 3\) and \(4, 4\)"),
        ("with_data(a, ones(4))", "stores 3 entries"),
        ("ones(3).nnz", "the array is dense"),
        ("csr_array(([1], [0], [0, 1]), shape=(4, 4))", "4 rows need 5 row offsets"),
        ("csr_array(([1], [4], [0, 1]), shape=(1, 4))", "of the columns is 4, outside 0 to 3"),
        ("csr_array(([1, 2], [0, 1], [0, 2, 1, 2]))", "fall from 2 to 1 at row 1"),
        ("csr_array(([1, 2], [0, 1], [0, 1]))", "must run from 0 to the 2 entries"),
        ("csr_array(([1], ([-1], [0])), shape=(2, 2))", "of the rows is -1"),
        ("csr_array(([1], ([0.5], [0])), shape=(2, 2))", "must be integers"),
        ("csr_array(([1], ([-2], [0])))", "of the rows is -2"),
        ("csr_array(([1], ([0.5], [0])))", "must be integers"),
        ("csr_array(([1], array([[0], [2]])), shape=(2, 2))", "of the columns is 2"),
        ("norm(a)", "norm: a sparse matrix does not take this"),
        ("frexp(a)[0]", "frexp: a sparse matrix does not take this"),
        ("csr_array(([1, 2, 3], ([0, 1], [0, 1])))", "values have shape"),
        ("csr_array((3000000000, 1))", "past the 2000000000"),
        ("csr_array(ones(3))", "two axes, not 1"),
        ("diags([[1, 2]], [0], shape=(3, 3))", "values of diagonal 0"),
        ("diags([1], [5], shape=(3, 3))", "offset 5 is outside"),
        ("kron(eye_array(50000), eye_array(50000))", "past the 2000000000"),
    ],
)
def test_refusals(q, formula, words):
    with pytest.raises(QuernError, match=words):
        q.lazy(formula, a=q.lazy("eye_array(3)"))
