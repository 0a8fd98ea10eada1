"""Matrix products."""

from __future__ import annotations

import ctypes
import os
from typing import Any, Callable

import numpy as np
from peers import Quern
from workload import Way, Workload, everywhere, formula, function, on_device, random_floats

Inputs = dict[str, Any]
Shape = tuple[int, ...]
EAGER = ("NumPy", "CuPy", "PyTorch", "JAX")
TOLERANCES = {"float16": 2e-3, "float64": 1e-13}
CHECKED_ROWS = 64


def through_clblast(text: str) -> Way:
    """Quern's way in a context of its own, which sends every product to CLBlast."""

    def prepare(quern: Quern, inputs: Inputs) -> Callable[[], Any]:
        tuning = ",".join(filter(None, [os.environ.get("QUERN_TUNE"), "libraries=2"]))
        usual, other = quern.context, quern.binding.Context(tuning)
        quern.context = other
        try:
            run = quern.formula(text, on_device(quern, inputs))
        finally:
            quern.context = usual
        scope = quern.binding.lib.qn_scope_begin(other.pointer)

        def afresh() -> Any:
            quern.reset_scope(scope)
            return run()

        quern.binding.declare("qn_explain_begin", None, ctypes.c_void_p)
        quern.binding.declare("qn_explain_end", ctypes.c_char_p, ctypes.c_void_p)
        quern.binding.lib.qn_explain_begin(other.pointer)
        afresh()
        plan = quern.binding.lib.qn_explain_end(other.pointer).decode()
        if "CLBlast multiplies" not in plan:
            raise RuntimeError(plan.partition("\n")[0])
        return afresh

    return prepare


def factors(left: Shape, right: Shape, dtype: str) -> Callable[[], Inputs]:
    """Values of either sign, with full mantissas."""

    def factor(shape: Shape, seed: int) -> Any:
        values = (random_floats(int(np.prod(shape)), seed) - 0.5) * np.float32(np.pi)
        if np.dtype(dtype).kind == "c":
            values = values + 1j * values[::-1]
        return values.reshape(shape).astype(dtype)

    return lambda: {"a": factor(left, 0), "b": factor(right, 1)}


def is_product(tolerance: float) -> Callable[..., bool]:
    """Checks rows from the last to the first, in double precision."""

    def accepts(found: Any, a: Any, b: Any) -> bool:
        if found.shape != a.shape[:-1] + b.shape[-1:]:
            return False
        if a.ndim > 1:
            stride = -(a.shape[-2] // CHECKED_ROWS | 1)
            found, a = found[..., ::stride, :], a[..., ::stride, :]
        wide = np.result_type(a, np.float64)
        expected = a.astype(wide) @ b.astype(wide)
        return bool(np.abs(found - expected).max() <= tolerance * np.abs(expected).max())

    return accepts


def product(
    name: str, kind: str, shapes: tuple[Shape, Shape], target: float, dtype: str = "float32"
) -> Workload:
    return Workload(
        name,
        kind,
        factors(*shapes, dtype),
        {"Quern": formula("a @ b"), **everywhere(function(lambda xp, a, b: a @ b), EAGER)},
        accepts=is_product(TOLERANCES.get(dtype, 1e-5)),
        target=target,
    )


def square(side: int, kind: str, target: float, dtype: str = "float32") -> Workload:
    name = "matrix product, " + ("" if dtype == "float32" else f"{dtype}, ") + f"{side}²"
    return product(name, kind, ((side, side), (side, side)), target, dtype)


def beside_clblast(work: Workload) -> Workload:
    work.ways["Quern/CLBlast"] = through_clblast("a @ b")
    return work


WORKLOADS = [
    beside_clblast(square(4096, "gpu", 2)),
    square(8192, "gpu", 0.7, "float16"),
    square(4096, "gpu", 0.75, "float64"),
    square(2048, "gpu", 1.5, "complex64"),
    product("matrix products, 1e5 of 16²", "gpu", ((10**5, 16, 16), (10**5, 16, 16)), 1),
    square(1024, "cpu", 1),
    product("vector-matrix product, 4000 x 5000", "cpu", ((4000,), (4000, 5000)), 1),
    product("matrix product, 8 x 30000 by 30000 x 2000", "cpu", ((8, 30000), (30000, 2000)), 1),
]
