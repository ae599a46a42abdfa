"""A JFR recording to flame graphs, beside async-profiler's converter."""

from __future__ import annotations

from pathlib import Path

from answers import expect, shown, svg_total, totals
from harness import PROJECT, Bench
from measure import Command, output_of
from peers import require, require_path

LEAST_BYTES = 50_000_000
SETTINGS = {
    "jdk.ExecutionSample": {"period": "10 ms"},
    "jdk.ObjectAllocationInNewTLAB": {"stackTrace": "true"},
    "jdk.ObjectAllocationOutsideTLAB": {"stackTrace": "true"},
    "jdk.ActiveSetting": {},
}


def settings_text() -> str:
    lines = ['<?xml version="1.0" encoding="UTF-8"?>', '<configuration version="2.0">']
    for event, settings in SETTINGS.items():
        lines.append(f'<event name="{event}">')
        for name, value in ({"enabled": "true"} | settings).items():
            lines.append(f'<setting name="{name}">{value}</setting>')
        lines.append("</event>")
    return "\n".join([*lines, "</configuration>"])


def record(bench: Bench) -> Path:
    """One run of Requests.java. Small TLABs give in seconds the events of a much longer run."""
    recording, settings = bench.scratch / "requests.jfr", bench.scratch / "requests.jfc"
    settings.write_text(settings_text())
    output_of(["javac", "-d", bench.scratch, PROJECT / "bench/Requests.java"])
    java: Command = ["java", "-cp", bench.scratch, "-XX:TLABSize=4k", "-XX:-ResizeTLAB"]
    start = f"-XX:StartFlightRecording=settings={settings},filename={recording}"
    seconds = 20.0
    while not recording.exists() or recording.stat().st_size < LEAST_BYTES:
        output_of([*java, start, "Requests", str(seconds), "2"])
        seconds *= 1.2 * LEAST_BYTES / recording.stat().st_size
    return recording


def jfr_to_flame_graph(bench: Bench) -> None:
    require("java", "javac")
    how = "save it there from https://github.com/async-profiler/async-profiler/releases"
    converter, recording = require_path(bench.workloads / "jfr-converter.jar", how), record(bench)
    svg, html, folded = (bench.scratch / f"jfr.{end}" for end in ("svg", "html", "collapsed"))
    jobs = [
        ("time-flame", "samples", []),
        ("heap-flame-allocated", "space", ["--alloc", "--total"]),
    ]
    for mode, metric, flags in jobs:
        peer: Command = ["java", "-jar", converter, *flags, recording]
        costs = bench.time(
            ours=bench.profdata("render", recording, "--mode", mode, "--flame", svg),
            peer=[*peer, html],
        )
        output_of([*peer, folded])
        # The converter drops samples with no stack trace, so only those with frames are compared.
        # An allocation's line also has its class.
        lines = [line for line in folded.read_text().splitlines() if ";" in line or not flags]
        theirs = sum(int(line.rpartition(" ")[2]) for line in lines)
        profile = shown(bench.profdata(), recording, "--mode", mode)
        unknown = [
            row["inclusive"][metric] for row in profile["rows"] if row["key"] == ["[unknown]"]
        ]
        total = totals(profile)[metric]
        expect(f"{metric} of the flame graph", svg_total(svg), total)
        expect(f"{metric} with a stack", total - sum(unknown), theirs)
        megabytes = recording.stat().st_size // 10**6
        bench.report(f"{megabytes} MB of JFR to {mode}", "jfr-converter", costs)


JOBS = [jfr_to_flame_graph]
