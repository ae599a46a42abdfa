"""Packs: their size, the cost of reading them, and the check's error rates on real runs."""

from __future__ import annotations

import json
import subprocess
from pathlib import Path

from answers import expect, shown, totals
from harness import PROJECT, Bench
from main_jobs import pprof_merge
from measure import output_of, run_once
from recording_jobs import build_vm


def make_pack(bench: Bench, files: list[Path], name: str) -> Path:
    pack = bench.scratch / f"{name}.pack"
    output_of(bench.profdata("pack", *files, "-o", pack))
    expect("the pack", shown(bench.profdata(), pack), shown(bench.profdata(), *files))
    smaller = sum(file.stat().st_size for file in files) / pack.stat().st_size
    bench.note(f"the {name} pack is {smaller:.1f}x smaller than its pprof files")
    return pack


def packs(bench: Bench) -> None:
    make_pack(bench, bench.files("real/*.pb.gz"), "Go compiler")
    files = bench.files("fleet/pprof/*.pb.gz")
    pack = make_pack(bench, files, "fleet")
    costs = bench.time(ours=bench.profdata("show", pack), peer=pprof_merge(files))
    bench.report("show the fleet pack", "pprof's merge", costs)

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


JOBS = [packs, noise]
