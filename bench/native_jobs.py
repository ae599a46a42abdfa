"""LLVM's raw profiles and perf's recordings, beside the tools that convert them.

The Rust program is a debug build of profdata with all its dependencies. The C program is zstd.
"""

from __future__ import annotations

import itertools
import json
import os
import shutil
import subprocess
from pathlib import Path

import perf_stacks
from answers import expect
from harness import PROJECT, Bench
from measure import output_of, warm
from peers import require

PROFILES = 200
CONVERTED = 10
RUST = {
    "RUSTFLAGS": "-Cinstrument-coverage",
    "CARGO_INCREMENTAL": "0",
    "CARGO_PROFILE_DEV_DEBUG": "true",
    # Build scripts are instrumented too.
    "LLVM_PROFILE_FILE": os.devnull,
}
COMMANDS = [
    ["show"],
    ["show", "--json"],
    ["render", "--html", "-"],
    ["merge", "-o", "-"],
    ["pack", "-o", "-"],
    ["show", "--markdown", "--demangle"],
]
ZSTD = """
#include <stdio.h>
#include <stdlib.h>
#include "zstd.h"
int main(int count, char **arguments) {
    static char text[1 << 22], packed[1 << 23];
    size_t size = fread(text, 1, sizeof text, fopen(arguments[1], "rb"));
    for (int level = 1; level < 20; level++) {
        size_t stored = ZSTD_compress(packed, sizeof packed, text, size, level);
        ZSTD_decompress(text, sizeof text, packed, stored);
    }
}
"""


def rust_program(bench: Bench) -> Path:
    """It is kept with the workloads, so that its profiles stay valid when the source changes."""
    folder = bench.workloads / "instrumented"
    if not (program := folder / "debug/profdata").exists():
        build = ["cargo", "build", "--quiet", "-p", "profdata-cli", f"--target-dir={folder}"]
        subprocess.run(build, cwd=PROJECT, env=os.environ | RUST, check=True)
    return program


def raw_profiles(bench: Bench, program: Path) -> list[Path]:
    folder = bench.workloads / "instrumented/profiles"
    samples = sorted((PROJECT / "testdata/real").glob("*.*"))
    for number, (command, sample) in enumerate(itertools.product(COMMANDS, samples)):
        if number < PROFILES and not (file := folder / f"{number:03}.profraw").exists():
            env = os.environ | {"LLVM_PROFILE_FILE": str(file)}
            subprocess.run([program, *command, sample], env=env, capture_output=True, check=False)
    warm(files := sorted(folder.iterdir()))
    return files


def line_counts(tracefile: Path) -> dict[tuple[str, str], int]:
    counts, file = {}, ""
    for record in tracefile.read_text().splitlines():
        if record.startswith("SF:"):
            file = os.path.normpath(record[3:])
        elif record.startswith("DA:"):
            line, count = record[3:].split(",")
            counts[file, line] = int(count)
    return counts


def llvm_profiles(bench: Bench) -> None:
    require("llvm-profdata", "llvm-cov")
    files = raw_profiles(bench, program := rust_program(bench))
    folder, binary = files[0].parent, ["--binary", str(program)]
    export = f"llvm-cov export -j 1 -format=lcov {program} -instr-profile all.profdata"
    costs = bench.time(
        ours=bench.profdata("convert", folder, *binary, "-j1", "--to", "lcov", "-o", "-"),
        peer=["sh", "-c", f"llvm-profdata merge -j 1 {folder}/* -o all.profdata && {export}"],
    )
    ours, theirs = (line_counts(bench.scratch / f"{it}.out") for it in ["ours", "peer"])
    expect("lines that differ", [it for it in ours | theirs if ours.get(it) != theirs.get(it)], [])
    bench.report(f"report on {len(files)} raw profiles", "llvm-profdata and llvm-cov", costs)
    bench.note(f"{len(ours):,} lines have equal counts")

    # Converting them all would take minutes, so the peer converts a sample.
    sample = " ".join(map(str, files[:: len(files) // CONVERTED]))
    each = f"for it in {sample}; do llvm-profdata merge -j 1 $it -o all.profdata && {export}; done"
    costs = bench.time(
        ours=bench.profdata("pack", folder, *binary, "-j1", "-o", "-"),
        peer=["sh", "-c", each],
    )
    ratio = costs["peer"].cpu_seconds * len(files) / CONVERTED / costs["ours"].cpu_seconds
    bench.note(f"a pack by test takes {ratio:.0f}x less CPU time than converting each")

    costs = bench.time(
        ours=bench.profdata("merge", folder, *binary, "-j1", "-o", "-"),
        peer=bench.profdata("merge", *files[::10], *binary, "-j1", "-o", "-"),
    )
    growth = costs["ours"].peak_bytes / costs["peer"].peak_bytes
    bench.note(f"ten times as many files take {growth:.2f} times the memory")


def c_program(bench: Bench) -> Path:
    metadata = ["cargo", "metadata", "--format-version=1", f"--manifest-path={PROJECT}/Cargo.toml"]
    packages = json.loads(output_of(metadata))["packages"]
    [manifest] = [it["manifest_path"] for it in packages if it["name"] == "zstd-sys"]
    library, program = Path(manifest).parent / "zstd/lib", bench.workloads / "zstd"
    if not program.exists():
        (main := bench.scratch / "main.c").write_text(ZSTD)
        parts = [it for name in ["common", "*compress"] for it in library.glob(f"{name}/*.[cS]")]
        output_of(["cc", "-O2", "-g", f"-I{library}", main, *parts, "-o", program])
    return program


def perf_data(bench: Bench) -> None:
    require("perf", "llvm-symbolizer")
    rust = rust_program(bench)
    busy = [str(rust), "show", "-j1", *[str(PROJECT / "testdata/real/chromium.json")] * 3000]
    programs = {"Rust": busy, "C": [str(c_program(bench)), str(rust)]}
    for language, command in programs.items():
        recording = bench.scratch / f"{language}.data"
        record = ["perf", "record", "-e", "cpu-clock", "-F", "999", "--call-graph", "dwarf", "-o"]
        env = os.environ | {"LLVM_PROFILE_FILE": os.devnull}
        subprocess.run([*record, recording, *command], env=env, capture_output=True, check=True)
        ours = bench.profdata("merge", recording, "-j1", "-o", "-")
        costs = bench.time(ours=ours, peer=["perf", "script", "--no-inline", "-i", recording])
        bench.report(f"read a DWARF recording of {language}", "perf script --no-inline", costs)
        same, samples = perf_stacks.agreement(bench, recording)
        bench.note(f"{same:,} of {samples:,} stacks are perf's, with inlined frames and lines")
        expect("at least 99% agree", same >= 0.99 * samples, True)
        if shutil.which("samply"):
            samply = [
                "samply",
                "import",
                "--save-only",
                "--unstable-presymbolicate",
                "-o",
                "s.json",
            ]
            costs = bench.time(ours=ours, peer=[*samply, recording])
            bench.report(f"read a DWARF recording of {language}", "samply import", costs)


JOBS = [llvm_profiles, perf_data]
