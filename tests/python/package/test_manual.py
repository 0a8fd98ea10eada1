"""The manual's Python programs run, and the stubs are current."""

import re
import subprocess
import sys
from pathlib import Path

import dispatching  # noqa: F401 (it sets SciPy's switch, as the manual says to)
import pytest
import quern

ROOT = Path(__file__).resolve().parents[3]
# The program of docs/models.md needs a model, and test_model.py runs it.
PAGES = [
    "README.md",
    *(f"docs/{name}.md" for name in ("python", "array-api", "python-devices", "pyopencl")),
]


def programs(page):
    found = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert found
    return [pytest.param(program, id=f"{page}-{i}") for i, program in enumerate(found)]


@pytest.mark.parametrize("program", [program for page in PAGES for program in programs(page)])
def test_program_runs(program, capsys, tmp_path, monkeypatch):
    if "import pyopencl" in program:
        pytest.importorskip("pyopencl", reason="PyOpenCL is not installed")
    if "quern.Image(" in program and not quern.Image.formats():
        pytest.skip("the device has no images")
    monkeypatch.chdir(tmp_path)
    exec(program, {})
    assert capsys.readouterr().out.split() == re.findall(r"# prints (\S+)", program)


def test_stubs_are_current():
    """`scripts/write_stubs.py` rewrites them."""
    subprocess.run([sys.executable, "-B", ROOT / "scripts/write_stubs.py", "--check"], check=True)
