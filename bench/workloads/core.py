"""Elementwise work, reductions, small launches and transfers."""

from __future__ import annotations

import ctypes as c
from typing import Any, Callable

import numpy as np
from peers import Peer, PyOpenCL, Quern
from workload import Way, Workload, everywhere, floats, formula, function, on_device

LARGE, SIDE, POINTS, CPU, STEPS = 10**8, 8192, 10**9, 2**24, 1000
EAGER = ("CuPy", "PyTorch", "PyOpenCL")
Inputs = dict[str, Any]


def with_clmath(body: Callable[..., Any]) -> Way:
    def prepare(peer: PyOpenCL, inputs: Inputs) -> Callable[[], Any]:
        arrays = on_device(peer, inputs)
        return lambda: body(peer.math, **arrays)

    return prepare


def array_work(
    text: str,
    size: str,
    kind: str,
    inputs: Callable[[], Inputs],
    body: Callable[..., Any],
    target: float,
    moved_bytes: float,
    pyopencl: Way | None = None,
    to_host: bool = False,
) -> Workload:
    ways = {"Quern": formula(text, to_host), **everywhere(function(body, to_host))}
    return Workload(
        f"`{text}`{' to host' * to_host}, {size}",
        kind,
        inputs,
        {**ways, **({"PyOpenCL": pyopencl} if pyopencl else {})},
        expected=lambda **values: body(
            np, *(v.astype(float) if to_host else v for v in values.values())
        ),
        tolerance=1e-4,
        target=target,
        moved_bytes=moved_bytes,
    )


def add(xp: Any, a: Any, b: Any) -> Any:
    return a + b


def total(xp: Any, a: Any) -> Any:
    return xp.sum(a)


def dot(xp: Any, a: Any, b: Any) -> Any:
    return xp.dot(a, b)


def distance(xp: Any, a: Any, b: Any) -> Any:
    return xp.sum((a - b) ** 2)


def mixed(xp: Any, a: Any, b: Any, c: Any) -> Any:
    return 2 * a + xp.sin(b) * c


def functions(xp: Any, a: Any, b: Any, c: Any) -> Any:
    return xp.sin(a) * b + xp.exp(c)


def transposed(xp: Any, a: Any) -> Any:
    return a.T.contiguous() if xp.__name__ == "torch" else a.T.copy()


def quadrature(peer: Peer, inputs: Inputs) -> Callable[[], Any]:
    xp, n, h = peer.xp, inputs["n"], inputs["h"]
    place = {"device": "cuda"} if xp.__name__ == "torch" else {}
    run = peer.compile(
        lambda: xp.sum(4 / (1 + ((xp.arange(n, dtype=xp.float64, **place) + 0.5) * h) ** 2))
    )
    return lambda: float(run())


def native_loop(name: str, gives_array: bool) -> Way:
    def prepare(quern: Quern, inputs: Inputs) -> Callable[[], Any]:
        array = quern.binding.Array
        run = quern.function(name, array if gives_array else c.c_double, array, array, c.c_int)
        a, b = on_device(quern, inputs).values()
        return lambda: run(a, b, STEPS)

    return prepare


def small_adds(xp: Any, a: Any, b: Any) -> Any:
    for _ in range(STEPS):
        a = a + b
    return a


def small_dots(xp: Any, a: Any, b: Any) -> float:
    if xp.__name__ == "pyopencl.array":
        return sum(float(xp.dot(a, b).get()) for _ in range(STEPS))
    return sum(float(xp.dot(a, b)) for _ in range(STEPS))


def upload(peer: Peer, inputs: Inputs) -> Callable[[], Any]:
    return lambda: peer.upload(inputs["a"])


def download(peer: Any, inputs: Inputs) -> Callable[[], Any]:
    """Into memory that has been touched before."""
    array, out = peer.upload(inputs["a"]), np.ones_like(inputs["a"])

    def run() -> Any:
        if peer.name == "Quern":
            peer.binding.lib.qn_to_host(
                array, peer.binding.code_of(out.dtype), out.ctypes.data, out.nbytes
            )
        else:
            array.get(ary=out)
        return out

    return run


