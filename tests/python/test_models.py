"""Whole models against their recorded answers, the C interface, and damaged or foreign files."""

import json
import shutil
import subprocess
import zlib

import numpy as np
import pytest
from binding import BUILD, QuernError, lib, quern
from emulation import emulated
from models import assert_matches, describe, in_litert, in_quern, load, run

# The import above skips this module where LiteRT, which these need, is not installed.
# isort: split
from model_writer import Writer, packed, schema

SAMPLES = [
    "mobilenet_v2_1.0_224_inat_bird_quant",
    "tf2_mobilenet_v2_1.0_224_ptq",
    "mobilenet_v1_0.25_128_quant",
    "pretrainedResnet_quant",
    "pretrainedResnet",
    "coco_ssd_mobilenet_v1_1.0_quant_2018_06_29",
    "face_detection_short_range",
    "deeplabv3_mnv2_pascal_quant",
]


@pytest.fixture
def folder(shared):
    return shared / "data" / "models"


def expected_of(folder, name):
    return json.loads((folder / "expected.json").read_text())["models"][f"{name}.tflite"]


@pytest.mark.parametrize("name", SAMPLES)
def test_sample_models(q, folder, name):
    expected = expected_of(folder, name)
    model = load(q, (folder / "models" / f"{name}.tflite").read_bytes())
    for case in expected["cases"]:
        arrays = np.load(folder / case["arrays"])
        answers = [arrays[f"output{i}"] for i in range(len(expected["outputs"]))]
        steps = int("SOFTMAX" in expected["operators"])
        assert_matches(run(q, model, [arrays["input"]]), answers, steps)
    lib.qn_model_free(model)


@pytest.mark.parametrize("name", SAMPLES[:2])
def test_every_layer_has_its_checksum(q, folder, name):
    """The softmax would hide a small error, so each operation's result is made an output."""
    case = expected_of(folder, name)["cases"][0]
    model = schema.ModelT.InitFromPackedBuf((folder / "models" / f"{name}.tflite").read_bytes())
    graph, codes = model.subgraphs[0], model.operatorCodes
    kinds = [codes[operation.opcodeIndex].deprecatedBuiltinCode for operation in graph.operators]
    graph.operators = graph.operators[: kinds.index(schema.BuiltinOperator.SOFTMAX)]
    graph.outputs = [operation.outputs[0] for operation in graph.operators]
    results = in_quern(q, packed(model), [np.load(folder / case["arrays"])["input"]])
    checksums = [f"{zlib.crc32(result.tobytes()):08x}" for result in results]
    assert checksums == case["operator_output_crc32"].split()[: len(results)]


def test_a_model_describes_itself(q, folder):
    model = load(q, (folder / "models" / f"{SAMPLES[5]}.tflite").read_bytes())
    pixels = describe(q, lib.qn_model_input_info, model, 0)
    assert pixels.name == b"normalized_input_image_tensor"
    assert pixels.shape.dims[: pixels.shape.rank] == [1, 300, 300, 3]
    assert (pixels.scale, pixels.zero_point) == (1 / 128, 128)
    assert (pixels.normalization_count, pixels.mean[0], pixels.std[0]) == (1, 127.5, 127.5)
    outputs = [describe(q, lib.qn_model_output_info, model, i) for i in range(4)]
    assert [output.role for output in outputs] == [1, 2, 3, 4]
    assert outputs[0].shape.dims[:3] == [1, 10, 4]
    assert lib.qn_model_labels(model).split()[:2] == [b"person", b"bicycle"]
    with pytest.raises(QuernError, match="has 4 outputs, so there is no number 4"):
        describe(q, lib.qn_model_output_info, model, 4)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("split_concat_edgetpu", "compiled for the Edge TPU .*'edgetpu-custom-op'.* LiteRT"),
        ("model_invoking_error", "lacks: 'fake-op-double'; convert it again"),
        ("keras_lstm_mnist_ptq", "lacks: UNIDIRECTIONAL_SEQUENCE_LSTM; convert it again"),
    ],
)
def test_sample_refusals(q, folder, name, message):
    with pytest.raises(QuernError, match=message):
        load(q, (folder / "refuse" / f"{name}.tflite").read_bytes())


