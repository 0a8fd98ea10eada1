"""quern infer on tiny models: pictures, labels, drawing, arrays, videos and wrong usage."""

import json
import os
import shutil
import signal
import subprocess

import numpy as np
import pytest
from binding import BUILD, quern
from models import in_litert

# The import above skips this module where LiteRT, which these need, is not installed.
# isort: split
from flatbuffers import flexbuffers
from model_writer import Writer, with_metadata

Image = pytest.importorskip("PIL.Image")


def saved(path, writer):
    path.write_bytes(writer.contents())
    return path


@pytest.fixture
def colours(tmp_path):
    """A classifier whose three scores are the means of red, green and blue, from 0 to 1."""
    w = Writer("uint8")
    x = w.input(1, 2, 2, 3, steps=(1 / 255, 0))
    w.add("MEAN", [x, w.integers([1, 2])], w.like(x), "Reducer")
    (tmp_path / "labels.txt").write_text("red\ngreen\nblue\n")
    return saved(tmp_path / "colours.tflite", w)


@pytest.fixture
def orange(tmp_path):
    Image.new("RGB", (90, 60), (255, 102, 0)).save(tmp_path / "orange.png")
    return tmp_path / "orange.png"


def infer(*words):
    done = quern("infer", *words)
    assert done.returncode == 0, done.stderr
    return done


def needs_plugin(name):
    if not (BUILD / "lib" / "quern" / f"{name}.so").exists():
        pytest.skip(f"this build has no {name}")


def copying(tmp_path, dtype, channels=3, steps=None):
    w = Writer(dtype)
    x = w.input(1, 5, 8, channels, steps=steps)
    w.add("RESHAPE", [x, w.integers([5, 8, channels])], w.like(x))
    return saved(tmp_path / "copy.tflite", w)


def fed(model, picture, *flags):
    done = infer(model, picture, "-o", model.with_suffix(".npz"), *flags)
    return np.load(model.with_suffix(".npz"))["output0"], done.stderr


@pytest.mark.parametrize(
    ("size", "mode", "channels"),
    [((37, 23), "RGB", 3), ((3, 5), "RGBA", 3), ((8, 2), "L", 3), ((8, 5), "RGB", 1)],
)
def test_pictures_are_resized_as_by_pillow(tmp_path, size, mode, channels):
    noise = np.random.default_rng(0).integers(0, 256, (*size[::-1], 4), np.uint8)
    picture = Image.fromarray(noise).convert(mode)
    picture.save(tmp_path / "noise.png")
    expected = picture.convert("RGB").resize((8, 5), Image.BILINEAR)
    expected = expected.convert("L" if channels == 1 else "RGB")
    found, _ = fed(copying(tmp_path, "uint8", channels), tmp_path / "noise.png")
    np.testing.assert_allclose(found, np.atleast_3d(expected), 0, 1)


def test_a_photo_is_turned_upright(tmp_path):
    pixels = np.zeros((16, 16, 3), np.uint8)
    pixels[:, :8] = 255
    exif = Image.Exif()
    exif[274] = 6
    Image.fromarray(pixels).save(tmp_path / "turned.jpg", exif=exif)
    found, _ = fed(copying(tmp_path, "uint8"), tmp_path / "turned.jpg")
    assert found[0].min() > 240
    assert found[-1].max() < 15


def test_normalisation(tmp_path, orange):
    found, said = fed(copying(tmp_path, "float32"), orange)
    assert found[0, 0].tolist() == [255, 102, 0]
    assert "go in as 0 to 255" in said
    found, said = fed(copying(tmp_path, "float32"), orange, "--mean", "5,2,8", "--std", 2)
    assert (found[0, 0].tolist(), said) == ([125, 50, -4], "")
    model = copying(tmp_path, "int8", steps=(0.01, -20))
    assert fed(model, orange)[0][0, 0].tolist() == [127, -26, -128]
    assert fed(model, orange, "--mean", 100, "--std", 100)[0][0, 0].tolist() == [127, -18, -120]


def test_classes(tmp_path, colours, orange):
    lines = infer(colours, orange, "--labels", tmp_path / "labels.txt", "--top", 2).stdout
    assert lines == "red    1.0000\ngreen  0.4000\n"
    assert infer(colours, orange).stdout.startswith("class 0  1.0000\n")
    (tmp_path / "numbered.txt").write_bytes(b'\xef\xbb\xbf1: "gr\xc3\xbcn"\r\n0  r\x1b\xff\r\n')
    report = json.loads(
        infer(colours, orange, "--labels", tmp_path / "numbered.txt", "--json").stdout
    )
    assert [each["label"] for each in report["classes"]] == ["r??", '"grün"', None]
    assert [each["score"] for each in report["classes"]] == pytest.approx([1, 0.4, 0])


