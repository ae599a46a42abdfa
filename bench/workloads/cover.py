"""The lcov files of a test suite's shards. Each lists half of the sources, and runs little."""

from __future__ import annotations

import random
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .names import NOUNS, VERBS, c_name

FILES, SOURCES = 200, 500

# For lines, functions and branches: the count at each source, line and branch arm.
Counts = dict[str, Counter[tuple[str, int, int]]]


@dataclass(frozen=True)
class Function:
    name: str
    lines: list[int]
    branching: frozenset[int]
    dead: frozenset[int]
    # The chance that a shard calls it.
    reach: float


def make_function(chance: random.Random, start: int) -> Function:
    lines = [start, *sorted(chance.sample(range(start + 1, start + 40), chance.randint(3, 22)))]
    return Function(
        name=f"{c_name(chance)}_{start}",
        lines=lines,
        branching=frozenset(line for line in lines[1:] if chance.random() < 0.2),
        dead=frozenset(line for line in lines[1:] if chance.random() < 0.06),
        reach=0 if chance.random() < 0.22 else chance.random() ** 2,
    )


def record(chance: random.Random, path: str, functions: list[Function], sums: Counts) -> str:
    """One source in one shard, whose counts are also added to `sums`."""
    calls, lines = [], {}
    branches: dict[tuple[int, int], int | None] = {}
    for function in functions:
        called = int(3_000 ** chance.random()) if chance.random() < function.reach else 0
        calls.append(called)
        sums["functions"][path, function.lines[0], 0] += called
        for line in function.lines:
            count = called
            if called and line != function.lines[0]:
                runs = line not in function.dead and chance.random() < 0.9
                count = chance.randint(1, 3 * called) if runs else 0
            lines[line] = count
            sums["lines"][path, line, 0] += count
            if line in function.branching:
                taken = chance.randint(0, count) if count and line % 3 else count
                for arm, times in enumerate((taken, count - taken)):
                    branches[line, arm] = times if count else None
                    sums["branches"][path, line, arm] += times

    rows = ["TN:", f"SF:{path}"]
    rows += [f"FN:{function.lines[0]},{function.name}" for function in functions]
    rows += [f"FNDA:{n},{function.name}" for n, function in zip(calls, functions, strict=True)]
    rows += [f"FNF:{len(calls)}", f"FNH:{sum(map(bool, calls))}"]
    rows += [f"BRDA:{at},0,{arm},{'-' if n is None else n}" for (at, arm), n in branches.items()]
    rows += [f"BRF:{len(branches)}", f"BRH:{sum(map(bool, branches.values()))}"]
    rows += [f"DA:{line},{count}" for line, count in lines.items()]
    rows += [f"LF:{len(lines)}", f"LH:{sum(map(bool, lines.values()))}", "end_of_record\n"]
    return "\n".join(rows)


def write(folder: Path, chance: random.Random, scale: float) -> dict[str, Any]:
    sources = {
        f"src/{chance.choice(NOUNS)}/{chance.choice(VERBS)}_{number}.c": [
            make_function(chance, 10 + 70 * at) for at in range(chance.randint(2, 18))
        ]
        for number in range(SOURCES)
    }
    files = max(round(FILES * scale), 1)
    sums: Counts = {kind: Counter() for kind in ("lines", "functions", "branches")}
    for file in range(files):
        paths = chance.sample(list(sources), SOURCES // 2)
        records = [record(chance, path, sources[path], sums) for path in paths]
        (folder / f"{file:05}.info").write_bytes("".join(records).encode())
    totals = {
        kind: {"found": len(counts), "hit": len(+counts), "sum": counts.total()}
        for kind, counts in sums.items()
    }
    return {"files": files, "source_files": len({key[0] for key in sums["lines"]}), **totals}
