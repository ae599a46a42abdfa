#!/usr/bin/env python3
"""Draws the ratios that `run.py --json FILE` wrote: chart.py FILE > chart.svg"""

from __future__ import annotations

import html
import json
import math
import sys
from pathlib import Path

LEFT, WIDTH, ROW = 430, 360, 34
BARS = [("cpu", "CPU time", "#e8862d"), ("memory", "peak memory", "#4a90d9")]


def x(ratio: float) -> float:
    """The axis is logarithmic, from 0.3 to 420."""
    return LEFT + WIDTH * math.log(ratio / 0.3) / math.log(1400)


def text(left: float, top: float, words: str, anchor: str = "start", color: str = "#222") -> str:
    place = f'x="{left:.0f}" y="{top:.0f}" text-anchor="{anchor}"'
    return f'<text {place} fill="{color}">{html.escape(words)}</text>'


def main() -> None:
    rows = [row for row in json.loads(Path(sys.argv[1]).read_text()) if "threads" not in row]
    height = 56 + ROW * len(rows)
    print(f'<svg xmlns="http://www.w3.org/2000/svg" width="840" height="{height}"', end=" ")
    print('font-family="sans-serif" font-size="12"><rect width="100%" height="100%" fill="#fff"/>')
    print(text(LEFT - 10, 18, "How many times less than the peer:", "end"))
    for at, (_, name, color) in enumerate(BARS):
        print(text(LEFT + 90 * at, 18, f"■ {name}", color=color))
    for tick in (1, 3, 10, 30, 100, 300):
        print(f'<path d="M{x(tick):.0f} 28V{height - 22}" stroke="#ddd"/>')
        print(text(x(tick), height - 8, f"{tick}x", "middle"))
    for place, row in enumerate(rows):
        top = 34 + ROW * place
        print(text(LEFT - 10, top + 16, f"{row['job']} ({row['peer']})", "end"))
        for at, (key, _, color) in enumerate(BARS):
            left, right = sorted([x(1), x(row[key])])
            box = f'x="{left:.0f}" y="{top + 13 * at}" width="{max(right - left, 1):.0f}"'
            print(f'<rect {box} height="11" fill="{color}"/>')
            print(text(right + 4, top + 13 * at + 10, f"{row[key]:.1f}"))
    print("</svg>")


if __name__ == "__main__":
    main()
