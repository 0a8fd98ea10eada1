"""The manual's Python programs run, and the stubs are current."""

import re
import subprocess
import sys
from pathlib import Path

import dispatching  # noqa: F401 (it sets SciPy's switch, as the manual says to)
import pytest

ROOT = Path(__file__).resolve().parents[3]


@pytest.mark.parametrize("page", ["README.md", "docs/python.md", "docs/array-api.md"])
def test_programs_run(page, capsys):
    programs = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert programs
    for program in programs:
        exec(program, {})
        assert capsys.readouterr().out.split() == re.findall(r"# prints (\S+)", program)


def test_stubs_are_current():
    """`scripts/write_stubs.py` rewrites them."""
    subprocess.run([sys.executable, "-B", ROOT / "scripts/write_stubs.py", "--check"], check=True)
