"""Builds programs against the installed library, and checks what they save. Needs `cargo build`."""

import json
import os
import re
import subprocess
from collections import Counter
from pathlib import Path

import pytest

TESTS = Path(__file__).resolve().parent
BINDINGS = TESTS.parent
PROFDATA = BINDINGS.parent.parent / "target/debug/profdata"
STRICT = ["-Wall", "-Wextra", "-Werror", "-O1", "-g", "-fsanitize=address,undefined"]


def run(*command, cwd=None, timeout=None, **variables):
    environment = {**os.environ, **{name: str(value) for name, value in variables.items()}}
    done = subprocess.run(
        command, cwd=cwd, env=environment, capture_output=True, text=True, timeout=timeout
    )
    assert done.returncode == 0, done.stderr
    return done


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    run("make", "-C", BINDINGS, "install", "PROFILE=dev", f"PREFIX={folder}")
    return folder


def build(prefix, folder, compiler, *arguments, link="shared"):
    def flags(*wanted):
        path = prefix / "lib/pkgconfig"
        return run("pkg-config", *wanted, "profdata", PKG_CONFIG_PATH=path).stdout.split()

    libraries = {
        "shared": [*flags("--libs"), f"-Wl,-rpath,{prefix}/lib"],
        "static": [
            each.replace("-lprofdata", "-l:libprofdata.a") for each in flags("--libs", "--static")
        ],
        "none": ["-DPROFDATA_DISABLE"],
    }
    run(
        compiler,
        *STRICT,
        *flags("--cflags"),
        *arguments,
        *libraries[link],
        "-o",
        folder / "program",
    )
    return folder / "program"


def shown(*arguments):
    profiles = json.loads(run(PROFDATA, "show", "--json", *arguments).stdout)["profiles"]
    return {profile["mode"]: profile for profile in profiles}


def totals(profile):
    return {metric["name"]: metric["total"] for metric in profile["metrics"]}


def stacks(file, metric="count", mode="time-flame"):
    options = ["--mode", mode, "--metric", metric, "--to", "folded", "-o", "-"]
    lines = run(PROFDATA, "convert", file, *options).stdout.splitlines()
    return {stack: int(count) for stack, count in (line.rsplit(" ", 1) for line in lines)}


def test_the_header_is_current():
    # From the workspace's root, this reuses the dependencies that `cargo test` built.
    generate = ["cargo", "run", "--quiet", "--features", "profdata-c/header", "--example", "header"]
    header = run(*generate, cwd=BINDINGS.parent.parent).stdout
    assert header == (BINDINGS / "include/profdata_api.h").read_text()


@pytest.mark.parametrize("link", ["shared", "static"])
def test_a_c_program_records_everything_once_though_it_forks(prefix, tmp_path, link):
    program, file = build(prefix, tmp_path, "cc", TESTS / "api.c", link=link), tmp_path / "run.bin"
    assert run(program, PROFDATA_FILE=file).stderr == ""
    modes = shown(file)
    expected = {"hits": 3000, "misses": 1005, "largest": 64, "open": -2, "open peak": 5}
    expected |= {"table acquisitions": 1, "collections": 3}
    assert {name: totals(modes["counters"])[name] for name in expected} == expected
    assert (modes["counters"]["runs"], modes["counters"]["labels"]) == (2, {"host": "a"})
    assert modes["counters"]["ratios"] == {"hit rate": 3000 / 4005}
    assert stacks(file) == dict.fromkeys(
        [
            "after",
            "catcher",
            "catcher;thrower",
            "request",
            "request;catcher",
            "request;catcher;thrower",
        ],
        1,
    )
    assert [row["key"] for row in shown(file, "--where", "note=a note")["time-flame"]["rows"]] == [
        ["after"]
    ]
    assert stacks(file, mode="bytecode") == {"Add;f": 9, "Push;f": 2}
    assert stacks(file, mode="bytecode-pairs") == {"Push;Add": 1}
    assert modes["coverage"]["coverage"]["lines"] == {"found": 2, "hit": 1}
    assert [totals(modes[f"heap-flame-{kind}"])["space"] for kind in ("allocated", "retained")] == [
        120,
        20,
    ]


@pytest.mark.parametrize("childs_file", ["parent.bin", "child.bin"])
def test_a_child_that_sets_an_output_saves_only_its_own_counts(prefix, tmp_path, childs_file):
    program = build(prefix, tmp_path, "cc", TESTS / "fork.c")
    run(program, "parent.bin", childs_file, cwd=tmp_path)
    assert totals(shown(*tmp_path.glob("*.bin"))["counters"]) == {"steps": 105}


