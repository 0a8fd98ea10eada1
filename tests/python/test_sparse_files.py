"""Matrix Market files and SciPy's sparse archives."""

import json
import os

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
from binding import QuernError, lib
from files import assert_facts
from oracle import assert_same, sample
from solving import handle_of, to_scipy

REAL = "%%MatrixMarket matrix coordinate real general\n"


@pytest.fixture(autouse=True)
def wide_types(q):
    if not (q.has("float64") and q.has("int64")):
        pytest.skip("the device lacks 64-bit types")


def checked(q, result):
    try:
        return q.check(result)
    except QuernError as error:
        if "libzip" in str(error):
            pytest.skip("this build has no libzip")
        raise


def load(q, path):
    handle = checked(q, lib.qn_load(q.pointer, os.fsencode(path)))
    return to_scipy(q, handle) if q("issparse(a)", a=handle) else q.download(handle)


def dense(a):
    return a.toarray() if sp.issparse(a) else a


def save(q, a, path):
    checked(q, lib.qn_save(handle_of(q, a), os.fsencode(path)))


def test_every_sample(q, shared):
    files = json.loads((shared / "data/expected.json").read_text())["files"]
    paths = sorted((shared / "data/mtx").iterdir())
    assert paths
    for path in paths:
        facts, found = files[f"mtx/{path.name}"], load(q, path)
        assert sp.issparse(found) == ("coordinate" in facts["banner"].lower()), path
        assert_facts(dense(found), facts)
        if facts["scipy_reads"]:
            expected = dense(scipy.io.mmread(path, spmatrix=False))
            assert_same(dense(found), expected, 0, note=path.name)


@pytest.mark.parametrize("symmetry", ["general", "symmetric", "skew-symmetric", "hermitian"])
@pytest.mark.parametrize("dtype", ["int64", "float64", "complex128"])
@pytest.mark.parametrize("form", [np.asarray, sp.coo_array])
def test_every_kind_that_scipy_writes(q, tmp_path, symmetry, dtype, form):
    a = sample(np.random.default_rng(1), dtype, (5, 5))
    a = {"general": a[:3], "symmetric": a + a.T, "hermitian": a + a.conj().T}.get(symmetry, a - a.T)
    scipy.io.mmwrite(tmp_path / "a.mtx", form(a), symmetry=symmetry)
    assert_same(dense(load(q, tmp_path / "a.mtx")), a, 0)


@pytest.mark.parametrize("dtype", ["bool", "int64", "uint64", "float32", "float64", "complex128"])
@pytest.mark.parametrize(
    "form,extension", [(np.asarray, "mtx"), (sp.csr_array, "mtx"), (sp.csr_array, "npz")]
)
def test_scipy_reads_what_is_saved(q, tmp_path, dtype, form, extension):
    a = sample(np.random.default_rng(2), dtype, (1, 6))
    if a.dtype.kind in "fc":
        a = (a / 3).astype(dtype)
    elif a.dtype.kind != "b":
        a[0, 1] = np.iinfo(dtype).max
    path = tmp_path / f"a.{extension}"
    save(q, form(a), path)
    theirs = sp.load_npz(path) if extension == "npz" else scipy.io.mmread(path, spmatrix=False)
    np.testing.assert_array_equal(dense(theirs), a)
    np.testing.assert_array_equal(dense(load(q, path)), a)


def test_indices_and_values_of_every_width(q, tmp_path):
    columns = [int("1987654320"[:width]) for width in range(1, 11)]
    values = [int("9182736450918273645"[:width]) for width in range(1, 20, 2)]
    lines = [f"{1:0{i + 1}} {c} {v}" for i, (c, v) in enumerate(zip(columns, values))]
    header = REAL.replace("real", "integer") + f"1 {columns[-1]} {len(lines)}\n"
    (tmp_path / "a.mtx").write_text(header + "\n".join(lines))
    found = load(q, tmp_path / "a.mtx")
    assert (found.indices + 1).tolist() == columns and found.data.tolist() == values


def test_a_file_of_many_blocks_in_no_order(q, tmp_path):
    rng, count, shape = np.random.default_rng(3), 700_000, (30_000, 900)
    places = rng.integers(0, shape[0], count), rng.integers(0, shape[1], count)
    a = sp.coo_array((rng.standard_normal(count), places), shape)
    path = tmp_path / "a.mtx"
    scipy.io.mmwrite(path, a)
    assert path.stat().st_size > 16 << 20
    found, expected = load(q, path), a.tocsr()
    assert found.nnz == expected.nnz and abs(found - expected).max() < 1e-14
    with path.open("a") as file:
        file.write("1 x 1\n")
    with pytest.raises(QuernError, match=f"a.mtx:{count + 4}: an index"):
        load(q, path)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + REAL + "2 2 2\n1 2 1.5\n2 1 -3",
        (REAL + "2 2 2\n1 2 1.5\n2 1 -3\n").replace("\n", "\r\n") + "\x1a",
        REAL + "%" + "long " * 999 + "\n\n2\t2\t2\n% between\n+1 2 0.15D+01 % after\n\n2 1 -3.\n",
        REAL + "2 2 2\n1 2 1.5\n2 1 \u22123\n",
        "%MatrixMarket matrix array double general\n2 2\n0\n-3\n1.5\n0\n",
    ],
)
def test_free_forms(q, tmp_path, text):
    (tmp_path / "a.MTX").write_bytes(text.encode())
    assert dense(load(q, tmp_path / "a.MTX")).tolist() == [[0, 1.5], [-3, 0]]


