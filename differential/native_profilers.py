"""perf, samply, Go and gperftools, against `perf report` and `pprof -top`."""

from __future__ import annotations

import ctypes.util
import re
import sys
from collections import Counter
from pathlib import Path

from support import Missing, Producer, Trial, name_of, need, sums

PERL = [
    "perl",
    "-MPod::Text",
    "-e",
    "Pod::Text->new->parse_from_file($INC{'Pod/Text.pm'}) for 1..80",
]


def perf_record(trial: Trial) -> tuple[str, Counter[str]]:
    """perf's version, and the samples that its report gives each function with a name."""
    perf = need("perf", "the Debian package linux-perf")
    trial.run(perf, "record", "-e", "cpu-clock:u", "-F", "2000", "-g", "-o", "perf.data", *PERL)
    report = trial.run(
        perf, "report", "-i", "perf.data", "-n", "--no-children", "-g", "none", "--sort", "symbol"
    )
    own = Counter[str]()
    for samples, name in re.findall(r"(?m)^ +[\d.]+% +(\d+) +\[.\] (\S+)", report):
        own[named(name)] += int(samples)
    return trial.run(perf, "--version").strip(), own


def named(name: str) -> str:
    """Each tool has its own way to name code without a symbol."""
    return "" if re.match(r"0x|0+$|\[|fun_", name) or "@plt" in name else name


def perf(trial: Trial) -> str:
    name, own = perf_record(trial)
    trial.run("sh", "-c", "perf script -i perf.data > run.txt")
    profile = trial.show("run.txt")
    trial.same_total(profile, "samples", own.total())
    # Where the call chain is damaged, the script lacks the sample's own address too.
    lost = profile.get("without_function", {}).get("samples", 0)
    trial.same(
        "self", sums(profile, "values", "samples", lambda row: named(name_of(row))), own, lost
    )
    report = trial.run(
        "perf", "report", "-i", "perf.data", "--children", "-g", "none", "--sort", "symbol"
    )
    shares = re.findall(r"(?m)^ +([\d.]+)% +[\d.]+% +\[.\] (\S+)", report)
    inclusive = sums(trial.show("run.txt", "--group-by", "name"), "inclusive", "samples", name_of)
    ours = {name: 100 * value / own.total() for name, value in inclusive.items() if named(name)}
    trial.same(
        "inclusive share",
        ours,
        {name: float(it) for it, name in shares if named(name)},
        0.006 + 100 * lost / own.total(),
    )
    return name


def perf_data(trial: Trial) -> str:
    name, own = perf_record(trial)
    # perf's report names what was really called, and so leaves inlined frames out.
    trial.run(trial.binary, "convert", "perf.data", "--to", "pprof", "-o", "run.pb.gz")
    rows = pprof_top(trial, "-noinlines", "-symbolize=none", "run.pb.gz")
    ours = Counter[str]()
    for samples, _, function in rows:
        ours[named(function)] += samples
    own = Counter({it.split("@")[0]: samples for it, samples in own.items()})
    trial.same_total(trial.show("perf.data"), "samples", own.total())
    trial.same("self", ours, own)
    return name


def samply(trial: Trial) -> str:
    program = need("samply", "conda-forge and crates.io")
    _, own = perf_record(trial)
    flags = ["--save-only", "--per-cpu-threads"]
    trial.run(program, "import", "perf.data", *flags, "-o", "run.json.gz")
    profile = trial.show("run.json.gz")
    trial.same_total(profile, "samples", own.total())
    trial.same_total(profile, "time", own.total() * 500_000)
    report = trial.run(
        "perf", "report", "-i", "perf.data", "-n", "--no-children", "-g", "none", "--sort", "dso"
    )
    libraries = {name: int(it) for it, name in re.findall(r"(?m)^ +[\d.]+% +(\d+) +(\S+)", report)}
    ours = sums(profile, "values", "samples", lambda row: Path(row.get("module", "")).name)
    trial.same("self by library", ours, libraries, 0.01 * own.total())
    return trial.run(program, "--version").strip()


def pprof_top(trial: Trial, *arguments: str) -> list[tuple[int, int, str]]:
    """Each row's flat and cumulative samples, and its name."""
    flags = ["-top", "-sample_index=samples", "-nodefraction=0", "-edgefraction=0", "-nodecount=0"]
    report = trial.run(need("go", "Go"), "tool", "pprof", *flags, *arguments)
    rows = re.findall(
        r"(?m)^ *(\d+) +\S+% +\S+% +(\d+) +\S+% +(.+?)(?: \((?:partial-)?inline\))?$", report
    )
    return [(int(flat), int(cumulative), name) for flat, cumulative, name in rows]


def go(trial: Trial) -> str:
    program = need("go", "Go")
    flags = f"-gcflags=net/http=-cpuprofile={trial.folder}/run.pb.gz"
    trial.run(program, "build", flags, "net/http", env={"CGO_ENABLED": "0"})
    rows, profile = pprof_top(trial, "run.pb.gz"), trial.show("run.pb.gz", "--group-by", "name")
    trial.same("self", sums(profile, "values", "samples", name_of), {it[2]: it[0] for it in rows})
    inclusive = sums(profile, "inclusive", "samples", name_of)
    trial.same("inclusive", inclusive, {it[2]: it[1] for it in rows})
    return trial.run(program, "env", "GOVERSION").strip()


def gperftools(trial: Trial) -> str:
    if not (library := ctypes.util.find_library("profiler")):
        raise Missing("libprofiler is not installed: it is in libgoogle-perftools-dev")
    program = [sys.executable, "-m", "pydoc", "-w", "argparse", "asyncio", "email", "unittest"]
    trial.run(
        *program,
        env={"LD_PRELOAD": library, "CPUPROFILE": "run.prof", "CPUPROFILE_FREQUENCY": "1000"},
    )
    report = trial.run(need("google-pprof", "gperftools"), "--text", sys.executable, "run.prof")
    rows = re.findall(r"(?m)^ *(\d+) +\S+% +\S+% +(\d+) +\S+% +([^\s@]+)", report)
    profile = trial.show("run.prof", "--group-by=function")
    # Its tools and ours choose differently among the aliases of the C library's functions.
    python = {name_of(row) for row in profile["rows"] if "libc." in row.get("module", "")}
    python = {name_of(row) for row in profile["rows"] if named(name_of(row))} - python
    theirs = Counter[str]()
    for samples, _, name in rows:
        theirs[name.split(".")[0]] += int(samples)
    ours = sums(profile, "values", "samples", lambda row: name_of(row).split(".")[0])
    names = {name.split(".")[0] for name in python}
    trial.same("self", {it: ours[it] for it in names}, {it: theirs[it] for it in names})
    trial.same_total(profile, "samples", theirs.total())
    return library


PRODUCERS: list[Producer] = [perf, perf_data, samply, go, gperftools]
