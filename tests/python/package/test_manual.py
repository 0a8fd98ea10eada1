"""The manual's Python programs run."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_programs_run(page, capsys):
    programs = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert programs
    for program in programs:
        exec(program, {})
        assert capsys.readouterr().out.split() == re.findall(r"# prints (\S+)", program)
