#!/usr/bin/env python3
"""Checks that a folder includes only from lower layers, or from its own without a cycle."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

LAYERS = [
    "base",
    "driver graph",
    "transform codegen runtime",
    "schedule",
    "array user_kernels",
    "routine formula gradient shard",
    "topics",
    "io picture probe model",
]
LEVELS = {folder: level for level, layer in enumerate(LAYERS) for folder in layer.split()}
DEVICE_FREE = {"graph", "transform", "codegen"}
# The only files that may include these libraries' headers.
FOREIGN = {
    r"(CL|OpenCL)/": r"src/driver/|include/quern/opencl\.h",
    r"mpi\.h": r"cluster/|include/quern/cluster\.h",
}


def includes(root: Path, *folders: str) -> Iterator[tuple[Path, str]]:
    for folder in folders:
        for path in sorted((root / folder).rglob("*.[ch]")):
            for name in re.findall(r'^#\s*include\s*[<"](.+?)[>"]', path.read_text(), re.MULTILINE):
                yield path.relative_to(root), name


def faults(root: Path) -> Iterator[str]:
    uses: dict[str, set[str]] = {}
    for path, name in includes(root, "src"):
        folder, other = path.parts[1], name.split("/")[0]
        if folder == other == "topics" and path.parts[2] != name.split("/")[1]:
            uses.setdefault(path.parts[2], set()).add(name.split("/")[1])
        if folder not in LEVELS:
            yield f"{path}: its folder has no layer"
        elif other in LEVELS and other != folder:
            uses.setdefault(folder, set()).add(other)
            if LEVELS[other] > LEVELS[folder]:
                yield f"{path}: {name} is from a higher layer"
            if folder in DEVICE_FREE and (other == "runtime" or name == "driver/opencl.h"):
                yield f"{path}: {name} needs a device"
    try:
        TopologicalSorter(uses).prepare()
    except CycleError as error:
        yield "these folders include each other: " + ", ".join(error.args[1])
    for path, name in includes(root, "cli", "cluster", "include", "examples", "python"):
        if "src/" in name or (root / "src" / name).is_file():
            yield f"{path}: {name} is no public header"
    for path, name in includes(root, "src", "cli", "cluster", "include"):
        for library, allowed in FOREIGN.items():
            if re.match(library, name) and not re.match(allowed, path.as_posix()):
                yield f"{path}: may not include {name}"


def main() -> int:
    found = sorted(set(faults(Path(__file__).resolve().parents[1])))
    print("\n".join(found) or "The layers are in order.")
    return int(bool(found))


if __name__ == "__main__":
    sys.exit(main())
