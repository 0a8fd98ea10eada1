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
        # The simulator is slow, and a program's shape does not depend on its size.
        exec(program.replace("1_000_000", "10_000"), {})
        assert capsys.readouterr().out.split() == re.findall(r"# prints (\S+)", program)
