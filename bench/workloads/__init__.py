"""The inputs that the jobs share, each made on first use, and their right totals."""

from __future__ import annotations

import json
import random
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from peers import Missing, require

from . import big, cover, fleet, real

# Each fills an empty folder, at a scale, and returns the totals of what it wrote.
WRITERS: dict[str, Callable[[Path, random.Random, float], dict[str, Any]]] = {
    "fleet": fleet.write,
    "big": big.write,
    "cover": cover.write,
    "real": real.write,
}


@dataclass(frozen=True)
class Workloads:
    """The seed and scale are for those that the folder does not hold yet."""

    folder: Path
    seed: int
    scale: float

    def totals(self, name: str) -> dict[str, Any]:
        self.make(name)
        if name not in (totals := read_totals(self.folder)):
            raise Missing(f"{self.folder / name} has no totals: remove it to have it made again")
        return totals[name]

    def make(self, name: str) -> None:
        if name not in WRITERS or (self.folder / name).exists():
            return
        if name == "real":
            require("go")
        print(f"making {self.folder / name}", flush=True)
        self.folder.mkdir(parents=True, exist_ok=True)
        # It gets its name last, so that an interrupted run leaves no partial workload.
        with tempfile.TemporaryDirectory(dir=self.folder) as temporary:
            partial = Path(temporary, name)
            partial.mkdir()
            made = WRITERS[name](partial, random.Random(f"{name} {self.seed}"), self.scale)
            totals = read_totals(self.folder)
            totals[name] = {"seed": self.seed, "scale": self.scale, **made}
            (self.folder / "totals.json").write_text(json.dumps(totals, indent=2) + "\n")
            partial.rename(self.folder / name)


def read_totals(folder: Path) -> dict[str, dict[str, Any]]:
    path = folder / "totals.json"
    return dict(json.loads(path.read_text())) if path.exists() else {}
