"""CPU profiles of one service on many machines, as pprof files and as folded text."""

from __future__ import annotations

import gzip
import random
from collections import Counter
from itertools import accumulate, chain
from pathlib import Path
from typing import Any

from wire import nested, number, numbers, varint

from .names import distinct, go_name
from .stacks import FUNCTIONS, SITES, Stack, fold, folded_totals, grow

FILES, STACKS, DEPTHS, TRUNK_DEPTHS = 1_000, 100_000, range(10, 61), range(22, 47)
SAMPLES_IN_A_FILE = range(3_000, 4_900)
PERIOD, DURATION, FIRST_START = 10**7, 30 * 10**9, 1_750_000_000 * 10**9
LOAD_ADDRESS, FUNCTION_BYTES = 0x400000, 600
BINARY, BUILD_ID = "/srv/depot", "0123456789abcdef" * 2 + "01234567"


def start_line(function: int) -> int:
    return 10 + 60 * (function % 12)


def pprof_file(samples: list[tuple[Stack, int]], names: list[str], start: int) -> bytes:
    """As Go's runtime does, this numbers locations, functions and strings as it meets them."""
    strings = {"": 0}

    def string(text: str) -> int:
        return strings.setdefault(text, len(strings))

    met = dict.fromkeys(chain.from_iterable(stack[::-1] for stack, _ in samples))
    locations = {location: varint(at) for at, location in enumerate(met, 1)}
    called = dict.fromkeys(location // SITES for location in met)
    functions = {function: at for at, function in enumerate(called, 1)}

    counted = numbers(string("samples"), string("count"))
    cpu = numbers(string("cpu"), string("nanoseconds"))
    parts = [nested(1, counted), nested(1, cpu)]
    for stack, count in samples:
        frames = b"".join(map(locations.__getitem__, stack[::-1]))
        parts.append(
            nested(2, nested(1, frames) + nested(2, varint(count) + varint(count * PERIOD)))
        )
    limit = LOAD_ADDRESS + FUNCTIONS * FUNCTION_BYTES
    mapping = numbers(1, LOAD_ADDRESS, limit, 0, string(BINARY), string(BUILD_ID), 1, 1, 1)
    parts.append(nested(3, mapping))
    for at, location in enumerate(locations, 1):
        function, site = divmod(location, SITES)
        address = LOAD_ADDRESS + function * FUNCTION_BYTES + 47 * site + function % 31
        line = numbers(functions[function], start_line(function) + 1 + 4 * site)
        parts.append(nested(4, numbers(at, 1, address) + nested(4, line)))
    for function, at in functions.items():
        name = string(names[function])
        source = string(names[function].partition(".(")[0] + "/code.go")
        parts.append(nested(5, numbers(at, name, name, source, start_line(function))))
    parts += [nested(6, text.encode()) for text in strings]
    parts += [number(9, start), number(10, DURATION), nested(11, cpu), number(12, PERIOD)]
    return gzip.compress(b"".join(parts), 6, mtime=0)


def write(folder: Path, chance: random.Random, scale: float) -> dict[str, Any]:
    names, stacks = distinct(go_name, chance, FUNCTIONS), grow(chance, STACKS, DEPTHS, TRUNK_DEPTHS)
    texts = [fold(stack, names) for stack in stacks]
    zipf = list(accumulate(1 / rank for rank in range(1, STACKS + 1)))
    files, whole = max(round(FILES * scale), 1), Counter[int]()
    (folder / "pprof").mkdir()
    (folder / "folded").mkdir()
    for file in range(files):
        draws = chance.choice(SAMPLES_IN_A_FILE)
        drawn = Counter(chance.choices(range(STACKS), cum_weights=zipf, k=draws))
        whole.update(drawn)
        samples = [(stacks[at], count) for at, count in drawn.items()]
        profile = pprof_file(samples, names, FIRST_START + file * DURATION)
        (folder / f"pprof/{file:05}.pb.gz").write_bytes(profile)
        folded = Counter[str]()
        for at, count in drawn.items():
            folded[texts[at]] += count
        lines = (f"{stack} {count}\n" for stack, count in sorted(folded.items()))
        (folder / f"folded/{file:05}.folded").write_bytes("".join(lines).encode())

    locations = set(chain.from_iterable(stacks[at] for at in whole))
    return {
        "files": files,
        "cpu_nanoseconds": whole.total() * PERIOD,
        "distinct_pprof_stacks": len(whole),
        "locations": len(locations),
        "functions": len({location // SITES for location in locations}),
        **folded_totals((texts[at], count) for at, count in whole.items()),
    }
