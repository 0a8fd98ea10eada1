"""Runs the command under the loader layer, which tests/layer/control.h describes."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from binding import BUILD, ROOT


def emulator(profile, driver):
    """The words that put a program under a profile. Skips the test where that cannot be done."""
    if not (BUILD / "lib" / "libquern_layer.so").exists():
        pytest.skip("the loader layer is not built")
    if not (shutil.which(driver) or Path(f"/etc/OpenCL/vendors/{driver}.icd").exists()):
        pytest.skip(f"{driver} is not installed")
    words = (ROOT / "scripts" / "emulate.sh", profile, driver)
    trial = subprocess.run(
        [*words, "true"],
        capture_output=True,
        text=True,
        env={**os.environ, "QUERN_BUILD_DIR": str(BUILD)},
    )
    if trial.returncode == 77:
        pytest.skip(trial.stderr.strip())
    return words


def emulated(profile, *words, driver="oclgrind", **environment):
    return subprocess.run(
        [*emulator(profile, driver), BUILD / "bin" / "quern", *words],
        capture_output=True,
        text=True,
        check=False,
        timeout=240,
        env={
            **os.environ,
            "QUERN_BUILD_DIR": str(BUILD),
            "QUERN_CACHE_LIMIT": "0",
            "OCLGRIND_DATA_RACES": "0",
            **{name: str(value) for name, value in environment.items()},
        },
    )


def strict_json(text):
    """Refuses the NaN and Infinity that Python's reader lets through."""
    return json.loads(text, parse_constant=lambda word: pytest.fail(f"{word} in JSON"))
