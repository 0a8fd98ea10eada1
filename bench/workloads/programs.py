"""Twelve whole programs. Each is a step of NumPy statements, in which a name that is also an input
carries over to the next step.

Every library gets its best form: Quern a routine, JAX one jit around the loop, and PyTorch a
compiled step in a replayed CUDA graph. Programs of one step also run as a plain formula."""

from __future__ import annotations

import importlib
from dataclasses import dataclass
from typing import Any, Callable

import numpy as np
from peers import Jax, Peer, Quern
from workload import Way, Workload, formula, on_device

routines: Any = importlib.import_module("routines")
Inputs = Callable[[np.random.Generator], dict[str, Any]]

HEAT = "u = u + 0.2 * (roll(u, 1, 0) + roll(u, -1, 0) + roll(u, 1, 1) + roll(u, -1, 1) - 4 * u)"
OPTICS = """E = fft2(f) / {n} + ref; I = E.real**2 + E.imag**2; r = ifft2(fft2(I) * H).real * T - M
back = ifft2(fft2(r * T) * conj(H)).real; f = f - 1e-3 * ifft2(2 * E * back) * {n}"""
TRAINING = """h = tanh(x @ W + b); z = h @ V + k; p = exp(z - amax(z, axis=1, keepdims=True))
g = (p / sum(p, axis=1, keepdims=True) - t) / 256; q = (g @ V.T) * (1 - h * h)
W = W - 0.01 * (x.T @ q); b = b - 0.01 * sum(q, axis=0); k = k - 0.01 * sum(g, axis=0)
V = V - 0.01 * (h.T @ g)"""
SOFTMAX = "p = exp(a - amax(a, axis=1, keepdims=True)); y = p / sum(p, axis=1, keepdims=True)"
LAYER_NORM = """d = a - mean(a, axis=1, keepdims=True)
y = d / sqrt(mean(d * d, axis=1, keepdims=True) + 1e-5) * g + b"""
STANDARDISE = "d = a - mean(a, axis=0); y = d / sqrt(mean(d * d, axis=0))"
N_BODY = """d = p[None, :, :] - p[:, None, :]; s = sum(d * d, axis=2) + 0.01
y = sum(d * (m / (s * sqrt(s)))[:, :, None], axis=1)"""
NEAREST = "y = argmin(sum((x[:, None, :] - k[None, :, :])**2, axis=2), axis=1)"
ATTENTION = """s = q @ k.mT / 8; p = exp(s - amax(s, axis=2, keepdims=True))
y = (p / sum(p, axis=2, keepdims=True)) @ v"""
LOGISTIC = "w = w - 1e-6 * (X.T @ (1 / (1 + exp(-(X @ w))) - t))"


@dataclass
class Program:
    name: str
    inputs: Inputs
    step: str
    steps: int = 1

    def outputs(self, inputs: dict[str, Any]) -> list[str]:
        return [name for name, _ in routines.statements(self.step) if name in inputs] or ["y"]

    def ordered(self, inputs: dict[str, Any]) -> dict[str, Any]:
        """The inputs with the carried ones first, in the order of the outputs."""
        return {name: inputs[name] for name in self.outputs(inputs) if name in inputs} | inputs

    def function(self, xp: Any, inputs: dict[str, Any]) -> Callable[..., tuple[Any, ...]]:
        scope = {name: getattr(xp, name) for name in FUNCTIONS}
        scope |= {"fft2": xp.fft.fft2, "ifft2": xp.fft.ifft2}
        lines = [f"{name} = {text}" for name, text in routines.statements(self.step)]
        lines.append(f"return ({', '.join(self.outputs(inputs))},)")
        exec(f"def step({', '.join(self.ordered(inputs))}):\n    " + "\n    ".join(lines), scope)
        step: Callable[..., tuple[Any, ...]] = scope["step"]
        return step

    def loop(self, step: Callable[..., Any], values: list[Any], steps: int) -> Any:
        for _ in range(steps):
            results = step(*values)
            values = [*results, *values[len(results) :]]
        return results[-1]


FUNCTIONS = ("exp", "amax", "sum", "mean", "sqrt", "roll", "argmin", "tanh", "conj")


def as_routine(program: Program) -> Way:
    def prepare(quern: Quern, inputs: dict[str, Any]) -> Callable[[], Any]:
        arrays = on_device(quern, program.ordered(inputs))
        outputs, handles = program.outputs(inputs), list(arrays.values())
        routine = routines.compile_step(quern.context, program.step, list(arrays), outputs)
        return quern.repeated(routine, program.steps, handles)

    return prepare


def stepwise(program: Program) -> Way:
    def prepare(peer: Peer, inputs: dict[str, Any]) -> Callable[[], Any]:
        values = list(on_device(peer, program.ordered(inputs)).values())
        step = program.function(peer.xp, inputs)
        return lambda: program.loop(step, values, program.steps)

    return prepare


def in_one_jit(program: Program) -> Way:
    def prepare(peer: Jax, inputs: dict[str, Any]) -> Callable[[], Any]:
        values = list(on_device(peer, program.ordered(inputs)).values())
        step, carried = program.function(peer.xp, inputs), len(program.outputs(inputs))

        def loop(*given: Any) -> Any:
            return peer.jax.lax.fori_loop(
                0, program.steps, lambda _, state: step(*state, *given[carried:]), given[:carried]
            )

        run = peer.compile(loop if program.steps > 1 else step)
        return lambda: peer.jax.block_until_ready(run(*values))[-1]

    return prepare


