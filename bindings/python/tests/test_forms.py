"""Each question has the same numbers in every form. The expected ones are worked out by hand."""

import csv
import json
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

import profdata

COMMAND = Path(sys.executable).parent / "profdata"
BASE, HEAD = 70, 170


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def message(*fields):
    """A protocol buffer of numbered integers and bytes."""
    return b"".join(
        varint(tag << 3) + varint(value)
        if isinstance(value, int)
        else varint(tag << 3 | 2) + varint(len(value)) + value
        for tag, value in fields
    )


def code_profile(varying):
    """pprof, with `walk` calling itself directly and through `visit`, and two functions `new`."""
    functions = [
        ("main", "main.c", 1),
        ("walk", "tree.c", 1),
        ("visit", "tree.c", 10),
        ("new", "list.c", 1),
        ("new", "map.c", 1),
    ]
    main, walk, visit, new_list, new_map = range(1, 6)
    stacks = [
        ([(main, 2), (walk, 3), (walk, 3), (new_list, 2)], 40),
        ([(main, 2), (walk, 3), (walk, 4)], 20),
        ([(main, 2), (walk, 5), (visit, 11), (walk, 6), (new_map, 2)], varying),
        ([(main, 3), (new_list, 3)], 10),
        ([(main, 4)], 5),
    ]
    strings = ["", "steps", "count", *sorted({text for each in functions for text in each[:2]})]
    places = sorted({place for stack, _ in stacks for place in stack})
    fields = [(1, message((1, 1), (2, 2)))]
    for stack, value in stacks:
        leaf_first = [(1, places.index(place) + 1) for place in reversed(stack)]
        fields.append((2, message(*leaf_first, (2, value))))
    for at, (function, line) in enumerate(places, 1):
        fields.append((4, message((1, at), (4, message((1, function), (2, line))))))
    for at, (name, file, start) in enumerate(functions, 1):
        named = (2, strings.index(name)), (4, strings.index(file))
        fields.append((5, message((1, at), *named, (5, start))))
    return profdata.read(message(*fields, *((6, text.encode()) for text in strings)))


def heap_profile(varying):
    """The same recursion, in stacks that end in a value type."""
    stacks = f"""\
main;walk;walk;list 40
main;walk;walk;dict 20
main;walk;visit;walk;grow;list {varying}
main;grow;dict 10
main;string 5
"""
    return profdata.read(stacks.encode(), format="starlark", mode="heap-flame-allocated")


@dataclass
class Case:
    build: object
    metric: str
    rows: dict
    """The base's self and inclusive value of each function."""
    types: dict
    cause: str
    """The function whose self value grows by 100 in the head."""
    blamed: str
    """What a verdict names: the cause, or its caller if it grows under that one alone."""
    callees: dict
    """Those of `walk`."""
    allocates: dict
    tree: list
    """Depth, function, self and inclusive value."""


CODE = Case(
    code_profile,
    "steps",
    rows={
        "main": (5, 145),
        "walk": (20, 130),
        "visit": (0, 70),
        "new (list.c)": (50, 50),
        "new (map.c)": (70, 70),
    },
    types={},
    cause="new (map.c)",
    blamed="new (map.c)",
    callees={"visit": 70, "new (map.c)": 70, "new (list.c)": 40},
    allocates={},
    tree=[
        (0, "main", 5, 145),
        (1, "walk", 0, 130),
        (2, "visit", 0, 70),
        (3, "walk", 0, 70),
        (4, "new (map.c)", 70, 70),
        (2, "walk", 20, 60),
        (3, "new (list.c)", 40, 40),
        (1, "new (list.c)", 10, 10),
    ],
)
HEAP = Case(
    heap_profile,
    "space",
    rows={"main": (5, 145), "walk": (60, 130), "visit": (0, 70), "grow": (80, 80)},
    types={"list": 110, "dict": 30, "string": 5},
    cause="grow",
    blamed="visit",
    callees={"visit": 70, "grow": 70},
    allocates={"list": 40, "dict": 20},
    tree=[
        (0, "main", 5, 145),
        (1, "walk", 0, 130),
        (2, "visit", 0, 70),
        (3, "walk", 0, 70),
        (4, "grow", 70, 70),
        (2, "walk", 60, 60),
        (1, "grow", 10, 10),
    ],
)
RUNS = [f"runs/{commit}.bin" for commit in range(8)]
BEFORE, AFTER = RUNS[0], RUNS[-1]