@pytest.fixture(scope="session", params=["shared", "static"])
def life(prefix, tmp_path_factory, request):
    folder = tmp_path_factory.mktemp("life")
    program = build(prefix, folder, "cc", TESTS / "life.c", link=request.param)
    return lambda way, cwd: run(
        program, way, PROFDATA, cwd=cwd, timeout=60, PROFDATA_FILE="run.bin"
    )


def runs_and_steps(file):
    counters = shown(file)["counters"]
    return counters["runs"], totals(counters)["steps"]


@pytest.mark.parametrize(
    ("way", "steps"),
    [
        ("atexit", 1011),
        ("signal", 1000),
        ("signal-waiting", 1000),
        ("fork", 1000),
        ("periodic", 1007),
        ("periodic-exit", 1050),
        ("exec", 2100),
        ("outlive", 2100),
    ],
)
def test_a_run_is_saved_however_it_ends(life, tmp_path, way, steps):
    assert life(way, tmp_path).stderr == ""
    assert runs_and_steps(tmp_path / "run.bin")[1] == steps
    assert os.listdir(tmp_path) == ["run.bin"]


def test_merging_a_file_in_place_loses_no_save(life, tmp_path):
    life("many", tmp_path)
    assert runs_and_steps(tmp_path / "run.bin") == (9, 1800)


def test_zones_in_exit_handlers_are_saved(life, tmp_path):
    life("atexit", tmp_path)
    assert stacks(tmp_path / "run.bin") == {"early": 1, "late": 1, "main": 1}


def test_an_exit_while_a_pipe_holds_up_a_save_says_so(life, tmp_path):
    assert "a save was interrupted" in life("signal-pipe", tmp_path).stderr


def test_a_program_may_close_all_its_descriptors(life, tmp_path):
    for _ in range(2):
        life("close-all", tmp_path)
    assert runs_and_steps(tmp_path / "run.bin") == (2, 2000)
    assert (tmp_path / "own.txt").read_text() == "mine"


@pytest.mark.parametrize("close", [[], ["dlclose"], ["dlclose", "thread"]])
@pytest.mark.parametrize(("link", "expected"), [("none", (1, 20)), ("static", (2, 21))])
def test_a_plugin_adds_its_run_to_the_hosts(prefix, tmp_path, close, link, expected):
    host, file = build(prefix, tmp_path, "cc", TESTS / "host.c", link=link), tmp_path / "run.bin"
    assert run(host, prefix / "lib/libprofdata.so", *close, PROFDATA_FILE=file).stderr == ""
    assert runs_and_steps(file) == expected


def test_the_library_exports_what_the_header_declares(prefix):
    symbols = run("nm", "-D", "--defined-only", "-j", prefix / "lib/libprofdata.so").stdout.split()
    header = (prefix / "include/profdata_api.h").read_text()
    assert set(symbols) == {"profdata_switches", *re.findall(r"#define (profdata_\w+)", header)}


def test_the_guide_works_as_it_is_written(tmp_path):
    guide = (BINDINGS.parent.parent / "docs/c.md").read_text()
    blocks = re.findall(r"^```(\w+)\n(.*?)^```", guide, re.MULTILINE | re.DOTALL)
    examples = (text for language, text in blocks if language == "c")
    for name, example in zip(["vm.c", "guest.c"], examples, strict=True):
        (tmp_path / name).write_text(example)
    (tmp_path / "script.lua").write_text("local function twice(n) return 2 * n end\ntwice(4)\n")
    (tmp_path / "bindings").symlink_to(BINDINGS.parent)
    script = "".join(text for language, text in blocks if language == "sh")
    variables = {
        "HOME": tmp_path,
        "CARGO_HOME": os.environ.get("CARGO_HOME", Path.home() / ".cargo"),
        "RUSTUP_HOME": os.environ.get("RUSTUP_HOME", Path.home() / ".rustup"),
        "PATH": f"{PROFDATA.parent}:{os.environ['PATH']}",
        "PROFILE": "dev",
    }
    assert "marked" in run("sh", "-ec", script, cwd=tmp_path, **variables).stdout
    assert totals(shown(tmp_path / "vm.bin")["counters"]) == {"marked": 12}
    assert stacks(tmp_path / "vm.bin") == {"mark": 1}
    assert list(stacks(tmp_path / "guest.bin", "samples")) == ["main;sort"]
    assert stacks(tmp_path / "guest.bin", mode="bytecode")["Add"] >= 3
    assert "twice (script.lua:1)" in stacks(tmp_path / "run.bin", mode="time-summary")
    assert (tmp_path / "report.html").exists()


