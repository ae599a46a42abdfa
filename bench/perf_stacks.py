"""Compares the stacks that profdata reads from a recording with those of `perf script`.

With inlined frames `perf script` takes many minutes, so llvm-symbolizer expands its addresses.
"""

from __future__ import annotations

import json
import re
import subprocess
from collections import Counter, defaultdict
from pathlib import Path

from harness import Bench
from measure import output_of

# A function that was really called, and the file and line of each frame in it, innermost first.
Call = tuple[str, tuple[tuple[str, int], ...]]
Stack = tuple[Call, ...]


def function(name: str) -> str:
    """Each tool has its own way to name code without a symbol."""
    return "" if name.startswith(("0x", "[")) or name.endswith("@plt") else name.split("@")[0]


def places(binary: str, offsets: set[int]) -> dict[int, tuple[tuple[str, int], ...]]:
    loads = re.findall(r"LOAD +(\w+) (\w+) \w+ (\w+)", output_of(["readelf", "-lW", binary]))
    segments = [[int(it, 16) for it in load] for load in loads]
    addresses = {
        offset: offset - start + address
        for offset in offsets
        for start, address, size in segments
        if start <= offset < start + size
    }
    command = ["llvm-symbolizer", "--output-style=JSON", f"--obj={binary}"]
    asked = "".join(f"{it:#x}\n" for it in addresses.values())
    answers = subprocess.run(command, input=asked, capture_output=True, text=True, check=True)
    return {
        offset: tuple((Path(it["FileName"]).name, it["Line"]) for it in json.loads(line)["Symbol"])
        for offset, line in zip(addresses, answers.stdout.splitlines(), strict=True)
    }


def call(name: str, lines: tuple[tuple[str, int], ...]) -> Call:
    return function(name), tuple(it if it[1] else ("", 0) for it in lines or [("", 0)])


def of_perf(recording: Path) -> Counter[Stack]:
    script = output_of(["perf", "script", "--no-inline", "-F", "tid,ip,sym,dso", "-i", recording])
    frame = re.compile(r"(?m)^\t *([0-9a-f]+) (.*) \((.*)\)$")
    samples = [frame.findall(sample) for sample in script.split("\n\n") if sample.strip()]
    offsets = defaultdict(set)
    for address, _, binary in (it for sample in samples for it in sample):
        offsets[binary].add(int(address, 16))
    known = {it: places(it, offsets[it]) for it in offsets if Path(it).is_file()}
    return Counter(
        tuple(
            call(name, known.get(binary, {}).get(int(address, 16), ()))
            for address, name, binary in sample
            # perf ends a stack that it cannot finish with an address in no binary.
            if binary != "[unknown]"
        )
        for sample in samples
    )


def of_profdata(bench: Bench, recording: Path) -> Counter[Stack]:
    export = bench.profdata("convert", recording, "--metric=samples", "--to=otlp-json", "-o", "-")
    message = json.loads(output_of(export))
    tables, calls = message["dictionary"], []
    texts = tables["stringTable"]
    for location in tables["locationTable"]:
        functions = [tables["functionTable"][it["functionIndex"]] for it in location["lines"]]
        files = (Path(texts[it["filenameStrindex"]]).name for it in functions)
        lines = tuple(zip(files, (int(it["line"]) for it in location["lines"]), strict=True))
        calls.append(call(texts[functions[-1]["nameStrindex"]] if functions else "", lines))
    stacks = Counter[Stack]()
    for sample in message["resourceProfiles"][0]["scopeProfiles"][0]["profiles"][0]["samples"]:
        locations = tables["stackTable"][sample["stackIndex"]]["locationIndices"]
        stacks[tuple(calls[it] for it in locations)] += int(sample["values"][0])
    return stacks


def agreement(bench: Bench, recording: Path) -> tuple[int, int]:
    """How many samples have the same stack, and how many there are."""
    ours, theirs = of_profdata(bench, recording), of_perf(recording)
    return (ours & theirs).total(), max(ours.total(), theirs.total())
