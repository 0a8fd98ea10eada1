"""`quern run` on the real driver."""

import pytest
from binding import quern


def test_a_good_build_is_silent(tmp_path):
    path = tmp_path / "k.cl"
    path.write_text("kernel void f(global int *v) { v[get_global_id(0)] = 7; }")
    done = quern("run", path, "v=int32([0, 0])", "--global", 2)
    assert (done.returncode, done.stdout, done.stderr) == (0, "[7 7]\n", "")


def test_a_crash_names_the_kernel(tmp_path):
    chosen = next(line for line in quern("info").stdout.splitlines() if line.startswith("*"))
    if chosen.split()[2] != "cpu" or "Portable Computing Language" not in chosen:
        pytest.skip("only PoCL on a CPU is known to run kernels without checks in this process")
    path = tmp_path / "k.cl"
    path.write_text("kernel void stray(global int *v) { *(global int *)(size_t)*v = 1; }")
    done = quern("run", path, "v=int32([8])", "-o", f"v={tmp_path}/v.npy")
    assert done.returncode == 1
    assert "the kernel 'stray' crashed" in done.stderr
    assert not (tmp_path / "v.npy").exists()
