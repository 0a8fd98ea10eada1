"""Libraries that are loaded at their first use."""

import ctypes.util
import os
import subprocess

import pytest
from binding import BUILD


def evaluate(*words, **environment):
    return subprocess.run(
        [BUILD / "bin" / "quern", "eval", "array([[1, 2]], uint8)", *words],
        capture_output=True,
        text=True,
        env={**os.environ, **environment},
        check=False,
    )


def test_they_are_not_linked():
    """Drivers that bring newer copies of these would not load."""
    loaded = subprocess.check_output(["ldd", BUILD / "lib" / "libquern.so"], text=True)
    assert "libc.so" in loaded
    for name in ("libtiff", "libturbojpeg", "libzip", "libstdc++", "libcrypto"):
        assert name not in loaded


@pytest.mark.parametrize(
    "name, file", [("tiff", "a.tif"), ("turbojpeg", "a.bmp"), ("zip", "a.npz")]
)
def test_one_that_does_not_load_is_named(tmp_path, name, file):
    soname = ctypes.util.find_library(name)
    if not soname:
        pytest.skip(f"lib{name} is not installed")
    (tmp_path / soname).touch()
    done = evaluate("-o", tmp_path / file, LD_LIBRARY_PATH=str(tmp_path))
    if "this build of Quern has no" in done.stderr:
        pytest.skip(done.stderr)
    assert done.returncode != 0
    assert f"install lib{name}" in done.stderr
    assert not (tmp_path / file).exists()