@pytest.fixture(params=[CODE, HEAP], ids=["namesakes", "value types"])
def case(request, tmp_path, monkeypatch):
    """Writes four commits with the base's profile, and then four with the head's."""
    monkeypatch.chdir(tmp_path)
    Path("runs").mkdir()
    for commit, path in enumerate(RUNS):
        profile = request.param.build(BASE if commit < 4 else HEAD)
        profile.with_labels({"commit": str(commit)}).write(path)
    return request.param


def run(*arguments, status=0):
    done = subprocess.run([COMMAND, *arguments], capture_output=True, encoding="utf-8")
    assert done.returncode == status, done.stderr
    return done.stdout


def printed(*arguments, status=0):
    """The text and the Markdown."""
    return [run(*arguments, *flags, status=status) for flags in ([], ["--markdown"])]


def table_rows(output):
    """The rows of text or Markdown that have amounts, without their percentages and blanks."""
    rows = []
    for line in output.splitlines():
        cells = [cell.strip() for cell in re.split(r"\||  +", re.sub("[`│├└]", " ", line))]
        cells = [cell for cell in cells if cell and "%" not in cell]
        row = [int(it.split()[0]) if re.fullmatch(r"[+-]?\d+( B)?", it) else it for it in cells]
        if row and isinstance(row[0], int):
            rows.append(tuple(row))
    return rows


def label(name, file):
    return f"new ({file})" if name == "new" else name


def label_of(row):
    """Of a row in JSON. The total has no key."""
    return label(row["key"][0], row.get("file")) if row["key"] else "total"


def by_label(rows, *columns):
    """Of the rows of CSV or of `columns()`."""
    found = {
        label(row["function"], row.get("file")): tuple(int(row[name]) for name in columns)
        for row in rows
    }
    assert len(found) == len(rows)
    return found


def records(columns):
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def numbers(packed):
    factor, values = packed
    return [factor * value for value in values]


class Page:
    """The data in a page of one mode."""

    def __init__(self, html):
        data = json.loads(re.search(r'id="data">(.*?)</script>', html)[1])
        self.names, self.changes = data["names"], data["changes"]
        compared = {change["comparison"] for change in self.changes}
        [self.section] = [it for at, it in enumerate(data["sections"]) if at not in compared]

    def named(self, ids):
        return [self.names[each] for each in ids]

    def tables(self):
        """Each table as a map from a row's name to its values."""
        return [
            {
                name: tuple(numbers(column["values"])[at] for column in table["columns"])
                for at, name in enumerate(self.named(table["keys"][0][1]))
            }
            for table in self.section["tables"]
        ]

    def series(self, name):
        """A function's inclusive value in each run."""
        functions = [it for it in self.section["runs"]["series"] if it["name"] is not None]
        [found] = [it for it in functions if self.names[it["name"]] == name]
        return numbers(found["metrics"][0]["values"])


def pages_of(path):
    """As the command and as Python write it."""
    return [Page(run("render", path, "--html", "-")), Page(profdata.read(path).html())]


def test_show(case):
    profile, metric = profdata.read(BEFORE), case.metric
    for output in [*printed("show", BEFORE), profile.text()]:
        rows = table_rows(output)
        functions, types = rows[: len(case.rows)], rows[len(case.rows) :]
        assert {row[-1]: row[:-1] for row in functions} == case.rows
        assert {row[-1]: row[0] for row in types} == case.types
    for shown in [*json.loads(run("show", BEFORE, "--json"))["profiles"], profile.to_dict()]:
        assert shown["metrics"][0]["total"] == 145
        assert {
            label_of(row): (row["values"][metric], row["inclusive"][metric])
            for row in shown["rows"]
        } == case.rows
        assert {label_of(it): it["values"][metric] for it in shown.get("types", [])} == case.types
    for output in [run("render", BEFORE, "--csv", "-"), profile.csv()]:
        sheet = csv.DictReader(output.splitlines())
        assert by_label(list(sheet), *sheet.fieldnames[-2:]) == case.rows
    for page in pages_of(BEFORE):
        functions, *types = page.tables()
        assert functions == case.rows
        assert {name: row[0] for table in types for name, row in table.items()} == case.types
    assert by_label(records(profile.columns()), metric, f"inclusive_{metric}") == case.rows


