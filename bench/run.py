#!/usr/bin/env python3
"""Times the release binary beside its peers, after checking that both give the right answer."""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import cliffs
import coverage_jobs
import diff_jobs
import format_jobs
import jfr_jobs
import json_jobs
import main_jobs
import native_jobs
import noise_jobs
import own_format_jobs
import pack_jobs
import pstats_jobs
import python_jobs
import recording_jobs
import sampling_jobs
import scaling_jobs
import view_jobs
from harness import PROJECT, Bench, Job
from peers import Missing, require, require_gnu_time
from workloads import Workloads, read_totals

MODULES = [main_jobs, view_jobs, format_jobs, pack_jobs, scaling_jobs, cliffs]
MODULES += [noise_jobs, recording_jobs, sampling_jobs, python_jobs, coverage_jobs]
MODULES += [jfr_jobs, pstats_jobs, native_jobs, own_format_jobs]
# The first table of docs/performance.md, and its figures for two threads.
HEADLINE: list[Job] = [*own_format_jobs.JOBS]
HEADLINE += [main_jobs.fleet, main_jobs.real, main_jobs.fleet_folded, main_jobs.big]
HEADLINE += [format_jobs.cover, cliffs.million_children, pack_jobs.show_pack]
HEADLINE += [*json_jobs.JOBS, *diff_jobs.JOBS, scaling_jobs.threads]
EVERY_JOB: list[Job] = [*HEADLINE, *(job for module in MODULES for job in module.JOBS)]
JOBS = {job.__name__.replace("_", "-"): job for job in EVERY_JOB}
GROUPS = {"headline": [name for name, job in JOBS.items() if job in HEADLINE]}
GROUPS |= {name: [name] for name in JOBS}


def positive(text: str) -> float:
    if not 0 < (value := float(text)) < float("inf"):
        raise ValueError(text)
    return value


def choose_workloads(folder: Path | None, seed: int | None, scale: float | None) -> Workloads:
    """A folder that holds workloads keeps their seed and scale."""
    made = next(iter(read_totals(folder).values()), {}) if folder else {}
    seed = made.get("seed", 1) if seed is None else seed
    scale = made.get("scale", 1.0) if scale is None else scale
    if made and (made["seed"], made["scale"]) != (seed, scale):
        sys.exit(f"{folder} holds seed {made['seed']} at scale {made['scale']}: use another folder")
    folder = folder or PROJECT / f"target/workloads/seed-{seed}-scale-{scale:g}"
    return Workloads(folder.resolve(), seed, scale)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__,
        usage="%(prog)s [WORKLOADS] [JOB...] [options]",
        epilog="Workloads are made on first use, under target/workloads unless the path of "
        "another folder comes first.",
    )
    parser.add_argument(
        "jobs", nargs="*", metavar="JOB", help=f"any of {', '.join(GROUPS)} (default: all)"
    )
    parser.add_argument("--seed", type=int, help="other workloads of the same shape (default: 1)")
    parser.add_argument("--scale", type=positive, help="the workloads' size (default: 1, 4 GB)")
    parser.add_argument("--rounds", type=int, default=3, help="runs of each tool (default: 3)")
    parser.add_argument("--json", type=Path, help="also write the rows to this file")
    parser.add_argument("--binary", type=Path, help="time this build (default: make a release)")
    args = parser.parse_intermixed_args()
    first = args.jobs[0] if args.jobs else "headline"
    names_folder = first not in GROUPS and ("/" in first or Path(first).is_dir())
    args.folder = Path(args.jobs.pop(0)) if names_folder else None
    if unknown := set(args.jobs) - set(GROUPS):
        parser.error(f"unknown jobs: {', '.join(sorted(unknown))}")
    if args.rounds < 1:
        parser.error("--rounds must be at least 1")
    if args.binary and not args.binary.is_file():
        parser.error(f"{args.binary} does not exist")
    return args


def run_jobs(bench: Bench, names: list[str], rows_file: Path | None) -> list[str]:
    """Returns the names of those that were skipped."""
    skipped = []
    for name in names:
        try:
            JOBS[name](bench)
        except Missing as missing:
            print(f"skipped {name}: {missing}", file=sys.stderr, flush=True)
            skipped.append(name)
        # After each job, so that a later failure loses no rows.
        if rows_file:
            rows_file.write_text(json.dumps(bench.rows, indent=1) + "\n")
    return skipped


def main() -> None:
    args = parse_arguments()
    workloads = choose_workloads(args.folder, args.seed, args.scale)
    try:
        require_gnu_time()
        if not args.binary:
            require("cargo")
            subprocess.run(["cargo", "build", "--quiet", "--release"], cwd=PROJECT, check=True)
    except Missing as missing:
        sys.exit(str(missing))
    binary = (args.binary or PROJECT / "target/release/profdata").resolve()
    names = list(dict.fromkeys(name for group in args.jobs or JOBS for name in GROUPS[group]))
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(workloads, binary, args.rounds, Path(scratch))
        skipped = run_jobs(bench, names, args.json)
    if skipped:
        sys.exit(f"{len(skipped)} of {len(names)} jobs were skipped: {', '.join(skipped)}")


if __name__ == "__main__":
    main()
