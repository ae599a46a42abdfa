from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from . import _native
from ._load import Inputs, Options, Where, merge, native_inputs, native_options, take_kind, warn
from ._profile import (
    SHOWN_ROWS,
    Columns,
    Patch,
    Profile,
    exact_json,
    in_frame,
    key_columns,
    native_patch,
    place_columns,
    uniform,
)
from .errors import DifferentMetricsError, UsageError

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Diff:
    """What changed between two sides, as `profdata diff` gives it."""

    def __init__(
        self,
        base: Profile,
        head: Profile,
        normalize: bool = False,
        group_by: str | None = None,
        patch: Patch | None = None,
    ) -> None:
        self._group_by, self._patch = group_by, patch
        self._parsed = None if patch is None else native_patch(patch)
        self._base, self._head, self._normalize = base, head, normalize
        self._text = self._report("text", SHOWN_ROWS)

    def _report(self, kind: str, top: int | None = None) -> str:
        return self._base._native.diff(
            self._head._native, (self._normalize, self._parsed), kind, top, self._group_by
        )

    def __getitem__(self, mode: str) -> Diff:
        patch = self._patch if mode == "coverage" else None
        return Diff(self._base[mode], self._head[mode], self._normalize, self._group_by, patch)

    def to_dict(self) -> dict[str, Any]:
        """One mode as `profdata diff --json` gives it."""
        [shown] = exact_json(self[self._base.mode]._report("json"))["profiles"]
        return dict(shown)

    def columns(self) -> Columns:
        """The rows, largest change first, for pandas or polars."""
        shown = self.to_dict()
        sides = ("base", "head", "delta")
        places = place_columns(shown) if self._group_by else {}
        return (
            key_columns(shown)
            | places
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
        return self._report("html")

    def __str__(self) -> str:
        return self._text

    def _repr_html_(self) -> str:
        return in_frame(self.html())


class Findings:
    """An answer as data, text and Markdown."""

    def __init__(self, found: dict[str, Any], text: str, markdown: str) -> None:
        self.notes: list[str] = found.get("notes", [])
        self._text, self._markdown = text, markdown

    def markdown(self) -> str:
        """A summary for a pull request."""
        return self._markdown

    def __str__(self) -> str:
        return self._text

    _repr_markdown_ = markdown


class Verdict(Findings):
    """What `profdata check` finds. It is true if the check passed."""

    def __init__(self, found: dict[str, Any], text: str, markdown: str) -> None:
        super().__init__(found, text, markdown)
        self.passed: bool = found["passed"]
        self.regressions: list[dict[str, Any]] = found["regressions"]
        """This, `improvements` and `moved` are as `profdata check --json` gives them."""
        self.improvements: list[dict[str, Any]] = found["improvements"]
        self.moved: list[dict[str, Any]] = found["moved"]
        self.minimum: dict[str, Any] | None = found.get("minimum")
        """With `min`: what was found and hit, and what each file missed."""

    def __bool__(self) -> bool:
        return self.passed


class History(Findings):
    """What `profdata history` finds."""

    def __init__(self, found: dict[str, Any], text: str, markdown: str) -> None:
        super().__init__(found, text, markdown)
        self.changes: list[dict[str, Any]] = found["changes"]
        """As `profdata history --json` gives them."""


def _conditions(where: Where | None) -> list[str]:
    def listed(texts: str | Sequence[str]) -> list[str]:
        return [texts] if isinstance(texts, str) else list(texts)

    if isinstance(where, Mapping):
        return [f"{key}={value}" for key, values in where.items() for value in listed(values)]
    return listed(where or [])


def _of_side(options: Options, where: Where | None) -> Options:
    """A side's own values of a label take the place of those for both sides."""
    if not (own := _conditions(where)):
        return options
    combined = json.loads(_native.with_conditions(native_options(options), own))
    return {**options, "where": combined["where"]}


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
        "better": [better] if isinstance(better, str) else list(better),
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
    **options: Unpack[Options],
) -> Diff:
    """Base, head and change for each row or function. Coverage follows the lines of `patch`."""
    before = merge(base, **_of_side(options, base_where))
    return Diff(before, merge(head, **_of_side(options, head_where)), normalize, group_by, patch)


def check(
    base: Inputs | None = None,
    head: Inputs | None = None,
    *,
    min: float | None = None,
    patch: Patch | None = None,
    allow_empty: bool = False,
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
    if head is None or (base is None and min is None):
        raise UsageError("a check needs a head, and a base or a minimum")
    gating: dict[str, object] = {
        "min": min,
        "kind": None if min is None else take_kind(options),
        "patch": None if patch is None else native_patch(patch),
        "allow_empty": bool(allow_empty),
    }
    if base is None:
        merged = merge(head, **_of_side(options, head_where))
        found, text, markdown = _native.gate(merged._native, gating)
        return Verdict(json.loads(found), text, markdown)

    inputs = [(native_inputs(base), base_where), (native_inputs(head), head_where)]
    judging = _judging(threshold, floor, normalize, better, group_by)

    def compare() -> tuple[list[str], tuple[list[str], list[str]]]:
        sides = [(side, native_options(_of_side(options, where))) for side, where in inputs]
        return _native.check(sides, judging, gating)

    try:
        (found, text, markdown), remarks = compare()
    except DifferentMetricsError:
        # `branches` is also a CPU's counter, so it is a kind of coverage only if no input has it.
        if options.get("metric") not in ("lines", "functions", "branches", "statements"):
            raise
        gating["kind"] = take_kind(options)
        (found, text, markdown), remarks = compare()
    warn(*remarks)
    return Verdict(json.loads(found), text, markdown)


def history(
    inputs: Inputs,
    by: str,
    *,
    threshold: float | None = None,
    floor: float | None = None,
    normalize: bool = False,
    better: str | Sequence[str] = (),
    group_by: str | None = None,
    **options: Unpack[Options],
) -> History:
    """Where the total or a function changed level, over the values of the run label `by`."""
    judging = _judging(threshold, floor, normalize, better, group_by)
    (found, text, markdown), remarks = _native.history(
        native_inputs(inputs), native_options(options), by, judging
    )
    warn(*remarks)
    return History(json.loads(found), text, markdown)
