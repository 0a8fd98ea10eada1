"""Faults of particular drivers. scripts/newest_pocl.sh runs these on the PoCL that has them."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from binding import quern
from emulation import emulated, strict_json

TWO_DEVICES = {"driver": "pocl", "POCL_DEVICES": "pthread basic", "QUERN_LAYER_WRONG": "clover"}


def test_gpu_with_opencl_1_1_is_passed_over():
    table = emulated("plain", "info", **TWO_DEVICES).stdout.splitlines()
    assert table[1].split()[:2] == ["0", "gpu"]
    assert table[2].strip() == "A last resort: its driver is older than OpenCL 1.2."
    assert table[3].split()[:3] == ["*", "1", "cpu"]

    report = strict_json(emulated("plain", "info", "--json", **TWO_DEVICES).stdout)
    old, sound = report["platforms"][0]["devices"]
    assert ("problem" in old, old["default"]) == (True, False)
    assert ("problem" in sound, sound["default"]) == (False, True)


def test_gpu_with_opencl_1_1_can_be_asked_for(tmp_path):
    (tmp_path / "bad.cl").write_text("kernel void bad(void) { mistake; }")
    words = ("run", tmp_path / "bad.cl", "--global", "1", "--device", "gpu")
    result = emulated("plain", *words, **TWO_DEVICES)
    assert result.returncode == 1
    assert "its driver is older than OpenCL 1.2" in result.stderr


def test_sort_whose_input_is_its_spare_buffer(q):
    np.testing.assert_array_equal(q("argsort(-arange(100, dtype=float32))"), np.arange(100)[::-1])


def test_solver_with_an_unrolled_sum(q):
    np.testing.assert_allclose(q("cg(eye(8) * 4, ones(8))"), 0.25)


# PoCL starts to compile at the launch, and nothing here waits for it.
LEAVE_EARLY = """
import ctypes as c, time
from binding import DTYPES, Array, Context, Shape, declare, lib
declare("qn_eval", Array, Array)
declare("qn_ones", Array, c.c_void_p, c.c_int, Shape)
declare("qn_tan", Array, Array)
context = Context()
ones = lib.qn_ones(context.pointer, DTYPES.index("float32") + 1, Shape(1, (1000,)))
lib.qn_eval(lib.qn_tan(ones))
assert context.stats().launches == 1
time.sleep({delay})
"""


@pytest.mark.parametrize("delay", [0, 0.02])
def test_exit_while_the_driver_compiles(tmp_path, delay):
    if quern("info", "--device", "pocl").returncode:
        pytest.skip("PoCL is not installed")
    settings = {"QUERN_DEVICE": "pocl", "POCL_CACHE_DIR": str(tmp_path), "QUERN_CACHE_LIMIT": "0"}
    script = LEAVE_EARLY.format(delay=delay)
    result = subprocess.run(
        [sys.executable, "-B", "-c", script],
        cwd=Path(__file__).parent,
        env={**os.environ, **settings},
        capture_output=True,
        text=True,
        check=False,
    )
    assert (result.returncode, result.stderr) == (0, "")
    # The crash depends on timing, but the compiled kernel is there only if the exit waited.
    assert list(tmp_path.rglob("*.so"))
