"""profdata against itself: threads, more files, and starting up."""

from __future__ import annotations

from pathlib import Path

import perf_script
from answers import expect, shown, totals
from harness import PROJECT, Bench
from measure import medians


def same_bytes(bench: Bench) -> None:
    ours, peer = ((bench.scratch / name).read_bytes() for name in ("ours.bin", "peer.bin"))
    expect("the same bytes", ours == peer, True)


def on_two_threads(bench: Bench, name: str, files: list[Path]) -> None:
    costs = bench.time(
        ours=bench.profdata("merge", "-j2", *files, "-o", "ours.bin"),
        peer=bench.profdata("merge", "-j1", *files, "-o", "peer.bin"),
    )
    same_bytes(bench)
    bench.report_threads(f"merge {name}", costs)


def threads(bench: Bench) -> None:
    for pattern in ("fleet/pprof/*", "fleet/folded/*", "cover/*.info", "real/*.pb.gz"):
        on_two_threads(bench, pattern, bench.files(pattern))


def threads_on_one_file(bench: Bench) -> None:
    on_two_threads(bench, "big/*", bench.files("big/*"))
    script = bench.scratch / "perf.txt"
    perf_script.generate(script, 120)
    on_two_threads(bench, "perf script", [script])


def tenfold(bench: Bench) -> None:
    (once, _), (tenfold, _) = (bench.copies("fleet/pprof/*.pb.gz", times) for times in (1, 10))
    commands = {"once": bench.profdata("merge", once), "tenfold": bench.profdata("merge", tenfold)}
    costs = bench.time(**commands)
    samples = totals(shown(bench.profdata(), bench.scratch / "merged.bin"))["samples"]
    expect("samples", samples, 10 * bench.totals("fleet")["samples"])
    cpu = costs["tenfold"].cpu_seconds / costs["once"].cpu_seconds
    memory = costs["tenfold"].peak_bytes / costs["once"].peak_bytes
    print(f"ten times the files: {cpu:.1f}x the CPU time, {memory:.2f}x the memory")


def start_up(bench: Bench) -> None:
    files = sorted((PROJECT / "testdata/samples").iterdir())
    costs = medians(
        {"ours": bench.profdata("merge", *files), "nothing": ["true"]}, 101, bench.scratch
    )
    cpu = costs["ours"].cpu_seconds - costs["nothing"].cpu_seconds
    wall = costs["ours"].wall_seconds - costs["nothing"].wall_seconds
    print(f"two small files, over doing nothing: CPU {cpu * 1e3:.1f} ms, wall {wall * 1e3:.1f} ms")


JOBS = [threads, threads_on_one_file, tenfold, start_up]
