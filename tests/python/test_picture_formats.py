"""BMP, PNM and TIFF files, against Pillow and tifffile."""

import io
import os
import struct
import threading

import numpy as np
import pytest
from binding import QuernError
from files import NARROW, UPRIGHT, assert_bits, load, save

Image = pytest.importorskip("PIL.Image")
tifffile = pytest.importorskip("tifffile")

RANDOM = np.random.default_rng(3)
RGBA = RANDOM.integers(0, 256, (21, 35, 4), np.uint8)
RGB, GREY = RGBA[..., :3], RGBA[..., 0]
WIDE = RANDOM.integers(0, 65536, (21, 35), np.uint16)


@pytest.fixture(autouse=True, scope="module")
def codecs(q, tmp_path_factory):
    for name in ("a.bmp", "a.tif"):
        try:
            q.save(GREY, tmp_path_factory.mktemp("codecs") / name)
        except QuernError as error:
            if "this build of Quern has no" in str(error):
                pytest.skip(str(error))
            raise


def pillows_pixels(path):
    picture = Image.open(path)
    plain = {"P": "RGB", "CMYK": "RGB", "YCbCr": "RGB", "1": "L"}.get(picture.mode)
    return np.asarray(picture.convert(plain) if plain else picture)


@pytest.mark.parametrize(
    "name, mode, options",
    [
        *(("a.bmp", mode, {}) for mode in ("L", "P", "RGB", "RGBA")),
        ("a.pgm", "L", {}),
        ("a.ppm", "RGB", {}),
        *(("a.tif", mode, {}) for mode in ("1", "L", "LA", "P", "RGB", "RGBA", "F", "I")),
        *(("a.tiff", "RGB", {"compression": name}) for name in ("tiff_lzw", "packbits", "jpeg")),
        ("a.tif", "1", {"compression": "group4"}),
        ("a.tif", "F", {"compression": "tiff_adobe_deflate"}),
    ],
)
def test_what_pillow_writes(q, tmp_path, name, mode, options):
    Image.fromarray(RGBA if "A" in mode else RGB).convert(mode).save(tmp_path / name, **options)
    assert_bits(q.load(tmp_path / name), pillows_pixels(tmp_path / name))


def test_a_tiff_of_inks(q, tmp_path):
    Image.frombytes("CMYK", (35, 21), RGBA.tobytes()).save(tmp_path / "a.tif")
    assert np.allclose(q.load(tmp_path / "a.tif"), pillows_pixels(tmp_path / "a.tif"), atol=1)


@pytest.mark.parametrize(
    "name, values",
    [
        *((name, values) for name in ("a.bmp", "a.pnm", "a.tif") for values in (GREY, RGB)),
        ("a.pgm", WIDE),
        ("a.tif", WIDE),
        ("a.tif", RGBA),
        ("a.tif", RGBA[..., :2]),
    ],
)
def test_pillow_reads_what_is_written(q, tmp_path, name, values):
    q.save(values, tmp_path / name)
    assert np.array_equal(Image.open(tmp_path / name), values)
    assert_bits(q.load(tmp_path / name), values)


def test_what_a_format_cannot_hold(q, tmp_path):
    save(q, tmp_path / "a.bmp", [RGBA], notices=(heard := []))
    assert_bits(q.load(tmp_path / "a.bmp"), RGB)
    assert len(heard) == 1 and "no alpha" in heard[0]
    with pytest.raises(QuernError, match="up to 8 bits, not 16; pass --bits 8"):
        q.save(WIDE, tmp_path / "a.bmp")
    values = np.float32([[-3.5, np.nan, 1e30]])
    save(q, tmp_path / "a.tif", [values], bits=32)
    assert_bits(np.asarray(Image.open(tmp_path / "a.tif")), values)


def bmp(header_bytes, height, pixels, masks=(), bits=32):
    header = struct.pack("<I2i2H6I", header_bytes, 35, height, 1, bits, 3 * bool(masks), *[0] * 5)
    header = (header + struct.pack(f"<{len(masks)}I", *masks)).ljust(header_bytes, b"\0")
    return b"BM" + struct.pack("<3I", 0, 0, 14 + len(header)) + header + pixels


BGRA = RGBA[..., [2, 1, 0, 3]].tobytes()
MASKS = 0xFF0000, 0xFF00, 0xFF


@pytest.mark.parametrize(
    "contents",
    [
        bmp(40, -21, BGRA),
        bmp(40, 21, BGRA, MASKS),
        bmp(108, 21, bytes(range(108)) * 21, bits=24),
        bmp(124, -21, BGRA, (*MASKS, 0xFF000000)),
        b"BM" + struct.pack("<4I4H", 0, 0, 26, 12, 4, 3, 1, 24) + bytes(range(36)),
        b"P2\n# made by hand\n3 1 # wide\n15\n0 7\n15\n",
        b"P3 1 1 255\r\n1 2 3\r\n",
        b"P5 3 1 255\n\n #",
        b"P5 3 1 4095\n" + struct.pack(">3H", 0, 1000, 4095),
    ],
    ids=range(9),
)
def test_other_programs_headers(q, tmp_path, contents):
    (tmp_path / "a.bmp").write_bytes(contents)
    assert np.array_equal(q.load(tmp_path / "a.bmp"), Image.open(io.BytesIO(contents)))


