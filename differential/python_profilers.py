"""Python's profilers, against `pstats` and their own summaries."""

from __future__ import annotations

import argparse
import importlib.metadata
import marshal
import platform
import pstats
import re
import sys
from collections import Counter
from pathlib import Path
from typing import Any

from support import Json, Missing, Producer, Trial, name_of, need, sums

Function = tuple[str, int, str]
SOURCE = argparse.__file__
PROGRAMS = {
    "pip": ["-m", "pip", "list", "--verbose"],
    "pygments": ["-m", "pygments", "-f", "html", "-o", "out.html", SOURCE],
    "pydoc": ["-m", "pydoc", "-w", "argparse", "asyncio", "email.message"],
}
# Seconds in a float do not hold every nanosecond.
ROUNDING = 4
# The most that a function may be drawn wider than stated, as a share of the total.
DRAWING = 0.03


def version(package: str) -> str:
    try:
        return f"{package} {importlib.metadata.version(package)}"
    except importlib.metadata.PackageNotFoundError:
        raise Missing(f"{package} is not installed: pip has it") from None


def ours(row: Json) -> Function:
    return row.get("file", "~"), row.get("start_line", 0), name_of(row)


def theirs(function: Function) -> Function:
    file, line, name = function
    return file, line, re.sub(r" at 0x[0-9a-f]+>$", ">", name) if file == "~" else name


def stats_of(trial: Trial, files: list[str]) -> dict[Function, Any]:
    return dict(vars(pstats.Stats(*(str(trial.folder / file) for file in files)))["stats"])


def column(stats: dict[Function, Any], at: int, scale: float = 1e9) -> Counter[Function]:
    found = Counter[Function]()
    for function, figures in stats.items():
        found[theirs(function)] += round(figures[at] * scale)
    return found


def compare_with_pstats(trial: Trial, files: list[str]) -> None:
    stats, profile, what = stats_of(trial, files), trial.show(*files), "+".join(files)
    trial.same(f"{what}: self", sums(profile, "values", "time", ours), column(stats, 2), ROUNDING)
    inclusive = sums(profile, "inclusive", "time", ours)
    trial.same(f"{what}: inclusive", inclusive, column(stats, 3), ROUNDING)
    trial.same(f"{what}: calls", sums(profile, "values", "count", ours), column(stats, 1, 1))

    stated = Counter[tuple[Function, Function]]()
    for callee, figures in stats.items():
        for caller, edge in figures[4].items():
            stated[theirs(caller), theirs(callee)] += round(edge[3] * 1e9) * (caller != callee)
    calls = {
        (ours(caller), ours(function)): caller["inclusive"]
        for function in trial.ask("show", *files, "--calls", ".")["functions"]
        for caller in function["callers"]
    }
    trial.same(f"{what}: the calls", calls, stated, ROUNDING)

    trial.run(trial.binary, "convert", *files, "--to", "pprof", "-o", "drawn.pb.gz", "--force")
    drawn = sums(trial.show("drawn.pb.gz"), "inclusive", "time", ours)
    stated_times = column(stats, 3)
    trial.same(
        f"{what}: drawn", drawn | stated_times, stated_times, DRAWING * column(stats, 2).total()
    )


def cprofile(trial: Trial) -> str:
    version("pygments")
    for name, program in PROGRAMS.items():
        trial.run(sys.executable, "-m", "cProfile", "-o", f"{name}.prof", *program)
        compare_with_pstats(trial, [f"{name}.prof"])
    compare_with_pstats(trial, [f"{name}.prof" for name in PROGRAMS])
    return f"Python {platform.python_version()}"


def yappi(trial: Trial) -> str:
    name = version("yappi")
    script = f"""
import pathlib, time, yappi
from pygments import formatters, highlight, lexers
def job():
    text = pathlib.Path({SOURCE!r}).read_text()
    highlight(text, lexers.PythonLexer(), formatters.HtmlFormatter())
    time.sleep(0.3)
yappi.set_clock_type("wall")
yappi.start()
job()
yappi.stop()
yappi.get_func_stats().save("run.pstat", type="pstat")
"""
    trial.run(sys.executable, "-c", script)
    stats, profile = stats_of(trial, ["run.pstat"]), trial.show("run.pstat")
    profile["rows"] = [row for row in profile["rows"] if name_of(row) != "(unlisted calls)"]
    trial.same("self", sums(profile, "values", "time", ours), column(stats, 2), ROUNDING)
    trial.same("inclusive", sums(profile, "inclusive", "time", ours), column(stats, 3), ROUNDING)
    trial.same("calls", sums(profile, "values", "count", ours), column(stats, 0, 1))
    whole = sum(1e9 * figures[3] for figures in stats.values() if not figures[4])
    trial.same_total(profile, "time", whole, 0.01 * whole)
    return name


def pyinstrument(trial: Trial) -> str:
    name = version("pyinstrument")
    recording = ["-m", "pyinstrument", "-r", "pstats", "-o", "run.prof"]
    trial.run(sys.executable, *recording, *PROGRAMS["pygments"])
    stats, profile = stats_of(trial, ["run.prof"]), trial.show("run.prof")
    trial.same("self", sums(profile, "values", "time", ours), column(stats, 2), ROUNDING)
    trial.same("inclusive", sums(profile, "inclusive", "time", ours), column(stats, 3), ROUNDING)
    return name


def place(row: Json) -> tuple[str, str]:
    return row.get("file", "~"), name_of(row)


def python_sampler(trial: Trial) -> str:
    python = need("python3.15", "Python 3.15")
    sampler = [python, "-m", "profiling.sampling", "run"]
    trial.run(*sampler, "--pstats", "-o", "run.prof", *PROGRAMS["pydoc"])
    stats = marshal.loads((trial.folder / "run.prof").read_bytes())
    del stats["__sampled__",]
    # Its summary adds up the lines of a function.
    direct, cumulative = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
    for (file, _, name), figures in stats.items():
        direct[file, name] += figures[0]
        cumulative[file, name] += figures[1]
    profile = trial.show("run.prof")
    trial.same("self", sums(profile, "values", "samples", place), direct)
    at_most_all = {function: min(it, direct.total()) for function, it in cumulative.items()}
    trial.same("inclusive", sums(profile, "inclusive", "samples", place), at_most_all)
    return trial.run(python, "--version").strip()


def py_spy(trial: Trial) -> str:
    spy = Path(sys.executable).with_name("py-spy")
    name = version("py-spy")
    # It fails now and then as the program ends, once its file is written.
    command = '"$@" || test -s run.folded'
    recording = [str(spy), "record", "--rate", "500", "-f", "raw", "-o", "run.folded", "--"]
    said = trial.run("sh", "-c", command, "sh", *recording, sys.executable, *PROGRAMS["pygments"])
    profile = trial.show("run.folded")
    trial.same_total(profile, "samples", int(re.findall(r"Samples: (\d+)", said)[0]))
    own, inclusive = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
    for line in (trial.folder / "run.folded").read_text().splitlines():
        stack, _, count = line.rpartition(" ")
        frames = [
            (it[1], it[0]) for it in re.findall(r"([^;]+?) \(([^;]+?)(?::\d+)?\)(?:;|$)", stack)
        ]
        own.update(dict.fromkeys(frames[-1:], int(count)))
        inclusive.update(dict.fromkeys(frames, int(count)))
    trial.same("self", sums(profile, "values", "samples", place), own)
    trial.same("inclusive", sums(profile, "inclusive", "samples", place), inclusive)
    return name


PRODUCERS: list[Producer] = [cprofile, yappi, pyinstrument, python_sampler, py_spy]
