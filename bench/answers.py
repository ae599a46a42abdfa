"""Reads what each tool computed, so that only right answers are timed."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import Any

from measure import Command, output_of

Functions = dict[str, tuple[int, int]]


def expect(what: str, found: object, wanted: object) -> None:
    if found != wanted:
        raise AssertionError(f"{what}: found {str(found)[:300]}, wanted {str(wanted)[:300]}")


def shown(profdata: Command, *arguments: str | Path) -> dict[str, Any]:
    [profile] = json.loads(output_of([*profdata, "show", "--json", *arguments]))["profiles"]
    return dict(profile)


def totals(profile: dict[str, Any]) -> dict[str, int]:
    return {metric["name"]: metric["total"] for metric in profile["metrics"]}


def our_functions(profdata: Command, path: Path) -> Functions:
    """Self and inclusive samples by name, since pprof joins the functions that share a name."""
    profile = shown(profdata, path, "--group-by=name")
    return {
        row["key"][0]: (row["values"]["samples"], row["inclusive"]["samples"])
        for row in profile["rows"]
    }


def pprof_functions(path: Path) -> Functions:
    options = ["-symbolize=none", "-sample_index=samples", "-nodefraction=0", "-nodecount=0"]
    listing = output_of(["pprof", "-top", *options, path])
    row = r"^ *(\d+) +\S+% +\S+% +(\d+) +\S+%  (.*?)(?: \((?:partial-)?inline\))?$"
    rows = re.findall(row, listing, re.MULTILINE)
    return {name: (int(own), int(inclusive)) for own, inclusive, name in rows}


def svg_total(path: Path) -> int:
    [total] = re.findall(r'total_samples="(\d+)"', path.read_text(encoding="utf-8"))
    return int(total)