def test_two_profilers_are_separate_and_leak_nothing(prefix, tmp_path):
    assert run(build(prefix, tmp_path, "cc", TESTS / "profilers.c"), cwd=tmp_path).stderr == ""
    for turns in (1, 2):
        file = tmp_path / f"{turns}.bin"
        assert stacks(file) == {"main": 1, "main;work": turns}
        assert stacks(tmp_path / f"{turns}-twice.bin") == {"main": 2, "main;work": 2 * turns}
        assert stacks(file, mode="bytecode") == {"Add;work": turns}
        assert stacks(file, "space", "heap-flame-allocated") == {"main;work;list": 24 * turns}
        lcov = run(PROFDATA, "convert", file, "--mode", "coverage", "--to", "lcov", "-o", "-")
        expected = {f"FNDA:{turns},work", "BRDA:3,0,0,0", f"BRDA:3,0,1,{turns}", f"DA:3,{turns}"}
        assert expected <= set(lcov.stdout.splitlines())


def test_a_cpp_guard_closes_on_exceptions_and_files_merge(prefix, tmp_path):
    program = build(prefix, tmp_path, "c++", "-std=c++11", TESTS / "guard.cpp")
    for _ in range(2):
        run(program, PROFDATA_FILE=tmp_path / "%p.bin")
    run(PROFDATA, "merge", *tmp_path.glob("*.bin"), "-o", tmp_path / "merged")
    expected = ["descend", "descend;descend", "descend;descend;descend", "recover"]
    assert stacks(tmp_path / "merged") == dict.fromkeys(expected, 2)


@pytest.mark.parametrize(("compiler", "source"), [("cc", "api.c"), ("c++", "guard.cpp")])
def test_one_define_leaves_no_symbol(prefix, tmp_path, compiler, source):
    program = build(prefix, tmp_path, compiler, "-O0", TESTS / source, link="none")
    run(program, PROFDATA_FILE=tmp_path / "run.bin")
    assert "profdata" not in run("nm", program).stdout
    assert not (tmp_path / "run.bin").exists()


def test_lua_counts_are_those_of_a_plain_hook(prefix, tmp_path):
    lua = run("pkg-config", "--cflags", "--libs", "lua5.4").stdout.split()
    host = build(prefix, tmp_path, "cc", *(BINDINGS / "lua").glob("*.c"), *lua)
    expected, merged = Counter(), tmp_path / "merged.bin"
    for size in ("6", "11"):
        ours = run(host, "program.lua", size, cwd=TESTS, PROFDATA_FILE=tmp_path / f"{size}.run")
        plain = run("lua5.4", "count.lua", "program.lua", size, cwd=TESTS)
        assert (ours.stdout, ours.stderr) == (plain.stdout, "")
        counts = (line.rsplit(" ", 1) for line in plain.stderr.splitlines())
        expected.update({key: int(count) for key, count in counts})
    run(PROFDATA, "merge", *tmp_path.glob("*.run"), "-o", merged)

    lcov = run(PROFDATA, "convert", merged, "--mode", "coverage", "--to", "lcov", "-o", "-").stdout
    found = {f"line {line}": int(count) for line, count in re.findall(r"DA:(\d+),(\d+)", lcov)}
    for name, count in stacks(merged, mode="time-summary").items():
        if place := re.search(r"program.lua:(\d+)", name):
            found[f"call {place[1]}"] = count
    assert found == {**expected, "line 26": 0}

    calls = {re.sub(r" \(.*?\)", "", stack): count for stack, count in stacks(merged).items()}
    assert calls["main;countdown"] == 7 + 12, "a tail call takes its caller's place"
    assert calls["produce;fail;fail;fail;error"] == 2, "a coroutine has a stack of its own"
    assert calls["main;print"] == 2, "an error closes the calls that it leaves"
    retained = stacks(merged, "space", "heap-flame-retained")
    [kept] = (size for stack, size in retained.items() if stack.endswith("string.rep;string"))
    assert 2017 < kept < 2200
    for mode in ("time-flame", "heap-flame-allocated", "statement"):
        assert (
            "<title>all (" in run(PROFDATA, "render", merged, "--mode", mode, "--flame", "-").stdout
        )
