"""Writes the pack that one append for each run would leave, by `schemas/format.md`."""

from __future__ import annotations

import hashlib
import random
import struct
import zlib
from collections.abc import Iterable
from pathlib import Path

NAMES = [f"stage_{number:02}" for number in range(19)]
SLOWED = NAMES[7]
TIME_FLAME = 9


def number(value: int) -> bytes:
    if value < 251:
        return bytes([value])
    for mark, form, limit in [(251, "<BH", 2**16), (252, "<BI", 2**32)]:
        if value < limit:
            return struct.pack(form, mark, value)
    return struct.pack("<BQ", 253, value)


def items(each: Iterable[bytes]) -> bytes:
    listed = list(each)
    return number(len(listed)) + b"".join(listed)


def numbers(values: Iterable[int]) -> bytes:
    return items(map(number, values))


def text(value: str) -> bytes:
    return number(len(value)) + value.encode()


def section(tag: int, *parts: bytes) -> bytes:
    payload = b"".join(parts)
    return bytes([tag, 1]) + number(len(payload)) + payload


def keys() -> bytes:
    """`main`, which calls each stage: twenty rows with a time and a count of samples."""
    names, stages = ["main", *NAMES], len(NAMES)
    zeros = numbers([0] * len(names))
    time = text("time") + text("seconds") + bytes([9, 0, 0, 0])
    samples = text("samples") + text("count") + bytes([0, 0, 0, 1])
    callees = numbers([1, stages] + [0] * stages)
    return b"".join(
        [
            section(1, numbers(map(len, names)), text("".join(names))),
            section(2, items([time, samples]), items([])),
            section(4, items([]), numbers([1] * len(names)), zeros * 8),
            section(5, items([])),
            section(
                6,
                callees,
                numbers([1, 2] + [0] * (stages - 1)),
                callees,
                zeros,
                numbers([0, 1] + [0] * stages),
                zeros,
            ),
        ]
    )


def write_runs(path: Path, count: int) -> Path:
    """Two runs a commit, on two hosts. Half-way, `SLOWED` begins to take a quarter longer."""
    rng, shared, rows = random.Random(count), keys(), 1 + len(NAMES)

    def pool(scale: float) -> list[tuple[bytes, bytes]]:
        times = (int(scale * rng.gauss(2e9, 1e8)) for _ in range(50_000))
        return [(number(2 * time), number(2 * (time // 10**7))) for time in times]

    usual, slow = pool(1), pool(1.25)
    with path.open("wb") as file:
        for run in range(count):
            cells = rng.choices(usual, k=rows)
            if run >= count // 2:
                cells[1 + NAMES.index(SLOWED)] = rng.choice(slow)
            commit = hashlib.sha1(str(run // 2).encode()).hexdigest()
            labels = [text("commit") + text(commit), text("host") + text("ab"[run % 2])]
            columns = enumerate(zip(*cells, strict=True))
            body = shared + section(
                8,
                b"\1" + text(f"profiles/build-{run:07}/cpu.bin"),
                b"\1" + items([text("vm 1.0")]) + items(labels) + bytes(4),
                bytes([rows]) + bytes(rows),
                items(bytes([at, 2]) + items(values) for at, values in columns),
            )
            fields = (1, TIME_FLAME, 0, 0, 1, len(body), len(body), zlib.crc32(body))
            header = b"\x89PRFDAT\n" + struct.pack("<HBBHHQQI", *fields)
            file.write(header + struct.pack("<I", zlib.crc32(header)) + body)
    return path
