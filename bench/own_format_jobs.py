"""Merging profdata's own files, beside merging the same data in other forms."""

from __future__ import annotations

import os
from pathlib import Path

from answers import expect
from harness import PROJECT, Bench
from measure import Command, output_of, warm
from peers import require, require_path

LUA_RUNS = 10_000
# Each seed takes other paths through the library, so runs share only some of their keys.
JSON_SCRIPT = """
local json = require "dkjson"
math.randomseed(tonumber(arg[1]))
local function value(depth)
  local kind = math.random(depth < 4 and 7 or 5)
  if kind == 1 then return math.random(1000) elseif kind == 2 then return math.random()
  elseif kind == 3 then return ("caf\\u{e9} \\"\\n"):sub(1, math.random(5, 8))
  elseif kind == 4 then return "text" .. math.random(99) elseif kind == 5 then return true end
  local items = {}
  for at = 1, math.random(0, 6) do items[kind == 6 and at or "key" .. at] = value(depth + 1) end
  return items
end
for _ = 1, 10 do json.decode(json.encode({ value(0) }, { indent = math.random(2) == 1 })) end
"""


def merge(bench: Bench, folder: Path, output: str) -> Command:
    return bench.profdata("merge", "-j1", folder, "-o", output)


def converted(bench: Bench, files: list[Path], name: str) -> Path:
    """A folder that holds each file in today's format. It is kept with the workloads."""
    folder = bench.workloads / "converted" / name
    folder.mkdir(parents=True, exist_ok=True)
    for file in files:
        if not (own := folder / f"{file.name}.bin").exists():
            output_of(bench.profdata("merge", file, "-o", own))
    warm(list(folder.iterdir()))
    return folder


def beside_its_source(bench: Bench, workload: str, pattern: str, source: str) -> None:
    files = bench.files(pattern)
    costs = bench.time(
        ours=merge(bench, converted(bench, files, workload), "ours.bin"),
        peer=merge(bench, files[0].parent, "peer.bin"),
    )
    ours, peer = ((bench.scratch / name).read_bytes() for name in ("ours.bin", "peer.bin"))
    expect("the same bytes", ours == peer, True)
    bench.report(f"merge {workload} as profdata files", f"our merge of its {source} files", costs)


def own_cover(bench: Bench) -> None:
    beside_its_source(bench, "cover", "cover/*.info", "lcov")


def own_fleet(bench: Bench) -> None:
    beside_its_source(bench, "fleet", "fleet/pprof/*.pb.gz", "pprof")


def lua_runs(bench: Bench) -> None:
    require("lua5.4")
    release = require_path(
        Path(os.environ.get("PROFDATA_0_1", PROJECT / "target/0.1")),
        "check out commit 732b848 there, and run `cargo build --release` and `make -C bindings/c`",
    )
    require_path(Path("/usr/share/lua/5.4/dkjson.lua"), "install dkjson (Debian: lua-dkjson)")
    (script := bench.workloads / "json.lua").write_text(JSON_SCRIPT)
    (old := bench.workloads / "lua").mkdir(exist_ok=True)
    files = [old / str(run) for run in range(round(LUA_RUNS * bench.inputs.scale))]
    for run, file in enumerate(files, bench.inputs.seed * LUA_RUNS):
        if not file.exists():
            host = release / "bindings/c/build/lua-profile"
            output_of(["env", f"PROFDATA_FILE={file}", host, script, str(run)])
    warm(files)
    costs = bench.time(
        ours=merge(bench, converted(bench, files, "lua"), "ours.bin"),
        peer=[release / "target/release/profdata", "merge", "-j1", old, "-o", "peer.bin"],
        version_1=merge(bench, old, "version-1.bin"),
    )
    output_of(merge(bench, bench.scratch / "peer.bin", str(bench.scratch / "again.bin")))
    results = {(bench.scratch / f"{it}.bin").read_bytes() for it in ("ours", "version-1", "again")}
    expect("different results", len(results), 1)
    bench.report(f"merge {len(files):,} runs of a Lua program", "profdata 0.1", costs)
    ratio = costs["peer"].cpu_seconds / costs["version_1"].cpu_seconds
    bench.note(f"from the files that 0.1 wrote: {ratio:.2f}x less CPU time")


JOBS = [own_cover, own_fleet, lua_runs]
