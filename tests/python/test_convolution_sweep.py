"""Convolution and correlation in every mode, boundary, type and method."""

import numpy as np
import pytest
from binding import DTYPES, Context, QuernError
from oracle import sample
from signals import check_signal, needs, noise

TUNINGS = {"lanes": "chunks=1", "teams": "chunks=0,group_size=4"}
MODES = ["full", "same", "valid"]


@pytest.fixture(scope="module", params=TUNINGS)
def shaped(request):
    context = Context(TUNINGS[request.param])
    yield context
    context.close()


@pytest.mark.parametrize("method", ["direct", "fft"])
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("name", ["convolve", "correlate"])
def test_vectors(q, name, mode, method):
    for first, second in [(1, 1), (9, 4), (4, 9), (3, 8), (6, 6), (70, 3)]:
        a, v = noise("complex64", first), noise("complex64", second, seed=1)
        check_signal(q, f"{name}(a, v, '{mode}', method='{method}')", a=a, v=v)


@pytest.mark.parametrize("boundary", ["'fill'", "'fill', 2.5", "'wrap'", "'symm'"])
@pytest.mark.parametrize(
    ("name", "mode"),
    [
        ("convolve2d", "full"),
        ("convolve2d", "same"),
        ("correlate2d", "same"),
        ("correlate2d", "valid"),
    ],
)
def test_images(shaped, name, mode, boundary):
    for image, taps, method in [
        ((5, 7), (3, 4), "direct"),
        ((2, 3), (7, 8), "direct"),
        ((3, 4, 3), (2, 3), "direct"),
        ((3, 4, 2), (2, 3), "fft"),
    ]:
        a, v = noise("float32", *image), noise("float32", *taps, seed=1)
        check_signal(shaped, f"{name}(a, v, '{mode}', {boundary}, method='{method}')", a=a, v=v)


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
@pytest.mark.parametrize("image", [(4, 150), (3, 50, 3), (2, 5, 20)])
def test_wide_images(shaped, image, dtype):
    a, v = noise(dtype, *image), noise(dtype, 2, 3, seed=1)
    check_signal(shaped, "correlate2d(a, v, 'same', 'symm')", a=a, v=v)
    check_signal(shaped, "convolve2d(a[::-1], v.T)", a=a, v=v)


@pytest.mark.parametrize("dtype", DTYPES)
def test_types(q, dtype):
    needs(q, dtype)
    rng = np.random.default_rng(3)
    check_signal(q, "convolve(a, v)", a=sample(rng, dtype, 20), v=sample(rng, dtype, 5))


def test_types_mix_and_integers_wrap(q):
    image = np.random.default_rng(4).integers(0, 256, (4, 5), np.uint8)
    check_signal(q, "convolve2d(a, v)", a=image, v=noise("float32", 2, 2))
    check_signal(q, "convolve2d(a, a)", a=image)
    check_signal(q, "convolve(2, [1.5, 2])")


def test_a_large_filter(shaped):
    a, v = noise("float32", 6, 8), noise("float32", 5, 7, seed=1)
    check_signal(shaped, "correlate2d(a, v, 'full', 'symm')", a=a, v=v)


def test_a_long_filter_with_few_results(q):
    a, v = noise("float32", 4100), noise("float32", 4098, seed=1)
    check_signal(q, "correlate(a, v)", a=a, v=v)
    check_signal(q, "convolve(v, a, 'valid')", a=a, v=v)


@pytest.mark.parametrize("mode", MODES)
def test_fftconvolve(q, mode):
    needs(q, "float64")
    for dtype, first, second, axes in [
        ("float32", (9,), (4,), None),
        ("complex64", (4,), (9,), None),
        ("float32", (3, 4, 5), (2, 1, 4), None),
        ("float32", (1, 6), (3, 3), 1),
        ("float32", (1,), (3,), None),
        ("int32", (5,), (2,), None),
    ]:
        a, v = noise(dtype, *first), noise(dtype, *second, seed=1)
        check_signal(q, f"fftconvolve(a, v, '{mode}', {axes})", a=a, v=v)


def test_an_infinity_meets_no_padding(shaped):
    v = np.float32([1, np.inf, 2])
    check_signal(shaped, "convolve(a, v)", a=np.ones(5, np.float32), v=v)


def test_vectors_take_a_boundary(q):
    found = q("convolve(a, [1, 1, 1], 'same', 'wrap')", a=np.int32([1, 2, 4, 8]))
    assert found.tolist() == [11, 7, 14, 13]


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("convolve(a, a)", "two vectors"),
        ("convolve(a[0], a[0, :0])", "empty"),
        ("convolve2d(a[0], a)", "two or three axes"),
        ("convolve2d(a, a.T, 'valid')", "inside the other"),
        ("convolve2d(a, a, 'half')", "full|same|valid"),
        ("convolve2d(a, a, boundary='edge')", "fill|wrap|symm"),
        ("convolve2d(a, a, fillvalue=300)", "300.* does not fit uint8"),
        ("convolve2d(a, a, method='fft')", "not exact"),
        ("fftconvolve(a, a[0])", "same number of axes"),
        ("fftconvolve(a, a.T, axes=0)", "do not broadcast along axis 1"),
        ("fftconvolve(a, a.T, 'valid')", "inside the other"),
    ],
)
def test_refusals(q, formula, words):
    with pytest.raises(QuernError, match=words):
        q(formula, a=np.ones((2, 3), np.uint8))
