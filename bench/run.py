#!/usr/bin/env python3
"""Times each workload in Quern and in every peer that is installed, and checks the results.

Prints a Markdown table. QUERN_DEVICE picks the device, and QUERN_BUILD_DIR the build."""

from __future__ import annotations

import argparse
import importlib
import statistics
import sys
import time
from pathlib import Path
from typing import Any, Callable

import numpy as np
from peers import Peer, Quern, open_peers
from workload import Workload, floats, formula

CHECKED_ELEMENTS = 2_000_000


def settle() -> None:
    """Waits, for a second at most, until no thread is busy. Those of BLAS spin on after a check."""
    for _ in range(50):
        before = time.process_time()
        time.sleep(0.02)
        if time.process_time() - before < 0.002:
            return


def median_ms(peer: Peer, run: Callable[[], Any], seconds: float) -> tuple[float, Any]:
    """Wall time around a finished call, after one call to warm up; and the last result."""
    times: list[float] = []
    result = None
    settle()
    while len(times) < 4 or (sum(times[1:]) < seconds and len(times) < 500):
        start = time.perf_counter()
        del result
        peer.reset()
        result = run()
        peer.finish(result)
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:]) * 1e3, result


def is_near(found: Any, expected: Any, tolerance: float) -> bool:
    """Compares a large result at an odd stride, which ends on its last element."""
    if found.shape != np.shape(expected):
        return False
    stride = -(found.size // CHECKED_ELEMENTS | 1)
    ours, theirs = (np.ravel(x)[::stride].astype(np.complex128) for x in (found, expected))
    return bool(np.abs(ours - theirs).max(initial=0) <= tolerance * np.abs(theirs).max(initial=0))


def measure(work: Workload, peers: list[Peer], seconds: float) -> dict[str, float | None]:
    """Milliseconds by library; None for one that failed or gave a wrong result."""
    inputs = work.inputs()
    expected = work.expected(**inputs) if work.expected else None
    times: dict[str, float | None] = {}
    for peer in peers:
        for key, way in work.ways.items():
            if key.split("/")[0] != peer.name:
                continue
            name = key.split("/")[-1]
            try:
                ms, result = median_ms(peer, way(peer, inputs), seconds)
                found = peer.download(result)
                del result
                if not (
                    work.accepts(found, **inputs)
                    if work.accepts
                    else is_near(found, expected, work.tolerance)
                ):
                    raise ValueError("the result is wrong")
                times[name] = ms
            except Exception as error:
                print(f"{work.name} in {name}: {error}", file=sys.stderr)
                times[name] = None
            peer.release()
    return times


def copy_rate(quern: Quern) -> float:
    """Bytes read and written per millisecond by a kernel that only negates."""
    count = 10**8 if quern.kind == "gpu" else 2**24
    ms, _ = median_ms(quern, formula("-a")(quern, floats("a", count)()), 0.1)
    quern.context.check()
    quern.release()
    return 8 * count / ms


def show(ms: float | None) -> str:
    return "failed" if ms is None else f"{ms:.4g}"


def times_as_fast(work: Workload, times: dict[str, float | None]) -> float | None:
    ours = times.get("Quern")
    rivals = [ms for name, ms in times.items() if ms and name in work.against]
    return min(rivals) / ours if ours and rivals else None


def mean_row(target: float, ratios: list[float]) -> str:
    mean = statistics.geometric_mean(ratios)
    verdict = f"{target:g}" + (" missed" if mean < target else "")
    return f"| Geometric mean of {len(ratios)} programs | | | {mean:.2f} | {verdict} | |"


def row(work: Workload, times: dict[str, float | None], rate: float) -> str:
    ours, ratio = times.get("Quern"), times_as_fast(work, times)
    cells = [
        work.name,
        show(ours),
        ", ".join(f"{name} {show(ms)}" for name, ms in times.items() if name != "Quern"),
        f"{ratio:.2f}" if ratio else "",
        (f"{work.target:g}" if work.target else "")
        + (" missed" if ratio and ratio < work.target else ""),
        f"{work.moved_bytes / ours / rate:.0%}" if ours and work.moved_bytes else "",
    ]
    return "| " + " | ".join(cells) + " |"


def all_workloads() -> list[Workload]:
    modules = sorted(path.stem for path in Path(__file__).parent.glob("workloads/*.py"))
    modules.sort(key=lambda name: name != "core")
    return [
        work for name in modules for work in importlib.import_module(f"workloads.{name}").WORKLOADS
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run only workloads whose name has one of these")
    parser.add_argument("--peers", help="a list such as cupy,pytorch,compiled,jax; or none")
    parser.add_argument("--seconds", type=float, default=0.2, help="to time each library for")
    options = parser.parse_args()

    quern = Quern()
    peers = [quern, *open_peers(quern, options.peers.lower().split(",") if options.peers else None)]
    rate = copy_rate(quern)
    print(f"{quern.device}: copies at {rate / 1e6:.0f} GB/s. Times are medians, in ms.\n")
    print("| Workload | Quern | Peers | Times as fast | Target | Of the copy rate |")
    print("|---|---|---|---|---|---|")
    failed = False
    means: dict[float, list[float]] = {}
    for work in all_workloads():
        if work.kind == quern.kind and any(word in work.name for word in options.words or [""]):
            times = measure(work, peers, options.seconds)
            failed |= times.get("Quern") is None
            print(row(work, times, rate), flush=True)
            if work.mean_target and (ratio := times_as_fast(work, times)):
                means.setdefault(work.mean_target, []).append(ratio)
    for target, ratios in means.items():
        print(mean_row(target, ratios))
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
