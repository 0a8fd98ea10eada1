#!/usr/bin/env python3
"""Runs `quern bench` and clpeak on one device, and prints each peak that both measure.

A peak is the best of all vector widths. A ratio over 1 means that Quern's figure is the better one,
and the exit status is 1 if any is under 0.9. QUERN_BUILD_DIR names the build."""

from __future__ import annotations

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

QUERN = Path(os.environ.get("QUERN_BUILD_DIR", Path(__file__).parent.parent / "build"), "bin/quern")
SHORT = 0.9

# For each part of `quern bench`. Only a whole run of clpeak has half precision.
CLPEAK_OPTIONS = {
    "bandwidth": "--global-bandwidth",
    "compute": "--compute-sp --compute-dp --compute-integer --compute-intfast",
    "transfer": "--transfer-bandwidth",
    "latency": "--kernel-latency",
}


class Peak(NamedTuple):
    group: str
    name: str  # empty for the best of the group
    label: str  # clpeak's: a heading for the best of its lines, or one line


# clpeak maps a pinned buffer, and takes a launch's latency from its event.
PEAKS = [
    Peak("bandwidth", "", "Global memory bandwidth"),
    Peak("float16", "", "Half-precision compute"),
    Peak("float32", "", "Single-precision compute"),
    Peak("float64", "", "Double-precision compute"),
    Peak("int32", "", "Integer compute"),
    Peak("int24", "", "Integer compute Fast 24bit"),
    Peak("transfer", "write", "enqueueWriteBuffer"),
    Peak("transfer", "read", "enqueueReadBuffer"),
    Peak("transfer", "write, not blocking", "enqueueWriteBuffer non-blocking"),
    Peak("transfer", "read, not blocking", "enqueueReadBuffer non-blocking"),
    Peak("transfer", "map pinned to read", "enqueueMapBuffer(for read)"),
    Peak("transfer", "copy from pinned", "memcpy from mapped ptr"),
    Peak("transfer", "unmap pinned", "enqueueUnmap(after write)"),
    Peak("transfer", "copy to pinned", "memcpy to mapped ptr"),
    Peak("clock", "queued to started", "Kernel launch latency"),
]


def output_of(*words: Any) -> str:
    """Standard output. A run that fails in part still has its other figures."""
    done = subprocess.run([str(word) for word in words], stdout=subprocess.PIPE, text=True)
    if done.returncode and not done.stdout:
        sys.exit(f"{words[0]} failed with status {done.returncode}")
    return done.stdout


def locate() -> tuple[int, int, str]:
    """The numbers of the platform and of Quern's device within it, and the device's name."""
    for platform in json.loads(output_of(QUERN, "info", "--json"))["platforms"]:
        for number, device in enumerate(platform["devices"]):
            if device["default"]:
                return platform["index"], number, device["CL_DEVICE_NAME"].strip()
    sys.exit("there is no such device")


def read_clpeak(text: str) -> dict[str, float]:
    """Each line's figure under its label, and the best of a heading's lines under the heading."""
    found: dict[str, float] = {}
    heading = ""
    for line in text.splitlines():
        if match := re.fullmatch(r"\s*(.*?) \(G[A-Z]+\)\s*", line):
            heading = match[1]
        elif match := re.fullmatch(r"\s*(.*?)\s*: ([\d.]+|inf)( us)?\s*", line):
            found[match[1]] = float(match[2])
            if not match[3]:
                found[heading] = max(found.get(heading, 0), float(match[2]))
    return found


def compare(peak: Peak, figures: list[dict[str, Any]], theirs: float | None) -> tuple[str, bool]:
    """A row of the table, or nothing for a part that did not run; and whether it falls short."""
    own = [f for f in figures if f["group"] == peak.group and peak.name in ("", f["name"])]
    if not own:
        return "", False
    best = max(own, key=lambda figure: figure["value"] or 0)
    ours, ratio, remark = best["value"], "", ""
    short = any(figure["state"] == "failed" for figure in own)
    if ours and theirs:
        quotient = theirs / ours if best["unit"] == "us" else ours / theirs
        ratio = f"{quotient:.2f}"
        short |= quotient < SHORT
    else:
        remark = "clpeak gave none" if ours else best.get("note", best["state"])
    cells = [f"{peak.name or peak.group}, {best['unit']}"]
    cells += [f"{value:.{2 if value < 100 else 0}f}" if value else "-" for value in (ours, theirs)]
    cells += [ratio, "**short**" if short else remark]
    return f"| {' | '.join(cells)} |", short


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", nargs="?", help="as in QUERN_DEVICE, which is the default")
    parser.add_argument("--only", nargs="+", choices=CLPEAK_OPTIONS, help="just these parts")
    parser.add_argument("--quick", action="store_true", help="shorter runs of Quern's")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="save both programs' output")
    options = parser.parse_args()
    if not shutil.which("clpeak") or not QUERN.exists():
        sys.exit(f"this needs clpeak (apt install clpeak) and {QUERN}")
    if options.device:
        os.environ["QUERN_DEVICE"] = options.device

    platform, number, name = locate()
    tests = " ".join(CLPEAK_OPTIONS[part] for part in options.only or []).split()
    printed = output_of("clpeak", "-p", platform, "-d", number, *tests)
    if f"Device: {name}" not in printed:
        sys.exit(f"clpeak did not run on {name}:\n{printed}")
    parts = ",".join(options.only or CLPEAK_OPTIONS)
    saved = output_of(QUERN, "bench", "--json", "--only", parts, *["--quick"] * options.quick)
    if options.keep:
        options.keep.mkdir(parents=True, exist_ok=True)
        (options.keep / "clpeak.txt").write_text(printed)
        (options.keep / "quern.json").write_text(saved)

    report, theirs = json.loads(saved), read_clpeak(printed)
    rows = [compare(peak, report["figures"], theirs.get(peak.label)) for peak in PEAKS]
    print(f"{name}, driver {report['driver']}, {output_of('clpeak', '--version').strip()}\n")
    print("| Peak | Quern | clpeak | Ratio | |\n|---|---|---|---|---|")
    print("\n".join(row for row, _ in rows if row))
    return any(short for _, short in rows)


if __name__ == "__main__":
    sys.exit(main())
