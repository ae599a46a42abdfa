"""Runs producers and profdata, and compares their figures."""

from __future__ import annotations

import json
import shutil
import subprocess
from collections import Counter
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

Key = TypeVar("Key", bound=Hashable)
Json = dict[str, Any]
MOST_SHOWN = 5


class Missing(Exception):
    """A producer is not installed. The message says how to get it."""


def need(program: str, source: str) -> str:
    if not (path := shutil.which(program)):
        raise Missing(f"{program} is not on PATH: it comes with {source}")
    return path


@dataclass
class Trial:
    """One producer's folder, and what its comparisons found."""

    binary: Path
    folder: Path
    compared: int = 0
    differences: list[str] = field(default_factory=list)

    def run(self, *command: str | Path, env: Mapping[str, str] | None = None) -> str:
        """Returns standard output, with standard error after it."""
        setting = ["env", *(f"{name}={value}" for name, value in (env or {}).items())]
        done = subprocess.run(
            [*setting, *command], cwd=self.folder, capture_output=True, text=True, errors="replace"
        )
        if done.returncode:
            raise RuntimeError(f"{command} ended with {done.returncode}: {done.stderr[-2000:]}")
        return done.stdout + done.stderr

    def ask(self, *arguments: str | Path) -> Json:
        answer: Json = json.JSONDecoder().raw_decode(self.run(self.binary, *arguments, "--json"))[0]
        return answer

    def show(self, *arguments: str | Path) -> Json:
        profile: Json = self.ask("show", *arguments)["profiles"][0]
        return profile

    def same(
        self, what: str, ours: Mapping[Key, float], theirs: Mapping[Key, float], within: float = 0
    ) -> None:
        """Compares every key of either side. One that a side lacks is 0 there."""
        if not any(theirs.values()):
            self.differences.append(f"{what}: the producer's report has no figures")
        keys = {*ours, *theirs}
        apart = {key: abs(ours.get(key, 0) - theirs.get(key, 0)) for key in keys}
        wrong = sorted((key for key in keys if apart[key] > within), key=lambda key: -apart[key])
        self.compared += len(keys)
        self.differences += [
            f"{what} of {key}: {ours.get(key, 0)}, and the producer has {theirs.get(key, 0)}"
            for key in wrong[:MOST_SHOWN]
        ]
        if len(wrong) > MOST_SHOWN:
            self.differences.append(f"{what}: {len(wrong) - MOST_SHOWN} more of {len(keys)} differ")

    def same_total(self, profile: Json, metric: str, theirs: float, within: float = 0) -> None:
        [ours] = [each["total"] for each in profile["metrics"] if each["name"] == metric]
        self.same("the total", {metric: ours}, {metric: theirs}, within)


def name_of(row: Json) -> str:
    return str(row["key"][0])


def sums(profile: Json, kind: str, metric: str, key: Callable[[Json], Key]) -> Counter[Key]:
    """The rows' `values` or `inclusive` values, added up by a key."""
    found = Counter[Key]()
    for row in profile["rows"]:
        found[key(row)] += row[kind][metric]
    return found


def number(text: str) -> int:
    return int(text.replace(",", ""))


# A producer returns its name and version.
Producer = Callable[[Trial], str]
