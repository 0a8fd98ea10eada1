#!/usr/bin/env python3
"""Shows how the time and memory of reading and planning grow, from a usual size to ten times that.

Each input is read in a process of its own, and the cost of opening the device is left out."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path
from typing import Callable

import numpy as np
from peers import binding

# Growth past this many times is not linear.
LIMIT = 20
Input = Callable[[Path, int], None]


def text(make: Callable[[int], str]) -> Input:
    def write(path: Path, count: int) -> None:
        path.write_text(make(count))

    return write


def members(path: Path, count: int) -> None:
    np.save(path.with_suffix(".npy"), np.ones(3, "f4"))
    member = path.with_suffix(".npy").read_bytes()
    with zipfile.ZipFile(path, "w") as archive:
        for number in range(count):
            archive.writestr(f"a{number}.npy", member)


def picture(path: Path, count: int) -> None:
    context = binding.Context()
    context.save(np.random.default_rng(1).integers(0, 16, (count // 1000, 1000), "u1"), path)
    context.close()


def wide_table(count: int) -> str:
    return ",".join(f"c{i}" for i in range(count)) + ("\n" + "1.5," * count) * 3


def market(count: int) -> str:
    lines = (f"{i * 7919 % count + 1} {i + 1} 0.5\n" for i in range(count))
    return f"%%MatrixMarket matrix coordinate real general\n{count} {count} {count}\n" + "".join(
        lines
    )


def steps(count: int) -> str:
    return "x0=1;" + "".join(f"x{i + 1}=x{i}+x0;" for i in range(count)) + "x0"


def operations(count: int) -> str:
    """Row reductions with work between them, four operations a line."""
    return "u = u * 0.5 + mean(u * v, axis=1, keepdims=True);" * (count // 4) + "u"


# A name, the file's name with any part, the usual size, and its maker.
INPUTS: list[tuple[str, str, int, Input]] = [
    ("formula, terms", "formula", 50_000, text(lambda n: "1+" * n + "1")),
    ("formula, named steps", "formula", 5_000, text(steps)),
    ("formula, list items", "formula", 50_000, text(lambda n: f"array([{'1,' * n}])")),
    ("planning, operations", "program", 1_000, text(operations)),
    (".npy, elements", "a.npy", 10**7, lambda path, n: np.save(path, np.ones(n, "f4"))),
    (".npz, elements", "a.npz", 10**7, lambda path, n: np.savez_compressed(path, np.ones(n, "u1"))),
    (".npz, members", "a.npz:a0", 20_000, members),
    ("table, rows", "a.csv", 200_000, text(lambda n: "x;y\n" + "1,5;20\n" * n)),
    ("table, columns", "a.csv", 50_000, text(wide_table)),
    ("table, comments", "a.csv", 200_000, text(lambda n: "# a note\n" * n + "1,2\n")),
    ("table, one cell", "a.csv:y", 10**6, text(lambda n: f'x,y\n"{"a # " * n}",1\n')),
    ("Matrix Market, entries", "a.mtx", 100_000, text(market)),
    ("PNG, pixels", "a.png", 2 * 10**6, picture),
    ("JPEG, pixels", "a.jpg", 2 * 10**6, picture),
]


def kibibytes(field: str) -> int:
    return int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0])


def read(path: str) -> None:
    """Prints the processor's seconds and the KiB that reading takes."""
    context = binding.Context()
    formula = Path(path).read_text() if path.endswith(("formula", "program")) else ""
    planned = path.endswith("program")
    if planned:
        u, v = (context.upload(np.ones((8, 16), "f4")) for _ in "uv")
        context.download(context.lazy(operations(200), u=u, v=v))  # compiles the kernels
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before, start = kibibytes("VmRSS"), time.process_time()
    if planned:
        context.download(context.lazy(formula, u=u, v=v))
    elif formula:
        context.lazy(formula)
    else:
        context.check(binding.lib.qn_load(context.pointer, os.fsencode(path)))
    print(time.process_time() - start, kibibytes("VmHWM") - before)


def cost(name: str, count: int, make: Input) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        make(Path(folder, name.split(":")[0]), count)
        command = [sys.executable, "-B", __file__, str(Path(folder, name))]
        runs = [subprocess.check_output(command).split() for _ in range(2)]
    return min(float(run[0]) for run in runs), min(float(run[1]) for run in runs)


def main() -> int:
    print("| Input | Usual size | ms | MiB | Time at ten times | Memory at ten times |")
    print("|---|---|---|---|---|---|")
    worst = 0.0
    for title, name, count, make in INPUTS:
        (seconds, memory), large = cost(name, count, make), cost(name, 10 * count, make)
        # Less than a megabyte is lost in the noise of the process.
        ratios = large[0] / seconds, large[1] / max(memory, 1024)
        worst = max(worst, *ratios)
        print(
            f"| {title} | {count} | {seconds * 1e3:.1f} | {memory / 1024:.1f} "
            f"| {ratios[0]:.1f} | {ratios[1]:.1f} |",
            flush=True,
        )
    return int(worst > LIMIT)


if __name__ == "__main__":
    if len(sys.argv) > 1:
        read(sys.argv[1])
    else:
        sys.exit(main())
