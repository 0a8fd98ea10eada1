"""Quern works within the limits of the two boards, or says what they lack."""

import numpy as np
import pytest
from emulation import emulated


def test_wide_files_are_narrowed_with_one_note(tmp_path):
    np.save(tmp_path / "a.npy", np.array([0.5, 2.0]))
    result = emulated("gc7000", "eval", "a * b", f"a={tmp_path}/a.npy", f"b={tmp_path}/a.npy")
    assert result.stdout == "[0.25 4.  ]\n"
    assert result.stderr.count("is read as float32") == 1


def test_a_value_past_the_narrow_type_is_refused(tmp_path):
    (tmp_path / "a.mtx").write_text("%%MatrixMarket matrix array real general\n1 1\n1e300\n")
    result = emulated("gc7000", "eval", "a", f"a={tmp_path}/a.mtx")
    assert result.returncode == 1 and "needs float64" in result.stderr


@pytest.mark.parametrize(
    ("profile", "formula", "words"),
    [
        ("gc7000", "ones(3, float64)", "has no float64"),
        ("videocore", "arange(3, dtype=int64)", "has no int64"),
        ("videocore", "sort(ones(30000000, float32))", "VideoCore IV"),
    ],
)
def test_refused_by_name(profile, formula, words):
    result = emulated(profile, "eval", formula)
    assert result.returncode == 1
    assert words in result.stderr


def test_a_scalar_brings_no_double(tmp_path):
    np.save(tmp_path / "a.npy", np.float32([1, 2]))
    assert emulated("gc7000", "eval", "a * 0.5", f"a={tmp_path}/a.npy").stdout == "[0.5 1. ]\n"


@pytest.mark.parametrize("profile", ["videocore", "gc7000"])
def test_groups_keep_to_a_kernels_limit(tmp_path, profile):
    """The first has groups of 12, and the second's kernels take less than the device does."""
    np.save(tmp_path / "a.npy", np.arange(1000, dtype=np.float32))
    assert emulated(profile, "eval", "sum(a)", f"a={tmp_path}/a.npy").stdout == "499500.0\n"
    source = tmp_path / "last.cl"
    source.write_text("kernel void last(global int *v) { if (get_global_id(0) == 999) *v = 7; }")
    assert emulated(profile, "run", source, "v=0", "--global", "1000", "--round-up").stdout == "7\n"


def test_wide_vectors_where_the_board_prefers_them():
    words = ("eval", "--explain", "a * a", "a=arange(4000, dtype=float32)")
    assert "float16" in emulated("videocore", *words).stdout