def test_metadata_normalises_and_names(tmp_path, orange):
    w = Writer()
    w.add("MEAN", [w.input(1, 2, 2, 3), w.integers([1, 2])], None, "Reducer")
    model = tmp_path / "described.tflite"
    model.write_bytes(with_metadata(w, [255, 2, -8], [1, 100, 4], "red\ngreen\nblue\n\nA remark."))
    done = infer(model, orange)
    assert (done.stdout, done.stderr) == ("blue   2.0000\ngreen  1.0000\nred    0.0000\n", "")


def test_labels_that_do_not_fit_are_refused(tmp_path, colours, orange):
    (tmp_path / "two.txt").write_text("green\nblue\n")
    done = quern("infer", colours, orange, "--labels", tmp_path / "two.txt")
    assert (done.returncode, done.stdout) == (1, "")
    assert "labels for 2 classes, which does not fit the model's 3" in done.stderr


def test_boxes(tmp_path, orange):
    w = Writer()
    x = w.input(1, 1, 2, 3)
    scores = w.add("RESHAPE", [x, w.integers([1, 2, 3])])
    anchors = w.tensor([2, 4], values=[[0.6, 0.5, 0.4, 0.6], [0.1, 0.1, 0.1, 0.1]])
    options = dict.fromkeys(["y_scale", "x_scale", "h_scale", "w_scale", "nms_iou_threshold"], 1.0)
    options |= {"max_detections": 4, "max_classes_per_detection": 1, "num_classes": 2}
    inputs = [w.tensor([1, 2, 4], values=np.zeros(8)), scores, anchors]
    results = [w.tensor() for _ in range(4)]
    w.add("TFLite_Detection_PostProcess", inputs, results, custom=flexbuffers.Dumps(options))
    words = saved(tmp_path / "boxes.tflite", w), orange, "--std", 255
    assert "no box scores 0.5 or more" in infer(*words).stderr
    assert len(json.loads(infer(*words, "--threshold", 0, "--json").stdout)["boxes"]) == 2
    needs_plugin("drawing")
    lines = infer(*words, "--threshold", 0.3, "--top", 1, "-o", tmp_path / "boxes.png").stdout
    assert lines == "class 0  0.4000  top 0.400  left 0.200  bottom 0.800  right 0.800\n"
    drawn = np.asarray(Image.open(tmp_path / "boxes.png"))
    assert drawn[36, 18].tolist() == drawn[48, 45].tolist() == [255, 214, 10]
    assert drawn[36, 45].tolist() == drawn[55, 5].tolist() == [255, 102, 0]
    assert drawn[10:22, 20:70, 0].min() < 100, "the label has dark letters"


def test_masks(tmp_path):
    w = Writer("uint8")
    x = w.input(1, 4, 4, 3)
    w.add("ARG_MAX", [x, w.integers(3)], w.tensor(dtype="int64"), "ArgMax", outputType=4)
    pixels = np.full((100, 200, 3), (200, 0, 0), np.uint8)
    pixels[50:, 100:] = 0, 0, 200
    Image.fromarray(pixels).save(tmp_path / "corner.png")
    words = saved(tmp_path / "mask.tflite", w), tmp_path / "corner.png"
    assert infer(*words).stdout == "class 0   75.0%\nclass 2   25.0%\n"
    needs_plugin("drawing")
    report = json.loads(infer(*words, "--json", "-o", tmp_path / "mask.png").stdout)
    assert report["segments"][1] == {"index": 2, "label": None, "share": 0.25, "pixels": 4}
    drawn = np.asarray(Image.open(tmp_path / "mask.png"))
    assert (drawn[90, 10].tolist(), drawn[90, 190].tolist()) == ([200, 0, 0], [127, 66, 180])


def test_arrays_go_in_as_they_are(tmp_path):
    w = Writer("int8")
    a, b = w.input(2, 3), w.input(3)
    w.add("ADD", [a, b], None, "Add")
    w.add("MUL", [a, b], None, "Mul")
    np.savez(tmp_path / "in.npz", input1=w.inputs[1], input0=w.inputs[0])
    words = saved(tmp_path / "two.tflite", w), tmp_path / "in.npz"
    expected = in_litert(w.contents(), w.inputs)
    assert infer(*words, "-o", tmp_path / "out.npz").stdout == ""
    for i in range(2):
        np.testing.assert_array_equal(np.load(tmp_path / "out.npz")[f"output{i}"], expected[i])
    done = infer(*words, "--json", "--stats")
    assert json.loads(done.stdout)["outputs"][1]["values"] == expected[1].ravel().tolist()
    assert json.loads(done.stderr)["launches"] >= 1
    assert f"output1 't3': int8 of shape (2, 3)\n{expected[1]}\n" in infer(*words).stdout


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("colours.tflite", 2, "a model and one input"),
        ("colours.tflite orange.png --std 0", 2, "cannot be 0"),
        ("colours.tflite orange.png --top 0", 2, "take 1 or more"),
        ("colours.tflite orange.png --mean 1,,2", 2, "take a number"),
        ("colours.tflite orange.png --mean 1,2", 1, "takes 3 channels"),
        ("colours.tflite orange.png --live", 2, "for videos"),
        ("colours.tflite a.npy -o a.png", 2, "no picture to draw on"),
        ("colours.tflite a.mp4 -o a.npz", 2, "not for a video"),
        ("colours.tflite absent.png", 1, "absent.png"),
        ("absent.tflite orange.png", 1, "absent.tflite"),
        ("orange.png orange.png", 1, "no TensorFlow Lite model"),
    ],
)
@pytest.mark.usefixtures("colours", "orange")
def test_wrong_usage(tmp_path, monkeypatch, words, status, message):
    monkeypatch.chdir(tmp_path)
    done = quern("infer", *words.split())
    assert (done.returncode, done.stdout) == (status, "")
    assert message in done.stderr