@pytest.mark.parametrize(
    "text,words",
    [
        ("", "ends within its header"),
        (REAL.replace("\n", "\r") + "1 1 0\r", "end in CR alone"),
        ("2 2 1\n1 1 1\n", "does not start with a header"),
        (REAL.replace("real", "quaternion"), "word 4 of the header is 'quaternion'"),
        (REAL.replace("coordinate real", "array pattern"), "an array of patterns"),
        (REAL + "2 2\n", ":2: the line of sizes must hold 3"),
        (REAL + "2 -2 1\n", ":2: the line of sizes"),
        (REAL + "9999999999 2 0\n", "may each number up to"),
        (REAL.replace("general", "symmetric") + "2 3 0\n", "must be square"),
        (REAL + "2 2 1999999999\n1 1 1\n", "cut short: it has 1 of its 1999999999"),
        (REAL + "2 2 1\n1 1 1\n2 2 1\n", "more entries than the 1"),
        (REAL + "2 2 2\n1 1 1\n\n3 1 1\n", ":5: an index is outside the shape.*'3 1 1'"),
        (REAL + "2 2 1\n0 1 1\n", "counting from 1"),
        (REAL + "2 2 1\n1 99999999999999999999999 1\n", "outside the shape"),
        (REAL + "2 2 1\n1: 1 1\n", "no whole number"),
        (REAL + "2 2 1\n1 1/ 1\n", "no whole number"),
        (REAL + "2 2 1\n1 1 0.1234567:9\n", "not a number"),
        (REAL + "2 2 1\n1 1\n", "a value is missing"),
        (REAL + "2 2 1\n1 1 1,500\n", "not a number: '1 1 1,500'"),
        *[(REAL + f"2 2 1\n1 1 1{mark}500\n", "not a number") for mark in "'\xa0\u202f\u2019"],
        (REAL + "2 2 1\n1 1 1 2\n", "more values than the header says"),
        (REAL.replace("real", "integer") + "2 2 1\n1 1 1.5\n", "no integer"),
    ],
)
def test_damaged_files(q, tmp_path, text, words):
    (tmp_path / "a.mtx").write_text(text)
    with pytest.raises(QuernError, match=words):
        load(q, tmp_path / "a.mtx")


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "dia", "bsr"])
@pytest.mark.parametrize("compressed", [False, True])
def test_archives_of_every_layout(q, tmp_path, layout, compressed):
    rng = np.random.default_rng(4)
    a = sample(rng, "complex64", (4, 9)) * (rng.random((4, 9)) < 0.4)
    stored = sp.bsr_array(a, blocksize=(2, 3)) if layout == "bsr" else sp.csr_array(a)
    sp.save_npz(tmp_path / "a.npz", stored.asformat(layout), compressed)
    assert_same(load(q, tmp_path / "a.npz").toarray(), a, 0)


@pytest.mark.parametrize(
    "change,words",
    [
        ({"indices": [0, 2]}, "an index is outside its shape"),
        ({"indptr": [0, 3, 2]}, "'indptr' does not rise"),
        ({"indptr": [0, 2]}, "lengths of its members"),
        ({"indices": [0.0, 1.0]}, "must be a list of integers"),
        ({"shape": [2]}, "has 1 axes"),
        ({"format": "lil"}, "the sparse format is 'lil'"),
        ({"format": "coo", "coords": [[0], [0]]}, "differ in number"),
    ],
)
def test_damaged_archives(q, tmp_path, change, words):
    members = {"format": "csr", "shape": [2, 2], "data": [1, 2], "indices": [0, 1]}
    np.savez(tmp_path / "a.npz", **{**members, "indptr": [0, 1, 2], **change})
    with pytest.raises(QuernError, match=words):
        load(q, tmp_path / "a.npz")


def test_other_formats_refuse_a_sparse_matrix(q, tmp_path):
    with pytest.raises(QuernError, match="todense"):
        save(q, sp.eye_array(2), tmp_path / "a.npy")
    assert not list(tmp_path.iterdir())
