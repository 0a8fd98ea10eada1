"""Each elementwise function against NumPy, over ordinary and extreme values."""

import itertools

import numpy as np
import pytest
from binding import DTYPES, Array, QuernError, lib, quern
from oracle import assert_same, check, numpy_value, sample

REALS = [
    0.0,
    -0.0,
    1,
    -1,
    0.5,
    -0.5,
    1.5,
    2.5,
    -2.5,
    0.1,
    -4.4,
    3,
    7,
    1e-3,
    20.25,
    -60,
    np.inf,
    -np.inf,
    np.nan,
]
PARTS = [0.25, -0.75, 1.5, -3, 1e-3, 12]


def table_functions():
    """The names and arities of the operation table's rows."""
    lines = quern("eval", "--functions").stdout.split("\n\n")[0].splitlines()[1:]
    signatures = [line.strip().split("):")[0].split("(") for line in lines]
    return {
        name: 2 if rest == "a, b" else 1
        for name, rest in signatures
        if rest in ("a", "a, b", "a, deg=False") and name != "complex"
    }


FUNCTIONS = table_functions()


def values_of(dtype):
    kind = np.dtype(dtype).kind
    if kind == "c":
        return np.array([complex(x, y) for x in PARTS for y in PARTS[:3]], dtype)
    if kind in "fb":
        return np.array(REALS if kind == "f" else [0, 1], dtype)
    limits = np.iinfo(dtype)
    return np.array(
        [0, 1, 2, 3, 7, 31, 64, limits.max, limits.min] + [-1, -7] * (kind == "i"), dtype
    )


def expected_value(name, a, b):
    """None where NumPy refuses, or has a type or an accuracy of its own."""
    if name in ("erf", "erfc", "gamma", "gammaln") and a.dtype.char not in "fd":
        return None
    if name == "reciprocal" and a.dtype.kind in "biu" or name == "angle" and a.dtype.kind == "b":
        return None
    try:
        return numpy_value(f"{name}({'a, b' if FUNCTIONS[name] == 2 else 'a'})", a=a, b=b)
    except (TypeError, ValueError):
        return None


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_function(q, dtype):
    if not q.has(dtype):
        pytest.skip(f"the device lacks {dtype}")
    a, b = (x.ravel() for x in np.meshgrid(values_of(dtype), values_of(dtype)))
    inputs = {"a": q.upload(a), "b": q.upload(b)}
    expected = {name: expected_value(name, a, b) for name in FUNCTIONS}
    expected = {
        name: value for name, value in expected.items() if value is not None and q.has(value.dtype)
    }
    assert len(expected) > 40
    results = [
        q.lazy(f"{name}({'a, b' if FUNCTIONS[name] == 2 else 'a'})", **inputs) for name in expected
    ]
    lib.qn_eval_all((Array * len(results))(*results), len(results))
    wrong = []
    for (name, value), result in zip(expected.items(), results):
        found = q.download(result)
        # Trigonometry of the largest integers, and the poles of gamma, differ between libraries.
        fair = (
            np.abs(a.astype(complex)) < 1e4
            if name in ("sin", "cos", "tan")
            else np.isfinite(value)
            if "gamma" in name
            else ...
        )
        try:
            assert_same(
                found[fair],
                value[fair],
                floor=1e-30 if value.dtype != np.float16 else 1e-3,
                note=name,
            )
        except AssertionError as error:
            wrong.append(str(error))
    assert not wrong, "\n".join(wrong)


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_complex_infinities_and_nan(q, dtype):
    if not q.has(dtype):
        pytest.skip(f"the device lacks {dtype}")
    limits = np.finfo(dtype)
    sizes = np.array([0, 0.5, 2, limits.max / 2, np.inf, np.nan], limits.dtype)
    z = np.empty((12, 12), dtype)
    z.imag = np.concatenate([sizes, -sizes])
    z.real = z.imag.T
    # The real cosh overflows here, but its product with a cosine or a sine does not.
    z = np.append(z, np.array(np.log(limits.max) + 0.8 + 0.8j, dtype))
    for name in [
        *("sqrt", "exp", "exp2", "log", "sin", "cos", "tan", "sinh", "cosh", "tanh"),
        *("arcsin", "arccos", "arctan", "arcsinh", "arccosh", "arctanh"),
    ]:
        is_periodic = not name.startswith(("arc", "sqrt", "log"))
        a = z[(abs(z.real) != sizes[3]) & (abs(z.imag) != sizes[3])] if is_periodic else z
        a = a[abs(a.real) != abs(z[-1].real)] if name in ("sin", "cos", "tan", "exp2") else a
        found, expected = q(f"{name}(a)", a=a), numpy_value(f"{name}(a)", a=a)
        for part in np.real, np.imag:
            # Beside a NaN, the standards leave the sign of the other part open.
            is_open = np.isnan(a) | np.isnan(expected)
            ours, theirs = (np.where(is_open, abs(part(x)), part(x)) for x in (found, expected))
            if name == "arccosh":  # older C libraries give NaN for the second part
                theirs[(a.real == 0) & np.isnan(a)] = part(complex(np.nan, np.pi / 2))
            assert_same(ours, theirs, floor=1e-30, note=name)
    a = np.array([complex(np.inf, 0), complex(-np.inf, np.inf), complex(np.nan, 0)], dtype)
    found = q("expm1(a)", a=a)
    np.testing.assert_array_equal([found.real, found.imag], [[np.inf, -1, np.nan], [0, 0, 0]])


