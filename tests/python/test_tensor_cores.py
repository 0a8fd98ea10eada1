"""Products on NVIDIA's tensor cores: their accuracy, and the fallback where they do not work."""

import ctypes as c

import numpy as np
import pytest
from binding import Context, declare, lib

TUNINGS = {"mma": "tensor_cores=2", "wgmma on panels": "tensor_cores=3"}
TERMS = "wgmma on terms"
COARSE_PRODUCTS = 128
ROWS, DEPTH, COLUMNS = 260, 392, 264
UNIT = 2.0**-24

declare("qn_explain_begin", None, c.c_void_p)
declare("qn_explain_end", c.c_char_p, c.c_void_p)
declare("qn_open_with", c.c_void_p, c.c_void_p)


class DeviceInfo(c.Structure):
    _fields_ = [("size", c.c_size_t), ("facts", c.c_uint64 * 7), ("name", c.c_char * 256)]


class Options(c.Structure):
    _fields_ = [
        ("size", c.c_size_t),
        ("texts", c.c_char_p * 2),
        ("limits", c.c_uint64 * 2),
        ("flags", c.c_uint32),
        ("without", c.c_uint32),
    ]


def is_hopper(q):
    info = DeviceInfo(size=c.sizeof(DeviceInfo))
    declare("qn_context_device", c.c_int, c.c_void_p, c.c_void_p)(q.pointer, c.byref(info))
    return any(name in info.name for name in (b"H100", b"H200", b"H800"))


def explained(q, formula, **values):
    lib.qn_explain_begin(q.pointer)
    found = q(formula, **values)
    return found, lib.qn_explain_end(q.pointer).decode().partition("/* ----")[0]


class Cores:
    """Computes formulas, and fails if the instruction was passed over."""

    def __init__(self, q, instruction, is_coarse=False):
        self.q, self.instruction, self.is_coarse = q, instruction, is_coarse

    def __call__(self, formula, **values):
        found, plan = explained(self.q, formula, **values)
        bits = np.finfo(found.dtype).bits
        instruction = "mma" if bits == 64 else self.instruction
        is_expected = instruction != "mma" or bits != 32 or self.is_coarse
        assert (f"tensor cores ({instruction}) multiply" in plan) == is_expected, plan
        return found


def open_cores(instruction):
    q = Context(TUNINGS.get(instruction, "tensor_cores=4"))
    if not is_hopper(q):
        q.close()
        pytest.skip("the device is no NVIDIA Hopper")
    yield Cores(q, instruction)
    q.close()


@pytest.fixture(scope="module", params=TUNINGS)
def cores(request):
    yield from open_cores(request.param)


@pytest.fixture(scope="module", params=["wgmma on panels", TERMS])
def split(request):
    """The paths that split float32 into terms."""
    yield from open_cores(request.param)


def normal(shape, dtype="float32", seed=0):
    rng = np.random.default_rng([seed, *shape])
    values = rng.standard_normal(shape)
    if np.dtype(dtype).kind == "c":
        values = values + 1j * rng.standard_normal(shape)
    return values.astype(dtype)


def widen(a):
    return a.astype(np.result_type(a, np.float64))


