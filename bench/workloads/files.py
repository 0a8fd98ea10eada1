"""Loading files that the system has cached. Quern's time includes the way to the device."""

from __future__ import annotations

import functools
import io
import os
import tempfile
from pathlib import Path
from typing import Any, Callable

import numpy as np
from peers import Quern, binding
from workload import Way, Workload, random_floats

Inputs = dict[str, Any]


@functools.cache
def folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="quern-bench-")


def array_file() -> Inputs:
    path = Path(folder().name, "a.npy")
    values = np.tile(random_floats(1_000_000, 0), 250)
    np.save(path, values)
    return {"path": path, "values": values}


def table_file() -> Inputs:
    """Ten columns as numpy.savetxt writes them, with 19 digits."""
    path, text = Path(folder().name, "a.csv"), io.BytesIO()
    block = np.random.default_rng(0).normal(size=(4000, 10))
    np.savetxt(text, block, delimiter=",")
    copies = round(1e8 / text.tell())
    path.write_bytes(text.getvalue() * copies)
    return {"path": path, "values": np.tile(block, (copies, 1))}


def in_quern(quern: Quern, inputs: Inputs) -> Callable[[], Any]:
    def run() -> Any:
        # Fresh memory each time, as NumPy takes.
        binding.lib.qn_pool_trim(quern.context.pointer, 0)
        array = binding.lib.qn_load(quern.context.pointer, os.fsencode(inputs["path"]))
        binding.lib.qn_finish(quern.context.pointer)
        return array

    binding.declare("qn_pool_trim", None, binding.c.c_void_p, binding.c.c_uint64)
    binding.declare("qn_finish", binding.c.c_int, binding.c.c_void_p)
    return run


def in_numpy(load: Callable[[Path], Any]) -> Way:
    return lambda _, inputs: lambda: load(inputs["path"])


WORKLOADS = [
    Workload(
        name,
        kind,
        inputs,
        # NumPy is no peer of a GPU, so it runs beside Quern.
        {"Quern": in_quern, "Quern/NumPy": in_numpy(load)},
        expected=lambda path, values: values,
        tolerance=0,
    )
    for kind in ("gpu", "cpu")
    for name, inputs, load in (
        ("load a 1 GB `.npy`", array_file, np.load),
        ("load a 100 MB table", table_file, functools.partial(np.loadtxt, delimiter=",")),
    )
]
