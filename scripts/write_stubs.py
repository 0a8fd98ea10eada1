#!/usr/bin/env python3
"""Writes the stubs of the Python modules whose names come from the library's table of functions.

It imports the package from the build. With --check, it fails if a stub is out of date."""

import importlib
import inspect
import os
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(Path(os.environ.get("QUERN_BUILD_DIR", ROOT / "build")) / "python"))
namespace: Any = importlib.import_module("quern._namespace")
table: Any = importlib.import_module("quern._table")

HEAD = """# scripts/write_stubs.py writes this file.
import typing as _typing

from ._array import Array as _Array
from ._table import ufunc as _ufunc
"""
# These give a tuple for some or all of their arguments, though their summaries do not say so.
SEVERAL = """atleast_1d atleast_2d atleast_3d array_split vsplit hsplit dsplit indices tril_indices
    triu_indices linspace unique intersect1d nonzero sort_by_key top_k reduce_by_key reduce_runs
    slogdet lu lu_factor cho_factor qr svd eig eigh lstsq polyfit label logsumexp""".split()


def declaration(name: str, function: Any) -> str:
    if isinstance(function, table.ufunc):
        return f"{name}: _ufunc"
    parameters = [
        parameter.replace(annotation=Any)
        for parameter in inspect.signature(function).parameters.values()
    ]
    extra = inspect.Parameter("numpy_keywords", inspect.Parameter.VAR_KEYWORD, annotation=Any)
    signature = str(inspect.Signature([*parameters, extra])).replace(": Any", ": _typing.Any")
    gives_several = function.__name__ in SEVERAL or "tuple of" in function.__doc__
    return f"def {name}{signature} -> {'_typing.Any' if gives_several else '_Array'}: ..."


def line(name: str, value: Any) -> str:
    if isinstance(value, table.Function):
        return declaration(name, value)
    if isinstance(value, ModuleType) and value in namespace.MODULES:
        return f"from . import {name} as {name}"
    for module, names in namespace.SOURCES.items():
        if name in names.split():
            return f"from {module.__name__.removeprefix('quern')} import {name} as {name}"
    if name in namespace.SYNONYMS:
        return f"{name} = {namespace.SYNONYMS[name]}"
    return f"{name}: {type(value).__name__}"


def stub(names: dict[str, Any]) -> str:
    lines = sorted(line(*item) for item in names.items())
    lines.sort(key=lambda text: not text.startswith("from "))
    return HEAD + "\n".join(lines) + "\n"


def stubs() -> dict[Path, str]:
    package = ROOT / "python" / "quern"
    texts = {package / "__init__.pyi": stub(namespace.NAMES)}
    for name in "fft", "ndimage", "special":
        module = importlib.import_module(f"quern.{name}")
        texts[package / f"{name}.pyi"] = stub({key: getattr(module, key) for key in module.__all__})
    return texts


if __name__ == "__main__":
    for path, text in stubs().items():
        if sys.argv[1:] != ["--check"]:
            path.write_text(text)
        elif path.read_text() != text:
            sys.exit(f"{path.name} is out of date; run scripts/write_stubs.py")