def test_promotion_follows_numpy(q):
    operands = [np.ones(1, dtype) for dtype in DTYPES if q.has(dtype)] + [True, 1, 1.0, 1j]
    for a, b in itertools.product(operands[:-4], operands):
        for formula in (
            "a + b",
            "b / a",
            "a // b",
            "a ** b",
            "arctan2(a, b)",
            "a & b",
            "where(a, a, b)",
        ):
            try:
                dtype = numpy_value(formula, a=a, b=b).dtype
            except TypeError:
                with pytest.raises(QuernError, match="not defined for"):
                    q.lazy(formula, a=a, b=b)
                continue
            if q.has(dtype):
                assert DTYPES[lib.qn_dtype_of(q.lazy(formula, a=a, b=b)) - 1] == dtype.name, (
                    formula,
                    a,
                    b,
                )


@pytest.mark.parametrize("source", DTYPES)
def test_casts(q, source):
    if not q.has(source):
        pytest.skip(f"the device lacks {source}")
    a = (
        values_of(source)
        if np.dtype(source).kind in "biu"
        else abs(sample(np.random.default_rng(1), source, 37)).astype(source)
    )
    targets = [dtype for dtype in DTYPES if q.has(dtype)]
    results = [q.lazy(f"astype(a, {dtype})", a=a) for dtype in targets]
    lib.qn_eval_all((Array * len(results))(*results), len(results))
    for dtype, result in zip(targets, results):
        assert_same(q.download(result), numpy_value(f"astype(a, {dtype})", a=a), 0)


@pytest.mark.parametrize(
    "formula",
    [
        "clip(a, -1, 2)",
        "clip(a, None, 0.5)",
        "round(a * 7.3, 1)",
        "round(a * 70, -1)",
        "nan_to_num(a)",
        "isposinf(a) ^ isneginf(-a)",
        "isclose(a, a + 1e-6)",
        "isclose(a, a, equal_nan=True)",
        "allclose(a[:5], a[:5])",
        "a ** 2 + a ** 3",
        "abs(a) ** 0.5",
        "a ** -1",
    ],
)
def test_compound_functions(q, formula):
    check(q, formula, a=values_of("float32"))


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("int32([7, 0, -7, -2**31]) // int32([0, 0, 2, -1])", [0, 0, -4, -(2**31)]),
        ("int32([7, 0, -7, -2**31]) % int32([0, 0, 2, -1])", [0, 0, 1, 0]),
        ("float32([-4.4]) // float32([0.1])", [-45]),
        ("x = arange(1, 10, dtype=float32); x // x", [1] * 9),
        ("maximum(float32([1, -inf, inf]), float32([nan, 2, 2]))", [np.nan, 2, np.inf]),
        ("z = complex64([1e30 + 1e30j]); z / z", [1]),
        ("abs(complex64([3e30 + 4e30j])) / 1e30", [5]),
        ("a = float32([[0, 1], [0, 0]]); a + copy(a.T).T", [[0, 2], [0, 0]]),
        ("d = float32([3]) + 5; e = float32([3]) + 2; d * e - e", [35]),
        ("d = float32([3]) + 5; e = float32([3]) + 2; d * e - d", [32]),
        ("uint8([200]) < -1", [False]),
        ("float16([2048]) + 1 + 1", [2048]),
    ],
)
def test_known_faults_of_other_libraries(q, formula, expected):
    np.testing.assert_allclose(q(formula), expected, rtol=3e-7)


def test_functions_of_weak_scalars_stay_weak(q):
    assert q("a / sqrt(2) * exp(1j * pi).real", a=np.ones(2, np.float32)).dtype == np.float32


def test_each_operation_rounds_on_its_own(q):
    a, b = np.random.default_rng(2).random((2, 100), np.float32)
    assert not q("a * b - c", a=a, b=b, c=a * b).any()
