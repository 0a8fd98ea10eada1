"""The board profiles refuse what the boards lack, and Quern works within that or says why not."""

import numpy as np
import pytest
from emulation import emulated


def run_kernel(tmp_path, profile, body, *words, parameters=""):
    source = tmp_path / "kernel.cl"
    source.write_text(f"kernel void work(global float *x{parameters})\n{{\n{body}\n}}\n")
    return emulated(profile, "run", source, "x=zeros(256, float32)", *words)


@pytest.mark.parametrize(
    ("profile", "body", "lacking"),
    [
        ("gc7000", "double y = x[0]; x[0] = y;", "double"),
        ("gc7000", "#define JOIN(a, b) a##b\nJOIN(dou, ble4) y;", "double"),
        ("videocore", "x[0] = (ulong)x[1];", "ulong"),
        ("videocore", "x[0] = (int)x[1] * 3UL;", "long"),
        ("videocore", 'printf("a");', "printf"),
    ],
)
def test_source_is_refused(tmp_path, profile, body, lacking):
    assert f"this_board_has_no_{lacking}" in run_kernel(tmp_path, profile, body).stderr
    hidden = f"#if 0\n{body}\n#endif\nx[get_global_id(0)] = 0.5;"
    assert run_kernel(tmp_path, profile, hidden).returncode == 0


def test_limits_are_enforced(tmp_path):
    body = "x[get_global_id(0)] = get_local_size(0);"
    assert run_kernel(tmp_path, "videocore", body).stdout.count("8.") == 256
    assert run_kernel(tmp_path, "videocore", body, "--local", "16").returncode == 1
    assert run_kernel(tmp_path, "gc7000", body, "--local", "64").returncode == 0
    assert run_kernel(tmp_path, "gc7000", body, "--local", "128").returncode == 1
    wide = "".join(f", float v{i}" for i in range(64))
    values = [f"v{i}=1" for i in range(64)]
    assert run_kernel(tmp_path, "gc7000", body, *values, parameters=wide).returncode == 0
    assert run_kernel(tmp_path, "videocore", body, *values, parameters=wide).returncode == 1


def test_wide_files_are_narrowed_with_one_note(tmp_path):
    np.save(tmp_path / "a.npy", np.array([0.5, 2.0]))
    result = emulated("gc7000", "eval", "a * b", f"a={tmp_path}/a.npy", f"b={tmp_path}/a.npy")
    assert result.stdout == "[0.25 4.  ]\n"
    assert result.stderr.count("is read as float32") == 1


@pytest.mark.parametrize(
    ("profile", "formula", "words"),
    [
        ("gc7000", "ones(3, float64)", "has no float64; use float32"),
        ("videocore", "arange(3, dtype=int64)", "has no int64; use int32"),
        ("videocore", "sort(ones(30000000, float32))", "VideoCore IV"),
    ],
)
def test_refused_by_name(profile, formula, words):
    result = emulated(profile, "eval", formula)
    assert result.returncode == 1
    assert words in result.stderr


def test_wide_vectors_where_the_board_prefers_them():
    words = ("eval", "--explain", "a * a", "a=arange(4000, dtype=float32)")
    assert "float16" in emulated("videocore", *words).stdout
