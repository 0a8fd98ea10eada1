"""What a row of the table is. Each module in workloads/ has a list of them, WORKLOADS."""

from __future__ import annotations

import functools
from dataclasses import dataclass, field
from typing import Any, Callable

import numpy as np
from peers import Peer, Quern

# Given a library and the inputs in host memory, prepares the function that is timed.
Way = Callable[[Any, dict[str, Any]], Callable[[], Any]]

ARRAY_LIBRARIES = ("NumPy", "CuPy", "PyTorch", "compiled", "JAX")


@dataclass
class Workload:
    name: str
    kind: str  # of device: "gpu" or "cpu"
    inputs: Callable[[], dict[str, Any]]
    # By peer. "NumPy/SciPy" runs with the peer before the slash, under the name after it.
    ways: dict[str, Way]
    # Called with the inputs. Results must be within `tolerance` times its largest value.
    expected: Callable[..., Any] | None = None
    tolerance: float = 1e-5
    # Instead, where results differ by design: called with a result and the inputs.
    accepts: Callable[..., bool] | None = None
    # Times as fast as the fastest of `against`.
    target: float = 1.0
    mean_target: float = 0  # of the geometric mean over the rows that have the same one
    against: tuple[str, ...] = field(default=ARRAY_LIBRARIES)
    moved_bytes: float = 0  # the least that memory must give and take


def on_device(peer: Peer, inputs: dict[str, Any]) -> dict[str, Any]:
    return {
        name: peer.upload(value) if isinstance(value, np.ndarray) else value
        for name, value in inputs.items()
    }


def formula(text: str, to_host: bool = False) -> Way:
    """Quern's way: a formula over the inputs."""

    def prepare(quern: Quern, inputs: dict[str, Any]) -> Callable[[], Any]:
        return quern.formula(text, on_device(quern, inputs), to_host)

    return prepare


def function(body: Callable[..., Any], to_host: bool = False) -> Way:
    """A peer's way: body(xp, *inputs), compiled where the peer compiles."""

    def prepare(peer: Peer, inputs: dict[str, Any]) -> Callable[[], Any]:
        arrays = list(on_device(peer, inputs).values())
        run = peer.compile(lambda *values: body(peer.xp, *values))
        if not to_host:
            return lambda: run(*arrays)
        if peer.name == "PyOpenCL":
            return lambda: run(*arrays).get()
        return lambda: float(run(*arrays))

    return prepare


def everywhere(way: Way, names: tuple[str, ...] = ARRAY_LIBRARIES) -> dict[str, Way]:
    return dict.fromkeys(names, way)


@functools.lru_cache(maxsize=4)
def random_floats(count: int, seed: int) -> Any:
    """Uniform float32 values. Workloads share them, so leave them unchanged."""
    return np.random.default_rng(seed).random(count, dtype=np.float32)


def floats(names: str, *shape: int) -> Callable[[], dict[str, Any]]:
    """Inputs of one shape, one for each letter."""
    count = int(np.prod(shape))
    return lambda: {
        name: random_floats(count, seed).reshape(shape) for seed, name in enumerate(names)
    }
