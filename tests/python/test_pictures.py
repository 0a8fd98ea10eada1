"""PNG and JPEG files as arrays, and what all picture formats share."""

import json
import struct
import zlib

import numpy as np
import pytest
from binding import QuernError, quern
from files import UPRIGHT, assert_bits, load, save

RANDOM = np.random.default_rng(3)


@pytest.fixture(autouse=True)
def codecs(q, tmp_path_factory):
    for name in ("a.png", "a.jpg"):
        try:
            q.save(np.zeros((1, 1), np.uint8), tmp_path_factory.mktemp("codecs") / name)
        except QuernError as error:
            if "this build of Quern has no" in str(error):
                pytest.skip(str(error))
            raise


@pytest.fixture
def pillow():
    return pytest.importorskip("PIL.Image")


def chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def png(width, height, bits, colour, rows, *more):
    header = struct.pack(">IIBBBBB", width, height, bits, colour, 0, 0, 0)
    pixels = chunk(b"IDAT", zlib.compress(b"".join(b"\0" + row for row in rows)))
    return (
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR", header)
        + b"".join(more)
        + pixels
        + chunk(b"IEND", b"")
    )


def test_every_sample_is_read_right(q, shared):
    files = json.loads((shared / "data" / "expected.json").read_text())["files"]
    pictures = {name: facts for name, facts in files.items() if name.startswith("png/")}
    assert len(pictures) == len(list((shared / "data" / "png").iterdir()))
    for name, facts in pictures.items():
        found = q.load(shared / "data" / name)
        height, width, channels = facts["shape"]
        assert found.shape == ((height, width, channels) if channels > 1 else (height, width)), name
        assert found.dtype == facts["dtype"], name
        if facts["format"] == "jpeg":
            assert np.allclose(found.mean(axis=(0, 1)), facts["channel_means"], atol=0.5)
        else:
            assert found.ravel() @ (1 + np.arange(found.size) % 7) == facts["checksum"], name


def test_16_bit_samples_and_a_transparent_colour(q, tmp_path):
    path = tmp_path / "a.png"
    path.write_bytes(png(2, 1, 16, 0, [b"\x01\x02\x03\x04"], chunk(b"tRNS", b"\x03\x04")))
    assert q.load(path).tolist() == [[[0x0102, 65535], [0x0304, 0]]]


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("channels", [(), (2,), (3,), (4,)])
def test_a_png_keeps_its_samples(q, tmp_path, dtype, channels):
    values = RANDOM.integers(0, np.iinfo(dtype).max, (5, 7, *channels), dtype, endpoint=True)
    q.save(values, tmp_path / "a.PNG")
    found = q.load(tmp_path / "a.PNG")
    assert found.dtype == dtype
    assert np.array_equal(found, values)


def test_other_programs_read_and_write_them(q, tmp_path, pillow):
    y, x = np.mgrid[:21, :34]
    values = np.stack([7 * x, 12 * y, 255 - 4 * (x + y), x], axis=-1).astype(np.uint8)
    colours = values[..., :3]
    q.save(values, tmp_path / "a.png")
    assert np.array_equal(pillow.open(tmp_path / "a.png"), values)
    q.save(values, tmp_path / "a.jpeg")
    assert np.allclose(pillow.open(tmp_path / "a.jpeg"), colours, atol=6)
    for mode, options in [("RGB", {"progressive": True}), ("CMYK", {}), ("L", {})]:
        pillow.fromarray(colours).convert(mode).save(tmp_path / "b.jpg", **options)
        expected = pillow.open(tmp_path / "b.jpg").convert("L" if mode == "L" else "RGB")
        assert np.allclose(q.load(tmp_path / "b.jpg"), expected, atol=2)
    (tmp_path / "b.jpg").rename(tmp_path / "misnamed.png")
    assert q.load(tmp_path / "misnamed.png").shape == (21, 34)


def test_other_types_are_scaled(q, tmp_path):
    path = tmp_path / "a.png"
    for values, expected in [
        (np.float32([[-1, 0, 0.5, 1, 2, np.nan, np.inf]]), [0, 0, 128, 255, 255, 0, 255]),
        (np.array([[False, True]]), [0, 255]),
        (np.int32([[[0], [7], [255]]]), [0, 7, 255]),
    ]:
        q.save(values, path)
        assert q.load(path).tolist() == [expected]
    np.save(tmp_path / "a.npy", np.float32([[-1, 0, 3]]))
    words = ["eval", "a", f"a={tmp_path}/a.npy", "-o", path]
    assert quern(*words, "--range", "-1,3", "--bits", "16").returncode == 0
    assert q.load(path).tolist() == [[0, 16384, 65535]]
    assert quern(*words, "--range", "1,1").returncode == 2


def test_clipping_is_reported(q, tmp_path):
    path, photo = tmp_path / "a.png", np.float32([[0, 1, 90, 255]])
    np.save(tmp_path / "a.npy", photo)
    done = quern("eval", "a", f"a={tmp_path}/a.npy", "-o", path)
    assert done.returncode == 0 and "2 of 4 samples were clipped" in done.stderr
    assert "--range 0,255" in done.stderr
    save(q, path, [np.float32([[-1e-4, 1.0001]])], notices=(heard := []))
    save(q, path, [photo], high=100, notices=heard)
    assert not heard


