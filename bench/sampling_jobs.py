"""What sampling costs, and how well it splits time: for Lua, and for the example VM."""

from __future__ import annotations

import json

from answers import expect
from harness import PROJECT, Bench
from measure import Command, output_of
from peers import require
from recording_jobs import build_vm, instructions, saving_in

# The same calls, three times as often under `three` as under `one`.
SPLIT = """
local function fib(n) if n < 2 then return n end return fib(n - 1) + fib(n - 2) end
local function three(n) return fib(n) + fib(n) + fib(n) end
local function one(n) return fib(n) + 0 end
local sum = 0
for turn = 1, tonumber(arg[1]) do sum = sum + three(14 + turn % 7) + one(14 + turn % 7) end
print(sum)
"""
CHUNKS = "for n = 1, tonumber(arg[1]) do load('return ' .. n)() end"
# Valgrind runs about 50 times slower, so this is 1000 Hz in the time that the work would take.
RATE_IN_VALGRIND = "20"


def sampled_lua(bench: Bench) -> None:
    require("cargo", "lua5.4", "valgrind")
    output_of(["make", "-C", PROJECT / "bindings/c"])
    host = PROJECT / "bindings/c/build/lua-profile"
    (bench.scratch / "split.lua").write_text(SPLIT)
    (bench.scratch / "chunks.lua").write_text(CHUNKS)
    saving: Command = [*saving_in(bench.scratch / "lua-runs"), host]
    sampled = bench.scratch / "sampled-lua-runs"
    costs = bench.time(
        plain=["lua5.4", "split.lua", "2000"],
        seldom=[*saving, "--sample", "1", "split.lua", "2000"],
        few=[*saving, "chunks.lua", "10000"],
        many=[*saving, "chunks.lua", "100000"],
        sampled=[*saving_in(sampled), host, "--sample", "1000", "split.lua", "2000"],
    )
    results = [(bench.scratch / f"{name}.out").read_text() for name in ("sampled", "plain")]
    expect("the script's result", results[0], results[1])
    shown = output_of(bench.profdata("show", "--json", sampled))
    [flame] = json.loads(shown)["profiles"]
    folded = output_of(bench.profdata("convert", sampled, "--to", "folded", "-o", "-"))
    three, one = (
        sum(int(line.split()[-1]) for line in folded.splitlines() if f";{name} (" in line)
        for name in ("three", "one")
    )
    counts = [
        instructions(bench, [*command, "split.lua", "200"])
        for command in (["lua5.4"], [str(host), "--sample", RATE_IN_VALGRIND])
    ]
    seconds = {name: cost.cpu_seconds for name, cost in costs.items()}
    print("lua-profile --sample 1000, against lua5.4:")
    bench.note(f"CPU time {seconds['sampled'] / seconds['plain']:.3f}x")
    bench.note(f"CPU time at 1 Hz {seconds['seldom'] / seconds['plain']:.3f}x")
    bench.note(f"instructions {counts[1] / counts[0]:.3f}x")
    samples = flame["metrics"][1]["total"]
    bench.note(f"a 75% share is reported as {three / (three + one):.1%}, from {samples} samples")
    bench.note(f"with hooks, 10 times the chunks take {seconds['many'] / seconds['few']:.1f}x")


def sampled_vm(bench: Bench) -> None:
    require("valgrind")
    vm = build_vm(PROJECT / "target")
    bare = build_vm(PROJECT / "target/no-recording", "--features", "no-recording")
    saving = saving_in(bench.scratch / "sampled-vm-runs")
    costs = bench.time(
        bare=[bare, "--size", "3000000"],
        sampled=[*saving, vm, "--sample", "1000", "--size", "3000000"],
    )
    results = [(bench.scratch / f"{name}.out").read_text() for name in ("sampled", "bare")]
    expect("the program's result", results[0], results[1])
    counts = [
        instructions(bench, [*command, "--size", "300000"])
        for command in ([str(bare)], [str(vm), "--sample", RATE_IN_VALGRIND])
    ]
    print("example VM sampled at 1000 Hz, against recording compiled out:")
    bench.note(f"CPU time {costs['sampled'].cpu_seconds / costs['bare'].cpu_seconds:.2f}x")
    bench.note(f"instructions {counts[1] / counts[0]:.2f}x")


JOBS = [sampled_lua, sampled_vm]
