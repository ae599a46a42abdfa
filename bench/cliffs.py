"""Workloads of odd shapes, on which a fast path could turn slow."""

from __future__ import annotations

import gzip
import random
from pathlib import Path

from answers import expect, our_functions, pprof_functions, svg_total
from harness import Bench
from main_jobs import draw_beside_inferno, pprof_merge
from peers import require
from wire import nested, numbers, varint

FUNCTIONS = 2_000


def pprof_file(stacks: list[bytes], load_address: int, label_values: list[str]) -> bytes:
    """Each sample has the count 1, and a label if there are values for them."""
    names = ["", "samples", "count", "service", "request"]
    first_name, first_label = len(names) - 1, len(names) + FUNCTIONS
    names += [f"service/module.function{number}" for number in range(FUNCTIONS)] + label_values
    parts = [nested(1, numbers(1, 2)), nested(11, numbers(1, 2))]
    parts.append(nested(3, numbers(1, load_address, load_address + (1 << 24), 0, 3)))
    for at, stack in enumerate(stacks):
        label = nested(3, numbers(4, first_label + at)) if label_values else b""
        parts.append(nested(2, nested(1, stack) + nested(2, b"\1") + label))
    for at in range(1, FUNCTIONS + 1):
        parts.append(nested(4, numbers(at, 1, load_address + 64 * at) + nested(4, numbers(at, at))))
        parts.append(nested(5, numbers(at, first_name + at, first_name + at)))
    return gzip.compress(b"".join(parts + [nested(6, name.encode()) for name in names]), 1)


def random_stack(chance: random.Random, depth: int) -> bytes:
    return b"".join(varint(chance.randint(1, FUNCTIONS)) for _ in range(depth))


def write_all(folder: Path, contents: list[bytes]) -> list[Path]:
    folder.mkdir(exist_ok=True)
    files = [folder / f"{number:x}" for number in range(len(contents))]
    for file, content in zip(files, contents, strict=True):
        file.write_bytes(content)
    return files


def beside_pprof(bench: Bench, job: str, contents: list[bytes]) -> None:
    files = write_all(bench.scratch / job, contents)
    costs = bench.time(
        ours=bench.profdata("merge", *files, "-o", "ours.bin"), peer=pprof_merge(files)
    )
    ours = our_functions(bench.profdata(), bench.scratch / "ours.bin")
    expect("functions", ours, pprof_functions(bench.scratch / "peer.pb.gz"))
    bench.report(job, "pprof", costs)


def cliffs(bench: Bench) -> None:
    require("pprof", "inferno-flamegraph")
    chance, base = random.Random(1), 0x400000
    pool = [random_stack(chance, 20) for _ in range(3_000)]
    labelled = [
        pprof_file(chance.sample(pool, 2_000), base, [f"{file}-{at}" for at in range(2_000)])
        for file in range(60)
    ]
    beside_pprof(bench, "a new label on every sample", labelled)
    moved = [pprof_file(chance.sample(pool, 2_000), base + (file << 28), []) for file in range(100)]
    beside_pprof(bench, "a load address for each file", moved)
    deep = [random_stack(chance, 10_000) for _ in range(30)]
    beside_pprof(
        bench,
        "stacks 10,000 deep",
        [pprof_file(chance.sample(deep, 20), base, []) for _ in range(20)],
    )

    tiny = write_all(
        bench.scratch / "t", [f"main;f{at % 100} 1\n".encode() for at in range(100_000)]
    )
    # inferno cannot have so many files open, so it gets them through a pipe.
    piped = ["sh", "-c", "find t -type f -exec cat {} + | inferno-flamegraph"]
    costs = bench.time(ours=bench.profdata("render", "t", "--flame", "-"), peer=piped)
    for tool in costs:
        expect(f"samples drawn by {tool}", svg_total(bench.scratch / f"{tool}.out"), len(tiny))
    bench.report("100,000 tiny files", "cat and inferno", costs)


def million_children(bench: Bench) -> None:
    require("inferno-flamegraph")
    count = max(round(1_000_000 * bench.inputs.scale), 1)
    leaves = random.Random(bench.inputs.seed).sample(range(count), count)
    wide = "".join(f"main;dispatch;handler{leaf} 1\n" for leaf in leaves).encode()
    job = "a million children" if count == 1_000_000 else f"{count:,} children"
    draw_beside_inferno(bench, job, write_all(bench.scratch / "wide", [wide]), count)


JOBS = [cliffs, million_children]