SQUARE = floats("a", SIDE, SIDE)
WORKLOADS = [
    array_work("a + b", "1e8", "gpu", floats("ab", LARGE), add, 1, 12 * LARGE, function(add)),
    array_work(
        "2*a + sin(b)*c",
        "1e8",
        "gpu",
        floats("abc", LARGE),
        mixed,
        1.1,
        16 * LARGE,
        with_clmath(mixed),
    ),
    array_work(
        "sum(a)", "1e8", "gpu", floats("a", LARGE), total, 1, 4 * LARGE, function(total, True), True
    ),
    array_work(
        "dot(a, b)",
        "1e8",
        "gpu",
        floats("ab", LARGE),
        dot,
        1.1,
        8 * LARGE,
        function(dot, True),
        True,
    ),
    array_work(
        "sum((a-b)**2)",
        "1e8",
        "gpu",
        floats("ab", LARGE),
        distance,
        1.1,
        8 * LARGE,
        function(distance),
    ),
    array_work("sum(a, axis=0)", "8192²", "gpu", SQUARE, lambda xp, a: a.sum(0), 1, 4 * SIDE**2),
    array_work("sum(a, axis=1)", "8192²", "gpu", SQUARE, lambda xp, a: a.sum(1), 1, 4 * SIDE**2),
    array_work("copy(a.T)", "8192²", "gpu", SQUARE, transposed, 1.1, 8 * SIDE**2),
    array_work(
        "a @ x",
        "8192²",
        "gpu",
        lambda: {**SQUARE(), **floats("x", SIDE)()},
        lambda xp, a, x: a @ x,
        1.3,
        4 * SIDE**2,
    ),
    Workload(
        "π by quadrature, 1e9, float64",
        "gpu",
        lambda: {"n": POINTS, "h": 1 / POINTS},
        {
            "Quern": formula("sum(4 / (1 + ((arange(n) + 0.5) * h)**2))", True),
            **everywhere(quadrature),
        },
        expected=lambda n, h: np.pi * n,
        tolerance=1e-11,
    ),
    Workload(
        "1000 adds of 1e3, as 1000 launches",
        "gpu",
        floats("ab", 1000),
        {"Quern": native_loop("bench_small_adds", True), **everywhere(function(small_adds), EAGER)},
        expected=lambda a, b: small_adds(np, a, b),
        target=1.4,
    ),
    Workload(
        "1000 dots of 1e3, each read back",
        "gpu",
        floats("ab", 1000),
        {
            "Quern": native_loop("bench_small_dots", False),
            **everywhere(function(small_dots), EAGER),
        },
        expected=lambda a, b: small_dots(np, a, b),
        target=1.5,
    ),
    Workload(
        "upload of 400 MB",
        "gpu",
        floats("a", LARGE),
        everywhere(upload, ("Quern", "PyOpenCL")),
        expected=lambda a: a,
        tolerance=0,
        target=3,
        against=("PyOpenCL",),
    ),
    Workload(
        "download of 400 MB",
        "gpu",
        floats("a", LARGE),
        everywhere(download, ("Quern", "PyOpenCL")),
        expected=lambda a: a,
        tolerance=0,
        target=2,
        against=("PyOpenCL",),
    ),
    array_work("a + b", "2²⁴", "cpu", floats("ab", CPU), add, 1, 12 * CPU, function(add)),
    array_work(
        "sum(a)", "2²⁴", "cpu", floats("a", CPU), total, 2, 4 * CPU, function(total, True), True
    ),
    array_work(
        "sin(a)*b + exp(c)",
        "2²⁴",
        "cpu",
        floats("abc", CPU),
        functions,
        2,
        16 * CPU,
        with_clmath(functions),
    ),
]
