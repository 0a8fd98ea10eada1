"""Each operator of models, with its options and types, against LiteRT's reference kernels."""

import ctypes as c
import itertools

import numpy as np
import pytest
from binding import Array, lib
from models import assert_matches, check, in_litert, in_quern, load
from routines import Routine

# The import above skips this module where LiteRT, which these need, is not installed.
# isort: split
from flatbuffers import flexbuffers
from model_writer import Writer

SAME, VALID = 0, 1
BYTES = ["uint8", "int8"]


@pytest.fixture(params=["float32", *BYTES])
def w(request):
    return Writer(request.param)


def window(padding, strides, activation, dilations=None):
    fields = {"padding": padding, "strideH": strides[0], "strideW": strides[1]}
    if dilations:
        fields |= {"dilationHFactor": dilations[0], "dilationWFactor": dilations[1]}
    return fields | {"fusedActivationFunction": activation}


WINDOWS = [
    ((3, 3), window(SAME, (1, 1), 0, (1, 1))),
    ((2, 3), window(SAME, (2, 3), 3, (2, 1))),
    ((4, 1), window(VALID, (1, 2), 1, (1, 3))),
    ((3, 3), window(VALID, (2, 2), 2, (2, 2))),
]


def test_convolution(shaped, w):
    x = w.input(2, 6, 7, 4)
    for (size, fields), depth in zip(WINDOWS, [4, 4, 2, 4], strict=True):
        depth = 4 if w.dtype == np.uint8 else depth  # LiteRT has no groups for uint8
        inputs = [x, *w.weights(x, (4, *size, depth))]
        w.add("CONV_2D", inputs, w.tensor(steps=w.steps(0.15)), "Conv2D", **fields)
    check(shaped, w)


def test_depthwise_convolution(shaped, w):
    x = w.input(2, 6, 7, 4)
    for (size, fields), times in zip(WINDOWS, [1, 3, 1, 2], strict=True):
        inputs = [x, *w.weights(x, (1, *size, 4 * times), axis=3)]
        result = w.tensor(steps=w.steps(0.1))
        w.add(
            "DEPTHWISE_CONV_2D", inputs, result, "DepthwiseConv2D", depthMultiplier=times, **fields
        )
    check(shaped, w)


def test_transposed_convolution(q, w):
    x = w.input(1, 3, 4, 2)
    for size, sides, fields in [
        ((3, 3), (6, 8), window(SAME, (2, 2), 0)),
        ((4, 2), (5, 12), window(SAME, (2, 3), 1)),
        ((2, 3), (9, 6), window(VALID, (3, 1), 0)),
    ]:
        weights, bias = w.weights(x, (3, *size, 2))
        inputs = [w.integers([1, *sides, 3]), weights, x] + [bias] * (size[0] > 2)
        w.add("TRANSPOSE_CONV", inputs, w.tensor(steps=w.steps(0.1)), "TransposeConv", **fields)
    check(q, w)


def test_fully_connected(q, w):
    x = w.input(2, 3, 10)
    for keeps, depth in [(True, 10), (False, 30), (False, 5)]:
        weights, bias = w.weights(x, (7, depth))
        inputs, result = [x, weights, bias if keeps else -1], w.tensor(steps=w.steps(0.15))
        fields = {"keepNumDims": keeps, "fusedActivationFunction": int(keeps)}
        w.add("FULLY_CONNECTED", inputs, result, "FullyConnected", **fields)
    check(q, w)


@pytest.mark.parametrize("name", ["CONV_2D", "FULLY_CONNECTED"])
def test_ties_and_extreme_factors(shaped, name):
    """A sixth is no double, so only its rounded product with 3 is a tie."""
    w = Writer("int8")
    x = w.input(256, 1, 1, 1, steps=(1, 0), values=np.arange(-128, 128))
    for scale in [2, 4, 6, 10, 14, 22, 98, 2**-10, 1e-3, 1e9, 1e12]:
        shape = [1, 1, 1, 1] if name == "CONV_2D" else [1, 1]
        inputs = [x, w.tensor(shape, steps=(1, 0), values=1), w.tensor([1], "int32", (1, 0), 0)]
        result = w.tensor(steps=(scale, 3))
        if name == "CONV_2D":
            w.add(name, inputs, result, "Conv2D", **window(VALID, (1, 1), 0))
        else:
            w.add(name, inputs, result, "FullyConnected")
    check(shaped, w)


