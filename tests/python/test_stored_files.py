"""What release 0.1 stored still opens whole.

That release wrote every file in tests/stored/0.1, from the arrays below. Never write them again.
"""

import json

import numpy as np
import pytest
from binding import DTYPES, ROOT, QuernError, lib, quern
from files import HEADER, assert_bits, load, parts

STORED = ROOT / "tests/stored/0.1"
MATRIX = np.arange(12).reshape(3, 4) / 7 - 1
PIXELS = (np.arange(105).reshape(5, 7, 3) * 2).astype("u1")
ARRAYS = {
    **{f"matrix.{kind}": MATRIX for kind in "npy npz csv tsv txt mtx".split()},
    "commas.csv": MATRIX,
    "columns.csv": np.stack([[1, 2, 3], MATRIX[:, 0]], axis=1),
    'columns.csv:Größe, in "m"': MATRIX[:, 0],
    "years.csv:2020": MATRIX[:, 1],
    **{f"types.npz:{dtype}": np.arange(-1, 3).astype(dtype) for dtype in DTYPES},
    "piped.npz:größe": MATRIX,
    "piped.npz:pixels": PIXELS,
    "colour.png": PIXELS,
    "grey16.png": PIXELS[..., 0].astype("u2") * 300,
}


@pytest.fixture(autouse=True)
def full_build(q):
    if not q.has("float64") or not q.has("int64"):
        pytest.skip("the device lacks 64-bit types")
    try:
        for name in "matrix.npz", "colour.png", "colour.jpg":
            q.load(STORED / name)
    except QuernError as error:
        if "this build of Quern has no" in str(error):
            pytest.skip(str(error))
        raise


@pytest.mark.parametrize("name", ARRAYS)
def test_arrays(q, name):
    assert_bits(q.load(STORED / name), ARRAYS[name])


def test_names(q):
    assert parts(q, STORED / "types.npz") == DTYPES
    assert parts(q, STORED / "columns.csv") == ["n", 'Größe, in "m"']


def test_names_that_were_written_as_numbers(q):
    assert_bits(load(q, STORED / "years.csv", flags=HEADER), MATRIX[:, :2])
    load(q, STORED / "years.csv", notices=(heard := []))
    assert len(heard) == 1 and "pass --header" in heard[0]


def test_a_jpeg(q):
    assert np.allclose(q.load(STORED / "colour.jpg"), PIXELS, atol=4)


@pytest.mark.parametrize("name", ["sparse.npz", "sparse.mtx"])
def test_sparse_matrices(q, name):
    matrix = q.check(lib.qn_load(q.pointer, bytes(STORED / name)))
    assert_bits(q("m.todense()", m=matrix), np.triu(MATRIX))


@pytest.mark.parametrize("name", ["bench.json", "cluster_bench.json"])
def test_benchmark_reports(name):
    done = quern("bench", "--compare", STORED / name, STORED / name)
    assert done.returncode == 0, done.stderr
    figures = json.loads((STORED / name).read_text())["figures"]
    rows = [line for line in done.stdout.splitlines()[4:] if line]
    assert len(rows) == len(figures)
    for row, figure in zip(rows, figures):
        shown = row.split(figure["name"], 1)[1].split(figure["unit"])[0].split()[-1]
        if figure["value"] is None:
            assert shown == "unmeasured"
        else:
            assert float(shown) == pytest.approx(figure["value"], rel=0.01)


def test_a_checkpoint(q):
    """Two ranks wrote it after 8 steps towards all ones. tests/cluster resumes from it."""
    x = q.load(STORED / "checkpoint.npy")
    assert_bits(x, np.load(STORED / "checkpoint.npy"))
    assert x.shape == (40,) and np.allclose(x, 1, atol=0.02)
