"""How often `check` and `history` are right on real libraries with planted regressions."""

from __future__ import annotations

import json
import random
import subprocess
from collections import Counter
from pathlib import Path
from typing import Any

from harness import Bench
from measure import output_of
from plants import LIBRARIES, ROUNDS, UNCHANGED, record

TRIALS = 40
RUNS_A_SIDE = 10


def ask(bench: Bench, *arguments: str | Path) -> Any:
    command = bench.profdata(*arguments, "--json")
    return json.loads(subprocess.run(command, capture_output=True, check=False).stdout)


def names(change: Any, function: str) -> tuple[bool, bool]:
    """Whether a change is the function's, and whether it is that or its callee's."""
    is_named = change["key"] == [function]
    return is_named, is_named or change.get("caller", "").split(" ")[0] == function


def score_checks(bench: Bench, folder: Path, variant: str) -> Counter[str]:
    tally, draw = Counter[str](), random.Random(1)
    for _ in range(TRIALS):
        rounds = draw.sample(range(ROUNDS), RUNS_A_SIDE)
        base, head = ([folder / f"{n}-{side}" for n in rounds] for side in ("base", variant))
        found = ask(bench, "check", "--base", *base, "--head", *head)
        if variant in UNCHANGED:
            tally[f"unchanged, {found['verdict']}"] += 1
            continue
        is_named, is_near = names([*found["regressions"], {"key": []}][0], variant)
        tally.update({"slowed": 1, "named": int(is_named), "named or its caller": int(is_near)})
    return tally


def score_history(bench: Bench, folder: Path, variant: str) -> Counter[str]:
    """Eight commits each of the base, of shifted lines and of the variant, with two runs each."""
    runs = [folder / f"{n}-{part}" for part in ("base", "same", variant) for n in range(ROUNDS)]
    pack = bench.scratch / f"{folder.name}-{variant}.bin"
    for commit in range(len(runs) // 2):
        pair = runs[2 * commit : 2 * commit + 2]
        output_of(bench.profdata("pack", *pair, f"--label=commit={commit}", "--append", pack))
    changes = [it for it in ask(bench, "history", pack, "--by=commit")["changes"] if it["key"]]
    there = [it for it in changes if abs(int(it["at"]) - ROUNDS) <= 1]
    found = any(names(change, variant)[1] for change in there)
    return Counter({"histories": 1, "found": int(found), "invented": int(there != changes)})


def planted(bench: Bench) -> None:
    """Records into WORKLOADS/planted, unless that exists, which needs pip, npm and node."""
    for library in LIBRARIES:
        folder, tally = bench.workloads / "planted" / library.name, Counter[str]()
        if not folder.exists():
            record(library, folder, bench.scratch)
        for variant in ["same", *library.variants]:
            tally.update(score_checks(bench, folder, variant))
            if variant not in UNCHANGED:
                tally.update(score_history(bench, folder, variant))
        print(f"{library.package}: {dict(tally)}", flush=True)


JOBS = [planted]
