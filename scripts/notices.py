#!/usr/bin/env python3
"""Prints the licence of every crate that goes into a binary, for whoever distributes one.

It fails if a crate offers none of the licences that NOTICE.md tells of.
"""

from __future__ import annotations

import argparse
import json
import re
import subprocess
import sys
from pathlib import Path

PERMISSIVE = {"MIT", "Apache-2.0", "BSD-2-Clause", "BSD-3-Clause", "Zlib", "Unicode-3.0"}
EXCEPTIONS = {"inferno": "CDDL-1.0"}
NOTICE_FILE = re.compile(r"licen[cs]e|copying|copyright|notice", re.IGNORECASE)


def cargo(*arguments: str) -> str:
    return subprocess.run(
        ["cargo", *arguments], check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def is_allowed(name: str, expression: str) -> bool:
    allowed = PERMISSIVE | {EXCEPTIONS.get(name)}
    parts = (set(re.findall(r"[\w.-]+", part)) for part in expression.split(" AND "))
    return all(choices & allowed for choices in parts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="profdata-cli, bindings/c or bindings/python")
    parser.add_argument("--features", default="", help="those that the binary is built with")
    args = parser.parse_args()
    chosen = [f"--features={args.features}", f"--manifest-path={args.folder / 'Cargo.toml'}"]
    tree = cargo("tree", *chosen, "--edges=normal,no-proc-macro", "--prefix=none")
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    for crate in json.loads(cargo("metadata", *chosen, "--format-version=1"))["packages"]:
        name, version, licence = crate["name"], crate["version"], crate["license"] or ""
        if (name, f"v{version}") not in linked or crate["source"] is None:
            continue
        if not is_allowed(name, licence):
            sys.exit(f"{name} {version} is under {licence!r}, which NOTICE.md does not cover")
        print(f"==== {name} {version}: {licence}, {crate['repository']}\n")
        # Crates that hold a C library keep its licence further down.
        root = Path(crate["manifest_path"]).parent
        for file in sorted(root.rglob("*")):
            if NOTICE_FILE.match(file.name) and file.is_file():
                print(f"---- {file.relative_to(root)}\n\n{file.read_text(errors='replace')}")


if __name__ == "__main__":
    main()