@pytest.mark.parametrize("name", ["AVERAGE_POOL_2D", "MAX_POOL_2D"])
def test_pooling(q, w, name):
    x = w.input(2, 6, 7, 3)
    for size, fields in [
        ((2, 2), window(VALID, (2, 2), 0)),
        ((3, 4), window(SAME, (2, 1), 1)),
        ((6, 7), window(VALID, (1, 1), 2)),
    ]:
        w.add(name, [x], w.like(x), "Pool2D", filterHeight=size[0], filterWidth=size[1], **fields)
    check(q, w)


def test_arithmetic(q, w):
    a, b, row = w.input(1, 8, 8, 8), w.input(1, 8, 8, 8), w.constant(1, 1, 8)
    for name in ["Add", "Sub", "Mul"] + ["Div"] * (w.dtype == np.float32):
        w.add(name.upper(), [a, b], w.tensor(steps=w.steps(0.06)), name)
        w.add(name.upper(), [row, a], None, name, fusedActivationFunction=3)
    w.add("PRELU", [a, row])
    if w.dtype != np.uint8:
        w.add("SQUARED_DIFFERENCE", [a, b], w.tensor(steps=w.steps(0.2)))
    other = w.input(8, 1, steps=w.steps_of(a))
    w.add("MAXIMUM", [a, other], w.like(a))
    w.add("MINIMUM", [a, other], w.like(a))
    check(q, w)


@pytest.mark.parametrize("dtype", BYTES)
def test_sums_of_steps_that_tie(q, dtype):
    w = Writer(dtype)
    a, b = w.input(600, steps=(0.5, 7)), w.input(600, steps=(0.25, 90))
    for name in ["Add", "Sub", "Mul"]:
        w.add(name.upper(), [a, b], w.tensor(steps=(32 if name == "Mul" else 1, 60)), name)
    check(q, w)


def test_activations(q, w):
    least = 0 if w.dtype == np.uint8 else -128
    for scale in [0.03] if w.dtype == np.float32 else [0.004, 0.03, 0.7]:
        values = np.linspace(-9, 9, 256) if w.dtype == np.float32 else least + np.arange(256)
        x = w.input(256, steps=w.steps(scale), values=values)
        for name in ["RELU", "RELU6", "RELU_N1_TO_1", "RELU_0_TO_1", "HARD_SWISH"]:
            w.add(name, [x], w.tensor(steps=w.steps(scale)))
        w.add("LEAKY_RELU", [x], w.tensor(steps=w.steps(scale)), "LeakyRelu", alpha=0.2)
        w.add("LOGISTIC", [x], w.tensor(steps=(1 / 256, least)))
        w.add("TANH", [x], w.tensor(steps=(1 / 128, least + 128)))
    if w.dtype == np.float32:
        positive = w.add("EXP", [w.add("NEG", [w.add("ABS", [x])])])
        w.add("RSQRT", [w.add("SQRT", [positive])])
    check(q, w)


def test_softmax(q, w):
    x = w.input(3, 2, 20)
    for beta in (1, 0.4):
        result = w.tensor(steps=(1 / 256, 0 if w.dtype == np.uint8 else -128))
        w.add("SOFTMAX", [x], result, "Softmax", beta=beta)
    check(q, w, steps=1)


def test_reductions(q, w):
    x = w.input(2, 5, 3, 6)
    for axes, keeps in [([1, 2], True), ([-1], False), ([0, 2, 2], False)]:
        inputs = [x, w.integers(axes)]
        w.add("MEAN", inputs, None, "Reducer", keepDims=keeps)
        w.add("MEAN", inputs, w.like(x), "Reducer", keepDims=keeps)
        w.add("SUM", inputs, w.tensor(steps=w.steps(0.2)), "Reducer", keepDims=keeps)
    w.add("REDUCE_MAX", inputs, w.like(x), "Reducer")
    w.add("REDUCE_MIN", inputs, w.like(x), "Reducer")
    w.add("ARG_MAX", [x, w.integers(3)], w.tensor(dtype="int64"), "ArgMax", outputType=4)
    w.add("ARG_MIN", [x, w.integers([-3])], w.tensor(dtype="int32"), "ArgMin", outputType=2)
    check(q, w)


