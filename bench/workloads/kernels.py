"""What checking a launch costs, against bare OpenCL calls on the same queue."""

from __future__ import annotations

import ctypes as c
from typing import Any, Callable

from peers import Quern
from workload import Way, Workload, floats, on_device

STEPS = 4000


def launches(name: str) -> Way:
    def prepare(quern: Quern, inputs: dict[str, Any]) -> Callable[[], Any]:
        handle = quern.binding.Array
        kernel = quern.function("bench_launch_kernel", handle, c.c_void_p)(quern.context.pointer)
        run = quern.function(name, handle, handle, handle, handle, c.c_int)
        a, b = on_device(quern, inputs).values()
        return lambda: run(kernel, a, b, STEPS)

    return prepare


WORKLOADS = [
    Workload(
        f"{STEPS} checked launches of a user's kernel on 1024 elements",
        kind,
        floats("ab", 1024),
        {
            "Quern": launches("bench_checked_launches"),
            "Quern/bare OpenCL": launches("bench_bare_launches"),
        },
        expected=lambda a, b: a + STEPS // 2 * b,
        tolerance=1e-3,
        target=0.91,
        against=("bare OpenCL",),
    )
    for kind in ("gpu", "cpu")
]
