"""Checks that the reader written from format.md agrees with `profdata show`."""

import json
import os
import struct
import subprocess
import zlib
from collections import Counter, defaultdict
from fractions import Fraction
from pathlib import Path

import pytest
import reader
import zstandard

ROOT = Path(__file__).resolve().parents[2]
BINARY = os.environ.get("PROFDATA_BINARY", ROOT / "target/debug/profdata")
GOLDEN = ROOT / "testdata/golden/v1"
SAMPLES = sorted((ROOT / "testdata/samples").iterdir())
NEWER = [GOLDEN.parent / f"v2/{name}.bin" for name in ("all-modes", "blocks", "columns")]
FILES = [*sorted(GOLDEN.iterdir()), *NEWER, *SAMPLES]
RULES = {"sum": sum, "max": max, "min": min}
# `show` names these scales as units, and prints other values in the base unit.
TIME_SCALES = {"milliseconds": 3, "microseconds": 6, "nanoseconds": 9}
KINDS = ("lines", "functions", "branches", "statements")


def show(path, *options):
    output = subprocess.check_output([BINARY, "show", "--json", *options, path])
    return json.loads(output, parse_float=Fraction)


class Merged:
    """The merge of some runs of one mode, in the units of a shown profile."""

    def __init__(self, runs, shown):
        self.mode = shown["mode"]
        self.rules = {metric.name: metric.rule for run in runs for metric in run.metrics}
        units = {m["name"]: 10 ** TIME_SCALES.get(m["unit"], 0) for m in shown["metrics"]}
        parts = defaultdict(list)
        for run in runs:
            factors = {m.name: Fraction(units[m.name], 10**m.scale) for m in run.metrics}
            for key, values in run.rows:
                parts[key].append({name: value * factors[name] for name, value in values.items()})
        self.rows = {key: self.combine(rows) for key, rows in parts.items()}
        if self.mode == "coverage":
            for key, values in self.rows.items():
                self.rows[key] = {name: min(value, 2**64 - 1) for name, value in values.items()}

    def combine(self, rows):
        return {
            name: RULES[rule]([row[name] for row in rows if name in row] or [0])
            for name, rule in self.rules.items()
        }

    def totals(self):
        rows = list(self.rows.values())
        if self.mode.startswith("heap-summary"):
            rows = [values for key, values in self.rows.items() if key[0]] or rows
        return self.combine(rows)

    def shown_rows(self):
        if self.mode in reader.TREE_MODES:
            return self.functions()
        if self.mode == "coverage":
            return self.files()
        # `show` leaves out a key's trailing absent parts.
        return [
            {"key": list(key[: 2 if key[1] else 1 if key[0] else 0]), "values": values}
            for key, values in self.rows.items()
        ]

    def functions(self):
        own, inclusive = defaultdict(list), defaultdict(list)
        for stack, values in self.rows.items():
            if stack.frames:
                own[stack.frames[-1].name].append(values)
            for name in {frame.name for frame in stack.frames}:
                inclusive[name].append(values)
        return [
            {"key": [name], "values": self.combine(own[name]), "inclusive": self.combine(rows)}
            for name, rows in inclusive.items()
        ]

    def files(self):
        files = defaultdict(dict)
        for item, values in self.rows.items():
            files[item.path][item] = values
        return [
            {"key": [path], "values": self.combine(rows.values()), "coverage": found_and_hit(rows)}
            for path, rows in files.items()
        ]


def found_and_hit(rows):
    counts = {kind: Counter() for kind in KINDS}
    for item, values in rows.items():
        (count,) = values.values()
        if item.kind == "line":
            counts["lines"][item.path, item.line] += count
        elif item.kind in ("function", "function lines"):
            # The files that are tested have no two functions of one name.
            counts["functions"][item.path, item.name] += count
        elif item.kind == "branch":
            counts["branches"][item._replace(evaluated=True)] += count
        elif item.kind == "span":
            for statement in range(item.statements):
                counts["statements"][item, statement] += count
            if item.covers_lines:
                # A sum is above 0 exactly when the highest count is.
                for line in range(item.line, item.end_line + 1):
                    counts["lines"][item.path, line] += count
    return {
        kind: {"found": len(found), "hit": sum(count > 0 for count in found.values())}
        for kind, found in counts.items()
    }


def own_totals(run, shown):
    """A run of counters lacks those that only other runs have."""
    present = {name for _, values in run.rows for name in values}
    totals = Merged([run], shown).totals()
    return {name: total for name, total in totals.items() if name in present}


def by_key(rows):
    return sorted(rows, key=lambda row: row["key"])