def as_cuda_graph(program: Program) -> Way:
    def prepare(peer: Peer, inputs: dict[str, Any]) -> Callable[[], Any]:
        values = list(on_device(peer, program.ordered(inputs)).values())
        step = peer.compile(program.function(peer.xp, inputs))
        peer.finish(program.loop(step, values, min(program.steps, 3)))
        graph = peer.xp.cuda.CUDAGraph()
        with peer.xp.cuda.graph(graph):
            result = program.loop(step, values, program.steps)
        return lambda: (graph.replay(), result, values)[1]

    return prepare


def accepts(program: Program, kind: str) -> Callable[..., bool]:
    """The plain loop is the reference. At a GPU's sizes NumPy takes minutes, so CuPy runs it."""
    reference: list[Any] = []

    def check(found: Any, **inputs: Any) -> bool:
        if not reference:
            xp = np if kind == "cpu" else importlib.import_module("cupy")
            values = [xp.asarray(value) for value in program.ordered(inputs).values()]
            result = program.loop(program.function(xp, inputs), values, program.steps)
            reference.append(result if kind == "cpu" else result.get())
        expected = reference[0]
        if found.shape != expected.shape:
            return False
        if expected.dtype.kind == "i":  # rounding may decide between two near centres
            return bool(np.mean(found == expected) > 0.9999)
        return bool(np.abs(found - expected).max() <= 2e-4 * np.abs(expected).max())

    return check


def uniform(rng: np.random.Generator, *shape: int) -> Any:
    return rng.random(shape, dtype=np.float32)


def normal(rng: np.random.Generator, *shape: int, scale: float = 1) -> Any:
    return rng.standard_normal(shape, dtype=np.float32) * np.float32(scale)


def arrays(**shapes: tuple[Any, ...]) -> Inputs:
    """Each input is a function such as `uniform`, followed by its shape."""
    return lambda rng: {name: make(rng, *shape) for name, (make, *shape) in shapes.items()}


def optics(n: int) -> Inputs:
    return lambda rng: {
        "f": (uniform(rng, n, n) + 1j * uniform(rng, n, n)) * np.float32(0.1),
        "ref": uniform(rng, n, n) + 0j,
        "H": uniform(rng, n, n) + 0j,
        "T": uniform(rng, n, n),
        "M": uniform(rng, n, n),
    }


def network(rng: np.random.Generator) -> dict[str, Any]:
    return {
        "x": uniform(rng, 256, 784),
        "t": np.eye(10, dtype=np.float32)[rng.integers(0, 10, 256)],
        "W": normal(rng, 784, 256, scale=0.03),
        "b": normal(rng, 256, scale=0.01),
        "k": normal(rng, 10, scale=0.01),
        "V": normal(rng, 256, 10, scale=0.05),
    }


def samples(rows: int) -> Inputs:
    return lambda rng: {
        "X": normal(rng, rows, 64),
        "t": uniform(rng, rows),
        "w": normal(rng, 64, scale=0.1),
    }


def programs(n: int, rows: int, points: int, keys: int) -> list[Program]:
    head, vector = (normal, 16, keys, 64), (uniform, 1024)
    return [
        Program("softmax", arrays(a=(normal, n, n)), SOFTMAX),
        Program(
            "layer norm", arrays(a=(normal, n * n // 1024, 1024), g=vector, b=vector), LAYER_NORM
        ),
        Program("standardise", arrays(a=(normal, rows, 64)), STANDARDISE),
        Program("heat, large", arrays(u=(uniform, n // 2, n // 2)), HEAT, 100),
        Program("heat, small", arrays(u=(uniform, 128, 128)), HEAT, 1000),
        Program("n-body", arrays(p=(uniform, points, 3), m=(uniform, points)), N_BODY),
        Program("nearest centre", arrays(x=(uniform, rows, 32), k=(uniform, 64, 32)), NEAREST),
        Program("training", network, TRAINING, 200),
        Program("attention", arrays(q=head, k=head, v=head), ATTENTION),
        Program("optics, small", optics(256), OPTICS.format(n=256), 100),
        Program("optics, large", optics(n // 4), OPTICS.format(n=n // 4), 10),
        Program("logistic fit", samples(rows), LOGISTIC, 20),
    ]


def workload(program: Program, kind: str) -> Workload:
    ways = {"Quern": as_routine(program)}
    if program.steps == 1:
        ways["Quern/no routine"] = formula(program.step.replace("\n", "; ") + "; y")
    if kind == "cpu":
        ways |= {"NumPy": stepwise(program), "JAX on the CPU/JAX": in_one_jit(program)}
    else:
        ways |= {
            "CuPy": stepwise(program),
            "compiled": as_cuda_graph(program),
            "JAX": in_one_jit(program),
        }
    return Workload(
        f"program: {program.name}",
        kind,
        lambda: program.inputs(np.random.default_rng(0)),
        ways,
        accepts=accepts(program, kind),
        target=1 if kind == "cpu" else 0.8,
        mean_target=1.8 if kind == "cpu" else 1.2,
    )


PROGRAMS = {"gpu": programs(8192, 10**6, 16384, 2048), "cpu": programs(2048, 100_000, 2048, 512)}
WORKLOADS = [workload(program, kind) for kind in PROGRAMS for program in PROGRAMS[kind]]
