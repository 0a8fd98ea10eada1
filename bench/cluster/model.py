#!/usr/bin/env python3
"""Prints a model, not a measurement, of how many times as fast a cluster is as one of its ranks.

Give it the speed of your own device, and the figures of `quern-mpi bench` for your own links."""

from __future__ import annotations

import argparse
import math

RANKS = (4, 16, 64, 256, 1000)
LINKS = ["100 Mb/s,200,11.9", "1 Gb/s,60,119", "fast,2,10000"]
MEETING_BYTES = 264
MEETINGS = 2  # in a formula with one reduction, and in a step of CG
GRID_SIDES = (1024, 16384)


def speedup(work: float, halo_bytes: float, ranks: int, latency: float, bandwidth: float) -> float:
    """`work` is the seconds on one rank. A rank's two halos leave by one link."""
    meeting = math.ceil(math.log2(ranks)) * (latency + MEETING_BYTES / bandwidth)
    halos = latency + 2 * halo_bytes / bandwidth if halo_bytes else 0
    return work / (work / ranks + MEETINGS * meeting + halos)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--point-ns", type=float, default=0.32, help="for a point of pi")
    parser.add_argument("--row-ns", type=float, default=8.3, help="for a row of a step of CG")
    parser.add_argument("--link", action="append", help="NAME,LATENCY_US,MB_PER_S")
    options = parser.parse_args()
    workloads = [("π, 1e9 points", options.point_ns, 0)] + [
        (f"CG, grid of {side}²", side**2 * options.row_ns * 1e-9, 8 * side) for side in GRID_SIDES
    ]
    print("| Work | Link | " + " | ".join(f"{ranks} ranks" for ranks in RANKS) + " |")
    print("|---" * (2 + len(RANKS)) + "|")
    for name, work, halo_bytes in workloads:
        for link in options.link or LINKS:
            label, latency, bandwidth = link.split(",")
            gains = [
                speedup(work, halo_bytes, ranks, float(latency) * 1e-6, float(bandwidth) * 1e6)
                for ranks in RANKS
            ]
            cells = [f"{gain:.{int(gain < 10)}f}" for gain in gains]
            print("| " + " | ".join([name, label, *cells]) + " |")


if __name__ == "__main__":
    main()
