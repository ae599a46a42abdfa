"""Valgrind's tools and Xdebug, against the reports that come with Valgrind."""

from __future__ import annotations

import argparse
import re
from collections import Counter

from support import Missing, Producer, Trial, name_of, need, number, sums

PERL = ["perl", "-MPod::Text", "-e", "Pod::Text->new->parse_from_file($INC{'Pod/Text.pm'})"]
SORT = ["sort", argparse.__file__]


def valgrind(trial: Trial, tool: str, *arguments: str) -> str:
    program = need("valgrind", "the Debian package valgrind")
    trial.run(program, f"--tool={tool}", f"--{tool}-out-file=run.out", *arguments)
    return trial.run(program, "--version").strip()


def annotated(trial: Trial, *command: str) -> tuple[int, Counter[str]]:
    """The total, and the first event's value for each function's name."""
    report = trial.run(*command, "--auto=no", "run.out")
    found = Counter[str]()
    for value, name in re.findall(
        r"(?m)^ *([\d,]+) \(.*%\)(?: +0)? +\S*?:(.+?)(?: \[.*])?$", report
    ):
        found[name] += number(value)
    return number(re.findall(r"(?m)^ *([\d,]+) .*PROGRAM TOTALS", report)[0]), found


def callgrind(trial: Trial) -> str:
    name = valgrind(trial, "callgrind", *PERL)
    profile, annotate = trial.show("run.out"), ("callgrind_annotate", "--threshold=100")
    total, by_depth = annotated(trial, *annotate)
    trial.same_total(profile, "Ir", total)
    own = Counter[str]()
    for function, value in by_depth.items():
        own[re.sub(r"'\d+$", "", function)] += value
    trial.same("self", sums(profile, "values", "Ir", name_of), own)

    # The report lists a function once for each spelling of its file, and its nested calls apart.
    report = trial.run(*annotate, "--inclusive=yes", "--auto=no", "run.out")
    stated: dict[str, int] = {}
    for value, function in re.findall(
        r"(?m)^ *([\d,]+) \(.*%\) +\S*?:([^'\n]+?)(?: \[.*])?$", report
    ):
        stated[function] = max(stated.get(function, 0), number(value))
    inclusive: dict[str, int] = {}
    for row in profile["rows"]:
        inclusive[name_of(row)] = max(inclusive.get(name_of(row), 0), row["inclusive"]["Ir"])
    trial.same("inclusive", inclusive, stated)
    return name


def cachegrind(trial: Trial) -> str:
    name = valgrind(trial, "cachegrind", "--cache-sim=yes", *SORT)
    profile = trial.show("run.out")
    total, own = annotated(trial, "cg_annotate", "--show=Ir", "--sort=Ir", "--threshold=0")
    trial.same_total(profile, "Ir", total)
    trial.same("self", sums(profile, "values", "Ir", name_of), own)
    return name


def massif(trial: Trial) -> str:
    name = valgrind(trial, "massif", "--threshold=0", *PERL)
    report, profile = trial.run("ms_print", "--threshold=0", "run.out"), trial.show("run.out")
    peak = re.findall(r"(\d+) \(peak\)", report)[0]
    snapshot = re.split(rf"(?m)^ *{peak} +(?=[\d,]+ +[\d,]+ )", report)[1].split("\n-----")[0]
    trial.same_total(profile, "space", number(snapshot.split()[2]))
    own = Counter[str]()
    for size, function in re.findall(r"(?m)^->[\d.]+% \(([\d,]+)B\) 0x\w+: (.+?) \(", snapshot):
        own[function] += number(size)
    unnamed = sums(profile, "values", "space", lambda row: re.sub("^0x.*", "???", name_of(row)))
    trial.same("self", unnamed, own)
    return name


def xdebug(trial: Trial) -> str:
    php = need("php", "the Debian package php-cli")
    name = trial.run(php, "-r", 'echo phpversion("xdebug");')
    if not name:
        raise Missing("Xdebug is not installed: it is the Debian package php-xdebug")
    settings = ["mode=profile", "output_dir=.", "profiler_output_name=run.out", "use_compression=0"]
    composer = [need("composer", "the Debian package composer"), "list"]
    environment = {"COMPOSER_ALLOW_XDEBUG": "1", "COMPOSER_ALLOW_SUPERUSER": "1"}
    trial.run(php, *(f"-dxdebug.{each}" for each in settings), *composer, env=environment)
    profile, metric = trial.show("run.out"), "Time_(10ns)"
    annotate = ("callgrind_annotate", "--threshold=100", f"--show={metric}", f"--sort={metric}")

    def figures(*flags: str) -> Counter[str]:
        report, found = trial.run(*annotate, *flags, "--auto=no", "run.out"), Counter[str]()
        for value, function in re.findall(
            r"(?m)^ *([\d,]+) \(.*%\) +(?:php:internal|\S*?):(.+)$", report
        ):
            found[function] += 10 * number(value)
        return found

    def in_nanoseconds(kind: str) -> dict[str, float]:
        [unit] = [each["unit"] for each in profile["metrics"] if each["name"] == metric]
        scale = {"nanoseconds": 1, "microseconds": 1000}[unit]
        return {name: value * scale for name, value in sums(profile, kind, metric, name_of).items()}

    trial.same("self", in_nanoseconds("values"), figures(), 1)
    # The report counts a recursive function once for each level, so those are left out.
    trial.run(trial.binary, "convert", "run.out", "--to", "folded", "-o", "run.folded")
    stacks = [line.rpartition(" ")[0].split(";") for line in (trial.folder / "run.folded").open()]
    recursive = {name for stack in stacks for name, times in Counter(stack).items() if times > 1}
    both = [in_nanoseconds("inclusive"), dict[str, float](figures("--inclusive=yes"))]
    plain = [{name: it for name, it in side.items() if name not in recursive} for side in both]
    # Xdebug rounds each call's self and inclusive time apart.
    trial.same("inclusive", plain[0], plain[1], 0.0005 * max(plain[1].values()))
    return f"Xdebug {name}"


PRODUCERS: list[Producer] = [callgrind, cachegrind, massif, xdebug]
