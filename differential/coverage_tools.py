"""Coverage of real libraries in shards, against each tool's own merge or its unsharded run."""

from __future__ import annotations

import json
import os
import platform
import re
import shutil
import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree
from zipfile import ZipFile

from support import Json, Missing, Producer, Trial, need

PROJECT = Path(__file__).resolve().parent.parent
JARS = Path("/usr/share/java")
Totals = dict[str, tuple[int, int]]

NODE_FLAGS = ["--all", "--include=semver/**/*.js"]
SEMVER_SHARDS = [
    "s.satisfies('1.2.3', '^1.0.0 || ~2.1'); s.maxSatisfying(['1.0.0', '2.0.0'], '1.x')",
    "s.inc('1.2.3-a.1', 'prerelease'); s.diff('1.0.0', '1.1.0'); s.coerce('v2')",
    "s.subset('>1.2', '>=1'); s.minVersion('>1.0.0 <3'); s.valid('x'); s.inc('1.0.0', 'major')",
]
PYTHON_SHARDS = [
    "import difflib; list(difflib.ndiff(['one', 'two'], ['ore', 'tree']))",
    "import difflib, textwrap; difflib.HtmlDiff().make_file(textwrap.wrap('a b ' * 50), ['a'])",
    "import textwrap; textwrap.shorten('a long text ' * 9, 20); textwrap.dedent('  a')",
]
DEFLATE = """
#include <stdlib.h>
#include "libdeflate.h"
int main(int count, char **arguments) {
    static char text[1 << 16], packed[1 << 17];
    for (int at = 0; at < sizeof text; at++) text[at] = at * at / 7 % 61;
    struct libdeflate_compressor *packer = libdeflate_alloc_compressor(atoi(arguments[1]));
    return !libdeflate_deflate_compress(packer, text, sizeof text, packed, sizeof packed);
}
"""


def compare(trial: Trial, what: str, shards: list[str], theirs: Totals) -> Json:
    totals: Json = trial.show(*shards, "--source", trial.folder)["coverage"]
    for at, key in enumerate(["hit", "found"]):
        ours = {kind: totals[kind][key] for kind in theirs}
        trial.same(f"{what}, {key}", ours, {kind: it[at] for kind, it in theirs.items()})
    return totals


def crate(trial: Trial, name: str) -> Path:
    """The source of one of the project's dependencies."""
    manifest = f"--manifest-path={PROJECT}/Cargo.toml"
    listed = json.JSONDecoder().raw_decode(trial.run("cargo", "metadata", manifest))[0]
    return next(Path(it["manifest_path"]).parent for it in listed["packages"] if it["name"] == name)


def istanbul(trial: Trial, tool: str, kinds: list[str]) -> Json:
    """The semver package that npm carries, against nyc's merge."""
    need(tool, "npm")
    npm = Path(need("npm", "Node")).resolve().parent.parent
    shutil.copytree(npm / "node_modules/semver", trial.folder / "semver")
    (trial.folder / "package.json").write_text("{}")
    (trial.folder / "all").mkdir()
    for at, calls in enumerate(SEMVER_SHARDS):
        script = f"shard{at}.test.js"
        (trial.folder / script).write_text(f"const s = require('./semver'); {calls}")
        trial.run(tool, *NODE_FLAGS, "--reporter=json", f"--report-dir=r{at}", "node", script)
        shutil.copy(trial.folder / f"r{at}/coverage-final.json", trial.folder / f"all/{at}.json")
    trial.run(need("nyc", "npm"), "report", "--temp-dir=all", "--reporter=json-summary")
    total = json.loads((trial.folder / "coverage/coverage-summary.json").read_text())["total"]
    theirs = {it: (total[it]["covered"], total[it]["total"]) for it in kinds}
    return compare(trial, "json", ["all"], theirs)


def nyc(trial: Trial) -> str:
    istanbul(trial, "nyc", ["lines", "functions", "branches", "statements"])
    return f"nyc {trial.run('nyc', '--version').strip()}"