def relative_error(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


def plain_product(a, b):
    """One multiply-add after another, in float32."""
    total = np.zeros((len(a), b.shape[1]), np.float32)
    for k in range(len(b)):
        total = (total + np.outer(widen(a[:, k]), b[k])).astype(np.float32)
    return total


def assert_as_accurate_as_plain(found, a, b):
    """Each result's error counts against the sum of its own terms' magnitudes."""
    exact, scale = widen(a) @ widen(b), np.abs(widen(a)) @ np.abs(widen(b)) + 2.0**-126
    ours, plain = (np.abs(x - exact) / scale for x in (found, plain_product(a, b)))
    assert ours.max() <= max(plain.max(), 16 * UNIT)
    assert ours.mean() <= max(plain.mean(), 2 * UNIT)


ALLOWED = {
    "float16": 4e-4,
    "float32": 7e-7,
    "complex64": 7e-7,
    "float64": 4e-15,
    "complex128": 4e-15,
}


LAYOUTS = [
    ("a @ b", (ROWS, DEPTH), (DEPTH, COLUMNS)),
    ("a.mT @ b.mT", (2, 1, 75, 131), (3, 133, 75)),
    ("a[::-1, 1::2] @ b[:, 3:]", (129, 70), (35, 261)),
    ("a.T @ b", (4100, 64), (4100, 132)),
    ("a @ b.T", (128, 36), (132, 36)),
]


def check_layout(cores, dtype, formula, left, right):
    a, b = normal(left, dtype), normal(right, dtype)
    expected = eval(formula, {"a": widen(a), "b": widen(b)})
    found = cores(formula, a=a, b=b)
    assert (found.dtype, found.shape) == (a.dtype, expected.shape)
    assert relative_error(found, expected) < ALLOWED[dtype]


@pytest.mark.parametrize("dtype", ALLOWED)
@pytest.mark.parametrize(("formula", "left", "right"), LAYOUTS[:3])
def test_types(cores, dtype, formula, left, right):
    check_layout(cores, dtype, formula, left, right)


@pytest.mark.parametrize(("formula", "left", "right"), LAYOUTS)
def test_layouts(split, formula, left, right):
    check_layout(split, "float32", formula, left, right)


def test_fused_work(split):
    a, b, bias = normal((ROWS, DEPTH)), normal((DEPTH, 64)), normal((64,))
    found = split("tanh((a * a) @ b / 64 + bias)", a=a, b=b, bias=bias)
    assert relative_error(found, np.tanh(widen(a * a) @ b / 64 + bias)) < 1e-6


def test_ordinary_numbers_are_split(split):
    """Plain sums of this depth have twice the error, so this sees a split that never serves."""
    a, b = normal((128, 2000)), normal((2000, 128))
    assert relative_error(split("a @ b", a=a, b=b), widen(a) @ b) < 5e-7


def powers(rng, least, most, shape):
    return (10.0 ** rng.uniform(least, most, shape)).astype(np.float32)


def graded_depth(rng, a, b):
    scales = powers(rng, -15, 15, DEPTH)
    return a * scales, b / scales[:, None]


def large_meet_zeros(rng, a, b):
    a[:, 7] *= 1e15
    b[7] = 0
    return a, b


HARD_INPUTS = {
    "positive": lambda rng, a, b: (np.abs(a), np.abs(b)),
    "graded lines": lambda rng, a, b: (
        a * powers(rng, -15, 15, (ROWS, 1)),
        b * powers(rng, -15, 15, COLUMNS),
    ),
    "wide rows": lambda rng, a, b: (a * powers(rng, -15, 15, a.shape), b),
    "wide on both sides": lambda rng, a, b: (
        a * powers(rng, -15, 15, a.shape),
        b * powers(rng, -15, 15, b.shape),
    ),
    "graded depth": graded_depth,
    "large values meet zeros": large_meet_zeros,
    "a few tiny values": lambda rng, a, b: (np.where(rng.random(a.shape) < 0.01, a * 1e-20, a), b),
    "tiny by huge": lambda rng, a, b: (a * np.float32(1e-37), b * np.float32(1e36)),
    "denormal": lambda rng, a, b: (a * np.float32(1e-41), b * np.float32(1e30)),
    "nearly overflowing": lambda rng, a, b: (a / np.abs(a).max() * np.finfo("f4").max, b / 1000),
    "triangular": lambda rng, a, b: (np.tril(a), np.triu(b)),
}


@pytest.mark.parametrize("kind", HARD_INPUTS)
def test_hard_inputs(split, kind):
    a, b = normal((ROWS, DEPTH)), normal((DEPTH, COLUMNS))
    a, b = HARD_INPUTS[kind](np.random.default_rng(3), a, b)
    assert_as_accurate_as_plain(split("a @ b", a=a, b=b), a, b)


@pytest.mark.parametrize(("left_bits", "right_bits"), [(7, 7), (14, 1), (1, 14)])
def test_whole_numbers_are_exact(split, left_bits, right_bits):
    rng = np.random.default_rng(4)
    a = rng.integers(0, 2**left_bits, (ROWS, DEPTH)).astype(np.float32)
    b = rng.integers(0, 2**right_bits, (DEPTH, COLUMNS)).astype(np.float32)
    np.testing.assert_array_equal(split("a @ b", a=a, b=b), widen(a) @ b)


def test_single_terms_are_exact(split):
    a = normal((ROWS, DEPTH))
    np.testing.assert_array_equal(split("a @ b", a=a, b=np.eye(DEPTH, dtype="f4")), a)
    a = np.random.default_rng(5).integers(2048, 4096, (ROWS, DEPTH)).astype(np.float32)
    np.testing.assert_array_equal(split("a @ b", a=a, b=np.diag(a[0])), a * a[0])


def check_infinities_and_nan(cores, dtype):
    a, b = normal((ROWS, DEPTH), dtype), normal((DEPTH, COLUMNS), dtype)
    a[3, 5], a[140, 391], b[5, 9], b[20, 263] = np.inf, np.nan, 0, -np.inf
    with np.errstate(invalid="ignore"):
        expected = widen(a) @ widen(b)
    found = cores("a @ b", a=a, b=b)
    np.testing.assert_allclose(found, expected, atol=0.05 if dtype == "float16" else 1e-4)


@pytest.mark.parametrize("dtype", ["float16", "float64"])
def test_infinities_and_nan(cores, dtype):
    check_infinities_and_nan(cores, dtype)


def test_infinities_and_nan_are_not_split(split):
    check_infinities_and_nan(split, "float32")


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
def test_coarse_products(cores, dtype, monkeypatch):
    monkeypatch.setenv("QUERN_TUNE", TUNINGS[cores.instruction])
    q = Context.__new__(Context)
    q.pointer = lib.qn_open_with(c.byref(Options(c.sizeof(Options), flags=COARSE_PRODUCTS)))
    a, b = normal((ROWS, DEPTH), dtype), normal((DEPTH, COLUMNS), dtype) * np.float32(1e20)
    a[200, 0] = np.nan
    found = Cores(q, cores.instruction, is_coarse=True)("a @ b", a=a, b=b)
    q.close()
    assert np.isnan(found[200]).all()
    assert 1e-5 < relative_error(found[:200], widen(a[:200]) @ b) < 5e-4


def test_plain_kernel_takes_over():
    q = Context("chunks=0,vector_bytes=16,tensor_cores=3")
    if is_hopper(q):
        q.close()
        pytest.skip("the tensor cores work on this device")
    a, b = normal((128, 20), "float16"), normal((20, 128), "float16")
    found, plan = explained(q, "a @ b", a=a, b=b)
    q.close()
    assert "tensor cores (wgmma on panels) are passed over" in plan
    assert "tensor cores (wgmma on panels) multiply" not in plan
    assert relative_error(found, widen(a) @ b) < ALLOWED["float16"]