def small_model():
    w = Writer("int8")
    x = w.input(1, 4, 4, 2)
    inputs = [x, *w.weights(x, (4, 3, 3, 2))]
    w.add("CONV_2D", inputs, None, "Conv2D", strideH=1, strideW=1)
    return w


def test_wrong_calls(q):
    w = small_model()
    model = load(q, w.contents())
    for inputs, message in [
        ([], "has 1 inputs and 1 outputs, not 0 and 1"),
        ([w.inputs[0][0]], r"is int8 of shape \(1, 4, 4, 2\), but got int8 of shape \(4, 4, 2\)"),
        ([w.inputs[0].view(np.uint8)], "but got uint8"),
    ]:
        with pytest.raises(QuernError, match=message):
            run(q, model, inputs)
    lib.qn_model_free(model)
    with pytest.raises(QuernError, match="the model was released"):
        run(q, model, w.inputs)


def test_later_runs_compile_nothing_and_a_freed_model_leaves_nothing(q):
    w, handles = small_model(), q.stats().live_handles
    first = in_quern(q, w.contents(), w.inputs)
    compiles = q.stats().compiles
    assert_matches(in_quern(q, w.contents(), w.inputs), first)
    assert (q.stats().compiles, q.stats().live_handles) == (compiles, handles)


def test_all_lacking_operators_are_named(q):
    w = Writer()
    x = w.input(3)
    for name in ["GELU", "CUMSUM", "GELU", "STABLEHLO_ADD", "mine\033[2J"]:
        w.add(name, [x])
    with pytest.raises(QuernError, match=r"lacks: GELU, CUMSUM, number 163, 'mine.\[2J';"):
        load(q, w.contents())


DAMAGE = {
    "names tensor 99 of 4": lambda g: g.operators[0].inputs.__setitem__(1, 99),
    "read before it has a value": lambda g: g.operators[0].inputs.__setitem__(0, 3),
    "gets a value twice": lambda g: g.operators[0].outputs.__setitem__(0, 0),
    "input 1 is missing": lambda g: g.operators[0].inputs.__setitem__(1, -1),
    "has 72 bytes": lambda g: g.tensors[1].shape.__setitem__(0, 5),
    "the limit is 268435456 elements": lambda g: g.tensors[0].shape.__setitem__(1, 2**31 - 1),
    "has the shape": lambda g: g.tensors[0].shape.__setitem__(1, -4),
    "do not fit an input with 3 channels": lambda g: g.tensors[0].shape.__setitem__(3, 3),
    "stride must be from 1": lambda g: setattr(g.operators[0].builtinOptions, "strideW", 0),
    "points outside it": lambda g: setattr(g.tensors[1], "buffer", 77),
    "needs one positive scale": lambda g: setattr(g.tensors[3], "quantization", None),
    "zero point 300": lambda g: setattr(g.tensors[0].quantization, "zeroPoint", [300]),
    "one for each of 4 channels": lambda g: setattr(g.tensors[1].quantization, "scale", [1, 2]),
    "give the factor": lambda g: setattr(g.tensors[3].quantization, "scale", [1e-30]),
    "holds int16": lambda g: setattr(g.tensors[3], "type", schema.TensorType.INT16),
    "mixes float32 .* with int8": lambda g: setattr(g.tensors[0], "type", 0),
    "is sparse": lambda g: setattr(g.tensors[1], "sparsity", schema.SparsityParametersT()),
}


@pytest.mark.parametrize("message", DAMAGE)
def test_damage_is_named(q, message):
    w = small_model()
    DAMAGE[message](w.graph)
    with pytest.raises(QuernError, match=message):
        load(q, w.contents())