@pytest.mark.parametrize("dtype", BYTES)
def test_conversions(q, dtype):
    w = Writer(dtype)
    x, real = w.input(300), w.input(300, dtype="float32", values=np.arange(-150, 150) / 2)
    w.add("QUANTIZE", [real], w.tensor(steps=(1, 5)))
    w.add("QUANTIZE", [real], w.tensor(steps=w.steps(0.3)))
    for other in BYTES:
        w.add("QUANTIZE", [x], w.tensor(dtype=other))
    for stored in [
        x,
        w.constant(5, dtype="float16"),
        w.constant(2, 3),
        w.constant(2, 3, 2, steps=([0.1, 0.2, 0.3], 0), axis=1),
    ]:
        w.add("DEQUANTIZE", [stored], w.tensor(dtype="float32"))
    w.add("CAST", [x], w.tensor(dtype="float32"))
    w.add("CAST", [real], w.tensor(dtype="int32"))
    check(q, w)


@pytest.mark.parametrize("name", ["ResizeBilinear", "ResizeNearestNeighbor"])
def test_resizing(q, w, name):
    operator = "RESIZE_BILINEAR" if name == "ResizeBilinear" else "RESIZE_NEAREST_NEIGHBOR"
    x = w.input(2, 4, 7, 2)
    conventions = [{}, {"alignCorners": True}, {"halfPixelCenters": True}]
    for size, fields in itertools.product([(9, 13), (3, 2), (1, 14), (4, 7)], conventions):
        w.add(operator, [x, w.integers(size)], w.like(x), name, **fields)
    check(q, w)


def test_views(q, w):
    x = w.input(1, 4, 6, 8)
    for name, numbers, options, fields in [
        ("RESHAPE", [[3, -1, 2]], None, {}),
        ("RESHAPE", [], "Reshape", {"newShape": [-1, 48]}),
        ("SQUEEZE", [], "Squeeze", {}),
        ("SQUEEZE", [], "Squeeze", {"squeezeDims": [-4]}),
        ("EXPAND_DIMS", [-2], None, {}),
        ("TRANSPOSE", [[0, 3, 1, 2]], None, {}),
        ("SPACE_TO_DEPTH", [], "SpaceToDepth", {"blockSize": 2}),
        ("DEPTH_TO_SPACE", [], "DepthToSpace", {"blockSize": 2}),
        ("SLICE", [[0, 1, 2, 3], [1, -1, 3, 2]], None, {}),
    ]:
        w.add(name, [x, *map(w.integers, numbers)], w.like(x), options, **fields)
    for numbers, fields in [
        ([[0, 1, -1, 0], [1, 99, 0, -1], [1, 2, -2, 3]], {}),
        ([[0, 2, 3, 4], [0, 1, 0, 6], [1, -1, -1, 1]], {"beginMask": 10, "endMask": 5}),
        ([[0, -2, 1, 0], [1, 0, 3, 8], [1, 1, 1, 1]], {"shrinkAxisMask": 3}),
        ([[0, 0, 2], [0, 0, 5], [1, 1, 1]], {"ellipsisMask": 1, "newAxisMask": 2}),
        ([[0, 1, 2, 3], [1, 2, 2, 4], [1, 1, 1, 2]], {"offset": True}),
    ]:
        w.add("STRIDED_SLICE", [x, *map(w.integers, numbers)], w.like(x), "StridedSlice", **fields)
    w.add("SPLIT", [w.integers(2), x], [w.like(x) for _ in range(3)], "Split", numSplits=3)
    check(q, w)


