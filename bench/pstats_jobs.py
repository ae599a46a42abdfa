"""Merging cProfile's files, beside `pstats.Stats`. The files are made here, by real runs."""

from __future__ import annotations

import json
import pstats
import shutil
import sys

from answers import expect
from harness import Bench
from measure import output_of

FILES, DISTINCT = 1_000, 50
PROGRAM = """
import argparse, ast, difflib, email.parser, json, logging, random, re, sys, textwrap
random.seed(sys.argv[1])
module = random.choice([argparse, ast, difflib, logging, textwrap])
with open(module.__file__, encoding="utf-8") as file:
    source = file.read()
tree = ast.parse(source)
tree.body = random.sample(tree.body, 5)
lines = ast.unparse(tree).splitlines()[:200]
json.dumps(list(difflib.unified_diff(lines, sorted(lines))), indent=1)
textwrap.wrap(" ".join(re.findall(r"\\w+", source)[:2000]))
"""
PEER = """
import pathlib, pstats, sys
pstats.Stats(*map(str, pathlib.Path(sys.argv[1]).iterdir())).dump_stats(sys.argv[2])
"""


def merge_pstats(bench: Bench) -> None:
    folder, program = bench.scratch / "pstats", bench.scratch / "program.py"
    folder.mkdir()
    program.write_text(PROGRAM)
    for number in range(FILES):
        file = folder / f"{number}.prof"
        if number < DISTINCT:
            output_of([sys.executable, "-m", "cProfile", "-o", file, program, str(number)])
        else:
            shutil.copy(folder / f"{number % DISTINCT}.prof", file)
    ours, theirs = bench.scratch / "pstats.bin", bench.scratch / "merged.prof"
    costs = bench.time(
        ours=bench.profdata("merge", folder, "-o", ours),
        peer=[sys.executable, "-c", PEER, folder, theirs],
    )
    [merged] = json.loads(output_of(bench.profdata("show", ours, "--json", "--top=0")))["profiles"]
    totals = {metric["name"]: metric["total"] for metric in merged["metrics"]}
    stats = vars(pstats.Stats(str(theirs)))
    expect("calls", totals["count"], stats["total_calls"])
    expect("microseconds apart", round(abs(totals["time"] / 1e3 - stats["total_tt"] * 1e6)), 0)
    bench.report(f"merge {FILES:,} pstats files", "pstats.Stats", costs)


JOBS = [merge_pstats]