def test_a_file_that_is_cut_short(q):
    contents = small_model().contents()
    for length in range(len(contents) - 8):
        with pytest.raises(QuernError, match=r"damaged|no TensorFlow Lite model"):
            load(q, contents[:length])


def test_shared_weights_cannot_exhaust_memory(q):
    w = Writer("int8")
    x, weights = w.input(1, 512), w.constant(512, 512, steps=(0.01, 0))
    for _ in range(80):
        w.add("FULLY_CONNECTED", [x, weights])
    with pytest.raises(QuernError, match="more memory for its constants than the limit"):
        load(q, w.contents())


def test_the_command_names_the_parrot(folder):
    model, picture = folder / "models" / f"{SAMPLES[0]}.tflite", folder / "pictures" / "parrot.jpg"
    done = quern("infer", model, picture, "--json")
    assert done.returncode == 0, done.stderr
    found, best = json.loads(done.stdout)["classes"], expected_of(folder, SAMPLES[0])["cases"][0]
    assert found[0]["label"] == best["top5"][0]["label"]
    assert found[0]["score"] == pytest.approx(best["top5"][0]["score"], abs=0.05)


def test_a_video_made_from_the_pictures(folder, tmp_path):
    if not shutil.which("ffmpeg") or not (BUILD / "lib" / "quern" / "video.so").exists():
        pytest.skip("FFmpeg is not installed")
    cases = expected_of(folder, SAMPLES[0])["cases"]
    frames = b"".join(np.load(folder / case["arrays"])["input"].tobytes() for case in cases)
    words = "ffmpeg -v error -f rawvideo -pix_fmt rgb24 -s 224x224 -i - -c:v ffv1".split()
    subprocess.run([*words, tmp_path / "birds.mkv"], input=frames, check=True)
    done = quern("infer", folder / "models" / f"{SAMPLES[0]}.tflite", tmp_path / "birds.mkv")
    found = [json.loads(line)["classes"][0] for line in done.stdout.splitlines()]
    assert [each["label"] for each in found] == [case["top5"][0]["label"] for case in cases]


def test_the_example_finds_a_face(folder):
    program = BUILD / "bin" / "example_faces"
    if not program.exists():
        pytest.skip("the examples are not built")
    files = folder / "models" / f"{SAMPLES[6]}.tflite", folder / "pictures" / "grace_hopper.bmp"
    done = subprocess.run([program, *files], capture_output=True, text=True, check=True)
    numbers = [float(word) for word in done.stdout.split()[1::2]]
    assert numbers == pytest.approx([0.9, 175, 145, 360, 345], rel=0.1)


@pytest.mark.parametrize("board", ["videocore", "gc7000"])
def test_exact_on_a_board(tmp_path, board):
    """The first has no 64-bit integers, and too few bytes of arguments for a layer and a sum."""
    w = small_model()
    x = w.graph.outputs[0]
    inputs = [x, *w.weights(x, (1, 3, 3, 4), axis=3)]
    y = w.add("DEPTHWISE_CONV_2D", inputs, None, "DepthwiseConv2D", strideH=1, strideW=1)
    y = w.add("ADD", [x, y], w.tensor(steps=w.steps(0.1)), "Add")
    y = w.add("FULLY_CONNECTED", [y, *w.weights(y, (5, 16))], w.tensor(steps=w.steps(0.4)))
    w.graph.outputs = [y]
    w.add("ARG_MAX", [y, w.integers(1)], w.tensor(dtype="int64"), "ArgMax", outputType=4)
    (tmp_path / "a.tflite").write_bytes(w.contents())
    np.save(tmp_path / "a.npy", w.inputs[0])
    done = emulated(
        board, "infer", tmp_path / "a.tflite", tmp_path / "a.npy", "-o", tmp_path / "b.npz"
    )
    assert done.returncode == 0, done.stderr
    assert_matches([*np.load(tmp_path / "b.npz").values()], in_litert(w.contents(), w.inputs))