def c8(trial: Trial) -> str:
    """nyc's merge credits functions that never ran, so branches are held to an unsharded run."""
    ours = istanbul(trial, "c8", ["lines", "functions", "statements"])["branches"]
    (trial.folder / "whole.test.js").write_text(
        f"const s = require('./semver'); {'; '.join(SEMVER_SHARDS)}"
    )
    trial.run("c8", *NODE_FLAGS, "--reporter=json-summary", "node", "whole.test.js")
    whole = json.loads((trial.folder / "coverage/coverage-summary.json").read_text())["total"][
        "branches"
    ]
    missed = [ours["found"] - ours["hit"], whole["total"] - whole["covered"]]
    trial.same("missed", {"branches": missed[0]}, {"branches": missed[1]})
    return f"Node {trial.run('node', '--version').strip()}"


def llvm_cov(trial: Trial) -> str:
    """The tests of the strsim crate, whose functions are generic."""
    version = trial.run(need("llvm-cov", "LLVM"), "--version")
    major = re.findall(r"LLVM version: (\d+)", trial.run("rustc", "-vV"))[0]
    if f"version {major}." not in version:
        raise Missing(f"llvm-cov on PATH must be of rustc's LLVM, which is {major}")
    shutil.copy(crate(trial, "strsim") / "src/lib.rs", trial.folder)
    trial.run("rustc", "--test", "--edition=2021", "-Cinstrument-coverage", "lib.rs", "-o", "tests")
    shards = ["jaro", "levenshtein_empty", "hamming"]

    def export(names: list[str], *flags: str) -> str:
        trial.run(
            "llvm-profdata", "merge", *(f"{it}.profraw" for it in names), "-o", "all.profdata"
        )
        return trial.run("llvm-cov", "export", "tests", "--instr-profile=all.profdata", *flags)

    for name in shards:
        trial.run("./tests", name, env={"LLVM_PROFILE_FILE": f"{name}.profraw"})
        (trial.folder / f"{name}.info").write_text(export([name], "--format=lcov"))
    total = json.loads(export(shards, "--summary-only"))["data"][0]["totals"]
    # The summary counts a line once for each function on it, so the merged export's lines are used.
    counts = [int(it) for it in re.findall(r"(?m)^DA:\d+,(\d+)", export(shards, "--format=lcov"))]
    theirs = {
        "lines": (sum(it > 0 for it in counts), len(counts)),
        "functions": (total["functions"]["covered"], total["functions"]["count"]),
    }
    compare(trial, "lcov", [f"{name}.info" for name in shards], theirs)
    raw = [*(f"{name}.profraw" for name in shards), "--binary=tests"]
    compare(trial, "raw", raw, theirs)
    same_lines(trial, "count", raw, export(shards, "--format=lcov"))
    return f"LLVM {major}"


def records(tracefile: str) -> Counter[str]:
    """One more than each line's count, so that a line of one side alone differs."""
    counts, file = Counter[str](), ""
    for tag, fields in re.findall(r"(?m)^(SF|DA):(.*)", tracefile):
        if tag == "SF":
            file = Path(fields).name
        else:
            line, count = fields.split(",")[:2]
            counts[f"{file}:{line}"] = counts.get(f"{file}:{line}", 1) + int(count)
    return counts


def same_lines(trial: Trial, what: str, inputs: list[str], theirs: str) -> None:
    trial.run(trial.binary, "convert", *inputs, "--to", "lcov", "-o", "ours.info")
    trial.same(what, records((trial.folder / "ours.info").read_text()), records(theirs))


def compressor(trial: Trial) -> list[str | Path]:
    """The sources of a program around libdeflate, which takes a level."""
    shutil.copytree(crate(trial, "libdeflate-sys") / "libdeflate", trial.folder, dirs_exist_ok=True)
    (trial.folder / "main.c").write_text(DEFLATE)
    processor = "x86" if platform.machine() == "x86_64" else "arm"
    return ["main.c", "lib/deflate_compress.c", "lib/utils.c", f"lib/{processor}/cpu_features.c"]