def test_by_name_namesakes_are_one_row_and_a_type_is_a_row(case):
    expected = {"main": (5, 145), "walk": (20, 130), "visit": (0, 70), "new": (120, 120)}
    if case is HEAP:
        expected = {"main": (0, 145), "walk": (0, 130), "visit": (0, 70), "grow": (0, 80)}
        expected |= {"list": (110, 110), "dict": (30, 30), "string": (5, 5)}
    asked, metric = (BEFORE, "--group-by", "name"), case.metric
    for output in printed("show", *asked):
        assert {row[-1]: row[:-1] for row in table_rows(output)} == expected
    [shown] = json.loads(run("show", *asked, "--json"))["profiles"]
    assert {
        row["key"][0]: (row["values"][metric], row["inclusive"][metric]) for row in shown["rows"]
    } == expected
    _, *sheet = csv.reader(run("render", *asked, "--csv", "-").splitlines())
    assert {name: (int(own), int(inclusive)) for name, own, inclusive in sheet} == expected
    assert Page(run("render", *asked, "--html", "-")).tables() == [expected]
    columns = profdata.read(BEFORE).columns(group_by="name")
    assert {name: tuple(rest) for name, *rest in zip(*columns.values(), strict=True)} == expected


def test_calls(case):
    asked, (own, inclusive) = ("show", BEFORE, "--calls", "^walk$"), case.rows["walk"]
    expected = {"from": {"main": 130, "visit": 70}, "calls": case.callees, "as": case.allocates}
    lines = [(value, role, name) for role in expected for name, value in expected[role].items()]
    for output in printed(*asked):
        assert sorted(table_rows(output)) == sorted([*lines, (own, "self"), (inclusive, "all")])

    [walk] = json.loads(run(*asked, "--json"))["functions"]
    assert (walk["self"], walk["inclusive"]) == (own, inclusive)
    for role, key in {"from": "callers", "calls": "callees", "as": "allocates"}.items():
        assert {label_of(it): it["inclusive"] for it in walk.get(key, [])} == expected[role]

    for page in pages_of(BEFORE):
        calls = page.section["flame"]["calls"]
        ends = page.named(calls["callers"]), page.named(calls["callees"])
        edges = list(zip(*ends, numbers(calls["columns"][0]), strict=True))
        assert {a: value for a, b, value in edges if b == "walk"} == expected["from"]
        assert {b: value for a, b, value in edges if a == "walk"} == case.callees | case.allocates


def test_tree(case):
    for output in printed("show", BEFORE, "--tree"):
        assert table_rows(output) == [
            (inclusive, own, name) if own else (inclusive, name)
            for _, name, own, inclusive in case.tree
        ]
    frames = json.loads(run("show", BEFORE, "--tree", "--json"))["frames"]
    assert [(it["depth"], label_of(it), it["self"], it["inclusive"]) for it in frames] == case.tree

    for page in pages_of(BEFORE):
        tree, depths = page.section["flame"]["topDown"], [-1]
        for parent in tree["parents"][1:]:
            depths.append(depths[parent] + 1)
        _, *drawn = zip(depths, page.named(tree["names"]), numbers(tree["columns"][0]), strict=True)
        # The flame graph also draws each type, above the function that allocated it.
        assert sorted(frame for frame in drawn if frame[1] not in case.types) == sorted(
            (depth, name, inclusive) for depth, name, _, inclusive in case.tree
        )


@pytest.mark.parametrize("case", [CODE], ids=["namesakes"], indirect=True)
@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        # Line 3 is twice in one stack, and counts once.
        ("^walk$", {"walk": {3: (0, 60), 4: (20, 20), 5: (0, 70), 6: (0, 70)}}),
        ("^new", {"new (map.c)": {2: (70, 70)}, "new (list.c)": {2: (40, 40), 3: (10, 10)}}),
    ],
)
def test_list(case, pattern, expected):
    asked = ("show", BEFORE, "--list", pattern)
    for output in printed(*asked):
        assert table_rows(output) == [
            (own, inclusive, line) if own else (inclusive, line)
            for lines in expected.values()
            for line, (own, inclusive) in lines.items()
        ]
    assert {
        label_of(function): {it["line"]: (it["self"], it["inclusive"]) for it in function["lines"]}
        for function in json.loads(run(*asked, "--json"))["functions"]
    } == expected

    for page in pages_of(BEFORE):
        costs = page.section["files"]["costs"]
        values = zip(*map(numbers, costs["metrics"][0]["lines"]), strict=True)
        lines = zip(costs["lines"], values, strict=True)
        listed = {
            page.names[name]: dict(next(lines) for _ in range(count))
            for name, _, _, count in costs["subjects"]
        }
        assert {name: listed[name] for name in expected} == expected

    by_line = records(profdata.read(BEFORE).columns(group_by="line"))
    for name, lines in expected.items():
        rows = [row for row in by_line if label(row["function"], row["file"]) == name]
        assert {row["line"]: (row["steps"], row["inclusive_steps"]) for row in rows} == lines


