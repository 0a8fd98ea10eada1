"""`quern eval` and `quern cache`, and the disk cache between processes."""

import json
import math
import os
import subprocess

import numpy as np
import pytest
from binding import BUILD, quern


def stats_of(result):
    assert result.returncode == 0, result.stderr
    return json.loads(result.stderr.splitlines()[-1])


def test_sample_file_against_numpy(q, shared, tmp_path):
    path = shared / "data/npy/scipy_rel_breitwigner_pdf_sample_data_ROOT.npy"
    result = quern(
        "eval",
        "r = a - mean(a, axis=0); sqrt(sum(r**2, axis=0))",
        f"a={path}",
        "-o",
        tmp_path / "out.npy",
    )
    assert result.returncode == 0, result.stderr
    a = np.load(path)
    expected = np.sqrt(((a - a.mean(axis=0)) ** 2).sum(axis=0))
    np.testing.assert_allclose(
        np.load(tmp_path / "out.npy"), expected, rtol=1e-12 if q.has("float64") else 1e-4
    )


def test_pi_in_little_memory(q):
    if not q.has("float64"):
        pytest.skip("the device lacks float64")
    result = quern(
        "eval",
        "sum(4 / (1 + ((arange(n) + 0.5) / n)**2)) / n",
        "n=1000000000",
        "--stats",
        "--precision",
        17,
    )
    stats = stats_of(result)
    assert abs(float(result.stdout) - math.pi) < 1e-12
    assert (
        1 <= stats["launches"] <= 2 and stats["peak_device_bytes"] < 16e6 and stats["median_ms"] > 0
    )


@pytest.mark.parametrize(
    ("words", "output"),
    [
        (["-x + 1", "x=3"], "-2"),
        (["b", "a=2", "b=[a, 1.5]"], "[2.  1.5]"),
        (["1 / 3", "--precision=3"], "0.333"),
        (["[True]"], "[ True]"),
        (["-ones(1)[0] * h", "h=2"], "-2.0"),
        (["--precision", "2", "-h/3", "h=1"], "-0.33"),
        (["--comment", "--", "--", "--x", "x=3"], "3"),
    ],
)
def test_values_and_options(words, output):
    assert quern("eval", *words).stdout == output + "\n"


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ([], 2, "Usage"),
        (["frob"], 2, "unknown command"),
        (["eval"], 2, "formula"),
        (["eval", "1", "--frob"], 2, "--frob"),
        (["eval", "1", "--prec", "3"], 2, "unknown option '--prec'"),
        (["eval", "1", "--stats=1"], 2, "--stats takes no value"),
        (["eval", "1", "--device"], 2, "--device needs a value"),
        (["eval", "a", "a"], 2, "NAME=VALUE"),
        (["eval", "1", "--repeat", "x"], 2, "whole number"),
        (["eval", "1", "-o"], 2, "needs a value"),
        (["eval", "1 +"], 1, "column 4"),
        (["eval", "a", "a=missing.npy"], 1, "missing.npy"),
        (["eval", "1", "--device", "none such"], 1, "none such"),
    ],
)
def test_mistakes(words, status, message):
    result = quern(*words)
    assert (result.returncode, result.stdout) == (status, "")
    assert message in result.stderr


@pytest.mark.parametrize("name", ["eval", "run", "solve"])
def test_help_puts_examples_before_the_file_flags(name):
    text = quern(name, "-h").stdout
    assert text.index("Examples:") < text.index("--delimiter")


def test_json_holds_any_name(tmp_path):
    folder = os.fsdecode(os.fsencode(tmp_path) + '/"é\t'.encode() + b"\xff")
    found = json.loads(quern("cache", "--json", QUERN_CACHE_DIR=folder).stdout)
    assert found["directory"].startswith(f'{tmp_path}/"é\t\ufffd')


def test_no_driver_says_what_to_install(tmp_path):
    result = quern("eval", "1", OCL_ICD_VENDORS=tmp_path, OCL_ICD_FILENAMES="", QUERN_DEVICE="")
    assert result.returncode == 1 and "pocl" in result.stderr.lower()


