"""Runs the examples in the documents that no other suite runs.

Needs `cargo test` and `.ci/python build` first. CONTRIBUTING.md lists the other suites.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
BUILT = ROOT / "target/debug"
VM = BUILT / "examples/vm"
# The features of .ci/live, whose build is reused.
FEATURES = "profdata-core/itt,profdata-core/tracing,profdata-core/tracy"


def blocks(page, language):
    pattern = rf"^```{language}(?:,\w+)*\n(.*?)^```"
    return re.findall(pattern, (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)


def run(*command, cwd, **variables):
    path = os.pathsep.join([str(BUILT), str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = {**os.environ, "PATH": path, **variables}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def shown(folder, *arguments):
    [profile] = json.loads(run("profdata", "show", "--json", *arguments, cwd=folder))["profiles"]
    return profile


def test_every_page_with_a_program_has_a_suite():
    doctests = re.findall(
        r'include_str!\("../../(.*\.md)"\)', (ROOT / "profdata-cli/src/lib.rs").read_text()
    )
    tested = {
        "rust": {*doctests, "docs/live.md"},
        "c": {"docs/c.md"},
        "python": {"docs/python.md", "docs/scale.md"},
    }
    pages = ["README.md", *(f"docs/{page.name}" for page in ROOT.glob("docs/*.md"))]
    for language, expected in tested.items():
        assert {page for page in pages if blocks(page, language)} == expected, language


@pytest.fixture(scope="session")
def rustc():
    """The compiler's command line for a program that uses profdata-core and its `tracing` layer."""
    build = ["cargo", "test", "--locked", "--workspace", "--features", FEATURES, "--no-run"]
    output = run(*build, "--test=live_tracing", "--message-format=json", cwd=ROOT)
    libraries = {
        message["target"]["name"]: file
        for message in map(json.loads, output.splitlines())
        for file in message.get("filenames", [])
        if file.endswith(".rlib")
    }
    crates = [
        f"--extern={name}={libraries[name]}" for name in ("profdata_core", "tracing_subscriber")
    ]
    return ["rustc", "--edition=2024", f"-Ldependency={BUILT}/deps", *crates]


def run_rust(rustc, folder, code):
    (folder / "example.rs").write_text(code if "fn main" in code else f"fn main() {{\n{code}}}\n")
    run(*rustc, "example.rs", cwd=folder)
    run(folder / "example", cwd=folder)


def test_the_readmes_program_merges_two_runs(rustc, tmp_path):
    (tmp_path / "b.txt").write_text("main;parse 2\n")
    in_milliseconds = ["--from=starlark", "--mode=time-flame"]
    run("profdata", "merge", "b.txt", *in_milliseconds, "-o", "b.bin", cwd=tmp_path)
    [code] = blocks("README.md", "rust")
    run_rust(rustc, tmp_path, code)
    merged = shown(tmp_path, "merged.bin")
    assert (merged["runs"], merged["metrics"][0]["total"]) == (2, 2_001_500)


def test_the_tracing_layer_is_installed(rustc, tmp_path):
    [code] = blocks("docs/live.md", "rust")
    run_rust(rustc, tmp_path, code)


def test_a_format_of_ones_own_is_read(tmp_path):
    lines = [
        "Full thread dump",
        '"main" #1',
        "at Main.work(Main.java:9)",
        "at Main.run(Main.java:3)",
    ]
    (tmp_path / "dump.txt").write_text("\n".join(lines) + "\n")
    folded = run(BUILT / "examples/own_format", "dump.txt", "dump.txt", cwd=tmp_path)
    assert folded == "Main.run;Main.work 2\n"


def test_the_example_vm_is_sampled(tmp_path):
    [script] = blocks("docs/recording.md", "sh")
    # The unoptimised build stands in for the release build, with less work to do.
    script, commands = re.subn(
        r"cargo run --release --example vm --(.*) --size \d+", r'"$VM"\1 --size 200000', script
    )
    assert commands == 1
    run("sh", "-ec", script, cwd=tmp_path, VM=str(VM))
    assert "checksum" in (tmp_path / "flame.svg").read_text()


def test_two_builds_are_compared_in_turns(tmp_path):
    [script] = (block for block in blocks("docs/comparing.md", "sh") if "./vm-base" in block)
    for name in ("vm-base", "vm-head"):
        (tmp_path / name).write_text('#!/bin/sh\nexec "$VM" --fake-clock --size 100\n')
        (tmp_path / name).chmod(0o755)
    run("sh", "-ec", script, cwd=tmp_path, VM=str(VM))
    for side in ("base", "head"):
        assert shown(tmp_path, side, "--mode=time-flame")["runs"] == 10
    assert (tmp_path / "summary.md").read_text()


def test_the_coverage_recipe_ends_in_a_verdict(tmp_path):
    history = """
        git init -q && git config user.name CI && git config user.email ci@example.org
        mkdir py reports && echo 'a()' >py/a.py && git add py && git commit -qm base
        git update-ref refs/remotes/origin/main HEAD
        echo 'b()' >>py/a.py && git commit -qam head
    """
    run("sh", "-ec", history, cwd=tmp_path)
    for shard in (0, 1):
        report = f"SF:/ci/{shard}/py/a.py\nDA:1,1\nDA:2,{shard}\nend_of_record\n"
        (tmp_path / f"reports/{shard}.info").write_text(report)
    assert "passed" in run("sh", "-ec", blocks("docs/coverage.md", "sh")[0], cwd=tmp_path)
    assert "(1/1)" in (tmp_path / "comment.md").read_text()
    assert "100.0%" in (tmp_path / "badge.svg").read_text()
    assert "py/a.py" in (tmp_path / "coverage.html").read_text()


@pytest.fixture
def spark_variables(tmp_path):
    """Puts a run of each of two hosts in `runs/`, and keeps Spark on the loopback interface."""
    import profdata

    (tmp_path / "runs").mkdir()
    for host in "ab":
        profile = profdata.read(b"main;work 3\n").with_labels({"host": host})
        profile.write(tmp_path / f"runs/{host}.bin")
    settings = "spark.ui.enabled false\nspark.driver.host 127.0.0.1\n"
    (tmp_path / "spark-defaults.conf").write_text(settings)
    return {
        "SPARK_CONF_DIR": str(tmp_path),
        "SPARK_LOCAL_IP": "127.0.0.1",
        "PYSPARK_PYTHON": sys.executable,
    }


def test_the_spark_job_is_submitted(tmp_path, spark_variables):
    [script] = blocks("docs/scale.md", "sh")
    (tmp_path / "bindings").symlink_to(ROOT / "bindings")
    # The wheel is installed already, and `pip install` would build it again in release mode.
    script = re.sub(r"^pip install .*", "", script, flags=re.MULTILINE)
    run("sh", "-ec", script, cwd=tmp_path, **spark_variables)
    assert shown(tmp_path, "merged.bin")["metrics"][0]["total"] == 6


def test_spark_is_called_from_python(tmp_path, spark_variables):
    lines = [
        "from pyspark.sql import SparkSession",
        "spark = SparkSession.builder.master('local[2]').getOrCreate()",
        *blocks("docs/scale.md", "python"),
        "assert profile.totals == {'samples': 6}",
        "assert {row.path for row in spark.table('functions').collect()} == {'a', 'b'}",
    ]
    run(sys.executable, "-c", "\n".join(lines), cwd=tmp_path, **spark_variables)
