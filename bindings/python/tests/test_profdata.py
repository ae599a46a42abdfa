import inspect
import os
import pickle
import re
import subprocess
import sys
import threading
from decimal import Decimal
from pathlib import Path

import pandas
import polars
import pytest

import profdata
from profdata import errors

A, B = b"main;parse 3\nmain;eval 5\n", b"main;eval 2\n"


def test_paths_bytes_and_profiles_merge_as_the_installed_command_does(tmp_path):
    (tmp_path / "a").write_bytes(A)
    (tmp_path / "b").write_bytes(B)
    command = Path(sys.executable).parent / "profdata"
    expected = subprocess.run(
        [command, "merge", tmp_path, "-o", "-"], capture_output=True, check=True
    ).stdout
    for inputs in (tmp_path, [str(tmp_path / "a"), B], (profdata.read(A), ("b", B))):
        assert profdata.merge(inputs).to_bytes() == expected
    profdata.merge([A, B]).write(tmp_path / "out")
    assert (tmp_path / "out").read_bytes() == expected
    assert subprocess.run([command, "show", "missing"], capture_output=True).returncode == 2


def test_options_select_and_shape():
    runs = [
        profdata.read(A).with_labels({"host": "a"}),
        profdata.read(B).with_labels({"host": "b"}),
    ]
    chosen = profdata.merge(runs, where={"host": "a"}, metric="hits,samples", hide="parse")
    assert (chosen.runs, chosen.labels, chosen.totals, chosen.units) == (
        1,
        {"host": "a"},
        {"hits": 8},
        {"hits": "count"},
    )
    assert "removed 1 function" in str(chosen)
    with pytest.warns(errors.LossWarning, match="the number of runs"):
        assert profdata.convert([A, B], "folded", invert=True) == b"eval;main 7\nparse;main 3\n"
    with pytest.raises(TypeError, match="focsu"):
        profdata.read(A, focsu="x")


def test_data_frames_lose_no_digit():
    large = 2**62 + 1
    tree = profdata.CallTreeBuilder("time-flame")
    tree.add(["main", "eval"], large)
    tree.add("main", [1])
    columns = tree.build().columns()
    assert columns == {
        "function": ["eval", "main"],
        "time": [large, 1],
        "inclusive_time": [large, large + 1],
    }
    assert (
        pandas.DataFrame(columns)["time"].tolist()
        == polars.DataFrame(columns)["time"].to_list()
        == [large, 1]
    )
    fractions = polars.DataFrame(profdata.read(b"a 2\nb 0.1\n").columns())
    assert fractions["samples"].sum() == Decimal("2.1")


def test_each_shape_has_a_builder_and_a_file_holds_several():
    table = profdata.TableBuilder("bytecode", [profdata.Metric("time", "ms")])
    table.add("Add", 3)
    table.add(("Add", "f"), 4)
    counters = profdata.CountersBuilder()
    counters.add("hits", 3)
    counters.add(profdata.Metric("peak", "bytes", "max"), 9)
    counters.add_ratio("rate", ["hits"], ["hits"])
    coverage = profdata.CoverageBuilder()
    coverage.add_line("a.c", 1, 2**64 - 1)
    coverage.add_function("a.c", "f", 1, 0)
    coverage.add_branch("a.c", 1, "0", "1", None)
    coverage.add_span("a.c", (1, 1), (1, 5), 1)

    run = b"".join(builder.build().to_bytes() for builder in (table, counters, coverage))
    both = profdata.merge([run, run])
    assert both.modes == ["bytecode", "counters", "coverage"]
    assert both["bytecode"].columns() == {
        "opcode": ["Add", "Add"],
        "procedure": ["f", ""],
        "time": [8, 6],
    }
    assert both["counters"].columns()["value"] == [6, 9]
    covered = both["coverage"].columns()
    assert [
        covered[f"{kind}_hit"] for kind in ("lines", "functions", "branches", "statements")
    ] == [[1], [0], [0], [1]]
    with pytest.raises(errors.UsageError, match="choose one mode"):
        both.columns()


def test_a_profile_pickles_and_draws_itself():
    profile = profdata.read(b"<script>;x 1\n")
    assert pickle.loads(pickle.dumps(profile)) == profile != profdata.read(A)
    assert (
        profile._repr_html_().startswith("<iframe sandbox")
        and "<script>" not in profile._repr_html_()
    )
    assert "&lt;script&gt;" in profile.flame_graph() and profile.csv().startswith("function,")


def test_a_history_and_the_sides_of_one_set_of_runs():
    runs = [
        profdata.read(b"m;f 500\nm;g %d\n" % (300 if commit < 4 else 900)).with_labels(
            {"commit": str(commit)}
        )
        for commit in range(8)
    ]
    changes = profdata.history(runs, "commit").changes
    assert [(each["at"], each["key"]) for each in changes] == [("4", ["g"]), ("4", [])]
    sides = {"base_where": {"commit": "0"}, "head_where": "commit=7"}
    assert not profdata.check(runs, runs, **sides)
    assert profdata.check(runs, runs, better="samples", **sides)
    assert profdata.diff(runs, runs, **sides).columns()["delta"][0] == 600
    shared = {"commit": ["0", "1"]}
    only_head = profdata.diff(runs, runs, where=shared, head_where="commit=7").to_dict()
    assert only_head["runs"] == [2, 1]


