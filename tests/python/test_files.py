""".npy and .npz files against NumPy's own reader and writer."""

import gzip
import io
import json
import os
import struct
import threading
import zipfile
from pathlib import Path

import numpy as np
import pytest
from binding import DTYPES, Array, QuernError, quern
from files import NARROW, assert_bits, assert_facts, load, parts, save, save_all
from oracle import sample

RNG = np.random.default_rng(8)
VALUES = np.arange(6, dtype=np.int32).reshape(2, 3)


def npy_bytes(values, version=None):
    stream = io.BytesIO()
    np.lib.format.write_array(stream, np.asanyarray(values), version)
    return stream.getvalue()


def with_header(text, data=b""):
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(text)) + text.encode() + data


def header_of(shape, descr="<i4"):
    return f"{{'descr': '{descr}', 'fortran_order': False, 'shape': {shape}}}"


@pytest.fixture
def archive(q, tmp_path):
    try:
        q.save(VALUES, tmp_path / "set.npz")
    except QuernError as error:
        assert "libzip" in str(error)
        pytest.skip("this build has no libzip")
    return tmp_path / "set.npz"


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_type_byte_order_and_version(q, tmp_path, dtype):
    if not q.has(dtype):
        pytest.skip(f"the device lacks {dtype}")
    path = tmp_path / "a.npy"
    for shape in (), (0,), (3, 0, 2), (5,), (2, 3, 4):
        values = sample(RNG, dtype, shape)
        for order, version in ("<", (1, 0)), (">", (2, 0)), ("<", (3, 0)):
            path.write_bytes(npy_bytes(values.astype(values.dtype.newbyteorder(order)), version))
            assert_bits(q.load(path), values)
        q.save(values, path)
        assert_bits(np.load(path), values)


def test_a_file_long_enough_for_threads(q, tmp_path):
    values = np.arange(9_000_001, dtype="i4")
    np.save(tmp_path / "a.npy", values)
    assert_bits(q.load(tmp_path / "a.npy"), values)


def test_column_order_and_python_2(q, tmp_path):
    path = tmp_path / "a.npy"
    np.save(path, np.asfortranarray(VALUES))
    assert_bits(q.load(path), VALUES)
    header = "{u'shape': (2L, 3L), u'fortran_order': False, u'descr': u'<i4'}"
    path.write_bytes(with_header(header, VALUES.tobytes()))
    assert_bits(q.load(path), VALUES)


