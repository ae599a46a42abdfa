"""Patch coverage beside diff-cover, and `select`, on the history and tests of humanize."""

from __future__ import annotations

import gzip
import json
import os
import random
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

from answers import expect
from harness import Bench
from measure import output_of
from peers import require, require_module, require_path

HUMANIZE = "https://github.com/python-humanize/humanize"
COMMITS = ["bde649f", "a47a89e", "6d89dfa", "38c9968", "0f5d294"]
RUNS, FILES, LINES = 10_000, 100, 200
NAMESAKES = 20_000

Lines = set[tuple[str, int]]


def checkout(bench: Bench, commit: str) -> Path:
    clone = bench.workloads / "humanize"
    require_path(clone, f"run `git clone {HUMANIZE} {clone}`")
    require_module("pytest_cov", "pytest-cov")
    require_module("freezegun", "freezegun")
    folder = bench.scratch / "humanize"
    if not folder.exists():
        output_of(["git", "clone", "--quiet", clone, folder])
        (folder / "src/humanize/_version.py").write_text('__version__ = "0"\n')
    output_of(["git", "-C", folder, "checkout", "--quiet", commit])
    return folder


def run_tests(folder: Path, *arguments: str) -> None:
    """Leaves `.coverage` and `coverage.xml`."""
    pytest = [sys.executable, "-m", "pytest", "-q", "--ignore=tests/test_benchmarks.py"]
    measuring = ["--cov=src/humanize", "--cov-context=test", "--cov-report=xml"]
    environment = os.environ | {"PYTHONPATH": "src", "COVERAGE_CORE": "ctrace"}
    command = [*pytest, *measuring, *arguments]
    subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)


def patch_coverage(bench: Bench) -> None:
    require("diff-cover")
    for commit in COMMITS:
        folder = checkout(bench, commit)
        run_tests(folder)
        xml, patch, report = folder / "coverage.xml", folder / "change.diff", folder / "peer.json"
        patch.write_text(output_of(["git", "-C", folder, "diff", "HEAD~", "HEAD"]))
        peer = ["diff-cover", str(xml), f"--diff-file={patch}", f"--format=json:{report}"]
        costs = bench.time(
            ours=bench.profdata("check", "--head", xml, "--min=0", "--patch", patch, "--json"),
            peer=["env", "-C", folder, *peer],
        )
        ours = json.loads((bench.scratch / "ours.out").read_text())["minimum"]
        theirs = json.loads(report.read_text())
        found, missed = theirs["total_num_lines"], theirs["total_num_violations"]
        expect(f"lines of {commit}", (ours["found"], ours["hit"]), (found, found - missed))
        our_lines = {
            (Path(file["path"]).name, line)
            for file in ours["files"]
            for first, last in file["missed"]
            for line in range(first, last + 1)
        }
        their_lines = {
            (Path(path).name, line)
            for path, file in theirs["src_stats"].items()
            for line in file["violation_lines"]
        }
        expect(f"missed lines of {commit}", our_lines, their_lines)
        bench.report(f"patch coverage of {commit} ({found - missed}/{found})", "diff-cover", costs)


def lines_by_test(folder: Path) -> dict[str, Lines]:
    """What ran outside any test, as imports do, is under the empty name."""
    report = folder / "contexts.json"
    command = [sys.executable, "-m", "coverage", "json", "--show-contexts", "-o", str(report)]
    output_of(["env", "-C", folder, *command])
    tests: dict[str, Lines] = defaultdict(set)
    for path, file in json.loads(report.read_text())["files"].items():
        for line, contexts in file["contexts"].items():
            for context in contexts:
                tests[context.rpartition("|")[0]].add((path, int(line)))
    return tests


def select_tests(bench: Bench) -> None:
    folder, runs = checkout(bench, COMMITS[0]), bench.scratch / "tests"
    run_tests(folder)
    tests = lines_by_test(folder)
    names = sorted(filter(None, tests))
    runs.mkdir()
    for number, name in enumerate(names):
        records = (f"SF:{path}\nDA:{line},1\nend_of_record\n" for path, line in sorted(tests[name]))
        (runs / f"{number}.info").write_text("".join(records))
    selected = json.loads(output_of(bench.profdata("select", runs, "--json")))["runs"]
    chosen = [names[int(Path(run["source"]).stem)] for run in selected]
    run_tests(folder, *chosen)
    whole, alone = (set().union(*each.values()) for each in (tests, lines_by_test(folder)))
    expect("lines that the chosen tests miss", whole - alone, set())
    print(f"select: {len(chosen)} of {len(names)} tests, run alone, reach all {len(whole)} lines")


def select_many(bench: Bench) -> None:
    """Each run lists every line, as producers do, and ran about a tenth of them."""
    runs, chance = bench.scratch / "many", random.Random(1)
    runs.mkdir()

    def record(file: int, share: float) -> bytes:
        lines = (f"DA:{line + 1},{int(chance.random() < share)}\n" for line in range(LINES))
        return gzip.compress(f"SF:src/{file}.c\n{''.join(lines)}end_of_record\n".encode())

    shares = [0.0] * 30 + [0.4] * 10
    variants = [[record(file, share) for share in shares] for file in range(FILES)]
    for number in range(RUNS):
        (runs / f"{number}.info.gz").write_bytes(b"".join(map(chance.choice, variants)))
    [cost] = bench.time(ours=bench.profdata("select", runs, "--json")).values()
    chosen = json.loads((bench.scratch / "ours.out").read_text())["runs"]

    def hit(*inputs: str | Path) -> int:
        shown = json.loads(output_of(bench.profdata("show", *inputs, "--json", "--top=0")))
        return int(shown["profiles"][0]["coverage"]["lines"]["hit"])

    expect("lines of the chosen runs", hit(*(run["source"] for run in chosen)), hit(runs))
    print(f"select: {len(chosen)} of {RUNS:,} runs of {FILES * LINES:,} lines, in", end="")
    print(f" {cost.cpu_seconds:.1f} s of CPU and {cost.peak_bytes / 2**20:.0f} MiB")


def namesakes(bench: Bench) -> None:
    """A gate over a patch to each of many files, all of one name or each of its own."""
    commands = {}
    for side, name in [("ours", "index"), ("peer", "m{}")]:
        paths = [f"src/m{at}/{name.format(at)}.ts" for at in range(NAMESAKES)]
        report, patch = bench.scratch / f"{side}.info", bench.scratch / f"{side}.diff"
        report.write_text("".join(f"SF:/ci/{it}\nDA:1,1\nDA:2,1\nend_of_record\n" for it in paths))
        hunk = "@@ -1 +1,2 @@\n a\n+b\n"
        patch.write_text("".join(f"--- a/{it}\n+++ b/{it}\n{hunk}" for it in paths))
        commands[side] = bench.profdata("check", report, "--min=80%", "--patch", patch, "--json")
    costs = bench.time(**commands)
    for side in commands:
        minimum = json.loads((bench.scratch / f"{side}.out").read_text())["minimum"]
        expect("added lines that ran", minimum["hit"], NAMESAKES)
    bench.report(f"gate {NAMESAKES:,} files of one name", "profdata, on distinct names", costs)


JOBS = [namesakes, patch_coverage, select_tests, select_many]