def test_rows_are_grouped():
    table = profdata.read(b"SF:a.c\nDA:1,1\nend_of_record\n")
    assert table.columns(group_by="file")["file"] == ["a.c"]
    with pytest.raises(errors.UsageError, match="can be grouped by name, function"):
        profdata.read(A).csv(group_by="line")


def test_diff_and_check():
    assert profdata.diff(A, B).columns() == {
        "function": ["eval", "parse", "main"],
        "base": [5, 3, 0],
        "head": [2, 0, 0],
        "delta": [-3, -3, 0],
    }
    verdict = profdata.check([b"m;f 200\n"] * 3, [b"m;f 200\nm;g 300\n"] * 3)
    assert not verdict and [each["key"] for each in verdict.regressions] == [["g"], []]
    assert profdata.check([b"f 10000\n"] * 3, [b"f 10900\n"] * 3, threshold=0.1).passed
    assert not profdata.check(b"f 100\n", b"f 100\n").passed


@pytest.mark.parametrize(
    ("inputs", "error", "words"),
    [
        ([], errors.EmptyError, "nothing"),
        ("missing", errors.ReadError, "cannot read missing"),
        (("odd", b"a 1\nb\nc 1\n"), errors.FormatError, "odd: line 2"),
        (profdata.read(A).to_bytes()[:-1], errors.DamagedError, "cut short"),
        ([A, b"SF:a\nDA:1,1\nend_of_record\n"], errors.DifferentModesError, "input 2"),
        ([A, b"a 1 2\n"], errors.DifferentMetricsError, "before"),
        ([b"a 9223372036854775807\n"] * 2, errors.SumOverflowError, "64 bits"),
    ],
)
def test_errors_have_types(inputs, error, words):
    with pytest.raises(error, match=words) as raised:
        profdata.merge(inputs)
    assert isinstance(pickle.loads(pickle.dumps(raised.value)), profdata.Error)


def test_options_take_one_value_a_list_or_a_map():
    runs = [profdata.read(A).with_labels({"host": "a"}), profdata.read(B)]

    def folded(**options):
        return profdata.merge(runs, **options).to_bytes("folded")

    with pytest.warns(errors.LossWarning):
        assert folded(split="host", ignore=["parse"], rename={"eval": "x", "x": "a=b"}) == (
            b"(no host);main;a=b 2\nhost=a;main;a=b 5\n"
        )
    assert profdata.merge(runs, where="host!=a", focus=None, invert=0) == runs[1]
    assert profdata.merge(runs, where={"host": ("a",)}) == runs[0]
    with pytest.raises(errors.NothingSelectedError, match="the values of host are a"):
        profdata.merge(runs, where=["host=b"])
    with pytest.warns(errors.InputWarning, match="'gc' matches nothing"):
        profdata.merge(runs, hide="gc")


def test_a_bad_option_is_named_with_what_is_possible():
    with pytest.raises(TypeError, match=r"unknown option `ignor`.*`ignore`"):
        profdata.merge(A, ignor="x")
    with pytest.raises(errors.UsageError, match=r"focus: expected a string or a list of strings$"):
        profdata.merge(A, focus=3)
    with pytest.raises(errors.UsageError, match="time-flame"):
        profdata.merge(A, mode="flame")


def test_every_option_is_annotated():
    assert profdata.Options.__annotations__.keys() == profdata._load.DEFAULTS.keys()


def test_keep_going_lists_what_it_skips():
    with pytest.warns(errors.InputWarning, match="skipped: bad"):
        profile = profdata.merge([A, ("bad", b"?")], keep_going=True)
    assert profile == profdata.read(A) and len(profile.skipped) == 1


@pytest.mark.skipif(sys.platform == "win32", reason="needs a named pipe")
def test_reading_releases_the_interpreter_lock(tmp_path):
    subprocess.run(["mkfifo", tmp_path / "pipe"], check=True)
    # The reader waits for a writer that can run only if the lock is free.
    threading.Timer(0.1, (tmp_path / "pipe").write_bytes, [A]).start()
    assert profdata.read(tmp_path / "pipe").totals == {"samples": 8}


def test_the_examples_in_the_guide_run(tmp_path, monkeypatch):
    project = Path(
        os.environ.get("PROFDATA_CHECKOUT", Path(__file__).parent / "../../..")
    ).resolve()
    (tmp_path / "testdata").symlink_to(project / "testdata")
    monkeypatch.chdir(tmp_path)
    exec(
        "".join(
            re.findall(r"```python\n(.*?)```", (project / "docs/python.md").read_text(), re.DOTALL)
        ),
        {},
    )
    assert (profdata.read("merged.bin").runs, profdata.read("run.bin").totals) == (
        2,
        {"time": 1200},
    )


def test_every_public_item_is_documented():
    items = [getattr(profdata, name) for name in profdata.__all__]
    items = [item for item in items if inspect.isclass(item) or inspect.isfunction(item)]
    members = [
        member
        for owner in filter(inspect.isclass, items)
        for name, member in vars(owner).items()
        if not name.startswith("_") and (inspect.isfunction(member) or isinstance(member, property))
    ]
    assert len(members) > 20
    assert [item for item in items + members if not item.__doc__] == []