@pytest.mark.parametrize("name", ["a.jpg", "a.png"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_flag_applies_the_orientation(q, tmp_path, pillow, name, orientation):
    from PIL import ImageOps

    path, exif = tmp_path / name, pillow.Exif()
    exif[0x10F], exif[0x112], exif.endian = "maker", orientation, "<>"[orientation % 2]
    pillow.fromarray(RANDOM.integers(0, 256, (5, 7, 3), np.uint8)).save(path, exif=exif)
    assert_bits(load(q, path, notices=(heard := [])), pillow.open(path))
    assert_bits(
        load(q, path, flags=UPRIGHT, notices=heard), ImageOps.exif_transpose(pillow.open(path))
    )
    assert ["--upright" in line for line in heard] == [True] * (orientation > 1)
    if orientation == 6:
        assert quern("eval", "a.shape[0]", f"a={path}", "--upright").stdout == "7\n"


def test_the_quality_sets_a_jpegs_size(tmp_path):
    np.save(tmp_path / "a.npy", RANDOM.integers(0, 256, (32, 32), np.uint8))
    for quality in (10, 95):
        quern(
            "eval",
            "a",
            f"a={tmp_path}/a.npy",
            "-o",
            tmp_path / f"{quality}.jpg",
            "--quality",
            quality,
        )
    assert 2 * (tmp_path / "10.jpg").stat().st_size < (tmp_path / "95.jpg").stat().st_size


@pytest.mark.parametrize(
    ("values", "words"),
    [
        (np.zeros(3, np.uint8), r"not \(3,\)"),
        (np.zeros((2, 2, 5), np.uint8), r"not \(2, 2, 5\)"),
        (np.zeros((0, 2), np.uint8), r"not \(0, 2\)"),
        (np.zeros((2, 2), np.complex64), "complex"),
        (np.int32([[0, 256]]), "256 is outside 0 to 255"),
        (np.int8([[-1]]), "-1 is outside"),
    ],
)
def test_what_is_no_picture_writes_no_file(q, tmp_path, values, words):
    with pytest.raises(QuernError, match=words):
        q.save(values, tmp_path / "a.png")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["a.png", "a.jpg"])
def test_a_file_cut_short_is_refused(q, tmp_path, name):
    path = tmp_path / name
    q.save(RANDOM.integers(0, 256, (16, 16, 3), np.uint8), path)
    whole = path.read_bytes()
    for length in [*range(0, len(whole), 13), len(whole) - 1]:
        path.write_bytes(whole[:length])
        with pytest.raises(QuernError, match=rf"{name}: .*(damaged|empty)"):
            q.load(path)


@pytest.mark.parametrize("progressive", [False, True])
def test_a_jpeg_cannot_claim_more_than_it_holds(q, tmp_path, pillow, progressive):
    path = tmp_path / "a.jpg"
    pillow.new("L", (2000, 2000)).save(path, progressive=progressive, optimize=True)
    assert q.load(path).shape == (2000, 2000)
    path.write_bytes(path.read_bytes().replace(struct.pack(">2H", 2000, 2000), b"\x20\0" * 2, 1))
    with pytest.raises(QuernError, match="claims 8192 x 8192 pixels"):
        q.load(path)


def test_spare_bytes_in_a_jpegs_header(q, tmp_path):
    path = tmp_path / "a.jpg"
    q.save(RANDOM.integers(0, 256, (16, 16), np.uint8), path)
    whole, expected = path.read_bytes(), q.load(path)
    table = whole.index(b"\xff\xdb")
    path.write_bytes(whole[:table] + b"\0\0" + whole[table:])
    assert np.array_equal(q.load(path), expected)
    path.write_bytes(whole[: table + 9] + b"\r" + whole[table + 9 :])
    with pytest.raises(QuernError, match="damaged"):
        q.load(path)


@pytest.mark.parametrize("marker", [b"\xff\xd9", b"\xff\xd1"])
def test_spare_bytes_after_a_jpegs_pixels(q, tmp_path, pillow, marker):
    path = tmp_path / "a.jpg"
    pillow.fromarray(RANDOM.integers(0, 256, (32, 16), np.uint8)).save(path, restart_marker_rows=1)
    whole, expected = path.read_bytes(), q.load(path)
    padded = whole.replace(marker, bytes(20) + marker)
    path.write_bytes(padded)
    assert_bits(load(q, path, notices=(heard := [])), expected)
    assert len(heard) == 1 and "spare bytes" in heard[0]
    path.write_bytes(padded[:-2])
    with pytest.raises(QuernError, match="damaged"):
        q.load(path)


def test_a_png_cannot_claim_more_than_it_holds(q, tmp_path):
    path, rows = tmp_path / "a.png", [bytes(4000)] * 4000
    path.write_bytes(png(4000, 4000, 8, 0, rows))
    assert q.load(path).shape == (4000, 4000)
    path.write_bytes(png(4000, 4200, 8, 0, rows))
    with pytest.raises(QuernError, match="claims 4000 x 4200 pixels"):
        q.load(path)


def test_damage_is_refused(q, tmp_path):
    path = tmp_path / "a.png"
    good = png(2, 1, 8, 0, [b"ab"])
    transparent = png(2, 1, 8, 0, [b"ab"], chunk(b"tRNS", b"\0a"))
    for contents, words in [
        (good[:45] + bytes([good[45] ^ 1]) + good[46:], "damaged"),
        (png(2, 9, 8, 0, [b"ab"]), "damaged"),
        (png(2**31 - 1, 2**31 - 1, 16, 6, [b""]), "header claims"),
        (transparent.replace(b"tRNS\0a", b"tRNS\0b"), "tRNS"),
        (png(2, 1, 8, 3, [b"\0\5"], chunk(b"PLTE", b"abc")), "palette"),
        (b"GIF89a", "no PNG, JPEG"),
    ]:
        path.write_bytes(contents)
        with pytest.raises(QuernError, match=words):
            q.load(path)
