"""Convolution over channels, pooling and non-maximum suppression, against NumPy."""

import numpy as np
import pytest
from binding import QuernError
from numpy.lib.stride_tricks import sliding_window_view


def noise(dtype, *shape):
    rng = np.random.default_rng(sum(shape))
    if np.dtype(dtype).kind == "f":
        return rng.normal(size=shape).astype(dtype)
    limits = np.iinfo(dtype)
    return rng.integers(max(limits.min, -999), min(limits.max, 999), shape, dtype, endpoint=True)


def windows(images, size, stride, padding, dilation, fill):
    """The shape is (batch, rows, columns, channels, window's rows, window's columns)."""
    size, stride, dilation = (np.broadcast_to(v, 2) for v in (size, stride, dilation))
    span, sides = (size - 1) * dilation + 1, np.array(images.shape[1:3])
    if padding == "same":
        total = np.maximum((-(-sides // stride) - 1) * stride + span - sides, 0)
        pads = np.stack([total // 2, total - total // 2], 1)
    else:
        widths = np.atleast_1d(0 if padding == "valid" else padding)
        pads = np.repeat(widths, 4 // len(widths)).reshape(2, 2)
    padded = np.pad(images, [(0, 0), *pads, (0, 0)], constant_values=fill)
    every = sliding_window_view(padded, tuple(span), (1, 2))
    return every[:, :: stride[0], :: stride[1], :, :: dilation[0], :: dilation[1]]


def conv2d(images, filters, stride=1, padding="valid", dilation=1, groups=1):
    every = windows(images.astype(float), filters.shape[:2], stride, padding, dilation, 0)
    parts = zip(np.split(every, groups, 3), np.split(filters.astype(float), groups, 3), strict=True)
    return np.concatenate([np.einsum("nyxcij,ijco->nyxo", a, b) for a, b in parts], 3)


def keywords(options):
    return "".join(f", {name}={value!r}" for name, value in options.items())


CONVOLUTIONS = [
    ((2, 5, 6, 3), (3, 2, 3, 5), {}),
    ((1, 7, 5, 8), (1, 1, 8, 40), {"stride": 2}),
    ((2, 6, 7, 4), (3, 3, 4, 8), {"stride": (2, 1), "padding": "same", "dilation": (1, 2)}),
    ((1, 4, 4, 6), (2, 3, 2, 12), {"groups": 3, "padding": (0, 3, 2, 1)}),
    ((1, 2, 3, 100), (2, 2, 100, 4), {"padding": (1, 0)}),
    ((2, 5, 6, 8), (3, 3, 1, 8), {"groups": 8, "padding": "same", "stride": (1, 2)}),
    ((1, 7, 6, 3), (3, 3, 1, 9), {"groups": 3, "padding": 1, "dilation": 2}),
    ((1, 10, 11, 2), (10, 10, 1, 2), {"groups": 2}),
    ((1, 13, 12, 1), (1, 1, 1, 3), {}),
    ((1, 9, 9, 3), (3, 3, 3, 16), {"stride": 2, "padding": "same"}),
    ((1, 9, 8, 6), (1, 1, 6, 48), {}),
    ((1, 13, 35, 16), (3, 3, 1, 16), {"groups": 16, "padding": "same"}),
    (
        (2, 9, 19, 4),
        (3, 3, 1, 4),
        {"groups": 4, "padding": 9, "stride": (2, 4), "dilation": (3, 6)},
    ),
    (
        (1, 4, 90, 4),
        (3, 3, 1, 4),
        {"groups": 4, "padding": "same", "stride": (1, 60), "dilation": 7},
    ),
]


@pytest.mark.parametrize("dtype", ["float32", "uint8", "int8"])
@pytest.mark.parametrize(("images", "filters", "options"), CONVOLUTIONS)
def test_convolution(shaped, images, filters, options, dtype):
    x, w = noise(dtype, *images), noise(dtype, *filters)
    result, expected = shaped(f"conv2d(x, w{keywords(options)})", x=x, w=w), conv2d(x, w, **options)
    assert result.dtype == (dtype if dtype == "float32" else "int32")
    np.testing.assert_allclose(result, expected, 0, 1e-4 if dtype == "float32" else 0)


@pytest.mark.parametrize("depth", [999, 33_001])
def test_long_sums_of_bytes_are_exact(shaped, depth):
    """A CPU multiplies the first as integers, and the second, being too long, as floats."""
    x, w = np.full((1, 1, 1, depth), 255, np.uint8), np.full((1, 1, depth, 1), 255, np.uint8)
    assert shaped("conv2d(x, w)", x=x, w=w).item() == 255 * 255 * depth


@pytest.mark.parametrize(
    ("first", "second", "result"),
    [
        ("int8", "uint8", "int32"),
        ("uint8", "int8", "int32"),
        ("int16", "int8", "int32"),
        ("int64", "int32", "int64"),
        ("uint8", "float16", "float16"),
        ("float64", "float32", "float64"),
    ],
)
def test_convolution_types(shaped, first, second, result):
    if not shaped.has(result):
        pytest.skip(f"the device lacks {result}")
    x, w = noise(first, 4, 3, 4), noise(second, 2, 2, 4, 4)
    found, expected = shaped("conv2d(x, w)", x=x, w=w), conv2d(x[None], w)[0]
    assert found.dtype == result
    np.testing.assert_allclose(found, expected, {"float16": 1e-3}.get(result, 1e-12))


def test_work_before_and_after_a_convolution(shaped):
    x, w, b = noise("float32", 1, 4, 5, 4), noise("float32", 8, 3, 3, 4), noise("float32", 8)
    formula = "maximum(conv2d(2 * x[:, ::-1], transpose(w, (1, 2, 3, 0))) + b, 0)"
    expected = np.maximum(conv2d(2 * x[:, ::-1], w.transpose(1, 2, 3, 0)) + b, 0)
    np.testing.assert_allclose(shaped(formula, x=x, w=w, b=b), expected, 0, 1e-4)


def test_empty_operands(q):
    assert q("conv2d(ones((0, 3, 3, 2)), ones((2, 2, 2, 5)))").shape == (0, 2, 2, 5)
    assert q("conv2d(ones((3, 3, 0)), ones((3, 3, 0, 2)))").tolist() == [[[0, 0]]]
    assert q("max_pool2d(ones((0, 4, 4, 2)), 2)").shape == (0, 2, 2, 2)
    assert q("avg_pool2d(ones((0, 4, 2)), 2, padding='same')").shape == (0, 2, 2)
    assert q("non_max_suppression(ones((0, 4)), ones(0), 2)").tolist() == [-1, -1]


@pytest.mark.parametrize("dtype", ["float32", "int8"])
@pytest.mark.parametrize(
    ("size", "options"),
    [
        (2, {}),
        ((3, 2), {"stride": (2, 1), "padding": "same"}),
        (3, {"stride": 1, "padding": (2, 1, 0, 3), "dilation": 2}),
    ],
)
def test_pooling(q, size, options, dtype):
    x = noise(dtype, 2, 7, 6, 3)
    given = {"stride": size, "padding": "valid", "dilation": 1, **options}
    every = windows(x.astype(float), size, **given, fill=np.nan)
    largest = q(f"max_pool2d(x, {size}{keywords(options)})", x=x)
    assert largest.dtype == dtype
    np.testing.assert_array_equal(largest, np.nanmax(every, (4, 5)))
    means = q(f"avg_pool2d(x, {size}{keywords(options)})", x=x)
    np.testing.assert_allclose(means, np.nanmean(every, (4, 5)), 1e-6, 1e-6)


def suppress(boxes, scores, count, overlap, least):
    areas, picks = np.prod(boxes[:, 2:] - boxes[:, :2], 1), []
    for i in np.argsort(-scores, kind="stable"):
        low = np.maximum(boxes[picks, :2], boxes[i, :2])
        shared = np.prod(np.maximum(np.minimum(boxes[picks, 2:], boxes[i, 2:]) - low, 0), 1)
        if scores[i] >= least and not any(shared > overlap * (areas[picks] + areas[i] - shared)):
            picks.append(i)
    return (picks + [-1] * count)[:count]


@pytest.mark.parametrize(("count", "overlap", "least"), [(5, 0.5, 0), (40, 0.25, 3), (9, 0, -1)])
def test_suppression(shaped, count, overlap, least):
    rng = np.random.default_rng(count)
    corners = rng.integers(0, 8, (50, 2))
    boxes = np.hstack([corners, corners + rng.integers(0, 6, (50, 2))]).astype(np.float32)
    scores = rng.integers(0, 9, (3, 50)).astype(np.float32)
    scores[0, 7] = np.nan
    picks = shaped(f"non_max_suppression(b, s, {count}, {overlap}, {least})", b=boxes, s=scores)
    assert picks.dtype == np.int32
    assert picks.tolist() == [suppress(boxes, row, count, overlap, least) for row in scores]


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("conv2d(ones((4, 4)), w)", r"images have the shape .* not \(4, 4\)"),
        ("conv2d(x, ones((3, 3)))", "filters have the shape"),
        ("conv2d(x, w[:, :, :1])", "take 1 channels, but the images have 2"),
        ("conv2d(x, w, groups=3)", "3 groups do not divide"),
        ("conv2d(x, w, stride=0)", "stride takes a positive integer"),
        ("conv2d(x, w, dilation=2)", "spans 5 rows, but the padded image has only 4"),
        ("conv2d(x, w, padding=-1)", "padding must be from 0"),
        ("conv2d(x, w, padding=(1, 2, 3))", "padding takes"),
        ("conv2d(x * 1j, w)", "must be real"),
        ("max_pool2d(x, 2, padding=2)", "holds only padding"),
        ("non_max_suppression(ones((3, 4)), ones(2), 1)", r"not \(3, 4\) and \(2,\)"),
        ("non_max_suppression(ones((3, 4)), ones(3), 1, 2)", "from 0 to 1"),
    ],
)
def test_refusals(q, formula, message):
    with pytest.raises(QuernError, match=message):
        q(formula, x=np.ones((4, 4, 2), np.float32), w=np.ones((3, 3, 2, 2), np.float32))
