"""Runs commands in alternation and measures their CPU time, wall time and peak memory."""

from __future__ import annotations

import os
import statistics
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from peers import require, require_gnu_time

Command = Sequence[str | Path]


@dataclass(frozen=True)
class Cost:
    cpu_seconds: float
    wall_seconds: float
    peak_bytes: float


def output_of(command: Command) -> str:
    require(command[0])
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def run_once(command: Command, output: Path) -> Cost:
    """Standard output goes to `output`."""
    require_gnu_time()
    # A child's peak memory starts at its parent's, so a small program must be the parent.
    peak, errors = output.with_suffix(".peak"), output.with_suffix(".errors")
    with output.open("wb") as stdout, errors.open("wb") as stderr:
        start = time.perf_counter()
        timed = ["time", "--format=%M", f"--output={peak}", *command]
        child = subprocess.Popen(timed, stdout=stdout, stderr=stderr, cwd=output.parent)
        _, status, usage = os.wait4(child.pid, 0)
        wall = time.perf_counter() - start
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        raise RuntimeError(f"{command[0]} failed: {errors.read_text()[-500:]}")
    return Cost(usage.ru_utime + usage.ru_stime, wall, int(peak.read_text()) * 1024)


def medians(commands: dict[str, Command], rounds: int, scratch: Path) -> dict[str, Cost]:
    """Each command's last output is left in `scratch` as NAME.out."""
    require(*dict.fromkeys(command[0] for command in commands.values()))
    costs: dict[str, list[Cost]] = {name: [] for name in commands}
    for _ in range(rounds):
        for name, command in commands.items():
            costs[name].append(run_once(command, scratch / f"{name}.out"))
    return {
        name: Cost(
            statistics.median(cost.cpu_seconds for cost in runs),
            statistics.median(cost.wall_seconds for cost in runs),
            statistics.median(cost.peak_bytes for cost in runs),
        )
        for name, runs in costs.items()
    }


def warm(paths: Sequence[Path]) -> None:
    """Brings the files into the page cache, so that the first command pays no more."""
    for path in paths:
        with path.open("rb") as file:
            while file.read(1 << 20):
                pass