def test_joining_and_padding(q, w):
    a = w.input(2, 3, 40)
    b = w.input(2, 3, 40, steps=w.steps_of(a))
    w.add("CONCATENATION", [a, b, a], w.like(a), "Concatenation", axis=-2)
    w.add("PACK", [a, b], w.like(a), "Pack", axis=1, valuesCount=2)
    if w.dtype == np.uint8:  # LiteRT rescales no other type
        w.add("CONCATENATION", [a, w.input(2, 3, 50)], None, "Concatenation", axis=2)
    widths = w.integers([[0, 1], [2, 0], [1, 3]])
    w.add("PAD", [a, widths], w.like(a))
    w.add("PADV2", [a, widths, w.constant(1, steps=w.steps_of(a))], w.like(a))
    for mode in (0, 1):
        w.add("MIRROR_PAD", [a, widths], w.like(a), "MirrorPad", mode=mode)
    check(q, w)


def test_a_shape_that_the_model_works_out(q):
    w = Writer()
    x = w.input(2, 3, 4)
    shape = w.add("SHAPE", [x], w.tensor(dtype="int32"), "Shape", outType=2)
    inputs = [shape, w.integers([1]), w.integers([2]), w.integers([1])]
    rows = w.add("STRIDED_SLICE", inputs, w.tensor(dtype="int32"), "StridedSlice", shrinkAxisMask=1)
    pair = w.add("PACK", [rows, w.integers(-1)], w.tensor([2], "int32"), "Pack", valuesCount=2)
    w.add("RESHAPE", [x, pair])
    check(q, w)


@pytest.mark.parametrize("dtype", ["float32", "uint8"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"nms_score_threshold": 2.1},
        {"max_classes_per_detection": 2, "num_classes": 4},
        {"use_regular_nms": True, "detections_per_class": 3},
        {"use_regular_nms": True, "nms_score_threshold": 2.1},
    ],
)
def test_detection(shaped, dtype, options):
    w = Writer(dtype)
    settings = {"max_detections": 8, "max_classes_per_detection": 1, "num_classes": 3}
    settings |= {"nms_score_threshold": 0.0, "nms_iou_threshold": 0.3}
    settings |= {"y_scale": 10.0, "x_scale": 8.0, "h_scale": 5.0, "w_scale": 4.0} | options
    anchors = w.rng.integers(40, 200, (30, 4)) / (255 if dtype == "float32" else 1)
    # Distinct scores, since LiteRT leaves the order of an anchor's equal classes open.
    scores = w.rng.permutation(120) * (2 if dtype == "uint8" else 0.0184)
    inputs = [w.input(1, 30, 6), w.input(1, 30, 4, steps=(0.0092, 0), values=scores)]
    inputs.append(w.tensor([30, 4], steps=(1 / 255, 0), values=anchors))
    results = [w.tensor(dtype="float32") for _ in range(4)]
    w.add("TFLite_Detection_PostProcess", inputs, results, custom=flexbuffers.Dumps(settings))
    expected = in_litert(w.contents(), w.inputs)
    rows = int(expected[3][0]) * settings["max_classes_per_detection"]
    assert rows > 0
    for result in expected[:3]:
        result[:, rows:] = 0  # LiteRT leaves these unset
    assert_matches(in_quern(shaped, w.contents(), w.inputs), expected)


def test_a_model_inside_a_routine(q):
    """The work after the model runs in its last kernel, and the routine outlives its handle."""
    w = Writer()
    x = w.input(1, 4, 4, 2)
    w.add("CONV_2D", [x, *w.weights(x, (4, 3, 3, 2))], None, "Conv2D", **window(SAME, (1, 1), 1))
    model = load(q, w.contents())

    def body(pixels):
        result = Array()
        q.check(lib.qn_model_run(model, c.byref(pixels), 1, c.byref(result), 1))
        return [q.lazy("2 * r + 1", r=result)]

    routine = Routine(q, body, 1, 1)
    routine.repeat(1, [q.upload(w.inputs[0])])
    lib.qn_model_free(model)
    values, launches = w.noise((1, 4, 4, 2), "float32"), q.stats().launches
    found = q.download(routine.repeat(1, [q.upload(values)])[0])
    assert q.stats().launches == launches + 1
    assert_matches([found], [2 * in_litert(w.contents(), [values])[0] + 1])
