"""One large folded file, unsorted, in which most lines are distinct stacks."""

from __future__ import annotations

import random
from pathlib import Path
from typing import Any

from .names import c_name, distinct
from .stacks import FUNCTIONS, fold, folded_totals, grow

LINES, DEPTHS, TRUNK_DEPTHS = 390_000, range(10, 39), range(10, 19)


def write(folder: Path, chance: random.Random, scale: float) -> dict[str, Any]:
    names, count = distinct(c_name, chance, FUNCTIONS), max(round(LINES * scale), 1)
    stacks = grow(chance, count, DEPTHS, TRUNK_DEPTHS)
    chance.shuffle(stacks)
    # Half of the samples are spread evenly, and half by Zipf's law.
    lines = [
        (fold(stack, names), chance.randint(1, 4) + count // (5 * rank))
        for rank, stack in enumerate(stacks, 1)
    ]
    chance.shuffle(lines)
    with (folder / "big.folded").open("w", newline="\n") as file:
        file.writelines(f"{stack} {samples}\n" for stack, samples in lines)
    return {"lines": count, **folded_totals(lines)}