CACHED = ["eval", "arange(3, dtype=int32) * 7", "--stats"]


@pytest.fixture
def cache(tmp_path):
    return {"QUERN_CACHE_DIR": str(tmp_path / "a cache"), "QUERN_CACHE_LIMIT": "64"}


def compiles(cache):
    result = quern(*CACHED, **cache)
    assert result.stdout == "[ 0  7 14]\n"
    return stats_of(result)["compiles"]


def test_cache_serves_a_second_process_and_survives_damage(cache, tmp_path):
    assert [compiles(cache), compiles(cache)] == [1, 0]
    (entry,) = (path for path in tmp_path.rglob("*") if path.is_file())
    whole = entry.read_bytes()
    for damaged in (whole[: len(whole) // 2], whole[:-9] + bytes([whole[-9] ^ 1]) + whole[-8:]):
        entry.write_bytes(damaged)
        assert compiles(cache) == 1
    assert json.loads(quern("cache", "--json", **cache).stdout)["entries"] == 1
    (entry.parent / "notes.txt").write_text("mine")
    assert json.loads(quern("cache", "--clear", "--json", **cache).stdout)["entries"] == 0
    assert (entry.parent / "notes.txt").exists()


def test_unwritable_cache_is_only_a_miss(cache, tmp_path):
    (tmp_path / "a cache").write_text("a file is in the way")
    assert compiles(cache) == 1


def test_read_only_cache_with_a_damaged_entry(cache, tmp_path):
    # Root writes anywhere, unless it gives that up.
    humbly = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    assert compiles(cache) == 1
    (entry,) = tmp_path.rglob("*.program")
    entry.write_bytes(b"damaged")
    entry.parent.chmod(0o500)
    if subprocess.run([*humbly, "test", "!", "-w", entry.parent], check=False).returncode:
        pytest.skip("this user cannot be kept from writing")
    command = [*humbly, BUILD / "bin" / "quern", *CACHED[:2]]
    assert subprocess.check_output(command, env={**os.environ, **cache}) == b"[ 0  7 14]\n"
    assert entry.read_bytes() == b"damaged"
    entry.parent.chmod(0o700)


def test_processes_share_a_cache_and_one_is_killed(cache):
    command = [BUILD / "bin" / "quern", *CACHED[:2]]
    runs = [
        subprocess.Popen(command, stdout=subprocess.PIPE, env={**os.environ, **cache})
        for _ in range(8)
    ]
    with pytest.raises(subprocess.TimeoutExpired):
        runs[0].wait(0.01)
    runs[0].kill()
    assert [run.communicate(timeout=300)[0] for run in runs][1:] == [b"[ 0  7 14]\n"] * 7
    assert compiles(cache) == 0


def test_errors_name_no_c_function(tmp_path):
    missing = tmp_path / "none.npy"
    found = quern("eval", "a", f"a={missing}")
    assert found.stderr == f"quern: {missing}: No such file or directory\n"


def test_graph_and_copies(tmp_path):
    path = tmp_path / "schedule.dot"
    result = quern("eval", "a[0] = 7", "a=arange(10**6)", "--graph", path, "--stats")
    assert result.stdout.split()[:3] == ["[", "7", "1"]
    assert stats_of(result)["copies"] == 1
    assert path.read_text().startswith("digraph") and "copy" in path.read_text()
    assert "compiling" not in result.stderr
    assert quern("eval", "1", "--graph", tmp_path / "no" / "folder.dot").returncode == 1


def test_says_on_a_terminal_that_it_compiles():
    ours, theirs = os.openpty()
    words = [BUILD / "bin" / "quern", "eval", "arange(3) * 2"]
    environment = os.environ | {"QUERN_CACHE_LIMIT": "0"}
    result = subprocess.run(
        words, stdout=subprocess.PIPE, stderr=theirs, env=environment, check=True
    )
    os.close(theirs)
    shown = os.read(ours, 4096)
    os.close(ours)
    assert result.stdout == b"[0 2 4]\n"
    assert b"compiling" in shown and shown.endswith(b"\r\033[K")