@pytest.mark.parametrize(
    "contents, words",
    [
        (bmp(40, 21, BGRA, MASKS[::-1]), "only uncompressed"),
        (bmp(40, 21, BGRA, bits=4), "only uncompressed"),
        (bmp(40, 0, b""), "no pixels"),
        (b"P4 8 1\n\xff", "only PGM and PPM"),
        (b"P2 1 1 999 998", "16-bit samples as text"),
        (b"P5 1 1 999\n\xff\xff", "past the header's maximum"),
        (b"P5 99999999999 1 255\n", "header lacks"),
        (b"It is no picture", "the TIFF is damaged"),
    ],
    ids=range(8),
)
def test_refusals(q, tmp_path, contents, words):
    (tmp_path / "a.bmp").write_bytes(contents)
    with pytest.raises(QuernError, match=words):
        q.load(tmp_path / "a.bmp")


@pytest.mark.parametrize(
    "name, values", [("a.bmp", RGB), ("a.ppm", RGB), ("a.pgm", WIDE), ("a.tif", RGB)]
)
def test_a_file_cut_short_is_refused(q, tmp_path, name, values, capfd):
    path = tmp_path / name
    Image.fromarray(values).save(path)
    whole = path.read_bytes()
    for length in [*range(1, 60), *range(60, len(whole), 97), len(whole) - 1]:
        path.write_bytes(whole[:length])
        with pytest.raises(QuernError, match=rf"{name}: .*damaged"):
            q.load(path)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("dtype", ["u1", ">u2", "<i2", "u4", "f2", ">f4", "f8"])
@pytest.mark.parametrize(
    "options",
    [
        {"rowsperstrip": 4, "bigtiff": True},
        {"tile": (16, 16), "compression": "zlib"},
        {"planarconfig": "separate", "tile": (16, 32)},
        {"planarconfig": "separate", "rowsperstrip": 8},
    ],
)
def test_every_layout_of_a_tiff(q, tmp_path, dtype, options):
    values = RANDOM.integers(0, 200, (21, 35, 5)).astype(dtype)
    options = {"planarconfig": "contig", "photometric": "minisblack", **options}
    stored = values.transpose(2, 0, 1) if options["planarconfig"] == "separate" else values
    tifffile.imwrite(tmp_path / "a.tif", stored, **options)
    found = load(q, tmp_path / "a.tif", flags=NARROW)
    assert np.array_equal(found, values)
    assert found.dtype.name == values.dtype.name or not q.has(values.dtype)


def test_the_pages_of_a_tiff(q, tmp_path):
    path = tmp_path / "a.tif"
    Image.fromarray(GREY).save(path, save_all=True, append_images=[Image.fromarray(RGB)])
    assert_bits(load(q, path, notices=(heard := [])), GREY)
    assert_bits(load(q, f"{path}:1", notices=heard), RGB)
    assert len(heard) == 1 and "the first of 2 pages" in heard[0]
    for part, words in ("2", "no page 2"), ("x", "by its number"):
        with pytest.raises(QuernError, match=words):
            load(q, path, part=part)


@pytest.mark.parametrize("mode", ["L", "1"])
@pytest.mark.parametrize("orientation, turns", [(3, 2), (6, -1), (8, 1)])
def test_the_orientation_of_a_tiff(q, tmp_path, mode, orientation, turns):
    picture = Image.fromarray(GREY).convert(mode)
    picture.save(tmp_path / "a.tif", tiffinfo={0x112: orientation})
    stored = np.asarray(picture.convert("L"))
    assert_bits(q.load(tmp_path / "a.tif"), stored)
    assert_bits(load(q, tmp_path / "a.tif", flags=UPRIGHT), np.rot90(stored, turns))


@pytest.mark.parametrize("name", ["a.bmp", "a.tif"])
def test_a_picture_goes_through_a_pipe(q, tmp_path, name):
    pipe, received = tmp_path / name, []
    os.mkfifo(pipe)
    reader = threading.Thread(target=lambda: received.append(pipe.read_bytes()), daemon=True)
    reader.start()
    q.save(RGB, pipe)
    reader.join()
    assert_bits(np.asarray(Image.open(io.BytesIO(received[0]))), RGB)


def test_the_sample_photos(q, shared):
    paths = list((shared / "data/models/pictures").glob("*.bmp"))
    assert paths
    for path in paths:
        assert_bits(q.load(path), pillows_pixels(path))