def clang(trial: Trial) -> str:
    """libdeflate's compressor, with each Clang from 14 on that is installed."""
    sources = compressor(trial)
    if not (majors := [it for it in range(14, 23) if shutil.which(f"clang-{it}")]):
        raise Missing("no clang-N is on PATH: Debian has clang-22, llvm-22 and libclang-rt-22-dev")
    for major in majors:
        flags = ["-fprofile-instr-generate", "-fcoverage-mapping"]
        trial.run(f"clang-{major}", *flags, *sources, "-o", "pack")
        for level in ["1", "6", "12"]:
            trial.run("./pack", level, env={"LLVM_PROFILE_FILE": f"{level}.profraw"})
        raw = ["1.profraw", "6.profraw", "12.profraw"]
        trial.run(f"llvm-profdata-{major}", "merge", *raw, "-o", "all.profdata")
        export = [f"llvm-cov-{major}", "export", "pack", "--instr-profile=all.profdata"]
        total = json.loads(trial.run(*export, "--summary-only"))["data"][0]["totals"]
        names = {"functions": "functions", "branches": "branches", "statements": "regions"}
        theirs = {kind: (total[it]["covered"], total[it]["count"]) for kind, it in names.items()}
        for profiles in [raw, ["all.profdata"]]:
            inputs, what = [*profiles, "--binary=pack"], f"{profiles[0]} of {major}"
            compare(trial, what, inputs, theirs)
            same_lines(trial, what, inputs, trial.run(*export, "--format=lcov"))
    return f"Clang {', '.join(map(str, majors))}"


def gcov(trial: Trial) -> str:
    """The same compressor, against what lcov makes of all its runs."""
    trial.run(need("gcc", "GCC"), "--coverage", *compressor(trial), "-o", "pack")
    levels = ["1", "6", "12"]
    for level in levels:
        script = f"./pack {level} && gcov -jbt *.gcda > {level}.json && rm *.gcda"
        trial.run("sh", "-c", script)
    trial.run("sh", "-c", "; ".join(f"./pack {it}" for it in levels))
    trial.run(
        need("lcov", "lcov"), "-c", "--directory=.", "--rc=lcov_branch_coverage=1", "-o", "all.info"
    )
    shards, whole = [f"{it}.json" for it in levels], trial.show("all.info")["coverage"]
    kinds = ["lines", "functions", "branches"]
    compare(trial, "json", shards, {it: (whole[it]["hit"], whole[it]["found"]) for it in kinds})
    same_lines(trial, "count", shards, (trial.folder / "all.info").read_text())
    return trial.run("gcov", "--version").splitlines()[0]


def gcovr(trial: Trial) -> str:
    """libdeflate's compressor, at three levels."""
    need("gcovr", "PyPI")
    trial.run(need("gcc", "GCC"), "--coverage", *compressor(trial), "-o", "pack")
    levels, only = ["1", "6", "12"], ["--filter=lib/deflate_compress.c", "--filter=lib/utils.c"]
    for level in levels:
        trial.run("./pack", level)
        reports = [f"--json={level}.json", f"--lcov={level}.info", f"--cobertura={level}.xml"]
        trial.run("gcovr", *only, "--delete", *reports)
    merged = trial.run("gcovr", *(f"--add-tracefile={it}.json" for it in levels), "--json-summary")
    total = json.JSONDecoder().raw_decode(merged)[0]
    names = {"lines": "line", "functions": "function", "branches": "branch"}
    theirs = {kind: (total[f"{it}_covered"], total[f"{it}_total"]) for kind, it in names.items()}
    compare(trial, "lcov", [f"{it}.info" for it in levels], theirs)
    # Cobertura has no count of calls.
    del theirs["functions"]
    compare(
        trial,
        "lcov and Cobertura",
        [f"{it}.{end}" for it in levels for end in ["info", "xml"]],
        theirs,
    )
    return trial.run("gcovr", "--version").splitlines()[0]


