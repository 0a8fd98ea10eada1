"""quern.Model against LiteRT, and the example in which LiteRT runs the model."""

import gc
import pickle
import re
import runpy
import sys
import weakref

import numpy as np
import pytest
import quern
from binding import ROOT
from checks import same
from models import in_litert

# isort: split
from model_writer import Writer, with_metadata  # without LiteRT, `models` has skipped by now


def brightest_channel(dtype):
    """The writer of a classifier whose classes are red, green and blue."""
    writer = Writer(dtype)
    steps = 1 / 128, 128 * (dtype == "uint8")
    pixels = writer.input(1, 4, 4, 3, steps=steps)
    writer.add("MEAN", [pixels, writer.integers([1, 2])], writer.like(pixels), "Reducer")
    return writer


def test_a_model_describes_itself_and_gives_litert_s_answer(tmp_path):
    writer = brightest_channel("uint8")
    (tmp_path / "m.tflite").write_bytes(with_metadata(writer, [127], [128], "red\r\ngreen\nblue\n"))
    model = quern.Model(tmp_path / "m.tflite")
    (given,), (scores,) = model.inputs, model.outputs
    assert given == ("t0", (1, 4, 4, 3), np.uint8, 1 / 128, 128, None, (127,), (128,))
    assert model.labels == ["red", "green", "blue"]
    assert repr(model) == "<Model from uint8[1, 4, 4, 3] to uint8[1, 3]>"
    (expected,) = in_litert(writer.contents(), writer.inputs)
    same(pickle.loads(pickle.dumps(model))(*writer.inputs), expected)
    same(scores.dequantize(expected), (expected.astype("f4") - 128) / 128)
    same(given.quantize([-2, 0.1, 2]), np.uint8([0, 141, 255]))


def test_several_tensors_under_jit_and_on_another_device():
    writer = Writer()
    a, b = writer.input(2, 3), writer.input(3)
    writer.add("RELU", [writer.add("ADD", [a, b], options="Add")])
    x, y = writer.inputs
    expected = in_litert(writer.contents(), [2 * x, y])
    model = quern.Model(bytearray(writer.contents()))
    assert model.labels == []
    same(model(quern.asarray(2 * x, device=quern.Device.open()), y), expected)
    weak = weakref.ref(model)  # jit would trace again if a name that it reaches were unbound
    around = quern.jit(lambda x, y: [out + 1 for out in weak()(2 * x, y)])
    around(x, y)
    del model
    gc.collect()
    quern.reset_stats()
    same(around(x, y), [out + 1 for out in expected])
    assert quern.stats().launches == 1


def test_refusals(tmp_path):
    writer = brightest_channel("float32")
    model, (x,) = quern.Model(writer.contents()), writer.inputs
    pytest.raises(TypeError, model)
    pytest.raises(TypeError, model, x.astype("uint8"))
    pytest.raises(TypeError, model, "picture.png")
    pytest.raises(ValueError, model, x[0])
    pytest.raises(ValueError, quern.Model, writer.contents()[:100])
    pytest.raises(ValueError, quern.Model, b"")
    pytest.raises(FileNotFoundError, quern.Model, tmp_path / "none.tflite")
    writer.add("edgetpu-custom-op", [0])
    with pytest.raises(quern.UnsupportedError, match="Edge TPU"):
        quern.Model(writer.contents())


def test_the_manual_s_program_finds_the_macaw(shared, tmp_path, monkeypatch, capsys):
    models = shared / "data/models"
    (tmp_path / "birds.tflite").symlink_to(
        models / "models/mobilenet_v2_1.0_224_inat_bird_quant.tflite"
    )
    (tmp_path / "parrot.jpg").symlink_to(models / "pictures/parrot.jpg")
    monkeypatch.chdir(tmp_path)
    (program,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/models.md").read_text(), re.S)
    try:
        quern.load("parrot.jpg")
    except quern.UnsupportedError as lack:
        pytest.skip(str(lack))
    exec(program, {})
    assert capsys.readouterr().out.startswith("Ara macao")


@pytest.mark.parametrize("dtype", ["uint8", "int8"])
def test_the_example_prepares_frames_for_litert(dtype, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "m.tflite").write_bytes(brightest_channel(dtype).contents())
    (tmp_path / "labels.txt").write_text("red\ngreen\nblue\n")
    for name, colour in ("a.npy", [0, 192, 0, 255]), ("b.npy", [9, 9, 160, 255]):
        np.save(name, np.full((6, 8, 4), colour, "u1"))
    words = "m.tflite a.npy b.npy --labels labels.txt --mean 128 --std 128"
    monkeypatch.setattr(sys, "argv", ["litert_frames.py", *words.split()])
    runpy.run_path(str(ROOT / "examples/litert_frames.py"), run_name="__main__")
    assert capsys.readouterr().out == "a.npy: green 0.500\nb.npy: blue 0.250\n"
