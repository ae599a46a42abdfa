"""What recording costs: for one event, and for the example VM."""

from __future__ import annotations

import re
import statistics
import subprocess
from pathlib import Path

from answers import expect
from harness import PROJECT, Bench
from measure import Command, output_of
from peers import require

INSTRUMENTS = [
    "counters",
    "bytecode",
    "bytecode-pairs",
    "coverage",
    "statement",
    "typecheck",
    "time-flame",
    "heap-flame-allocated",
    "all",
]


def events(_: Bench) -> None:
    require("cargo")
    subprocess.run(["cargo", "bench", "--quiet", "--bench", "recording"], cwd=PROJECT, check=True)


def build_vm(target: Path, *options: str) -> Path:
    require("cargo")
    build = ["cargo", "build", "--quiet", "--release", "-p", "profdata-core", "--example", "vm"]
    subprocess.run([*build, "--target-dir", str(target), *options], cwd=PROJECT, check=True)
    return target / "release/examples/vm"


def saving_in(folder: Path) -> Command:
    """Gives each process of the command that follows a file of its own, so that none appends."""
    folder.mkdir(exist_ok=True)
    return ["env", f"PROFDATA_FILE={folder}/%p.bin"]


def instructions(bench: Bench, command: Command) -> int:
    """How many the command executes, which a busy machine does not change."""
    require("valgrind")
    counts = bench.scratch / "cachegrind.out"
    tool = ["valgrind", "--tool=cachegrind", "--cache-sim=no", f"--cachegrind-out-file={counts}"]
    subprocess.run(
        [*tool, "--trace-children=yes", *command],
        cwd=bench.scratch,
        check=True,
        capture_output=True,
    )
    return int(re.findall(r"summary: (\d+)", counts.read_text())[0])


def example_vm(bench: Bench) -> None:
    require("valgrind")
    vm = build_vm(PROJECT / "target")
    bare = build_vm(PROJECT / "target/no-recording", "--features", "no-recording")

    def recording(instruments: str, size: int) -> Command:
        saving = saving_in(bench.scratch / "vm-runs")
        return [*saving, vm, "--profile", instruments, "--size", str(size)]

    size = 3_000_000
    costs = bench.time(
        bare=[bare, "--size", str(size)],
        off=[vm, "--size", str(size)],
        short=recording("all", size // 100),
        **{name: recording(name, size) for name in INSTRUMENTS},
    )
    result = (bench.scratch / "bare.out").read_text()
    small = size // 10
    least = instructions(bench, [bare, "--size", str(small)])
    print("example VM, CPU time and instructions over those with recording compiled out:")
    for name in ["off", *INSTRUMENTS]:
        expect(f"result with {name}", (bench.scratch / f"{name}.out").read_text(), result)
        command: Command = [vm, "--size", str(small)] if name == "off" else recording(name, small)
        time = costs[name].cpu_seconds / costs["bare"].cpu_seconds
        bench.note(f"{name}: {time:.2f}x, {instructions(bench, command) / least:.3f}x")
    growth = costs["all"].peak_bytes / costs["short"].peak_bytes
    bench.note(f"100 times the events take {growth:.2f}x the memory")


def generated_code(_: Bench) -> None:
    require("cargo")
    subprocess.run(["cargo", "bench", "--quiet", "--bench", "memory"], cwd=PROJECT, check=True)


def c_zone(bench: Bench) -> None:
    require("cargo", "cc")
    bindings, source = PROJECT / "bindings/c", PROJECT / "bench/zone.c"
    output_of(["make", "-C", bindings, "lib"])
    linked, bare = bench.scratch / "linked", bench.scratch / "bare"
    compile_c: Command = ["cc", "-O2", f"-I{bindings}/include", source]
    output_of([*compile_c, bindings / "build/libprofdata.a", "-lm", "-o", linked])
    output_of([*compile_c, "-DPROFDATA_DISABLE", "-o", bare])
    expect("symbols when compiled out", re.findall("profdata.*", output_of(["nm", bare])), [])

    in_rust = ["cargo", "bench", "--manifest-path", f"{PROJECT}/Cargo.toml", "--bench", "recording"]
    ratios = []
    for _ in range(bench.rounds):
        rust = re.findall(r"zone: .* reads \((\S+) ns", output_of(in_rust))[0]
        ratios.append(float(output_of([linked])) / float(rust))
    print(f"a zone from C: {statistics.median(ratios):.2f}x one from Rust; compiled out, no symbol")


JOBS = [events, example_vm, generated_code, c_zone]
