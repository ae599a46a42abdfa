"""What the jobs share: the workloads, the binary, and the table of results."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from measure import Command, Cost, medians, warm

PROJECT = Path(__file__).resolve().parent.parent


@dataclass
class Bench:
    workloads: Path
    binary: Path
    rounds: int
    scratch: Path
    rows: list[dict[str, Any]] = field(default_factory=list)

    def profdata(self, *arguments: str | Path) -> Command:
        return [self.binary, *arguments]

    def files(self, pattern: str) -> list[Path]:
        found = sorted(self.workloads.glob(pattern))
        if not found:
            raise FileNotFoundError(f"nothing matches {self.workloads / pattern}")
        warm(found)
        return found

    def copies(self, pattern: str, times: int) -> tuple[Path, int]:
        """A folder with `times` links to each file, and the number of links."""
        folder, files = self.scratch / f"copies-{times}", self.files(pattern)
        if not folder.exists():
            folder.mkdir()
            for number, file in enumerate(files * times):
                (folder / f"{number}-{file.name}").symlink_to(file)
        return folder, len(files) * times

    def totals(self, workload: str) -> dict[str, Any]:
        return dict(json.loads((self.workloads / "totals.json").read_text())[workload])

    def time(self, **commands: Command) -> dict[str, Cost]:
        return medians(commands, self.rounds, self.scratch)

    def report(self, job: str, peer: str, costs: dict[str, Cost]) -> None:
        """Prints how many times less `ours` takes than `peer`, and more than any `floor`."""
        ours, theirs, floor = costs["ours"], costs["peer"], costs.get("floor")
        row = {
            "job": job,
            "peer": peer,
            "cpu": theirs.cpu_seconds / ours.cpu_seconds,
            "wall": theirs.wall_seconds / ours.wall_seconds,
            "memory": theirs.peak_bytes / ours.peak_bytes,
        }
        self.rows.append(row)
        over_floor = f"; {ours.cpu_seconds / floor.cpu_seconds:.1f}x the floor" if floor else ""
        print(
            f"{job}, against {peer}: CPU {row['cpu']:.1f}x less, wall {row['wall']:.1f}x less, "
            f"memory {row['memory']:.1f}x less "
            f"({ours.cpu_seconds:.2f} s, {ours.peak_bytes / 2**20:.0f} MiB{over_floor})",
            flush=True,
        )

    def note(self, text: str) -> None:
        print(f"  {text}", flush=True)
