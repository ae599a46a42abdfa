"""Names like a program's: long, and built from few words, so that many start alike."""

from __future__ import annotations

import random
from collections.abc import Callable

NOUNS = """actor alarm asset board bucket cell claim clock column device draft entity feed field
filter folder group image job label layer limit link lock member metric model offer packet peer
policy price region report role rule scope signal slot socket stage state tenant ticket topic
track vault view""".split()  # noqa: SIM905
VERBS = """accept bind cancel clear commit count create drain drop expand fill fold format grant
join list map mark match move pack patch poll print push rank reduce render reset save seek split
start stop trim update wait walk""".split()  # noqa: SIM905


def go_name(chance: random.Random) -> str:
    module, package, receiver, subject = chance.choices(NOUNS, k=4)
    method = chance.choice(VERBS) + subject.title() + ".func1" * (chance.random() < 0.15)
    return f"example.org/depot/{module}/{package}.(*{receiver.title()}).{method}"


def c_name(chance: random.Random) -> str:
    module, unit, subject = chance.choices(NOUNS, k=3)
    return f"{module}_{unit}_{chance.choice(VERBS)}_{subject}"


def distinct(name: Callable[[random.Random], str], chance: random.Random, count: int) -> list[str]:
    """Sorted, so that neighbours are in one package."""
    names: set[str] = set()
    while len(names) < count:
        names.add(name(chance))
    return sorted(names)
