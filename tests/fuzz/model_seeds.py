"""Small models, at least one for each way that operators check their operands."""

import importlib
import sys
from pathlib import Path

from flatbuffers import flexbuffers

sys.path.append(str(Path(__file__).resolve().parents[1] / "python"))
writing = importlib.import_module("model_writer")

STRIDES = {"strideH": 2, "strideW": 1}
DETECTION = dict.fromkeys(["y_scale", "x_scale", "h_scale", "w_scale", "nms_iou_threshold"], 0.5)
DETECTION |= {"max_detections": 2, "max_classes_per_detection": 1, "num_classes": 2}
X = "the model's input"
BLOCK = (1, 2, 2, 4)
MASKS = {"beginMask": 1, "endMask": 1, "ellipsisMask": 1, "newAxisMask": 8}

# The operator, its inputs, its kind of options and their fields. Among the inputs, a tuple is the
# shape of a constant, and a list holds integers.
OPERATIONS = [
    ("CONV_2D", [X, (2, 2, 2, 4)], "Conv2D", STRIDES),
    ("DEPTHWISE_CONV_2D", [X, (1, 2, 2, 8)], "DepthwiseConv2D", STRIDES),
    ("TRANSPOSE_CONV", [[1, 4, 2, 1], BLOCK, X], "TransposeConv", STRIDES),
    ("FULLY_CONNECTED", [X, (2, 4), [5, 6]], "FullyConnected", {"keepNumDims": True}),
    ("AVERAGE_POOL_2D", [X], "Pool2D", {"filterWidth": 2, "filterHeight": 2, **STRIDES}),
    ("ADD", [X, (4,)], "Add", {"fusedActivationFunction": 1}),
    ("PRELU", [X, X], None, {}),
    ("HARD_SWISH", [X], None, {}),
    ("LEAKY_RELU", [X], "LeakyRelu", {"alpha": 0.1}),
    ("SOFTMAX", [X], "Softmax", {"beta": 1}),
    ("QUANTIZE", [X], None, {}),
    ("DEQUANTIZE", [(2, 2)], None, {}),
    ("MEAN", [X, [1, 2]], "Reducer", {"keepDims": True}),
    ("ARG_MAX", [X, [3]], None, {}),
    ("RESIZE_BILINEAR", [X, [3, 5]], "ResizeBilinear", {"alignCorners": True}),
    ("CONCATENATION", [X, (1, 2, 2, 1)], "Concatenation", {"axis": 3}),
    ("PACK", [(), ()], "Pack", {}),
    ("PADV2", [X, [0, 1] * 4, ()], None, {}),
    ("RESHAPE", [X, [2, -1]], "Reshape", {"newShape": [16]}),
    ("SQUEEZE", [X], "Squeeze", {"squeezeDims": [0]}),
    ("EXPAND_DIMS", [X, [1]], None, {}),
    ("SHAPE", [X], None, {}),
    # Views of constants are worked out while the model is read, which tries their bounds.
    ("TRANSPOSE", [BLOCK, [3, 1, 0, 2]], None, {}),
    ("DEPTH_TO_SPACE", [BLOCK], "DepthToSpace", {"blockSize": 2}),
    ("SLICE", [BLOCK, [0, 1, 0, 2], [1, 1, -1, 2]], None, {}),
    ("STRIDED_SLICE", [BLOCK, [0, 3], [0, 0], [1, -2]], "StridedSlice", MASKS),
    ("SPLIT", [[3], BLOCK], "Split", {}),
]
RESULTS = {"QUANTIZE": "uint8", "DEQUANTIZE": "float32", "ARG_MAX": "int32", "SHAPE": "int32"}


def operand(w, given):
    if isinstance(given, list):
        return w.integers(given)
    if given == (2, 2, 2, 4):
        return w.constant(*given, steps=([0.1, 0.2], 0))
    return 0 if given is X else w.constant(*given)


def models():
    for dtype in ("float32", "int8"):
        for name, given, options, fields in OPERATIONS:
            w = writing.Writer(dtype)
            w.input(*BLOCK)
            inputs = [operand(w, each) for each in given]
            w.add(name, inputs, w.tensor(dtype=RESULTS.get(name)), options, **fields)
            yield w.contents()
        w = writing.Writer(dtype)
        inputs = [w.input(1, 2, 4), w.input(1, 2, 3), w.constant(2, 4)]
        results, options = [w.tensor() for _ in range(4)], flexbuffers.Dumps(DETECTION)
        w.add("TFLite_Detection_PostProcess", inputs, results, custom=options)
        yield writing.with_metadata(w, [127.5], [2], "a\nb\n")
