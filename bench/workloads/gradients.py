"""The training and optics programs, written as a loss and its gradient.

Each row has Quern's hand-derived form beside it, and is checked against that form's plain loop."""

from __future__ import annotations

import importlib
from typing import Any, Callable

import numpy as np
from peers import Jax, Peer, Quern
from workload import Way, Workload, on_device
from workloads.programs import FUNCTIONS, PROGRAMS, Program, accepts, as_routine

routines: Any = importlib.import_module("routines")

TRAINING = """z = tanh(x @ W + b) @ V + k; s = z - stop_gradient(amax(z, axis=1, keepdims=True))
loss = sum(log(sum(exp(s), axis=1)) - sum(s * t, axis=1)) / 256"""
OPTICS = """E = fft2(f) / {n} + ref; I = E.real**2 + E.imag**2; r = ifft2(fft2(I) * H).real * T - M
loss = sum(r * r) / 2"""


def by_quern(program: Program, loss: str, rate: float) -> Way:
    def prepare(quern: Quern, inputs: dict[str, Any]) -> Callable[[], Any]:
        arrays, names = on_device(quern, program.ordered(inputs)), program.outputs(inputs)
        lib, q = importlib.import_module("binding").lib, quern.context

        def step(*handles: Any) -> list[Any]:
            value = q.lazy(loss.replace("\n", "; ") + "; loss", **dict(zip(arrays, handles)))
            xs = (routines.Array * len(names))(*handles[: len(names)])
            slopes = type(xs)()
            lib.qn_grad_all(value, xs, routines.c.c_size_t(len(names)), slopes)
            return [q.lazy(f"x - {rate} * g", x=x, g=g) for x, g in zip(xs, slopes)]

        routine = routines.Routine(q, step, len(arrays), len(names))
        return quern.repeated(routine, program.steps, list(arrays.values()))

    return prepare


def loss_function(xp: Any, loss: str, names: list[str], stop: Any) -> Callable[..., Any]:
    scope = {name: getattr(xp, name) for name in (*FUNCTIONS, "log")}
    scope |= {"fft2": xp.fft.fft2, "ifft2": xp.fft.ifft2, "stop_gradient": stop}
    lines = [f"{name} = {text}" for name, text in routines.statements(loss)]
    exec(f"def f({', '.join(names)}):\n    " + "\n    ".join([*lines, "return loss"]), scope)
    function: Callable[..., Any] = scope["f"]
    return function


def by_jax(program: Program, loss: str, rate: float) -> Way:
    def prepare(peer: Jax, inputs: dict[str, Any]) -> Callable[[], Any]:
        arrays, count = on_device(peer, program.ordered(inputs)), len(program.outputs(inputs))
        function = loss_function(peer.xp, loss, list(arrays), peer.jax.lax.stop_gradient)
        gradient = peer.jax.grad(function, tuple(range(count)))

        def loop(*given: Any) -> Any:
            def step(_: Any, state: Any) -> Any:
                slopes = gradient(*state, *given[count:])
                return tuple(x - rate * g.conj() for x, g in zip(state, slopes))

            return peer.jax.lax.fori_loop(0, program.steps, step, given[:count])

        run = peer.compile(loop)
        return lambda: peer.jax.block_until_ready(run(*arrays.values()))[-1]

    return prepare


def by_autograd(program: Program, loss: str, rate: float) -> Way:
    def prepare(peer: Peer, inputs: dict[str, Any]) -> Callable[[], Any]:
        arrays, count = on_device(peer, program.ordered(inputs)), len(program.outputs(inputs))
        function = loss_function(peer.xp, loss, list(arrays), peer.xp.Tensor.detach)

        def step(*values: Any) -> list[Any]:
            xs = [x.detach().requires_grad_() for x in values[:count]]
            slopes = peer.xp.autograd.grad(function(*xs, *values[count:]), xs)
            return [x - rate * g for x, g in zip(values, slopes)]

        return lambda: program.loop(step, list(arrays.values()), program.steps)

    return prepare


def workload(program: Program, kind: str) -> Workload:
    loss, rate = TRAINING, 0.01
    if program.name != "training":
        loss, rate = OPTICS.format(n=program.step.rsplit(" ", 1)[1]), 1e-3
    ways = {"Quern": by_quern(program, loss, rate), "Quern/by hand": as_routine(program)}
    if kind == "cpu":
        ways["JAX on the CPU/jax.grad"] = by_jax(program, loss, rate)
        ways["PyTorch on the CPU/autograd"] = by_autograd(program, loss, rate)
    else:
        ways["JAX/jax.grad"] = by_jax(program, loss, rate)
        ways["PyTorch/autograd"] = by_autograd(program, loss, rate)
    return Workload(
        f"gradient: {program.name}",
        kind,
        lambda: program.inputs(np.random.default_rng(0)),
        ways,
        accepts=accepts(program, kind),
        target=0.87,  # at most 1.15 times as long
        against=("by hand",),
    )


WORKLOADS = [
    workload(program, kind)
    for kind in PROGRAMS
    for program in PROGRAMS[kind]
    if program.name.startswith(("training", "optics"))
]