@pytest.mark.parametrize(
    "contents, words",
    [
        (npy_bytes(np.zeros(2, "i4,f4")), "record array"),
        (npy_bytes(np.array(["a"])), "strings"),
        (npy_bytes(np.array([None])), "pickled"),
        (npy_bytes(np.zeros(1, "M8[s]")), "dates"),
        (npy_bytes(VALUES)[:-1], "takes 24 bytes, and 23 follow"),
        (npy_bytes(VALUES).replace(b"\n", b"\r\n"), "binary mode"),
        (b"", "cut short"),
        (b"1,2,3\n4,5,6\n7,8,9\n", "no .npy file"),
        (b"\x93NUMPY\4\0\0\0\0\0", "version 4.0"),
        (b"\x93NUMPY\2\0\xff\xff\xff\xff", "the limit is"),
        (with_header(header_of((10**12,))), "takes 4000000000000 bytes"),
        (with_header(header_of((2**40, 2**40))), "elements"),
        (with_header(header_of((1,) * 17)), "more than 16 axes"),
        (with_header(header_of((-1,))), "'shape'"),
        (with_header("{'descr': '<i4'}"), "keys"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_the_cause(q, tmp_path, contents, words):
    (tmp_path / "a.npy").write_bytes(contents)
    before = q.stats().allocations
    with pytest.raises(QuernError, match=f"a.npy: .*{words}"):
        q.load(tmp_path / "a.npy")
    assert q.stats().allocations == before


@pytest.mark.parametrize("writer", [np.savez, np.savez_compressed])
def test_numeric_members_stay_readable_beside_others(q, archive, writer):
    big = RNG.integers(0, 9, 300_001).astype(">i2")
    writer(archive, words=np.array(["a"]), big=big, things=np.array([{}]), **{"é: 1": VALUES})
    assert parts(q, archive) == ["words", "big", "things", "é: 1"]
    assert_bits(q.load(f"{archive}:big"), big)
    assert_bits(q.load(f"{archive}:é: 1"), VALUES)
    assert_bits(load(q, archive, part="big.npy"), big)
    for part, words in (
        (":words", "set.npz:words: it holds strings"),
        (":things", "pickled"),
        (":nope", "no member 'nope'; it holds words, big"),
        ("", "holds 4 arrays .* choose one"),
    ):
        with pytest.raises(QuernError, match=words):
            q.load(f"{archive}{part}")


def test_zip64_and_what_archivers_add(q, archive, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 16)
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as out:
        out.writestr("__MACOSX/._a.npy", b"resource fork" * 9)
        out.writestr("notes.txt", b"none")
        out.writestr("a.npy", npy_bytes(VALUES))
        out.comment = b"x" * 60_000
    assert b"PK\6\6" in archive.read_bytes()
    assert_bits(q.load(archive), VALUES)


@pytest.mark.parametrize("flags", [0, 1])
def test_numpy_reads_written_archives(q, archive, flags):
    arrays = {"größe": VALUES, "empty": np.zeros((0, 2), "f4"), "long": np.ones(1_100_000, "f4")}
    save(q, archive, list(arrays.values()), list(arrays), flags=flags)
    assert (archive.stat().st_size < 100_000) == bool(flags)
    with np.load(archive) as read:
        assert read.zip.testzip() is None and list(read) == list(arrays)
        for name, values in arrays.items():
            assert_bits(read[name], values)
            assert_bits(q.load(f"{archive}:{name}"), values)
    with pytest.raises(QuernError, match="two arrays are named 'a'"):
        save(q, archive, [VALUES, VALUES], ["a", "a"])
    assert parts(q, archive) == list(arrays)


def test_more_members_than_a_plain_archive_counts(q, archive):
    handles = (Array * 65_536)(*[q.upload(VALUES[:0])] * 65_535, q.upload(-VALUES))
    q.check(save_all(handles, None, len(handles), os.fsencode(archive), None))
    assert b"PK\6\6" in archive.read_bytes()[-100:]
    with np.load(archive) as read:
        assert len(read) == len(handles)
        assert_bits(read["arr_65535"], -VALUES)
    assert_bits(q.load(f"{archive}:arr_65535"), -VALUES)


def test_a_member_past_four_gigabytes(q, archive):
    with archive.open("wb") as file:
        file.seek(5 << 30)  # a hole, which takes no room
        with zipfile.ZipFile(file, "w") as out:
            out.writestr("a.npy", npy_bytes(VALUES))
    assert_bits(q.load(archive), VALUES)
    archive.unlink()


def test_the_later_of_two_members_with_one_name_counts(q, archive):
    with pytest.warns(UserWarning), zipfile.ZipFile(archive, "w") as out:
        out.writestr("a.npy", npy_bytes(-VALUES))
        out.writestr("a.npy", npy_bytes(VALUES))
    assert_bits(q.load(f"{archive}:a"), VALUES)


def test_the_command_gives_an_archive_no_date_of_its_own(archive):
    for zone in "UTC", "EAST-13":
        assert (
            quern(
                "eval", "a", f"a={archive}", "-o", archive.with_name(f"{zone}.npz"), TZ=zone
            ).returncode
            == 0
        )
        assert archive.with_name(f"{zone}.npz").read_bytes() == archive.read_bytes()


def test_an_archive_goes_through_a_pipe(q, archive):
    pipe, received = archive.with_name("pipe.npz"), []
    os.mkfifo(pipe)
    reader = threading.Thread(target=lambda: received.append(pipe.read_bytes()), daemon=True)
    reader.start()
    q.save(VALUES, pipe)
    reader.join()
    assert_bits(np.load(io.BytesIO(received[0]))["arr_0"], VALUES)


@pytest.mark.parametrize("writer", [np.savez, np.savez_compressed])
def test_no_damage_to_an_archive_gives_wrong_values(q, archive, writer):
    writer(archive, a=VALUES)
    whole, refused = archive.read_bytes(), 0
    flipped = (whole[:i] + bytes([whole[i] ^ 1]) + whole[i + 1 :] for i in range(len(whole)))
    for damaged in (*flipped, *(whole[:i] for i in range(0, len(whole), 7))):
        archive.write_bytes(damaged)
        try:
            assert_bits(q.load(f"{archive}:a"), VALUES)
        except QuernError:
            refused += 1
    assert refused > len(whole) / 2


def test_a_member_cannot_claim_more_than_it_packs(q, archive):
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as out:
        out.writestr("a.npy", with_header(header_of((10**9,))))
        out.filelist[0].file_size = 4 * 10**9 + 100
    with pytest.raises(QuernError, match="claims more"):
        q.load(archive)


def test_paths_as_people_name_them(q, archive):
    folder = archive.parent / "run 2.npz:old (é)"
    folder.mkdir()
    for name in "12:30.NPY", "a.npz:b.Npz", "t.npy.CSV":
        q.save(VALUES, folder / name)
        assert (q.load(folder / name) == VALUES).all()
    assert_bits(q.load(folder / "a.npz:b.Npz:arr_0"), VALUES)
    (folder / "a.xlsx").touch()
    for path, words in (
        (folder / "12:30.NPY:x", "holds one array"),
        (folder / "none.npz:x", "none.npz: No such file"),
        (folder / "a.xlsx", "use one of .npy"),
    ):
        with pytest.raises(QuernError, match=words):
            q.load(path)


@pytest.mark.parametrize("extension", ["csv", "tsv", "txt", "dat", "mtx"])
def test_every_text_format_goes_through_gzip(q, tmp_path, extension):
    plain, packed = tmp_path / f"a.{extension}", tmp_path / f"a.{extension}.GZ"
    values = RNG.integers(0, 999, (9000, 3), "i4")
    q.save(values, plain)
    q.save(values, packed)
    text = plain.read_bytes()
    assert gzip.decompress(packed.read_bytes()) == text
    # Several members, as cat makes them; and a file that a browser has unpacked already.
    for contents in gzip.compress(text[:99]) + gzip.compress(text[99:]), text:
        packed.write_bytes(contents)
        assert np.array_equal(load(q, packed, flags=NARROW), values)
    whole = gzip.compress(text)
    wrong_checksum = whole[:-8] + bytes([whole[-8] ^ 1]) + whole[-7:]
    for damaged in whole[:15], whole[: len(whole) // 2], whole[:-1], wrong_checksum:
        packed.write_bytes(damaged)
        with pytest.raises(QuernError, match="gzip data is damaged or cut short"):
            load(q, packed, flags=NARROW)


def test_an_option_names_the_format_of_any_file(q, tmp_path):
    for name, kind in ("log", "csv"), ("a.txt", ".NPY"), ("a.1", "mtx.gz"), ("a.gz", "tsv"):
        save(q, tmp_path / name, [VALUES], format=kind)
        assert (tmp_path / name).read_bytes().startswith(b"\x1f\x8b") == ("gz" in name + kind)
        assert np.array_equal(load(q, tmp_path / name, format=kind, flags=NARROW), VALUES)
    assert load(q, tmp_path / "log:2", "int32", format="csv").tolist() == [2, 5]
    for name, kind, words in (
        ("log", None, "log: .* gives no format; .* --format"),
        ("log:2", None, "log: .* gives no format"),
        ("log", "xlsx", "no format 'xlsx'"),
        ("log", "npy.gz", "no format 'npy.gz'"),
        ("a.1", "csv", "packed with gzip"),
    ):
        with pytest.raises(QuernError, match=words):
            load(q, tmp_path / name, format=kind)


def test_the_command_takes_a_format(q, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("2020.01").write_text("x y\n1 2\n")
    np.save("b.npy", VALUES)
    words = "eval", "a", "b=b.npy", "a=2020.01:y", "--table-dtype", "int32"
    assert "--format" in quern(*words).stderr
    assert quern(*words, "--format", "txt").stdout == "[2]\n"
    assert quern("eval", "b", "b=b.npy", "-o", "b.txt", "--output-format", "npy").returncode == 0
    assert quern("eval", "b.shape[1]", "b=b.txt", "--format", "npy").stdout == "3\n"


def test_the_command_reads_a_member_and_compresses(archive):
    out = archive.with_name("out.npz")
    assert quern("eval", "a", f"a={archive}:arr_0", "-o", out, "--compress").returncode == 0
    with np.load(out) as read:
        assert read.zip.filelist[0].compress_type == zipfile.ZIP_DEFLATED
        assert_bits(read["arr_0"], VALUES)


def test_sample_files(q, shared, archive):
    checked = 0
    for name, entry in json.loads((shared / "data/expected.json").read_text())["files"].items():
        if not name.startswith("npy/"):
            continue
        members = {f":{key}": facts for key, facts in entry.get("arrays", {}).items()}
        for part, facts in (members or {"": entry}).items():
            path = f"{shared / 'data' / name}{part}"
            if not facts.get("numeric", True):
                with pytest.raises(QuernError, match="strings|record|pickled"):
                    q.load(path)
            elif q.has(facts["dtype"]):
                assert_facts(q.load(path), facts)
                checked += 1
    assert checked > 30
