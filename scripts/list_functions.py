#!/usr/bin/env python3
"""Writes docs/functions.md from the built command's table of functions; --print prints it."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
HEAD = """# Functions

Every function that [formulas](arrays.md#formulas) know, as `quern eval --functions` lists them.
`scripts/list_functions.py` writes this page. In C, `f` is `qn_f`, and the headers give the details;
only `array`, `shape` and `split`, whose names C's types have, are `qn_from_host`, `qn_shape_of` and
`qn_split_equally`.
NumPy's other names for these functions, such as `absolute`, `asin` and `amax`, work too.
"""


def page() -> str:
    command = Path(os.environ.get("QUERN_BUILD_DIR", ROOT / "build")) / "bin" / "quern"
    listing = subprocess.run(
        [command, "eval", "--functions"], capture_output=True, text=True, check=True
    )
    lines = [HEAD.rstrip()]
    for line in filter(None, listing.stdout.splitlines()):
        if line.startswith(" "):
            signature, summary = line.strip().split("): ", 1)
            summary = "".join("\\" + c if c in "|*_<>" else c for c in summary)
            lines.append(f"| `{signature})` | {summary} |")
        else:
            lines.append(f"\n## {line}\n\n| Function | Gives |\n|---|---|")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    if sys.argv[1:] == ["--print"]:
        print(page(), end="")
    else:
        (ROOT / "docs" / "functions.md").write_text(page())
