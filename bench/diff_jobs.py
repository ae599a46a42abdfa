"""A diff of a million functions, beside showing both of its sides."""

from __future__ import annotations

import json
import random
import re
from pathlib import Path

from answers import expect
from harness import Bench
from measure import output_of

FUNCTIONS = 1_000_000
SHOW_BOTH = '"$0" show "$1" && "$0" show "$2"'


def write_side(path: Path, chance: random.Random) -> dict[str, int]:
    """The samples of each function. About one in a hundred is missing from the other side."""
    leaves = chance.sample(range(FUNCTIONS + FUNCTIONS // 100), FUNCTIONS)
    samples = {f"handler{leaf}": chance.randint(1, 1_000) for leaf in leaves}
    path.write_text("".join(f"main;dispatch;{name} {count}\n" for name, count in samples.items()))
    return samples


def diff(bench: Bench) -> None:
    chance = random.Random(bench.inputs.seed)
    files = [bench.scratch / "base", bench.scratch / "head"]
    base, head = (write_side(file, chance) for file in files)
    costs = bench.time(
        ours=bench.profdata("diff", *files),
        peer=["sh", "-c", SHOW_BOTH, bench.binary, *files],
        floor=["wc", "-l", *files],
    )

    changes = {name: head.get(name, 0) - base.get(name, 0) for name in base.keys() | head.keys()}
    largest = sorted(changes, key=lambda name: (-abs(changes[name]), name))[:1_000]
    totals = [f"{sum(side.values()):,}" for side in (base, head)]
    text, both = ((bench.scratch / f"{tool}.out").read_text("utf-8") for tool in ("ours", "peer"))
    expect("totals of the diff", re.findall(r"total: (\S+) → (\S+)", text), [tuple(totals)])
    expect("totals of the sides", re.findall(r"total: samples (\S+)", both), totals)
    expect("first rows", re.findall(r"handler\d+", text)[:10], largest[:10])
    document = output_of(bench.profdata("diff", *files, "--json", "--top", str(len(largest))))
    rows = [(row["key"][0], row["delta"]) for row in json.loads(document)["profiles"][0]["rows"]]
    expect("largest changes", rows, [(name, changes[name]) for name in largest])
    bench.report("diff of a million functions", "show of both sides", costs)


JOBS = [diff]
