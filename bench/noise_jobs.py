"""How often `check` and `history` are right on real runs."""

from __future__ import annotations

import json
import random
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import Any

from harness import PROJECT, Bench
from measure import output_of
from peers import require_module, require_path

ROUNDS = 30
TRIALS = 200
COMMITS = 45
HISTORIES = 10


def record_service(folder: Path, scratch: Path) -> None:
    """The variants take turns in random order, so that the machine's drift hits all alike."""
    service = scratch / "service"
    output_of(["go", "build", "-trimpath", "-o", service, PROJECT / "bench/service/main.go"])
    folder.mkdir(parents=True)
    for number in range(ROUNDS):
        for variant in random.sample(["base", "same", "renamed", "added"], 4):
            output_of([service, folder / f"{variant}-{number}.pb.gz", variant])


def first_named(bench: Bench, base: list[Path], head: list[Path]) -> str | None:
    """What a failing check names first, or None if it passes."""
    command = bench.profdata("check", "--json", "--base", *base, "--head", *head)
    found = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)
    return None if found["passed"] else " ".join(found["regressions"][0]["key"])


def service(bench: Bench) -> None:
    """Records into WORKLOADS/service unless that exists, which needs `go` on the path."""
    folder, draw = bench.workloads / "service", random.Random(1)
    if not folder.exists():
        record_service(folder, bench.scratch)
    cases = [("same", 3, 3), ("same", 25, 3), ("same", 10, 10)]
    cases += [("renamed", 3, 3), ("renamed", 10, 10), ("added", 3, 3), ("added", 10, 10)]
    for variant, base, head in cases:
        runs = [bench.files(f"service/{name}-*") for name in ("base", variant)]
        named = Counter(
            first_named(bench, draw.sample(runs[0], base), draw.sample(runs[1], head))
            for _ in range(TRIALS)
        )
        print(f"a Go service, {variant}, {base} against {head}:", end=" ")
        print(f"{TRIALS - named[None]} of {TRIALS} failed, {named['main.sign']} named the new step")


def unpack(bench: Bench, pack: Path) -> dict[str, list[Path]]:
    """One file for each run, by variant."""
    files: dict[str, list[Path]] = {}
    for run in json.loads(output_of(bench.profdata("show", "--runs", "--json", pack)))["runs"]:
        variant, number = run["labels"]["variant"], run["labels"]["round"]
        file = bench.scratch / f"{pack.stem}-{variant}-{number}.bin"
        where = [f"--where=variant={variant}", f"--where=round={number}"]
        output_of(bench.profdata("merge", pack, *where, "-o", file))
        files.setdefault(variant, []).append(file)
    return files


def history_of(bench: Bench, runs: list[Path]) -> Any:
    """Packs two runs for each commit, and returns the changes and each run's total."""
    pack = bench.scratch / "history.bin"
    pack.unlink(missing_ok=True)
    for commit in range(len(runs) // 2):
        pair = runs[2 * commit : 2 * commit + 2]
        output_of(bench.profdata("pack", *pair, f"--label=commit={commit}", "--append", pack))
    listed = json.loads(output_of(bench.profdata("show", "--runs", "--json", pack)))
    metric = listed["profiles"][0]["default_metric"]
    found = json.loads(output_of(bench.profdata("history", pack, "--by=commit", "--json")))
    return found["changes"], [run["totals"][metric] for run in listed["runs"]]


def otava_commits(totals: list[int]) -> list[int]:
    """Apache Otava's change points in the totals, with its defaults."""
    script = (
        "import json, sys; from otava.series import Metric, Series; data = json.load(sys.stdin); "
        "series = Series('s', None, list(range(len(data))), {'t': Metric(-1)}, {'t': data}, {}); "
        "print([int(point.index) for point in series.analyze().change_points['t']])"
    )
    found = subprocess.check_output(
        [sys.executable, "-c", script], input=json.dumps(totals).encode()
    )
    return [index // 2 for index in json.loads(found)]


def histories(bench: Bench) -> None:
    require_path(
        bench.workloads / "noise",
        "this job needs recordings that are not in the repository. Put packs (*.bin) there whose "
        "runs have the labels `round` and `variant`: `base` and `same` for unchanged code, and "
        "else the slowed function",
    )
    require_module("otava", "apache-otava")
    draw = random.Random(1)
    for pack in bench.files("noise/*.bin"):
        files, tally = unpack(bench, pack), Counter[str]()
        unchanged = files.pop("base") + files.pop("same")
        for stage, slowed in list(files.items()) * HISTORIES:
            # The function is slow for a stretch, as long as the recorded runs allow.
            length = len(slowed) // 2
            start = draw.choice([COMMITS - length, draw.randrange(5, COMMITS - length - 4)])
            runs = draw.sample(unchanged, 2 * (COMMITS - length))
            runs[2 * start : 2 * start] = draw.sample(slowed, 2 * length)
            changes, totals = history_of(bench, runs)
            blamed = [(int(it["at"]), it["key"][0]) for it in changes if it["key"]]
            points = otava_commits(totals)
            stray = [
                at for at in range(COMMITS) if min(abs(at - start), abs(at - start - length)) > 1
            ]
            is_stage = re.compile(rf"(main\.)?{stage}( |$)").match
            tally["histories"] += 1
            tally["named"] += any(abs(at - start) <= 1 and is_stage(name) for at, name in blamed)
            tally["blamed elsewhere"] += any(at in stray for at, _ in blamed)
            tally["Otava found the commit"] += any(abs(at - start) <= 1 for at in points)
            tally["Otava found another"] += any(at in stray for at in points)
        print(f"{pack.stem}: {dict(tally)}", flush=True)


JOBS = [service, histories]