def test_diff(case):
    def change(base, has_grown):
        return (base, base + 100, 100) if has_grown else (base, base, 0)

    def changed(rows):
        return {name: values for name, values in rows.items() if values[-1]}

    on_path = ("main", "walk", "visit", case.cause)
    rows = {
        name: change(own, name == case.cause) + change(inclusive, name in on_path)
        for name, (own, inclusive) in case.rows.items()
    }
    types = {name: change(value, name == "list") for name, value in case.types.items()}
    asked, diff, sides = ("diff", BEFORE, AFTER), profdata.diff(BEFORE, AFTER), ("base", "head")
    own = (*sides, "delta")

    for output in [*printed(*asked), str(diff), diff.markdown()]:
        found = {row[-1]: tuple(it for it in row[:-1] if it != "-") for row in table_rows(output)}
        assert found == changed(rows) | changed(types)
    for shown in [*json.loads(run(*asked, "--json"))["profiles"], diff.to_dict()]:
        assert {
            label_of(row): tuple(part[key] for part in (row, row["inclusive"]) for key in own)
            for row in shown["rows"]
        } == rows
        found = shown.get("types", [])
        assert {label_of(row): tuple(row[key] for key in own) for row in found} == types
    sheet = list(csv.DictReader(run(*asked, "--csv", "-").splitlines()))
    assert by_label(sheet, *own, *(f"inclusive {key}" for key in own)) == rows
    for html in [run(*asked, "--html", "-"), diff.html()]:
        functions, *others = Page(html).tables()
        assert functions == rows
        assert {name: row[:3] for table in others for name, row in table.items()} == types
    assert by_label(records(diff.columns()), *own) == {name: it[:3] for name, it in rows.items()}


def steps_of(case):
    """Base and head of the cause, and of the total."""
    return [(case.blamed, 70, 170), ("total", 145, 245)]


def printed_steps(output):
    """Each without the mode and metric that follow its name."""
    rows = dict.fromkeys(table_rows(output))
    name = re.compile(r"\w+( \(\w+\.c\))?")
    return [(name.match(row[-1])[0], *row[:2]) for row in rows if row[-1][0] != "↳"]


def test_check(case):
    asked = ("check", "--base", *RUNS[:4], "--head", *RUNS[4:])
    verdict = profdata.check(RUNS[:4], RUNS[4:])
    for output in [*printed(*asked, status=1), str(verdict), verdict.markdown()]:
        assert printed_steps(output) == steps_of(case)
    found = json.loads(run(*asked, "--json", status=1))
    assert found["passed"] is verdict.passed is False
    for regressions in [found["regressions"], verdict.regressions]:
        assert [(label_of(it), it["base"], it["head"]) for it in regressions] == steps_of(case)


def test_history(case):
    asked, history = ("history", *RUNS, "--by", "commit"), profdata.history(RUNS, "commit")
    for output in [*printed(*asked), str(history), history.markdown()]:
        assert printed_steps(output) == steps_of(case)
    for changes in [json.loads(run(*asked, "--json"))["changes"], history.changes]:
        assert [(label_of(it), it["base"], it["head"]) for it in changes] == steps_of(case)
        assert {change["at"] for change in changes} == {"4"}

    page = Page(run(*asked, "--html", "-"))
    assert [
        (it["text"].split()[0], *(int(figure.split()[0]) for figure in it["figures"][:2]))
        for it in page.changes
    ] == [(name.split()[0], *values) for name, *values in steps_of(case)]
    assert {change["values"][1] for change in page.changes} == {"4"}


def test_blame(case):
    page = Page(run("render", *RUNS, "--html", "-"))
    for name in ["walk", case.cause]:
        _, inclusive = case.rows[name]
        expected = dict(zip(RUNS, [inclusive] * 4 + [inclusive + 100] * 4, strict=True))
        blame = profdata.blame(name, RUNS)
        for output in [*printed("blame", name, *RUNS), str(blame), blame.markdown()]:
            assert {row[1].split()[0]: row[0] for row in table_rows(output)} == expected
        for runs in [json.loads(run("blame", name, *RUNS, "--json"))["runs"], blame.runs]:
            assert {each["source"]: each["value"] for each in runs} == expected
        assert page.series(name) == list(expected.values())
