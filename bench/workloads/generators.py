"""Uniform and normal random numbers."""

from __future__ import annotations

import importlib
from typing import Any, Callable

import numpy as np
from peers import Peer
from workload import ARRAY_LIBRARIES, Way, Workload, everywhere, formula

MOMENTS = {"uniform": (1 / 2, 1 / 12), "normal": (0, 1)}


def drawn(distribution: str) -> Way:
    """Each library's own generator, filling a new float32 array."""
    uniform = distribution == "uniform"

    def prepare(peer: Any, inputs: dict[str, Any]) -> Callable[[], Any]:
        xp, n = peer.xp, inputs["n"]
        if peer.name == "PyOpenCL":
            philox = importlib.import_module("pyopencl.clrandom").PhiloxGenerator(
                peer.queue.context, seed=1
            )
            fill = philox.fill_uniform if uniform else philox.fill_normal

            def run() -> Any:
                values = xp.empty(peer.queue, n, np.float32, allocator=peer.pool)
                fill(values)
                return values

            return run
        if peer.name == "JAX":
            key, draw = peer.jax.random.key(1), getattr(peer.jax.random, distribution)
            compiled = peer.compile(lambda key: draw(key, (n,), np.float32))
            return lambda: compiled(key)
        return with_state(peer, uniform, n)

    return prepare


def with_state(peer: Peer, uniform: bool, n: int) -> Callable[[], Any]:
    xp = peer.xp
    if xp.__name__ == "torch":
        return peer.compile(lambda: (xp.rand if uniform else xp.randn)(n, device="cuda"))
    generator = xp.random.default_rng(1)
    draw = generator.random if uniform else generator.standard_normal
    return lambda: draw(n, dtype=np.float32)


def is_plausible(distribution: str, values: Any, n: int) -> bool:
    """The mean, the variance and the likeness of neighbours, at both ends of the array."""
    mean, variance = MOMENTS[distribution]
    z = (np.concatenate([values[: 2**20], values[-(2**20) :]]) - mean) / np.sqrt(variance)
    faults = [z.mean(), z.var() - 1, (z[1:] * z[:-1]).mean()]
    return bool(
        values.shape == (n,) and values.dtype == np.float32 and max(map(abs, faults)) < 0.01
    )


def row(distribution: str, size: str, kind: str, count: int) -> Workload:
    return Workload(
        f"{distribution}, {size}",
        kind,
        lambda: {"n": count},
        {
            "Quern": formula(f"{distribution}(n, seed=1)"),
            **everywhere(drawn(distribution), (*ARRAY_LIBRARIES, "PyOpenCL")),
        },
        accepts=lambda values, n: is_plausible(distribution, values, n),
        moved_bytes=4 * count,
    )


WORKLOADS = [
    row(distribution, size, kind, count)
    for size, kind, count in (("1e8", "gpu", 10**8), ("2²⁴", "cpu", 2**24))
    for distribution in MOMENTS
]