def ffmpeg(*words):
    needs_plugin("video")
    needs_plugin("drawing")
    if not shutil.which("ffmpeg"):
        pytest.skip("ffmpeg is not installed")
    words = ["ffmpeg", "-v", "error", *map(str, words)]
    return subprocess.run(words, capture_output=True, check=True).stdout


@pytest.fixture
def video(tmp_path):
    """A red, a green and a blue picture of odd size, ten a second."""
    for i, colour in enumerate(["red", "lime", "blue"]):
        Image.new("RGB", (31, 17), colour).save(tmp_path / f"{i}.png")
    ffmpeg("-r", 10, "-i", tmp_path / "%d.png", "-c:v", "ffv1", tmp_path / "a:b.mkv")
    return tmp_path / "a:b.mkv"


def test_video(tmp_path, colours, video):
    done = infer(colours, video, "--labels", tmp_path / "labels.txt", "-o", tmp_path / "seen.mp4")
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    found = [(line["frame"], line["seconds"], line["classes"][0]["label"]) for line in lines]
    assert found == [(0, 0, "red"), (1, 0.1, "green"), (2, 0.2, "blue")]
    raw = ffmpeg("-i", tmp_path / "seen.mp4", "-f", "rawvideo", "-pix_fmt", "rgb24", "-")
    frames = np.frombuffer(raw, np.uint8).reshape(3, 18, 32, 3)
    assert frames[:, 0, 16].argmax(1).tolist() == [0, 1, 2]
    assert frames[:, 6:16].min(3).max((1, 2)).min() > 150, "each frame has its legend"
    assert len(infer(colours, video, "--frames", 2).stdout.splitlines()) == 2


def test_a_video_is_turned_upright(tmp_path):
    pixels = np.zeros((16, 32, 3), np.uint8)
    pixels[:, :16] = 255
    Image.fromarray(pixels).save(tmp_path / "left.png")
    ffmpeg("-i", tmp_path / "left.png", "-c:v", "png", tmp_path / "flat.mov")
    # The track's matrix, as a phone that was held upright writes it.
    plain, turned = ([a, b, 0, -b, a, 0, 0, 0, 2**30] for a, b in [(65536, 0), (0, 65536)])
    head, _, tail = (
        (tmp_path / "flat.mov").read_bytes().rpartition(np.array(plain, ">i4").tobytes())
    )
    (tmp_path / "turned.mov").write_bytes(head + np.array(turned, ">i4").tobytes() + tail)
    line = json.loads(infer(copying(tmp_path, "uint8"), tmp_path / "turned.mov").stdout)
    found = np.reshape(line["outputs"][0]["values"], (5, 8, 3))
    assert (found[0].min(), found[-1].max()) == (255, 0)


def test_a_failed_video_leaves_the_old_file(tmp_path, colours, video):
    (tmp_path / "seen.mp4").write_text("old")
    names = set(tmp_path.iterdir())
    with open("/dev/full", "w") as full:
        words = [BUILD / "bin" / "quern", "infer", colours, video, "-o", tmp_path / "seen.mp4"]
        assert subprocess.run(words, stdout=full, stderr=subprocess.PIPE).returncode == 1
    assert (tmp_path / "seen.mp4").read_text() == "old"
    assert set(tmp_path.iterdir()) == names
    assert (
        "is no name of a video" in quern("infer", colours, video, "-o", tmp_path / "a.png").stderr
    )
    assert "cannot read a video" in quern("infer", colours, tmp_path / "absent.mp4").stderr


def test_a_camera_drops_late_frames_and_ends_at_an_interrupt(tmp_path, colours):
    """FFmpeg's test source stands in for one. Without a pace, it outruns any model."""
    ffmpeg("-version")
    words = ["infer", colours, "color=red:size=16x16", "--video-format", "lavfi"]
    with subprocess.Popen(
        [BUILD / "bin" / "quern", *words, "-o", tmp_path / "seen.mkv"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as camera:
        numbers = [json.loads(camera.stdout.readline())["frame"] for _ in range(3)]
        os.kill(camera.pid, signal.SIGINT)
        said = camera.communicate(timeout=60)[1]
    assert camera.returncode == 0, said
    assert numbers[0] < numbers[1] < numbers[2]
    assert numbers[2] > 2
    assert "late frames" in said
    assert ffmpeg("-i", tmp_path / "seen.mkv", "-frames", 1, "-f", "rawvideo", "-")
