"""Packs: their size, the cost of reading them, and the check's error rates on real runs."""

from __future__ import annotations

import json
import os
import statistics
import subprocess
from collections.abc import Callable
from pathlib import Path

from answers import expect, shown, totals
from harness import PROJECT, Bench
from main_jobs import pprof_merge
from measure import Command, output_of, run_once
from peers import require
from recording_jobs import build_vm
from small_runs import SLOWED, write_runs


def make_pack(bench: Bench, files: list[Path], name: str) -> Path:
    pack = bench.scratch / f"{name}.pack"
    output_of(bench.profdata("pack", *files, "-o", pack))
    expect("the pack", shown(bench.profdata(), pack), shown(bench.profdata(), *files))
    smaller = sum(file.stat().st_size for file in files) / pack.stat().st_size
    bench.note(f"the {name} pack is {smaller:.1f}x smaller than its pprof files")
    return pack


def show_pack(bench: Bench) -> None:
    require("pprof")
    files = bench.files("fleet/pprof/*.pb.gz")
    pack = make_pack(bench, files, "fleet")
    costs = bench.time(
        ours=bench.profdata("show", pack), peer=pprof_merge(files), floor=["wc", "-l", pack]
    )
    samples = totals(shown(bench.profdata(), pack))["samples"]
    expect("samples of the pack", samples, bench.totals("fleet")["samples"])
    bench.report("show the fleet pack", "pprof's merge", costs)


def packs(bench: Bench) -> None:
    files = bench.files("fleet/pprof/*.pb.gz")
    pack = make_pack(bench, files, "fleet")
    large, out = bench.scratch / "large.pack", bench.scratch / "large.out"
    name = next(iter(dict(bench.totals("fleet")["top_self_samples"])))
    commands = {
        "pack": bench.profdata("pack", *[pack] * 10, "-o", large),
        "show": bench.profdata("show", large),
        "blame": bench.profdata("blame", name, large),
        "check": bench.profdata("check", "--base", large, "--head", pack),
    }
    peaks = [
        f"{job} {run_once(line, out).peak_bytes / 2**20:.0f}" for job, line in commands.items()
    ]
    samples = totals(shown(bench.profdata(), large))["samples"]
    expect("samples of the large pack", samples, 10 * bench.totals("fleet")["samples"])
    bench.note(f"{10 * len(files)} runs, peak MiB: {', '.join(peaks)}")
    make_pack(bench, bench.files("real/*.pb.gz"), "Go compiler")


def appends(bench: Bench) -> None:
    """One more run for a pack of 100,000 and for one of 500, appended to or compacted."""
    run = write_runs(bench.scratch / "one.bin", 1)
    for layout in ("appended", "compacted"):
        files = {count: bench.scratch / f"{layout}-{count}.bin" for count in (500, 100_000)}
        costs: dict[int, list[float]] = {count: [] for count in files}
        for count, file in files.items():
            write_runs(file, count)
            if layout == "compacted":
                output_of(bench.profdata("pack", file, "-o", file))
        for _ in range(10 * bench.rounds):
            for count, file in files.items():
                length = file.stat().st_size
                append = bench.profdata("pack", run, "--append", file)
                costs[count].append(run_once(append, bench.scratch / "append.out").wall_seconds)
                # The first append after a compaction is the one that meets its long records.
                os.truncate(file, length)
        for count, file in files.items():
            output_of(bench.profdata("pack", run, "--append", file))
            shape = json.loads(output_of(bench.profdata("show", "--json", file)))
            expect("runs after an append", shape["profiles"][0]["runs"], count + 1)
        few, many = (statistics.median(each) for each in costs.values())
        bench.note(
            f"an append to 100,000 {layout} runs takes {many / few:.2f}x one to 500 "
            f"({1000 * many:.1f} ms)"
        )


def on_a_million(bench: Bench, job: Callable[[Path], dict[str, Command]]) -> None:
    """Runs each of the job's commands on a million runs, as appended and as compacted."""
    appended, compacted = bench.scratch / "million.bin", bench.scratch / "million-compacted.bin"
    out = bench.scratch / "million.out"

    def measure(name: str, command: Command) -> None:
        cost = run_once(command, out)
        bench.note(f"{name}: {cost.peak_bytes / 2**20:.0f} MiB, {cost.cpu_seconds:.1f} s")

    if not compacted.exists():
        write_runs(appended, 1_000_000)
        measure("pack a million runs", bench.profdata("pack", appended, "-o", compacted))
    for layout, file in {"appended": appended, "compacted": compacted}.items():
        for name, command in job(file).items():
            measure(f"{name} on a million {layout} runs", command)


def million_blame(bench: Bench) -> None:
    def job(file: Path) -> dict[str, Command]:
        blame = bench.profdata("blame", SLOWED, file)
        return {"blame": blame, "blame --by --json": [*blame, "--by", "commit", "--json"]}

    on_a_million(bench, job)
    blamed = json.loads((bench.scratch / "million.out").read_text())
    expect(
        "blamed runs and commits", [len(blamed["runs"]), len(blamed["groups"])], [10**6, 500_000]
    )


def million_check(bench: Bench) -> None:
    """The two hosts ran the same commits, so the check passes."""
    sides = ["--base-where", "host=a", "--head-where", "host=b"]
    on_a_million(
        bench,
        lambda file: {"check": bench.profdata("check", "--base", file, "--head", file, *sides)},
    )


def million_history(bench: Bench) -> None:
    on_a_million(
        bench, lambda file: {"history": bench.profdata("history", file, "--by", "commit", "--json")}
    )
    changes = json.loads((bench.scratch / "million.out").read_text())["changes"]
    expect("the history names the slowed function", [SLOWED] in [c["key"] for c in changes], True)


def noise(bench: Bench) -> None:
    """Ten alternating runs a side of the example VM, with and without a slowed function."""
    vm, trials = build_vm(PROJECT / "target"), 40
    sides = {"base": [], "same": [], "slow": ["--slow", "checksum"]}
    false_alarms = found = 0
    for trial in range(trials):
        for run in range(10):
            for side, options in sides.items():
                file = bench.scratch / f"{trial}-{side}" / f"{run}.bin"
                file.parent.mkdir(exist_ok=True)
                output_of(["env", f"PROFDATA_FILE={file}", vm, "--profile", "time-flame", *options])

        def regressions(head: str, trial: int = trial) -> list[list[str]]:
            base, judged = (bench.scratch / f"{trial}-{side}" for side in ("base", head))
            check = bench.profdata("check", "--json", "--base", base, "--head", judged)
            verdict = json.loads(subprocess.run(check, capture_output=True, check=False).stdout)
            return [each["key"] for each in verdict["regressions"]]

        false_alarms += bool(regressions("same"))
        found += regressions("slow")[:1] == [["checksum"]]
    print(f"check on the example VM, {trials} trials: {false_alarms} false alarms; ", end="")
    print(f"a function slowed by 25% was named first in {found}")


JOBS = [show_pack, packs, appends, million_blame, million_check, million_history, noise]
