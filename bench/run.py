#!/usr/bin/env python3
"""Times the release binary beside its peers, after checking that both give the right answer."""

from __future__ import annotations

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import cliffs
import coverage_jobs
import format_jobs
import jfr_jobs
import main_jobs
import noise_jobs
import pack_jobs
import pstats_jobs
import python_jobs
import recording_jobs
import sampling_jobs
import scaling_jobs
import view_jobs
from harness import PROJECT, Bench

MODULES = [main_jobs, view_jobs, format_jobs, pack_jobs, scaling_jobs, cliffs]
MODULES += [noise_jobs, recording_jobs, sampling_jobs, python_jobs, coverage_jobs]
MODULES += [jfr_jobs, pstats_jobs]
JOBS = {job.__name__.replace("_", "-"): job for module in MODULES for job in module.JOBS}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", type=Path, help="the folder that holds totals.json")
    parser.add_argument("jobs", nargs="*", help=f"any of {', '.join(JOBS)} (default: all)")
    parser.add_argument("--rounds", type=int, default=3, help="runs of each tool (default: 3)")
    parser.add_argument("--json", type=Path, help="also write the ratios to this file")
    parser.add_argument("--binary", type=Path, help="time this build (default: make a release)")
    args = parser.parse_intermixed_args()
    if unknown := set(args.jobs) - set(JOBS):
        parser.error(f"unknown jobs: {', '.join(sorted(unknown))}")

    if not args.binary:
        subprocess.run(["cargo", "build", "--quiet", "--release"], cwd=PROJECT, check=True)
    binary = (args.binary or PROJECT / "target/release/profdata").resolve()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(args.workloads.resolve(), binary, args.rounds, Path(scratch))
        for name in args.jobs or JOBS:
            JOBS[name](bench)
    if args.json:
        args.json.write_text(json.dumps(bench.rows, indent=1) + "\n")


if __name__ == "__main__":
    main()
