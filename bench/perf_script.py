"""Writes what `perf script` prints for a made-up server, the same on every call."""

from __future__ import annotations

import random
from pathlib import Path

SEED = 1
FUNCTIONS = 4000
STACKS = 20_000
MAX_DEPTH = 48
COMMANDS = ["server", "io worker 1", "io worker 2", "compactor"]
MODULES = ["/usr/bin/server", "/usr/lib/libstore.so.3", "/usr/lib/libc.so.6"]
VERBS = ["parse", "read", "flush", "lookup", "encode", "merge", "visit", "poll"]


def frame_line(function: int, offset: int) -> str:
    name = f"{VERBS[function % len(VERBS)]}_{function}"
    address = 0x1000 + function * 0x400 + offset
    module = MODULES[function % len(MODULES)]
    if function >= FUNCTIONS * 0.95:
        address, module = address + 0xFFFFFFFF81000000, "[kernel.kallsyms]"
    elif function % 4 == 0:
        name = f"store::Table<unsigned long, store::Row>::{name}"
    return f"\t{address:16x} {name}+{offset:#x} ({module})\n"


def make_stacks(rng: random.Random) -> list[tuple[int, str]]:
    """Each leaf function with its callers' lines. Stacks branch off earlier ones."""
    paths = [[0]]
    while len(paths) < STACKS:
        base = rng.choice(paths)
        path = base[: max(1, len(base) - rng.randrange(3))]
        path += [rng.randrange(FUNCTIONS) for _ in range(rng.randint(1, 5))]
        paths.append(path[:MAX_DEPTH])
    calls = [frame_line(function, 0x20 + function % 200) for function in range(FUNCTIONS)]
    return [(path[-1], "".join(calls[each] for each in reversed(path[:-1]))) for path in paths]


def generate(path: Path, megabytes: int) -> int:
    """Writes at least `megabytes` million bytes, and returns the number of samples.

    Every period is 1, so tools that count samples agree with tools that add up periods.
    """
    rng = random.Random(SEED)
    stacks = make_stacks(rng)
    rng.shuffle(stacks)
    samples = written = 0
    with path.open("w", encoding="ascii", newline="\n") as out:
        while written < megabytes * 1_000_000:
            # A few stacks are hot, and most are rare.
            leaf, callers = stacks[int(STACKS * rng.random() ** 4)]
            thread = rng.randrange(len(COMMANDS))
            seconds = 5000 + samples / 4000
            written += out.write(
                f"{COMMANDS[thread]} {4100 + thread:5} [{rng.randrange(8):03}] "
                f"{seconds:12.6f}: {1:10} cycles:P: \n"
                f"{frame_line(leaf, 4 * rng.randrange(16))}{callers}\n"
            )
            samples += 1
    return samples
