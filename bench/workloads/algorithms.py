"""Scans, selection and sorts."""

from __future__ import annotations

import importlib
from typing import Any, Callable

import numpy as np
from peers import PyOpenCL
from workload import Way, Workload, everywhere, floats, formula, function

LARGE, CPU = 10**8, 2**24
Inputs = dict[str, Any]


def running_sum(xp: Any, a: Any) -> Any:
    return xp.cumsum(a, 0)


def above_half(xp: Any, a: Any) -> Any:
    return a[a > 0.5]


def in_order(xp: Any, a: Any) -> Any:
    return xp.sort(a).values if xp.__name__ == "torch" else xp.sort(a)


def pyopencl_scan(peer: PyOpenCL, inputs: Inputs) -> Callable[[], Any]:
    a = peer.upload(inputs["a"])
    return lambda: peer.xp.cumsum(a)


def pyopencl_select(peer: PyOpenCL, inputs: Inputs) -> Callable[[], Any]:
    algorithm, a = importlib.import_module("pyopencl.algorithm"), peer.upload(inputs["a"])

    def run() -> Any:
        kept, count, _ = algorithm.copy_if(a, "ary[i] > 0.5f")
        return kept[: int(count.get())]

    return run


def pyopencl_sort(peer: PyOpenCL, inputs: Inputs) -> Callable[[], Any]:
    """Its keys are unsigned, and floats that are not negative sort as their bits do."""
    sort = importlib.import_module("pyopencl.algorithm").RadixSort(
        peer.queue.context, "float *a", key_expr="as_uint(a[i])", sort_arg_names=["a"]
    )
    a = peer.upload(inputs["a"])
    return lambda: sort(a, key_bits=32, allocator=peer.pool)[0][0]


def row(
    text: str,
    kind: str,
    body: Callable[..., Any],
    pyopencl: Way,
    target: float,
    bytes_each: int,
    against: tuple[str, ...],
) -> Workload:
    """A float32 running sum may drift far, as NumPy's does, so only Quern's tests hold it tight."""
    size = LARGE if kind == "gpu" else CPU
    sums = body is running_sum
    rival = f", against {against[0]}" if kind == "cpu" else ""
    return Workload(
        f"`{text}`, {'1e8' if kind == 'gpu' else '2²⁴'}{rival}",
        kind,
        floats("a", size),
        {"Quern": formula(text), **everywhere(function(body), against), "PyOpenCL": pyopencl},
        expected=lambda a: body(np, a.astype(float) if sums else a),
        tolerance=1e-3 if sums else 0,
        target=target,
        against=against,
        moved_bytes=bytes_each * size,
    )


# JAX cannot compile a selection, whose shape depends on the values.
EAGER = ("CuPy", "PyTorch")
WORKLOADS = [
    row("cumsum(a)", "gpu", running_sum, pyopencl_scan, 1, 8, (*EAGER, "compiled", "JAX")),
    row("a[a > 0.5]", "gpu", above_half, pyopencl_select, 1.5, 6, EAGER),
    row("sort(a)", "gpu", in_order, pyopencl_sort, 0.8, 8, (*EAGER, "JAX")),
    row("cumsum(a)", "cpu", running_sum, pyopencl_scan, 1, 8, ("NumPy",)),
    row("cumsum(a)", "cpu", running_sum, pyopencl_scan, 3, 8, ("PyOpenCL",)),
    row("a[a > 0.5]", "cpu", above_half, pyopencl_select, 3, 6, ("PyOpenCL",)),
    row("sort(a)", "cpu", in_order, pyopencl_sort, 3, 8, ("PyOpenCL",)),
]