def coverage_py(trial: Trial) -> str:
    """difflib and textwrap."""
    tool = need("coverage", "PyPI")
    for name in ["difflib.py", "textwrap.py"]:
        shutil.copy(Path(os.__file__).parent / name, trial.folder / f"our_{name}")
    for at, code in enumerate(PYTHON_SHARDS):
        (trial.folder / "shard.py").write_text(re.sub("difflib|textwrap", r"our_\g<0>", code))
        data = f"--data-file=.coverage.{at}"
        trial.run(
            sys.executable,
            tool,
            "run",
            data,
            "--branch",
            f"--context=shard {at}",
            "--source=.",
            "--omit=shard.py",
            "shard.py",
        )
        trial.run(tool, "lcov", data, "-o", f"{at}.info")
        trial.run(tool, "xml", data, "-o", f"{at}.xml")
    trial.run(tool, "combine")
    trial.run(tool, "json", "--show-contexts", "-o", "all.json")
    total = json.loads((trial.folder / "all.json").read_text())["totals"]
    theirs = {
        "lines": (total["covered_lines"], total["num_statements"]),
        "branches": (total["covered_branches"], total["num_branches"]),
    }
    for end in ["info", "xml"]:
        compare(trial, end, [f"{at}.{end}" for at in range(len(PYTHON_SHARDS))], theirs)
    compare(trial, "json", ["all.json"], theirs)
    compare(trial, "json and lcov", ["all.json", "0.info"], theirs)
    for at in range(len(PYTHON_SHARDS)):
        lines = trial.show(f"{at}.info")["coverage"]["lines"]
        one = ["all.json", f"--where=test=shard {at}"]
        compare(trial, f"context {at}", one, {"lines": (lines["hit"], lines["found"])})
    return trial.run(tool, "--version").splitlines()[0]


def jacoco(trial: Trial) -> str:
    """ASM's tools. JaCoCo's XML does not say which branches ran, so those are a bound."""
    if not (agent := JARS / "org.jacoco.agent.jar").exists():
        raise Missing(f"{agent} comes with Debian's libjacoco-java")
    ZipFile(agent).extract("jacocoagent.jar", trial.folder)
    names = ["org.jacoco.core", "org.jacoco.report", "asm-all"]
    java = ["/usr/bin/java", "-cp", ":".join(f"{JARS}/{name}.jar" for name in names)]
    shards = {
        "Textifier": "java.util.TreeMap",
        "ASMifier": "java.lang.Enum",
        "CheckClassAdapter": "java.io.File",
    }
    report = [*java, f"{PROJECT}/differential/JacocoReport.java", f"{JARS}/asm-util.jar"]
    for name, subject in shards.items():
        recording = (
            f"-javaagent:jacocoagent.jar=destfile={name}.exec,includes=org.objectweb.asm.util.*"
        )
        trial.run(*java, recording, f"org.objectweb.asm.util.{name}", subject)
        trial.run(*report, f"{name}.xml", f"{name}.exec")
    trial.run(*report, "all.xml", *(f"{name}.exec" for name in shards))
    counters = ElementTree.parse(trial.folder / "all.xml").findall("counter")
    counts = {
        it.attrib["type"]: (int(it.attrib["covered"]), int(it.attrib["missed"])) for it in counters
    }
    kinds = {"lines": "LINE", "functions": "METHOD", "branches": "BRANCH"}
    theirs = {kind: (counts[it][0], sum(counts[it])) for kind, it in kinds.items()}
    compare(trial, "one report", ["all.xml"], theirs)
    taken = theirs.pop("branches")[0]
    least = compare(trial, "shards", [f"{name}.xml" for name in shards], theirs)["branches"]["hit"]
    trial.same("a lower bound", {"branches": max(least, taken)}, {"branches": taken})
    return agent.resolve().name


def go_cover(trial: Trial) -> str:
    """The tests of text/template/parse."""
    shards = ["TestLex", "TestNumberParse", "TestErrors"]
    for name in [*shards, "|".join(shards)]:
        flags = [f"-coverprofile={name}.out", "-run", f"^({name})$"]
        printed = trial.run(need("go", "Go"), "test", *flags, "text/template/parse")
    ours = trial.show(*(f"{name}.out" for name in shards))["coverage"]["statements"]
    theirs = float(re.findall(r"coverage: ([\d.]+)%", printed)[0])
    trial.same(
        "percent", {"statements": 100 * ours["hit"] / ours["found"]}, {"statements": theirs}, 0.05
    )
    return trial.run("go", "version").split()[2]


PRODUCERS: list[Producer] = [nyc, c8, llvm_cov, clang, gcov, gcovr, coverage_py, jacoco, go_cover]
