"""Builders. They gather rows, which `build` checks and adds up."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from . import _native
from ._profile import Profile


class Metric(NamedTuple):
    """One measured quantity: a column of a profile, or one counter."""

    name: str
    unit: str = "count"
    rule: Literal["sum", "max", "min"] = "sum"
    group: str = ""


class _RowBuilder:
    def __init__(self, mode: str, metrics: Sequence[Metric] | None = None) -> None:
        """Without `metrics`, the mode has its standard ones."""
        self._mode, self._metrics = mode, metrics
        self._rows: list[tuple[list[str], list[int]]] = []

    def add(self, key: str | Iterable[str], values: int | Iterable[int]) -> None:
        """Adds one value for each metric to a table's row, or to a stack given outermost first."""
        parts = [key] if isinstance(key, str) else list(key)
        self._rows.append((parts, list(values) if isinstance(values, Iterable) else [values]))

    def build(self) -> Profile:
        """A profile of one run."""
        is_tree = isinstance(self, CallTreeBuilder)
        return Profile(_native.rows(is_tree, self._mode, self._metrics, self._rows))


class TableBuilder(_RowBuilder):
    """Builds a table mode, such as `bytecode`."""


class CallTreeBuilder(_RowBuilder):
    """Builds a call tree mode, such as `time-flame`."""


class CountersBuilder:
    """Builds the `counters` mode."""

    def __init__(self) -> None:
        self._values: list[tuple[Metric, int]] = []
        self._ratios: list[tuple[str, Sequence[str], Sequence[str], bool]] = []

    def add(self, counter: str | Metric, value: int) -> None:
        """Adds to a counter by its rule. A bare name is a count."""
        self._values.append((Metric(counter) if isinstance(counter, str) else counter, value))

    def add_ratio(
        self, name: str, numerator: Sequence[str], denominator: Sequence[str], percent: bool = False
    ) -> None:
        """Declares one sum of counters over another."""
        self._ratios.append((name, numerator, denominator, percent))

    def build(self) -> Profile:
        """A profile of one run."""
        return Profile(_native.counters(self._values, self._ratios))


class CoverageBuilder:
    """Builds the `coverage` mode. Add what never ran too, with a count of 0."""

    def __init__(self) -> None:
        self._lines: list[tuple[str, int, int]] = []
        self._functions: list[tuple[str, str, int, int]] = []
        self._branches: list[tuple[str, int, str, str, int | None]] = []
        self._spans: list[tuple[str, tuple[int, int], tuple[int, int], int]] = []

    def add_line(self, file: str, line: int, count: int) -> None:
        """Adds to how often a line ran."""
        self._lines.append((file, line, count))

    def add_function(self, file: str, name: str, line: int, count: int) -> None:
        """Adds to how often the function that starts on `line` was called."""
        self._functions.append((file, name, line, count))

    def add_branch(self, file: str, line: int, block: str, branch: str, count: int | None) -> None:
        """A count of `None` says that the condition was never evaluated."""
        self._branches.append((file, line, block, branch, count))

    def add_span(self, file: str, start: tuple[int, int], end: tuple[int, int], count: int) -> None:
        """Adds a statement between two places, each a line and a column."""
        self._spans.append((file, start, end, count))

    def build(self) -> Profile:
        """A profile of one run."""
        return Profile(_native.coverage(self._lines, self._functions, self._branches, self._spans))
