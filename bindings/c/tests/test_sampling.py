"""Sampling from C, and the Lua host."""

import subprocess

import pytest
from test_c import BINDINGS, TESTS, build, prefix, run, shown, stacks, totals  # noqa: F401

# Works until the profiler has surely had a few ticks.
SPIN = """\
function spin() local t = os.clock() repeat for i = 1, 1e4 do end until os.clock() > t + 0.1 end
"""
NAMESAKES = """\
function a() spin() end function b() spin() end s = "function x(" c = function() spin() end
a() b() c()
for _, code in ipairs { "spin()", "spin() local other", "spin()" } do load(code, "=same")() end
load("return function() spin() end", "=caf\\xe9")()()
"""


@pytest.fixture(scope="module")
def host(prefix, tmp_path_factory):  # noqa: F811
    lua = run("pkg-config", "--cflags", "--libs", "lua5.4").stdout.split()
    return build(prefix, tmp_path_factory.mktemp("lua"), "cc", *BINDINGS.glob("lua/*.c"), *lua)


def profiled(host, folder, script, *options):
    (folder / "s.lua").write_text(script)
    (folder / "run.bin").unlink(missing_ok=True)
    assert run(host, *options, "s.lua", cwd=folder, PROFDATA_FILE="run.bin").stderr == ""
    return folder / "run.bin"


def callers_of_spin(file):
    found = stacks(file, "time")
    return {stack.split(";spin (")[0] for stack in found if ";spin (" in stack}


def test_c_samples_time_and_allocations_and_a_child_goes_on(prefix, tmp_path):  # noqa: F811
    program, file = build(prefix, tmp_path, "cc", TESTS / "sampling.c"), tmp_path / "run.bin"
    run(program, cwd=tmp_path, timeout=60, PROFDATA_FILE=file)
    assert stacks(tmp_path / "odd.bin", "samples") == {"(anonymous);caf\ufffd": 1, "(no stack)": 1}
    assert stacks(file, "samples") == {"main;parent": 2, "main;child": 1}
    assert stacks(file, "space", "heap-flame-allocated") == {"grow": 5000}


@pytest.mark.parametrize("options", [[], ["--sample", "1000"]])
def test_lua_tells_apart_chunks_of_one_name_and_functions_on_one_line(host, tmp_path, options):
    file = profiled(host, tmp_path, SPIN + NAMESAKES, *options)
    assert {stack.removeprefix("main (s.lua:0);") for stack in callers_of_spin(file)} == {
        "a (s.lua:2)",
        "b (s.lua:2#2)",
        "c (s.lua:2#3)",
        "main (same:0)",
        "main (same#2:0)",
        "anonymous (caf?:1)",
    }


def test_lua_samples_the_coroutine_that_runs(host, tmp_path):
    script = """\
local function inner() spin() error("out") end
local function outer() pcall(coroutine.wrap(inner)) spin() coroutine.yield() end
coroutine.resume(coroutine.create(outer))
spin()
"""
    file = profiled(host, tmp_path, SPIN + script, "--sample", "1000")
    assert callers_of_spin(file) == {"inner (s.lua:2)", "outer (s.lua:3)", "main (s.lua:0)"}
    assert list(shown(file)) == ["time-flame"]


def test_lua_charges_a_long_c_call_in_full_and_waiting_only_to_wall_time(host, tmp_path):
    script = "os.execute('sleep 0.5')"
    wall = stacks(profiled(host, tmp_path, script, "--sample", "1000", "--wall"), "time")
    assert wall["main (s.lua:0);os.execute"] > 0.4e9
    cpu = shown(profiled(host, tmp_path, script, "--sample", "1000"))["time-flame"]
    assert totals(cpu)["time"] < 0.25e9


def test_lua_marks_a_stack_that_is_too_deep(host, tmp_path):
    script = "local function down(n) if n > 0 then down(n - 1) else spin() end end down(1000)"
    callers = callers_of_spin(profiled(host, tmp_path, SPIN + script, "--sample", "1000"))
    assert {stack.split(";")[0] for stack in callers} == {"(outer calls)"}


def test_a_sampled_script_behaves_as_in_lua(host, tmp_path):
    ours = run(host, "--sample", "5000", TESTS / "library.lua", cwd=tmp_path)
    assert ours.stdout == run("lua5.4", TESTS / "library.lua", cwd=tmp_path).stdout


@pytest.mark.parametrize(
    ("options", "message"),
    [(["--sample", "0"], "0 Hz"), (["--sample", "x"], "usage"), (["--wall"], "usage")],
)
def test_lua_refuses_bad_options(host, options, message):
    done = subprocess.run([host, *options, "s.lua"], capture_output=True, text=True, check=False)
    assert done.returncode == 2
    assert message in done.stderr
