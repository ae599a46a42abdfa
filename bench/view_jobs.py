"""The views of `show`, beside pprof's."""

from __future__ import annotations

import json
import re
from collections import Counter
from pathlib import Path

from answers import expect
from harness import Bench
from measure import Command, output_of
from peers import require

PPROF = ["pprof", "-symbolize=none", "-sample_index=samples"]
UNTRIMMED = ["-nodefraction=0", "-edgefraction=0", "-nodecount=0"]
INLINE = r"(?: \((?:partial-)?inline\))?"
# pprof joins the functions that share a name.
BY_NAME = "--group-by=name"
COMPARED_ROWS = 50
COMPARED_FUNCTIONS = 5


def merged(bench: Bench, pattern: str) -> Path:
    """One pprof file, so that both tools read the same bytes."""
    require("pprof")
    path = bench.scratch / "views.pb.gz"
    output_of(["pprof", "-symbolize=none", "-proto", "-output", path, *bench.files(pattern)])
    return path


def exactly(name: str) -> str:
    return f"^{re.escape(name)}$"


def pprof_top(path: Path, *flags: str) -> list[tuple[str, str, str]]:
    """Self value, inclusive value and name."""
    listing = output_of([*PPROF, "-top", *UNTRIMMED, *flags, path])
    return re.findall(rf"^ *(\d+) +\S+% +\S+% +(\d+) +\S+%  (.*?){INLINE}$", listing, re.MULTILINE)


def check_files(bench: Bench, path: Path) -> None:
    """pprof may list a file once for each function, so its rows are added up. Their inclusive
    values overlap, so a file's is taken from the stacks that `-focus` keeps."""
    own: Counter[str] = Counter()
    for value, _, name in pprof_top(path, "-files"):
        own[name] += int(value)
    command = bench.profdata("show", path, "--metric=samples", "--json", "--group-by=file")
    found = json.loads(output_of(command))["profiles"][0]["rows"][:COMPARED_ROWS]
    largest = [value for _, value in own.most_common(COMPARED_ROWS)]
    expect("order of files", [row["values"]["samples"] for row in found], largest)
    for row in found:
        [name] = row["key"]
        inclusive = sum(int(each[0]) for each in pprof_top(path, f"-focus={exactly(name)}"))
        expect(
            name, (row["values"]["samples"], row["inclusive"]["samples"]), (own[name], inclusive)
        )


def check_top(bench: Bench, path: Path, flags: list[str], theirs: list[str]) -> None:
    if theirs == ["-files"]:
        return check_files(bench, path)
    rows = pprof_top(path, *theirs)
    wanted = {name: (int(own), int(inclusive)) for own, inclusive, name in rows}
    grouping = [] if flags[0].startswith("--group-by") else [BY_NAME]
    command = bench.profdata("show", path, "--metric=samples", "--json", *flags, *grouping)
    found = json.loads(output_of(command))["profiles"][0]["rows"][:COMPARED_ROWS]
    values = [(row["values"]["samples"], row["inclusive"]["samples"]) for row in found]
    names = [
        row["key"][0] + (f" {row['file']}:{row['line']}" if "line" in row else "") for row in found
    ]
    expect(f"values of {flags}", values, [wanted.get(name) for name in names])
    sorted_by = 1 if "-cum" in theirs else 0
    order = [int(row[sorted_by]) for row in rows[:COMPARED_ROWS]]
    expect(f"order of {flags}", [each[sorted_by] for each in values], order)


def check_calls(bench: Bench, path: Path, name: str) -> None:
    listing = output_of([*PPROF, *UNTRIMMED, f"-peek={exactly(name)}", path])
    wanted = re.split(r"^ *\d+ +\S+% +\S+% +\d+ +\S+% +\| .*$", listing, flags=re.MULTILINE)
    flags = ["--metric=samples", "--json", BY_NAME, "--calls", exactly(name)]
    [found] = json.loads(output_of(bench.profdata("show", path, *flags)))["functions"]
    for side, text in zip(("callers", "callees"), wanted, strict=True):
        edges = re.findall(rf"^ +(\d+) +\S+% \|   (.*?){INLINE}$", text, re.MULTILINE)
        costs = {each["key"][0]: each["inclusive"] for each in found[side]}
        expect(f"{side} of {name}", costs, {other: int(cost) for cost, other in edges})


def check_list(bench: Bench, path: Path, name: str, source: str) -> None:
    flags = ["--metric=samples", "--json", "--list", exactly(name), "--source", source]
    [found] = json.loads(output_of(bench.profdata("show", path, *flags)))["functions"]
    listings = output_of([*PPROF, f"-list={exactly(name)}", f"-source_path={source}", path])
    [listing] = [it for it in listings.split("ROUTINE") if f"{found['file']}\n" in it]
    wanted: Counter[tuple[int, str]] = Counter()
    for *values, line in re.findall(r"^ +([.\d]+) +([.\d]+) +(\d+):", listing, re.MULTILINE):
        for kind, value in zip(("self", "inclusive"), values, strict=True):
            wanted[int(line), kind] += 0 if value == "." else int(value)
    expect(f"source of {name}", found["missing"], None)
    costs = Counter(
        {(it["line"], kind): it[kind] for it in found["lines"] for kind in ("self", "inclusive")}
    )
    expect(f"lines of {name}", +costs, +wanted)


def largest_functions(bench: Bench, path: Path) -> list[str]:
    command = bench.profdata("show", path, "--json", BY_NAME, f"--top={COMPARED_FUNCTIONS}")
    return [row["key"][0] for row in json.loads(output_of(command))["profiles"][0]["rows"]]


def top_views(ignored: str) -> list[tuple[list[str], list[str]]]:
    """Our flags and pprof's."""
    return [
        (["--group-by=function"], []),
        (["--group-by=line"], ["-lines"]),
        (["--group-by=file"], ["-files"]),
        (["--sort=inclusive"], ["-cum"]),
        ([f"--ignore={ignored}"], [f"-ignore={ignored}"]),
    ]


def views_agree(bench: Bench) -> None:
    """Needs `go` on the path, for the compiler's source."""
    require("go")
    path = merged(bench, "real/*.pb.gz")
    source = output_of(["go", "env", "GOROOT"]).strip() + "/src"
    for flags, theirs in top_views("mallocgc"):
        check_top(bench, path, flags, theirs)
    for name in largest_functions(bench, path):
        check_calls(bench, path, name)
        check_list(bench, path, name, source)
    print(f"views of the Go compiler's profiles: the top {COMPARED_ROWS} rows of each, and", end="")
    print(f" the calls and lines of {COMPARED_FUNCTIONS} functions, agree with pprof")


def views(bench: Bench) -> None:
    path = merged(bench, "fleet/pprof/*.pb.gz")
    name = exactly(largest_functions(bench, path)[0])
    pairs = [(flags, ["-top", *theirs]) for flags, theirs in top_views(name)]
    pairs += [
        (["--tree"], ["-tree"]),
        (["--calls", name], [f"-peek={name}"]),
        (["--list", name], [f"-list={name}"]),
    ]
    for flags, theirs in pairs:
        peer: Command = ["pprof", "-symbolize=none", *theirs, path]
        costs = bench.time(ours=bench.profdata("show", path, *flags), peer=peer)
        bench.report(f"show {flags[0].removesuffix('=' + name)} of merged fleet", "pprof", costs)


JOBS = [views_agree, views]
