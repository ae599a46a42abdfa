"""The Go compiler's profile of compiling each package of Go's own tree.

The samples differ on each run, so the right answer is that of pprof's own merge.
"""

from __future__ import annotations

import random
import tempfile
from pathlib import Path
from typing import Any

from measure import Command, output_of


def write(folder: Path, _: random.Random, scale: float) -> dict[str, Any]:
    # An empty cache makes Go compile every package.
    with tempfile.TemporaryDirectory() as cache:
        go: Command = ["env", "-C", folder, f"GOCACHE={cache}", "CGO_ENABLED=0", "go"]
        # Each package is listed after its imports, so a smaller scale compiles no others.
        listing = ["list", "-pgo=off", "-deps", "-f", "{{if .GoFiles}}{{.ImportPath}}{{end}}"]
        packages = output_of([*go, *listing, "std", "cmd"]).split()
        packages = packages[: max(round(len(packages) * scale), 2)]
        profiles = [
            f'-gcflags={package}="-cpuprofile={folder / package.replace("/", "_")}.pb.gz"'
            for package in packages
        ]
        output_of([*go, "build", "-pgo=off", *profiles, *packages])
        return {"files": len(list(folder.iterdir())), "go": output_of([*go, "version"]).strip()}