def assert_agrees(path):
    all_runs = reader.read(path.read_bytes())
    profiles = show(path, "--group-by", "name")["profiles"]
    assert sorted(shown["mode"] for shown in profiles) == sorted({run.mode for run in all_runs})
    for shown in profiles:
        runs = [run for run in all_runs if run.mode == shown["mode"]]
        merged = Merged(runs, shown)
        assert sum(run.metadata.runs for run in runs) == shown["runs"]
        assert merged.rules == {m["name"]: m["rule"] for m in shown["metrics"]}
        assert merged.totals() == {m["name"]: m["total"] for m in shown["metrics"]}
        places = {"file", "start_line", "module"}
        numbers = [{key: row[key] for key in row.keys() - places} for row in shown["rows"]]
        assert by_key(merged.shown_rows()) == by_key(numbers)
        if merged.mode == "coverage":
            assert found_and_hit(merged.rows) == shown["coverage"]


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_numbers_agree(path):
    assert_agrees(path)


def test_joined_files_agree(tmp_path):
    path = tmp_path / "joined.bin"
    path.write_bytes(b"".join(file.read_bytes() for file in SAMPLES))
    assert_agrees(path)


@pytest.mark.parametrize("name", ["pack", "edges", "estimates", "listings", "sources"])
def test_both_versions_hold_the_same_runs(name):
    def runs(path):
        return [(run.mode, run.metadata, dict(run.rows)) for run in reader.read(path.read_bytes())]

    [old] = GOLDEN.parent.glob("v1/pack.bin" if name == "pack" else f"v1-{name}/*")
    assert runs(GOLDEN.parent / f"v2/{name}.bin") == runs(old)


def test_runs_of_a_pack_agree():
    path = GOLDEN / "pack.bin"
    shown = show(path, "--runs")
    profiles = {profile["mode"]: profile for profile in shown["profiles"]}
    assert shown["runs"] == [
        {
            "mode": run.mode,
            "source": run.source,
            "labels": run.metadata.labels,
            "runs": run.metadata.runs,
            "totals": own_totals(run, profiles[run.mode]),
        }
        for run in reader.read(path.read_bytes())
    ]


def test_damage_is_refused():
    contents = (GOLDEN / "pack.bin").read_bytes()
    for offset in range(len(contents)):
        flipped = bytearray(contents)
        flipped[offset] ^= 1
        for damaged in (bytes(flipped), contents[:offset]):
            with pytest.raises(reader.FormatError):
                reader.read(damaged)


def padded_record(length):
    """The `none` example as 216 stored bytes in three frames, which decompress to `length`."""
    example = (GOLDEN / "none.bin").read_bytes()
    body = example[reader.HEADER.size :]
    filler = length - len(body) - 5
    unknown_section = struct.pack("<B?BH", 200, False, 251, filler) + bytes(filler)
    stored = zstandard.compress(unknown_section) + zstandard.compress(body)
    padding = 216 - len(stored) - 8
    stored += struct.pack("<II", 0x184D2A50, padding) + bytes(padding)
    fields = (reader.MAGIC, 1, 0, 1, 0, 1, len(stored), length, zlib.crc32(stored), 0)
    header = reader.HEADER.pack(*fields)[:-4]
    return header + struct.pack("<I", zlib.crc32(header)) + stored


def test_padded_body_at_the_expansion_limit_is_read(tmp_path):
    path = tmp_path / "padded.bin"
    path.write_bytes(padded_record(32 * (40 + 216)))
    assert_agrees(path)


def test_body_beyond_the_expansion_limit_is_refused():
    with pytest.raises(reader.FormatError, match="expands too much"):
        reader.read(padded_record(32 * (40 + 216) + 1))


def test_estimates_are_of_single_runs():
    runs = reader.read((ROOT / "testdata/golden/v1-estimates/pack.bin").read_bytes())
    assert [run.has_estimated_paths for run in runs] == [False, True]


def test_edges_state_inclusive_values():
    run = reader.read((ROOT / "testdata/golden/v1-edges/pack.bin").read_bytes())[0]
    stated = {
        (key.caller and key.caller.name, key.callee.name): values["time"]
        for key, values in run.rows
        if isinstance(key, reader.Edge) and key.callee
    }
    assert (stated[None, "term"], stated["factor", "expression"]) == (23_901_959, 23_899_916)


def test_a_listing_gives_a_run_the_rows_that_it_did_not_reach():
    runs = reader.read((ROOT / "testdata/golden/v1-listings/pack.bin").read_bytes())
    lines = [
        {key.line: row["count"] for key, row in run.rows if key.kind == "line"} for run in runs
    ]
    assert [(each[13], each[18]) for each in lines] == [(0, 3), (0, 1)]
