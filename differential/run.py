#!/usr/bin/env python3
"""Runs real profilers on real programs, and compares profdata's figures with their own reports."""

from __future__ import annotations

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import coverage_tools
import java_profilers
import native_profilers
import opentelemetry_proto
import python_profilers
import valgrind_tools
from support import Missing, Trial

PROJECT = Path(__file__).resolve().parent.parent
MODULES = [python_profilers, valgrind_tools, native_profilers, java_profilers, coverage_tools]
MODULES += [opentelemetry_proto]
PRODUCERS = {each.__name__.replace("_", "-"): each for it in MODULES for each in it.PRODUCERS}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"the default is all: {', '.join(PRODUCERS)}")
    parser.add_argument("--binary", type=Path, help="test this build (default: make a debug one)")
    parser.add_argument("--keep", type=Path, help="leave the recordings in this new folder")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(PRODUCERS):
        parser.error(f"no such producer: {', '.join(unknown)}")
    if not arguments.binary:
        subprocess.run(["cargo", "build"], cwd=PROJECT, check=True)
    binary = (arguments.binary or PROJECT / "target/debug/profdata").resolve()

    failed = False
    with tempfile.TemporaryDirectory() as scratch:
        for name in arguments.names or PRODUCERS:
            trial = Trial(binary, (arguments.keep or Path(scratch)).resolve() / name)
            trial.folder.mkdir(parents=True)
            try:
                version = PRODUCERS[name](trial)
            except (Missing, RuntimeError) as error:
                print(f"NOT RUN  {name}: {error}", flush=True)
                failed = True
                continue
            failed |= bool(trial.differences)
            outcome = "DIFFERS" if trial.differences else "agrees "
            print(f"{outcome}  {name}: {version}, {trial.compared:,} figures", flush=True)
            print(*(f"           {each}\n" for each in trial.differences), sep="", end="")
    sys.exit(failed)


if __name__ == "__main__":
    main()
