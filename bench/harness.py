"""What the jobs share: the workloads, the binary, and the table of results."""

from __future__ import annotations

import shutil
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from measure import Command, Cost, medians, warm
from peers import Missing
from workloads import Workloads

PROJECT = Path(__file__).resolve().parent.parent


MEASURES = {"cpu": "CPU", "wall": "wall", "memory": "memory"}


def times(ratio: float) -> str:
    """Close ratios get a second decimal, so that a near miss does not read as a tie."""
    size, word = (ratio, "less") if ratio >= 1 else (1 / ratio, "as much")
    return f"{size:.{2 if size < 10 else 1}f}x {word}"


@dataclass
class Bench:
    inputs: Workloads
    binary: Path
    rounds: int
    scratch: Path
    rows: list[dict[str, Any]] = field(default_factory=list)

    @property
    def workloads(self) -> Path:
        return self.inputs.folder

    def profdata(self, *arguments: str | Path) -> Command:
        return [self.binary, *arguments]

    def files(self, pattern: str) -> list[Path]:
        """Makes the workload that the pattern starts with, if it is not there yet."""
        self.inputs.make(pattern.partition("/")[0])
        found = sorted(self.workloads.glob(pattern))
        if not found:
            raise Missing(f"nothing matches {self.workloads / pattern}")
        warm(found)
        return found

    def copies(self, pattern: str, times: int) -> tuple[Path, int]:
        """A folder that holds each file `times` times, and the number of its files.

        They are hard links, because symbolic links to one file would count as one input.
        """
        folder, files = self.scratch / f"copies-{times}", self.files(pattern)
        if not folder.exists():
            folder.mkdir()
            for file in files:
                # The workloads may be on another file system, which a hard link cannot reach.
                first = shutil.copyfile(file, folder / f"0-{file.name}")
                for number in range(1, times):
                    (folder / f"{number}-{file.name}").hardlink_to(first)
        return folder, len(files) * times

    def totals(self, workload: str) -> dict[str, Any]:
        return self.inputs.totals(workload)

    def time(self, **commands: Command) -> dict[str, Cost]:
        return medians(commands, self.rounds, self.scratch)

    def report(self, job: str, peer: str, costs: dict[str, Cost]) -> None:
        """Prints how many times less `ours` takes than `peer`, and more than any `floor`."""
        ours, floor = costs["ours"], costs.get("floor")
        row = self.add_row(job, peer, costs)
        ratios = ", ".join(f"{name} {times(row[key])}" for key, name in MEASURES.items())
        over_floor = f"; {row['floor']:.1f}x the floor" if floor else ""
        print(
            f"{job}, against {peer}: {ratios} "
            f"({ours.cpu_seconds:.2f} s, {ours.peak_bytes / 2**20:.0f} MiB{over_floor})",
            flush=True,
        )

    def report_threads(self, job: str, costs: dict[str, Cost]) -> None:
        """`ours` ran on two threads, and `peer` on one."""
        row = self.add_row(job, "one thread", costs)
        row["threads"] = 2
        print(f"{job} on two threads: {1 / row['wall']:.3f} of the wall time on one", flush=True)

    def add_row(self, job: str, peer: str, costs: dict[str, Cost]) -> dict[str, Any]:
        ours, theirs, floor = costs["ours"], costs["peer"], costs.get("floor")
        row: dict[str, Any] = {
            "job": job,
            "peer": peer,
            "cpu": theirs.cpu_seconds / ours.cpu_seconds,
            "wall": theirs.wall_seconds / ours.wall_seconds,
            "memory": theirs.peak_bytes / ours.peak_bytes,
            "floor": ours.cpu_seconds / floor.cpu_seconds if floor else None,
            "costs": {name: asdict(cost) for name, cost in costs.items()},
        }
        self.rows.append(row)
        return row

    def note(self, text: str) -> None:
        print(f"  {text}", flush=True)


Job = Callable[[Bench], None]
