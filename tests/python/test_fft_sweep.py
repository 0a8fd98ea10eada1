"""Quern's own transforms, for every kind of length, axis and option, in both kernel shapes."""

import os

import numpy as np
import pytest
from binding import Context, QuernError
from signals import check_signal, needs, noise

TUNINGS = {"lanes": "chunks=1", "groups": "chunks=0,group_size=16"}


@pytest.fixture(scope="module", params=TUNINGS)
def shaped(request):
    context = Context(TUNINGS[request.param])
    yield context
    context.close()


@pytest.mark.parametrize("length", [*range(1, 10), 16, 25, 31, 34, 37, 74, 77, 256])
def test_lengths(shaped, length):
    check_signal(shaped, "fft(z)", z=noise("complex64", length))
    check_signal(shaped, "ifft(z)", z=noise("complex64", length))
    check_signal(shaped, "rfft(x)", x=noise("float32", length))
    check_signal(shaped, "irfft(z, n)", z=noise("complex64", length // 2 + 1), n=length)


@pytest.mark.parametrize("length", [12, 630])
def test_double_precision(shaped, length):
    needs(shaped, "float64")
    check_signal(shaped, "ifft(z)", z=noise("complex128", length))
    check_signal(shaped, "rfft(x)", x=noise("float64", length))


def test_roots_from_two_tables(q):
    check_signal(q, "rfft(x)", x=noise("float32", 8400))


@pytest.mark.parametrize(
    "formula",
    [
        "fft(z, axis=0)",
        "ifft(z, axis=1)",
        "fft(z, 3)",
        "fft(z, 37, 1)",
        "fft2(z)",
        "ifft2(z, (4, 8), (2, 0))",
        "fftn(z)",
        "fftn(z, (-1, 2), (0, 1))",
        "fftn(z, axes=(1, 1))",
        "fftn(z, axes=())",
        "ifftn(z.T[::-1])",
        "rfft(z.real, axis=0)",
        "rfft2(z.imag)",
        "rfftn(z.real, (4, 8), (2, 1))",
        "irfft(z)",
        "irfft(z, 5, 1)",
        "irfft(z, 20)",
        "irfft2(z)",
        "irfftn(z, (4, 7), (2, 0))",
        "irfftn(z, (-1, -1), (0, 1))",
        "fft(z[:0])",
        "rfft(z.real[:, :0], 4, 1)",
        "fft(broadcast_to(z[0, 0], (3, 6)))",
    ],
)
def test_axes_and_sizes(q, formula):
    check_signal(q, formula, z=noise("complex64", 3, 5, 6))


def test_strided_axes(shaped):
    check_signal(shaped, "ifftn(z)", z=noise("complex64", 3, 5, 6))
    check_signal(shaped, "fft(z, axis=1)", z=noise("complex64", 2, 480, 2))


@pytest.mark.parametrize("norm", ["backward", "ortho", "forward"])
@pytest.mark.parametrize("call", ["fft2(z", "ifft2(z", "rfft2(z.real", "irfft2(z", "irfft(z, 37"])
def test_norms(q, call, norm):
    check_signal(q, f"{call}, norm='{norm}')", z=noise("complex64", 3, 4))


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int32", "float16", "float32"])
def test_types(q, dtype):
    x = np.arange(6).astype(dtype)
    check_signal(q, "fft(x)", x=x)
    if dtype != "bool":
        check_signal(q, "irfft(x)", x=x)


@pytest.mark.parametrize(
    "formula",
    [
        "fftshift(x)",
        "ifftshift(x)",
        "fftshift(x.T, 1)",
        "ifftshift(x + 1, (0, -1))",
        "fftshift(x[:0])",
        "fftshift(x[0, 0, :1])",
        "fftfreq(8)",
        "fftfreq(7, 0.25)",
        "rfftfreq(8, d=3)",
        "rfftfreq(1)",
    ],
)
def test_frequencies(q, formula):
    check_signal(q, formula, x=noise("float32", 3, 4, 5))


def test_a_nan_stays_in_its_line(shaped):
    x = noise("float32", 3, 8)
    x[1, 2] = np.nan
    assert np.isnan(shaped("rfft(x)", x=x)).any(1).tolist() == [False, True, False]


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("fft(x, 0)", "length 0"),
        ("fft(x, -2)", "length -2"),
        ("fft(x[:0])", "length 0"),
        ("irfft(x[:1])", "length 0"),
        ("fft(x, axis=1)", "axis 1"),
        ("fft2(x)", "axis -2"),
        ("fft(x[0])", "axis -1"),
        ("rfftn(x[0])", "at least one axis"),
        ("rfft(x * 1j)", "complex64"),
        ("fftn(x, (2, 2), 0)", "2 lengths for 1 axes"),
        ("fft(x, norm='none')", "backward|ortho|forward"),
        ("fft(x, 2**61)", "elements"),
        ("fft(x, 2**50 + 1)[0]", "memory"),
        ("fftshift(x, 2)", "axis 2"),
        ("fftfreq(0)", "no frequencies"),
        ("fftfreq(4, dtype=int32)", "float type"),
    ],
)
def test_refusals(q, formula, words):
    with pytest.raises(QuernError, match=words):
        q(formula, x=noise("float32", 4))


@pytest.mark.parametrize(
    ("dtype", "shape", "axis"),
    [
        ("complex64", (17, 256), 1),
        ("complex64", (128, 35), 0),
        ("complex64", (700, 8), 1),
        ("complex64", (2, 16, 130), 1),
        ("complex64", (8192,), 0),
        ("complex64", (33, 512, 2), 1),
        ("complex64", (33, 1020), 1),
        ("complex128", (2048, 4), 0),
    ],
)
def test_kernels_for_one_length(strided, dtype, shape, axis):
    """From a few thousand elements on, a GPU's kernel keeps its butterflies in registers."""
    needs(strided, "complex128")
    direction = "ifft" if len(shape) + axis == 2 else "fft"
    check_signal(strided, f"{direction}(z, axis={axis})", z=noise(dtype, *shape))


@pytest.mark.parametrize(("shape", "axis"), [((2048, 8), 0), ((2, 4096), 1), ((1200, 28), 0)])
def test_a_tile_larger_than_local_memory(shape, axis):
    context = Context("chunks=0,group_size=256")
    check_signal(context, f"ifft(z, axis={axis})", z=noise("complex64", *shape))
    launches = context.stats().launches
    context.close()
    if "OCLGRIND_LOG" not in os.environ:
        pytest.skip("only Oclgrind takes such tiles with so few lines")
    assert launches == 1


@pytest.mark.parametrize(
    ("dtype", "shape", "axis"),
    [("complex64", (257, 128), 1), ("complex64", (64, 515), 0), ("complex128", (32768,), 0)],
)
def test_vector_kernels_for_one_length(dtype, shape, axis):
    context = Context("chunks=1")
    needs(context, dtype)
    check_signal(context, f"ifft(z, axis={axis})", z=noise(dtype, *shape))
    context.close()
