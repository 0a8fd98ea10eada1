"""When products go to CLBlast, which tuning picks here even for small arrays."""

import os
import shutil
import subprocess

import numpy as np
import pytest
from binding import BUILD

FORMULA = "a[:, 1:] @ swapaxes(b, 1, 2)"


def multiply(folder, libraries):
    """Checks a product with the CLBlast in the folder `libraries`, and gives the plan."""
    rng = np.random.default_rng(5)
    a, b = (rng.integers(-9, 9, (2, rows, 8)).astype(np.float32) for rows in (9, 7))
    np.savez(folder / "in.npz", a=a, b=b)
    # Oclgrind compiles CLBlast's kernels ten times as fast as PoCL.
    simulator = ["oclgrind"] if shutil.which("oclgrind") else []
    words = ["eval", FORMULA, "a=in.npz:a", "b=in.npz:b", "--explain", "-o", "out.npy"]
    result = subprocess.run(
        [*simulator, BUILD / "bin" / "quern", *words],
        cwd=folder,
        env={**os.environ, "LD_LIBRARY_PATH": str(libraries), "QUERN_TUNE": "libraries=2"},
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.returncode == 0, result.stderr
    np.testing.assert_array_equal(np.load(folder / "out.npy"), a[:, 1:] @ b.swapaxes(1, 2))
    return result.stdout + result.stderr


def install_stand_in(folder, name):
    shutil.copy(BUILD / "lib" / "libfailing_clblast.so", folder / name)
    if name != "libclblast.so.1":
        (folder / "libclblast.so.1").symlink_to(name)
    return folder


def test_clblast_multiplies(tmp_path):
    if not (BUILD / "clblast").is_dir():
        pytest.skip("CLBlast is not installed")
    plan = multiply(tmp_path, BUILD / "clblast")
    assert plan.count("CLBlast multiplies 8 x 8 by 8 x 7") == 2
    assert "CLBlast failed" not in plan


@pytest.mark.parametrize("version", ["1.5.3", "1.6.2"])
def test_versions_with_wrong_products_are_never_called(tmp_path, version):
    plan = multiply(tmp_path, install_stand_in(tmp_path, f"libclblast.so.{version}"))
    assert f"CLBlast is passed over: version {version} gives wrong products" in plan
    assert "CLBlast failed" not in plan


def test_unknown_version_is_never_called(tmp_path):
    plan = multiply(tmp_path, install_stand_in(tmp_path, "libclblast.so.1"))
    assert "does not give its version" in plan
    assert "CLBlast failed" not in plan


@pytest.mark.parametrize("version", ["1.6.3", "1.7.0", "1.10.0"])
def test_own_kernel_takes_over_after_a_failure(tmp_path, version):
    plan = multiply(tmp_path, install_stand_in(tmp_path, f"libclblast.so.{version}"))
    assert "CLBlast failed with status -1024" in plan
