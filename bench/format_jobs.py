"""Other tools' formats, beside grcov and inferno's collapser."""

from __future__ import annotations

import re

import perf_script
from answers import expect, shown
from harness import Bench
from peers import require


def cover(bench: Bench) -> None:
    require("grcov")
    files, wanted = bench.files("cover/*.info"), bench.totals("cover")
    costs = bench.time(
        ours=bench.profdata("merge", *files, "--to", "lcov", "-o", "ours.info"),
        peer=["grcov", bench.workloads / "cover", "--branch", "-t", "lcov", "-o", "peer.info"],
        floor=["wc", "-l", *files],
    )
    ours = shown(bench.profdata(), bench.scratch / "ours.info")["coverage"]
    text = (bench.scratch / "ours.info").read_text()
    counts = {"lines": r"DA:\d+,(\d+)", "functions": r"FNDA:(\d+),.*", "branches": r"BRDA:.*,(\d+)"}
    for kind, pattern in counts.items():
        total = sum(map(int, re.findall(f"^{pattern}$", text, re.MULTILINE)))
        expect(kind, {**ours[kind], "sum": total}, wanted[kind])
    theirs = shown(bench.profdata(), bench.scratch / "peer.info")["coverage"]
    expect("grcov's lines", theirs["lines"], ours["lines"])
    bench.report("merge cover", "grcov", costs)


def perf(bench: Bench) -> None:
    require("inferno-collapse-perf")
    script = bench.scratch / "perf.txt"
    samples = perf_script.generate(script, 120)
    costs = bench.time(
        ours=bench.profdata("convert", script, "--to", "folded", "-o", "-"),
        peer=["inferno-collapse-perf", script],
        floor=["wc", "-l", script],
    )
    for tool in ("ours", "peer"):
        lines = (bench.scratch / f"{tool}.out").read_text().splitlines()
        expect(f"samples of {tool}", sum(int(line.rsplit(" ", 1)[1]) for line in lines), samples)
    bench.report("perf script to folded", "inferno", costs)


JOBS = [cover, perf]
