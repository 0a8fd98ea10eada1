#!/usr/bin/env python3
"""Times the same work in plain Quern and on several ranks of this machine, and checks the results.

Each rank gets one PoCL thread, so have an idle core for each. Prints a Markdown table."""

from __future__ import annotations

import argparse
import importlib
import json
import math
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any, Callable

sys.path.append(str(Path(__file__).resolve().parents[2] / "tests" / "cluster"))
launch: Any = importlib.import_module("launch")

ONE_THREAD = {"POCL_MAX_PTHREAD_COUNT": 1, "POCL_CPU_MAX_CU_COUNT": 1}
PLAIN = 0  # in place of a number of ranks
Figures = dict[str, float]


def output_of(ranks: int, device: str, *words: Any) -> subprocess.CompletedProcess[str]:
    job: subprocess.CompletedProcess[str] = launch.run(
        (max(ranks, 1), *words), QUERN_DEVICE=device, **ONE_THREAD
    )
    if job.returncode:
        sys.exit(job.stderr)
    return job


def formula(*words: str) -> Callable[[int, str], Figures]:
    def measure(ranks: int, device: str) -> Figures:
        program = launch.BUILD / "bin" / ("quern" if ranks == PLAIN else "quern-mpi")
        job = output_of(ranks, device, program, "eval", *words, "--stats", "--repeat", 3)
        return {**json.loads(job.stderr.splitlines()[-1]), "value": float(job.stdout)}

    return measure


def poisson(ranks: int, device: str) -> Figures:
    program = launch.BUILD / "bin" / "bench_cluster_poisson"
    job = output_of(ranks, device, program, 1024, 200, *["plain"] * (ranks == PLAIN))
    return dict(json.loads(job.stdout))


def whole_program(name: str) -> Callable[[int, str], Figures]:
    def measure(ranks: int, device: str) -> Figures:
        program = launch.BUILD / "bin" / "bench_cluster_programs"
        job = output_of(ranks, device, program, name, *["plain"] * (ranks == PLAIN))
        return dict(json.loads(job.stdout))

    return measure


# The name, the way to measure, and how many times as fast two ranks should be as one.
WORKLOADS = [
    (
        "pi, 1e9 points",
        formula("sum(4 / (1 + ((arange(n) + 0.5) * h)**2)) * h", "n=1000000000", "h=1e-9"),
        1.8,
    ),
    ("CG, 200 steps, Poisson 1024^2", poisson, 1.4),
    (
        "dot, 1e8",
        formula("dot(a, b)", "a=uniform(10**8, seed=1)", "b=uniform(10**8, seed=2)"),
        None,
    ),
    ("heat, large", whole_program("heat"), 1.5),
    ("logistic fit", whole_program("logistic"), 1.5),
]


def medians(runs: list[Figures]) -> Figures:
    return {name: statistics.median(run[name] for run in runs) for name in runs[0]}


def megabytes(figures: Figures, name: str) -> str:
    return f"{figures[name] / 1e6:.1f}" if name in figures else ""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run only workloads whose name has one of these")
    parser.add_argument("--ranks", default="1,2", help="a list that starts with 1")
    parser.add_argument("--device", default="pocl", help="a selector")
    parser.add_argument("--rounds", type=int, default=5, help="over all the numbers of ranks")
    options = parser.parse_args()
    counts = [PLAIN, *map(int, options.ranks.split(","))]

    print("| Workload | Ranks | ms | Times as fast | Target | Device MB of a rank | Resident MB |")
    print("|---|---|---|---|---|---|---|")
    failed = False
    for name, measure, target in WORKLOADS:
        if not any(word in name for word in options.words or [""]):
            continue
        # Taking turns spreads a shared machine's slow spells over all the numbers of ranks.
        rounds = [{n: measure(n, options.device) for n in counts} for _ in range(options.rounds)]
        found = {n: medians([each[n] for each in rounds]) for n in counts}
        for ranks, figures in found.items():
            expected = found[PLAIN]["value"]
            right = all(
                math.isclose(each[ranks]["value"], expected, rel_tol=1e-6) for each in rounds
            )
            failed |= not right
            ratio = found[1 if ranks > 1 else PLAIN]["median_ms"] / figures["median_ms"]
            goal = {1: 0.95, 2: target}.get(ranks)
            cells = [
                name,
                "plain" if ranks == PLAIN else str(ranks),
                f"{figures['median_ms']:.4g}" if right else "wrong",
                "" if ranks == PLAIN else f"{ratio:.2f} as {'one' if ranks > 1 else 'plain'}",
                f"{goal:g}{' missed' * (ratio < goal)}" if goal else "",
                megabytes(figures, "peak_device_bytes"),
                megabytes(figures, "resident_bytes"),
            ]
            print("| " + " | ".join(cells) + " |", flush=True)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
