"""The stacks of an imaginary program, which follow its call graph and share their callers."""

from __future__ import annotations

import random
from collections import Counter
from collections.abc import Iterable
from typing import Any

FUNCTIONS = 20_000
# Each function has this many locations: first its calls, then lines that call nothing.
SITES, CALLS = 9, 6
ROOTS, TRUNKS = 4, 60

# Locations, from the root. That of function F's site S is F * SITES + S.
Stack = tuple[int, ...]


def call_graph(chance: random.Random) -> list[int]:
    """The function that each location calls. Many calls go to a neighbour, and the others
    favour the functions that the whole program uses."""
    by_use = chance.sample(range(FUNCTIONS), FUNCTIONS)
    return [
        (location // SITES + chance.randint(-40, 40)) % FUNCTIONS
        if chance.random() < 0.5
        else by_use[int(FUNCTIONS * chance.random() ** 4)]
        for location in range(FUNCTIONS * SITES)
    ]


def grow(chance: random.Random, count: int, depths: range, trunk_depths: range) -> list[Stack]:
    """Distinct stacks. After the trunks, each leaves an earlier one near its leaf."""
    callees, roots = call_graph(chance), chance.sample(range(FUNCTIONS), ROOTS)
    stacks: list[Stack] = []
    seen: set[Stack] = set()

    def descend(callers: Stack, function: int, calls: int) -> Stack:
        for _ in range(calls):
            callers += (function * SITES + chance.randrange(CALLS),)
            function = callees[callers[-1]]
        return (*callers, function * SITES + chance.randrange(CALLS, SITES))

    while len(stacks) < count:
        if len(stacks) < TRUNKS:
            depth = chance.choice(trunk_depths)
            stack = descend((), chance.choice(roots), depth - 1)
        else:
            earlier = chance.choice(stacks)
            kept = max(len(earlier) - 1 - int(chance.expovariate(0.55)), 0)
            # With no further call, the stack ends on another line of a function that is there.
            calls = 0 if chance.random() < 0.5 else 1 + int(chance.expovariate(0.57))
            stack = descend(earlier[:kept], earlier[kept] // SITES, calls)
        if len(stack) in depths and stack not in seen:
            seen.add(stack)
            stacks.append(stack)
    return stacks


def fold(stack: Stack, names: list[str]) -> str:
    return ";".join([names[location // SITES] for location in stack])


def folded_totals(samples: Iterable[tuple[str, int]]) -> dict[str, Any]:
    stacks, leaves = set(), Counter[str]()
    for stack, count in samples:
        stacks.add(stack)
        leaves[stack.rpartition(";")[2]] += count
    return {
        "samples": leaves.total(),
        "distinct_folded_stacks": len(stacks),
        "top_self_samples": dict(leaves.most_common(10)),
    }
