"""Matrix products, Fourier transforms and convolution."""

from __future__ import annotations

import ctypes
import importlib
import os
from typing import Any, Callable

import numpy as np
from peers import Peer, Quern
from workload import Way, Workload, everywhere, floats, formula, function, on_device

Inputs = dict[str, Any]
EAGER = ("NumPy", "CuPy", "PyTorch", "JAX")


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


def waves(side: int) -> Callable[[], Inputs]:
    def make() -> Inputs:
        parts = floats("ab", side, side)()
        return {"a": (parts["a"] - 0.5) + 1j * (parts["b"] - 0.5)}

    return make


def product(side: int, kind: str, target: float, library: bool) -> Workload:
    ways = {"Quern": formula("a @ b"), **everywhere(function(lambda xp, a, b: a @ b), EAGER)}
    return Workload(
        f"matrix product, {side}²",
        kind,
        floats("ab", side, side),
        {**ways, **({"Quern/CLBlast": through_clblast("a @ b")} if library else {})},
        expected=lambda a, b: a @ b,
        target=target,
    )


def transform(side: int, kind: str, target: float) -> Workload:
    return Workload(
        f"`fft2`, complex64, {side}²",
        kind,
        waves(side),
        {"Quern": formula("fft2(a)"), **everywhere(function(lambda xp, a: xp.fft.fft2(a)), EAGER)},
        expected=lambda a: np.fft.fft2(a),
        target=target,
        moved_bytes=16 * side**2,
    )


def with_signal(module: str) -> Way:
    def prepare(peer: Peer, inputs: Inputs) -> Callable[[], Any]:
        convolve = importlib.import_module(module).convolve2d
        image, taps = on_device(peer, inputs).values()
        return lambda: convolve(image, taps, "same")

    return prepare


def blur(side: int, kind: str) -> Workload:
    return Workload(
        f"`convolve2d`, {side}² by 5²",
        kind,
        lambda: {**floats("a", side, side)(), **floats("v", 5, 5)()},
        {
            "Quern": formula("convolve2d(a, v, 'same')"),
            "NumPy/SciPy": with_signal("scipy.signal"),
            "CuPy": with_signal("cupyx.scipy.signal"),
        },
        expected=lambda a, v: importlib.import_module("scipy.signal").fftconvolve(a, v, "same"),
        against=("SciPy", "CuPy"),
        moved_bytes=8 * side**2,
    )


WORKLOADS = [
    product(4096, "gpu", 0.55, library=True),
    transform(4096, "gpu", 0.9),
    blur(4096, "gpu"),
    product(1024, "cpu", 0.55, library=False),
    transform(1024, "cpu", 1),
    blur(1024, "cpu"),
]
