"""Fourier transforms and convolution."""

from __future__ import annotations

import importlib
from typing import Any, Callable

import numpy as np
from peers import Peer
from workload import Way, Workload, everywhere, floats, formula, function, on_device

Inputs = dict[str, Any]
EAGER = ("NumPy", "CuPy", "PyTorch", "JAX")


def waves(side: int) -> Callable[[], Inputs]:
    def make() -> Inputs:
        parts = floats("ab", side, side)()
        return {"a": (parts["a"] - 0.5) + 1j * (parts["b"] - 0.5)}

    return make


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
    transform(4096, "gpu", 0.9),
    blur(4096, "gpu"),
    transform(1024, "cpu", 1),
    blur(1024, "cpu"),
]
