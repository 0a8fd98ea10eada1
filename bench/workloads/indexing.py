"""Reading, adding and counting at indices."""

from __future__ import annotations

from typing import Any

import numpy as np
from workload import Workload, everywhere, formula, function, random_floats

BINS, TABLE = 1000, 10**6


def take(xp: Any, a: Any, i: Any, v: Any) -> Any:
    return a[i]


def scatter_add(xp: Any, a: Any, i: Any, v: Any) -> Any:
    if xp.__name__ == "torch":
        return a.index_add(0, i, v)
    if xp.__name__ == "jax.numpy":
        return a.at[i].add(v)
    sums = a.copy()
    xp.add.at(sums, i, v)
    return sums


def histogram(xp: Any, a: Any, i: Any, v: Any) -> Any:
    if xp.__name__ == "torch":
        return xp.histc(v, BINS, 0, 1)
    return xp.histogram(v, BINS, (0, 1))[0]


def laplacian(xp: Any, u: Any) -> Any:
    return xp.roll(u, 1, 0) + xp.roll(u, -1, 0) + xp.roll(u, 1, 1) + xp.roll(u, -1, 1) - 4 * u


def rows(kind: str, size: str, count: int, side: int) -> list[Workload]:
    def indexed() -> dict[str, Any]:
        i = np.random.default_rng(0).integers(0, TABLE, count, np.int32)
        return {"a": random_floats(TABLE, 1), "i": i, "v": random_floats(count, 0)}

    def grid() -> dict[str, Any]:
        return {"u": random_floats(side * side, 0).reshape(side, side)}

    def row(name: str, text: str, body: Any, inputs: Any, moved_bytes: int) -> Workload:
        return Workload(
            name,
            kind,
            inputs,
            {"Quern": formula(text), **everywhere(function(body))},
            expected=lambda **values: body(np, **values),
            tolerance=1e-3,
            moved_bytes=moved_bytes,
        )

    stencil = "roll(u, 1, 0) + roll(u, -1, 0) + roll(u, 1, 1) + roll(u, -1, 1) - 4*u"
    counts = f"histogram(v, {BINS}, (0, 1))[0]"
    return [
        row(f"`a[i]`, {size} from 1e6", "a[i]", take, indexed, 8 * count),
        row(
            f"scatter-add, {size} into 1e6", "scatter_add(a, i, v)", scatter_add, indexed, 8 * count
        ),
        row(f"histogram, {size} in {BINS} bins", counts, histogram, indexed, 4 * count),
        row(f"Laplacian by `roll`, {side}²", stencil, laplacian, grid, 8 * side * side),
    ]


WORKLOADS = [*rows("gpu", "1e8", 10**8, 8192), *rows("cpu", "2²⁴", 2**24, 4096)]
