"""The Python package: the twelve programs under jit beside their C times, the same as plain NumPy
code beside NumPy or CuPy, and loops whose steps are so small that the host's share shows."""

from __future__ import annotations

import ctypes as c
import functools
from typing import Any, Callable

import numpy as np
from peers import Peer, Quern
from workload import Way, Workload, floats, on_device
from workloads.programs import PROGRAMS, Program, accepts, as_routine, stepwise

PLAIN_PEER = {"cpu": "NumPy", "gpu": "CuPy"}
BUILDS = 10_000


def under_jit(program: Program) -> Way:
    def prepare(peer: Peer, inputs: dict[str, Any]) -> Callable[[], Any]:
        values = tuple(on_device(peer, program.ordered(inputs)).values())
        step, carried = program.function(peer.xp, inputs), len(program.outputs(inputs))
        if program.steps == 1:
            once = peer.xp.jit(step)
            return lambda: once(*values)[-1]
        loop = peer.xp.jit(lambda state, *others: step(*state, *others))
        return lambda: loop.repeat(program.steps, values[:carried], *values[carried:])[-1]

    return prepare


def program_rows(program: Program, kind: str) -> list[Workload]:
    row = functools.partial(
        Workload,
        kind=kind,
        inputs=lambda: program.inputs(np.random.default_rng(0)),
        accepts=accepts(program, kind),
    )
    return [
        row(
            f"Python, jit: {program.name}",
            ways={"Python/Quern": under_jit(program), "Quern/C": as_routine(program)},
            against=("C",),
            target=0.91,
        ),
        row(
            f"Python, plain: {program.name}",
            ways={"Python/Quern": stepwise(program), PLAIN_PEER[kind]: stepwise(program)},
            target=0,
            mean_target=3 if kind == "cpu" else 2,
        ),
    ]


def column_sweep(xp: Any, a: Any) -> Any:
    a = a.copy()
    for j in range(1, a.shape[1]):
        a[:, j] += 0.5 * a[:, j - 1]
    return a


def triangular_solve(xp: Any, a: Any) -> Any:
    x = a[0].copy()
    for i in range(1, len(x)):
        x[i] = (x[i] - a[i, :i] @ x[:i]) / (a[i, i] + 100)
    return x


def masked_iteration(xp: Any, a: Any) -> Any:
    z = a.copy()
    for _ in range(50):
        inside = z < 0.9
        z[inside] = z[inside] * 0.99 + 0.0125
    return z


def calls(loop: Callable[..., Any]) -> Way:
    def prepare(peer: Peer, inputs: dict[str, Any]) -> Callable[[], Any]:
        arrays = on_device(peer, inputs)
        return lambda: loop(peer.xp, **arrays)

    return prepare


def loop_row(loop: Callable[..., Any], kind: str) -> Workload:
    return Workload(
        f"Python, loop: {loop.__name__.replace('_', ' ')}, 512²",
        kind,
        floats("a", 512, 512),
        {"Python/Quern": calls(loop), PLAIN_PEER[kind]: calls(loop)},
        expected=lambda a: loop(np, a),
        tolerance=1e-4,
        target=0,
    )


def build_sums(xp: Any, a: Any, b: Any) -> Any:
    for _ in range(BUILDS - 1):
        a + b
    return a + b


def build_sums_in_c(quern: Quern, inputs: dict[str, Any]) -> Callable[[], Any]:
    handle = quern.binding.Array
    run = quern.function("bench_build_sums", handle, handle, handle, c.c_int)
    a, b = on_device(quern, inputs).values()
    return lambda: run(a, b, BUILDS)


def building_row(kind: str) -> Workload:
    """Each millisecond of difference is 0.1 µs a sum."""
    return Workload(
        f"Python: building a + b, {BUILDS} times",
        kind,
        floats("ab", 1000),
        {"Python/Quern": calls(build_sums), "Quern/C": build_sums_in_c},
        expected=lambda a, b: a + b,
        against=("C",),
        target=0,
    )


WORKLOADS = [
    row
    for kind in PROGRAMS
    for row in [
        building_row(kind),
        *[row for program in PROGRAMS[kind] for row in program_rows(program, kind)],
        *[loop_row(loop, kind) for loop in (column_sweep, triangular_solve, masked_iteration)],
    ]
]
