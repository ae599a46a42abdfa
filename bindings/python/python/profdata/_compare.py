from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from os import fspath
from typing import TYPE_CHECKING, Any

from . import _native
from ._load import Inputs, Options, Where, native_inputs, native_options, warn
from ._profile import (
    SHOWN_ROWS,
    Columns,
    Patch,
    Path,
    Profile,
    exact_json,
    in_frame,
    job,
    key_columns,
    place_columns,
    uniform,
)
from .errors import UsageError

if TYPE_CHECKING:
    from typing_extensions import Unpack

Sides = tuple[_native.Profiles | None, _native.Profiles]


def folder(source: Path | None) -> str | None:
    return None if source is None else fspath(source)


def load(asked: _native.Job, base: Inputs | None, head: Inputs, options: Options) -> Sides:
    before = None if base is None else native_inputs(base)
    first, second, remarks = asked.load(before, native_inputs(head), native_options(options))
    warn(*remarks)
    return first, second


def ask(asked: _native.Job, base: Inputs | None, head: Inputs, options: Options) -> list[str]:
    """The answer as JSON, text and Markdown."""
    return asked.answer(load(asked, base, head, options), ["json", "text", "markdown"], None)


class Diff:
    """What changed between two sides, as `profdata diff` gives it."""

    def __init__(self, sides: Sides, request: Mapping[str, object], patch: Patch | None) -> None:
        self._sides, self._request, self._patch = sides, request, patch
        self._job = job("diff", request, patch)
        self._text = self._report("text", SHOWN_ROWS)

    def _report(self, form: str, top: int | None = None) -> str:
        return self._job.answer(self._sides, [form], top)[0]

    def __getitem__(self, mode: str) -> Diff:
        base, head = self._sides
        sides = base and Profile(base)[mode]._native, Profile(head)[mode]._native
        return Diff(sides, self._request, self._patch if mode == "coverage" else None)

    def to_dict(self) -> dict[str, Any]:
        """One mode as `profdata diff --json` gives it."""
        [shown] = exact_json(self[Profile(self._sides[1]).mode]._report("json"))["profiles"]
        return dict(shown)

    def columns(self) -> Columns:
        """The rows, largest change first, for pandas or polars."""
        shown = self.to_dict()
        sides = ("base", "head", "delta")
        return (
            key_columns(shown)
            | place_columns(shown)
            | {side: uniform([row[side] for row in shown["rows"]]) for side in sides}
        )

    def flame_graph(self) -> str:
        """An SVG in which orange frames grew and blue ones shrank."""
        return self._report("flame")

    def markdown(self) -> str:
        """A summary for a pull request."""
        return self._report("markdown", SHOWN_ROWS)

    def html(self) -> str:
        """A self-contained page."""
        return self._report("page")

    def __str__(self) -> str:
        return self._text

    def _repr_html_(self) -> str:
        return in_frame(self.html())


class Findings:
    """An answer as text and Markdown, whose attributes are the keys of the command's JSON."""

    notes: list[str]

    def __init__(self, forms: list[str]) -> None:
        found, self._text, self._markdown = forms
        vars(self).update({"notes": [], **json.loads(found)})

    def markdown(self) -> str:
        """A summary for a pull request."""
        return self._markdown

    def __str__(self) -> str:
        return self._text

    _repr_markdown_ = markdown


class Verdict(Findings):
    """What `profdata check` finds. It is true if the check passed."""

    passed: bool
    verdict: str
    """`passed`, `failed` or `inconclusive`."""
    runs_needed: int | None = None
    """If it is inconclusive: about how many runs on each side would settle it."""
    regressions: list[dict[str, Any]]
    improvements: list[dict[str, Any]]
    moved: list[dict[str, Any]]
    minimum: dict[str, Any] | None = None
    """With `min`: what was found and hit, and what each file missed."""

    def __bool__(self) -> bool:
        return self.passed


class History(Findings):
    """What `profdata history` finds."""

    changes: list[dict[str, Any]]


def _listed(texts: str | Sequence[str]) -> list[str]:
    return [texts] if isinstance(texts, str) else list(texts)


def _sides(base: Where | None, head: Where | None) -> dict[str, list[str]]:
    def conditions(where: Where | None) -> list[str]:
        if isinstance(where, Mapping):
            return [f"{key}={value}" for key, values in where.items() for value in _listed(values)]
        return _listed(where or [])

    return {"base_where": conditions(base), "head_where": conditions(head)}


def _judging(
    threshold: float | None,
    floor: float | None,
    normalize: bool,
    better: str | Sequence[str],
    group_by: str | None,
) -> dict[str, object]:
    return {
        "threshold": threshold,
        "floor": floor,
        "normalize": bool(normalize),
        "better": _listed(better),
        "group_by": group_by,
    }


def diff(
    base: Inputs,
    head: Inputs,
    *,
    normalize: bool = False,
    group_by: str | None = None,
    base_where: Where | None = None,
    head_where: Where | None = None,
    patch: Patch | None = None,
    source: Path | None = None,
    **options: Unpack[Options],
) -> Diff:
    """Base, head and change for each row or function. Coverage follows the lines of `patch`."""
    sides = _sides(base_where, head_where)
    request = {"sides": sides, "normalize": bool(normalize), "group_by": group_by}
    request["source"] = folder(source)
    return Diff(load(job("diff", request), base, head, options), request, patch)


def check(
    base: Inputs | None = None,
    head: Inputs | None = None,
    *,
    min: float | None = None,
    patch: Patch | None = None,
    allow_empty: bool = False,
    source: Path | None = None,
    detect: float | None = None,
    threshold: float | None = None,
    floor: float | None = None,
    normalize: bool = False,
    better: str | Sequence[str] = (),
    group_by: str | None = None,
    base_where: Where | None = None,
    head_where: Where | None = None,
    **options: Unpack[Options],
) -> Verdict:
    """Tests for regressions, with each input as one run. The default threshold is 0.05.

    `min` is the least coverage that passes, from 0 to 1, and needs no base. With `patch` it
    applies to the added lines.
    """
    if head is None:
        raise UsageError("a check needs a head, and a base or a minimum")
    request = {
        "min": min,
        "allow_empty": bool(allow_empty),
        "detect": detect,
        "source": folder(source),
        "sides": _sides(base_where, head_where),
        "judging": _judging(threshold, floor, normalize, better, group_by),
    }
    return Verdict(ask(job("check", request, patch), base, head, options))


def history(
    inputs: Inputs,
    by: str,
    *,
    source: Path | None = None,
    threshold: float | None = None,
    floor: float | None = None,
    normalize: bool = False,
    better: str | Sequence[str] = (),
    group_by: str | None = None,
    **options: Unpack[Options],
) -> History:
    """Where the total or a function changed level, over the values of the run label `by`."""
    request = {
        "by": by,
        "source": folder(source),
        "judging": _judging(threshold, floor, normalize, better, group_by),
    }
    return History(ask(job("history", request), None, inputs, options))
