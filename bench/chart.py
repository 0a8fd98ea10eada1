#!/usr/bin/env python3
"""Draws the first table that run.py printed as an SVG chart: chart.py TABLE.md > CHART.svg"""

from __future__ import annotations

import math
import sys
from html import escape
from pathlib import Path

LABELS, BARS, ROW, TOP = 390, 440, 20, 52  # pixels
LEAST, MOST = 0.5, 32  # ratios at the ends of the axis


def read_table(text: str) -> tuple[str, list[tuple[str, float]]]:
    """The device's name, and each workload with its ratio."""
    device, _, rest = text.partition(": copies at")
    rows = []
    for line in rest.split("\n\n")[1].splitlines()[2:]:
        cells = [cell.strip() for cell in line.split("|")]
        if cells[4]:
            rows.append((cells[1].replace("`", ""), float(cells[4])))
    return device.splitlines()[-1], rows


def place(ratio: float) -> float:
    return LABELS + BARS * math.log(min(max(ratio, LEAST), MOST) / LEAST) / math.log(MOST / LEAST)


def chart(device: str, rows: list[tuple[str, float]]) -> str:
    width, bottom = LABELS + BARS + 30, TOP + ROW * len(rows)
    title = f"Times as fast as the best peer, on one {escape(device)}"
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{bottom + 10}" '
        'font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="10" y="22" font-size="15">{title}</text>',
    ]
    for tick in (0.5, 1, 2, 4, 8, 16, 32):
        x, colour = round(place(tick)), "#444" if tick == 1 else "#e2e2e2"
        parts.append(f'<path d="M{x} {TOP - 4}V{bottom}" stroke="{colour}"/>')
        parts.append(f'<text x="{x}" y="{TOP - 9}" text-anchor="middle">{tick:g}</text>')
    for number, (name, ratio) in enumerate(rows):
        left, right = sorted((round(place(1)), round(place(ratio))))
        y, colour = TOP + ROW * number, "#2b7a9b" if ratio >= 1 else "#c8703a"
        parts.append(f'<text x="{LABELS - 8}" y="{y + 13}" text-anchor="end">{escape(name)}</text>')
        parts.append(
            f'<rect x="{left}" y="{y + 3}" width="{right - left + 1}" height="13" fill="{colour}"/>'
        )
        parts.append(f'<text x="{right + 5}" y="{y + 14}">{ratio:.2f}</text>')
    return "\n".join([*parts, "</svg>"])


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    print(chart(*read_table(Path(sys.argv[1]).read_text())))
