"""Merging and drawing, beside pprof and inferno."""

from __future__ import annotations

import json
from pathlib import Path

from answers import expect, our_functions, pprof_functions, shown, svg_total, totals
from harness import PROJECT, Bench
from measure import Command, output_of
from peers import require, require_path


def pprof_merge(files: list[Path]) -> Command:
    return ["pprof", "-symbolize=none", "-proto", "-output", "peer.pb.gz", *files]


def merge_beside_pprof(bench: Bench, job: str, files: list[Path]) -> None:
    costs = bench.time(
        ours=bench.profdata("merge", *files, "-o", "ours.bin"),
        peer=pprof_merge(files),
        floor=["libdeflate-gzip", "-t", *files],
    )
    ours, theirs = bench.scratch / "ours.bin", bench.scratch / "peer.pb.gz"
    wanted = pprof_functions(theirs)
    expect("functions", our_functions(bench.profdata(), ours), wanted)
    exported = bench.scratch / "ours.pb.gz"
    output_of(bench.profdata("convert", ours, "--to", "pprof", "-o", exported))
    expect("functions in pprof's reading of our export", pprof_functions(exported), wanted)

    bench.report(job, "pprof", costs)
    smaller = theirs.stat().st_size / ours.stat().st_size
    bench.note(f"file {smaller:.1f}x smaller; all {len(wanted)} functions agree with pprof")


def fleet(bench: Bench) -> None:
    require("pprof", "libdeflate-gzip")
    merge_beside_pprof(bench, "merge fleet", bench.files("fleet/pprof/*.pb.gz"))
    merged, wanted = shown(bench.profdata(), bench.scratch / "ours.bin"), bench.totals("fleet")
    expect(
        "totals", totals(merged), {"samples": wanted["samples"], "cpu": wanted["cpu_nanoseconds"]}
    )
    functions = our_functions(bench.profdata(), bench.scratch / "ours.bin")
    top = dict(wanted["top_self_samples"])
    expect("largest functions", {name: functions[name][0] for name in top}, top)


def real(bench: Bench) -> None:
    require("pprof", "libdeflate-gzip")
    merge_beside_pprof(bench, "merge Go compiler profiles", bench.files("real/*.pb.gz"))


def draw_beside_inferno(bench: Bench, job: str, files: list[Path], samples: int) -> None:
    costs = bench.time(
        ours=bench.profdata("render", *files, "--flame", "-"),
        peer=["inferno-flamegraph", *files],
        floor=["wc", "-l", *files],
    )
    for tool in ("ours", "peer"):
        expect(f"samples drawn by {tool}", svg_total(bench.scratch / f"{tool}.out"), samples)
    bench.report(job, "inferno", costs)


def fleet_folded(bench: Bench) -> None:
    require("inferno-flamegraph")
    files = bench.files("fleet/folded/*.folded")
    draw_beside_inferno(bench, "fleet folded to SVG", files, bench.totals("fleet")["samples"])


def big(bench: Bench) -> None:
    require("inferno-flamegraph")
    draw_beside_inferno(bench, "big to SVG", bench.files("big/*"), bench.totals("big")["samples"])


def page(bench: Bench) -> None:
    require("node", "inferno-flamegraph")
    require_path(PROJECT / "profdata-report/page/node_modules", "run `npm install` beside it")
    files = bench.files("fleet/pprof/*.pb.gz")
    html, folded, svg = (bench.scratch / f"fleet.{kind}" for kind in ("html", "folded", "svg"))
    output_of(bench.profdata("render", *files, "--html", html))
    output_of(bench.profdata("convert", *files, "--metric=samples", "--to=folded", "-o", folded))
    svg.write_text(output_of(["inferno-flamegraph", folded]))
    timer = PROJECT / "profdata-report/page/tests/time-to-ready.mjs"
    ours, theirs = json.loads(output_of(["node", timer, html, svg]))
    print(f"the fleet page, against inferno's SVG: ready {theirs / ours:.1f}x sooner", end=" ")
    print(f"({ours:.0f} ms, {html.stat().st_size / 1e6:.1f} MB)")


JOBS = [fleet, real, fleet_folded, big, page]
