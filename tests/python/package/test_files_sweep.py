"""Files that pass between the package, NumPy and Pillow."""

import numpy as np
import pytest
import quern
from checks import same

HOST = np.arange(6, dtype="f4").reshape(2, 3)


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def optional(function, *args, **keywords):
    try:
        return function(*args, **keywords)
    except quern.UnsupportedError as lack:
        pytest.skip(str(lack))


def test_npy(tmp_path):
    quern.save("ours", quern.asarray(HOST).T + 1)
    np.testing.assert_array_equal(np.load("ours.npy"), HOST.T + 1, strict=True)
    np.save("theirs", HOST.astype(">c8"))
    same(quern.load(tmp_path / "theirs.npy"), HOST.astype("c8"))
    np.save("dispatched", quern.arange(3))
    narrow = quern.Device.open(int64=False)
    same(quern.load(b"dispatched.npy", device=narrow), np.int32([0, 1, 2]))


def test_archives():
    optional(quern.savez_compressed, "ours", HOST, größe=quern.asarray(7))
    with np.load("ours.npz") as theirs:
        assert (theirs["arr_0"].tolist(), theirs["größe"]) == (HOST.tolist(), 7)
    np.savez("theirs", a=HOST, words=["x"])
    with quern.load("theirs.npz") as archive:
        assert archive.files == list(archive) == ["a", "words"] and "words" in archive
        same(
            [archive["a"], quern.load("theirs.npz:a"), quern.load("theirs.npz", part="a")],
            [HOST] * 3,
        )
        pytest.raises(KeyError, archive.__getitem__, "b")
        pytest.raises((ValueError, quern.UnsupportedError), archive.__getitem__, "words")
    pytest.raises(ValueError, quern.savez, "ours", HOST, arr_0=HOST)
    pytest.raises(ValueError, quern.savez, "ours")


def test_tables(tmp_path):
    quern.save("t.csv", {"x": HOST[0], "y": HOST[1] / 2}, decimal=",")
    assert (tmp_path / "t.csv").read_text().splitlines()[:2] == ["x;y", "0,0;1,5"]
    assert quern.file_parts("t.csv") == ["x", "y"]
    same(quern.load("t.csv", part="y", dtype="f4"), HOST[1] / 2)
    (tmp_path / "run.log").write_text("Sweep\nt volts\n1 -999\n2 5\nthe end\n")
    with pytest.warns(quern.FileWarning, match="passed over line 1") as caught:
        table = quern.load("run.log", format="txt", missing="-999", skip_footer=1)
    same(table, np.array([[1, np.nan], [2, 5]]))
    assert caught[0].filename == __file__
    (tmp_path / "years.csv").write_text("2019,2020\n1,2\n")
    same(quern.load("years.csv", header=True), np.array([[1.0, 2.0]]))
    with pytest.raises(ValueError, match="skip_footer") as refusal:
        quern.load("run.log", format="txt")
    assert "--" not in str(refusal.value)
    quern.savetxt("plain.txt", quern.asarray(HOST), fmt="%d", header="a b c")
    same(quern.loadtxt("plain.txt", "f4", usecols=1), HOST[:, 1])


def test_pictures():
    Image = pytest.importorskip("PIL.Image")
    optional(quern.save, "grey.png", HOST, levels=(0, 5))
    np.testing.assert_array_equal(Image.open("grey.png"), HOST * 51)
    with pytest.warns(quern.FileWarning, match="clipped"):
        quern.save("bright.png", HOST, bits=16)
    assert quern.load("bright.png").dtype == np.uint16
    colours = np.arange(18, dtype="u1").reshape(2, 3, 3)
    turned = Image.Exif()
    turned[0x112] = 3
    Image.fromarray(colours).save("turned.png", exif=turned)
    with pytest.warns(quern.FileWarning, match="; upright=True applies"):
        same(quern.load("turned.png"), colours)
    same(quern.load("turned.png", upright=True), colours[::-1, ::-1])


def test_refusals(tmp_path):
    (tmp_path / "cut.npy").write_bytes(b"\x93NUMPY")
    pytest.raises(ValueError, quern.load, "cut.npy")
    pytest.raises(FileNotFoundError, quern.load, "none.npy")
    pytest.raises(FileNotFoundError, quern.save, "none/a.npy", HOST)
    pytest.raises(ValueError, quern.load, "cut.npy\0")
    pytest.raises(TypeError, quern.load, "cut.npy", mmap_mode="r")
    pytest.raises(ValueError, quern.save, "a.npy", {"a": HOST, "b": HOST})
    pytest.raises((ValueError, quern.UnsupportedError), quern.save, "a.gif", HOST)
    pytest.raises(quern.TraceError, quern.jit(lambda a: quern.save("a.npy", a)), HOST)
    assert [path.name for path in tmp_path.iterdir()] == ["cut.npy"]
