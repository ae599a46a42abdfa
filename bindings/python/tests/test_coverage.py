import pytest

import profdata
from profdata import errors

ONE = ("one", b"SF:/ci/src/a.c\nDA:1,1\nDA:2,0\nDA:3,0\nBRDA:1,0,0,1\nend_of_record\n")
TWO = ("two", b"SF:/ci/src/a.c\nDA:1,1\nDA:2,1\nDA:3,0\nBRDA:1,0,0,1\nend_of_record\n")
PATCH = b"--- a/src/a.c\n+++ b/src/a.c\n@@ -1,0 +2 @@\n+x\n"


def test_a_minimum_needs_no_base():
    verdict = profdata.check(head=[ONE, TWO], min=0.8)
    assert (verdict.passed, verdict.minimum["hit"], verdict.minimum["found"]) == (False, 2, 3)
    assert profdata.check(head=[ONE, TWO], min=1, patch=PATCH)
    assert profdata.check(head=ONE, min=1, metric="branches")
    assert profdata.check(TWO, ONE, metric="branches")
    assert not profdata.check(ONE, ONE, min=0.5)


def test_what_cannot_be_measured_raises():
    with pytest.raises(errors.FormatError, match="line 1"):
        profdata.check(head=ONE, min=0, patch=b"hello")
    with pytest.raises(errors.EmptyError):
        profdata.check(head=ONE, min=0, patch=b"")
    with pytest.raises(errors.UsageError):
        profdata.check(head=ONE, min=80)
    assert profdata.check(head=ONE, min=1, patch=b"", allow_empty=True)


def test_lines_and_the_runs_behind_them(tmp_path):
    (tmp_path / "change.diff").write_bytes(PATCH)
    assert profdata.missed(ONE).files[0]["missed"] == [[2, 3]]
    assert "`src/a.c: 2`" in profdata.missed(ONE, patch=tmp_path / "change.diff").markdown()
    assert profdata.read(ONE).limited_to(PATCH).columns()["lines_found"] == [1]
    assert profdata.diff(TWO, ONE, patch=PATCH).to_dict()["rows"][0]["no_longer_covered"] == [
        [3, 3]
    ]
    for found in (profdata.blame("a.c:2", [ONE, TWO]), profdata.select([ONE, TWO], metric="lines")):
        assert [run["source"] for run in found.runs] == ["two"]
