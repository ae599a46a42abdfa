from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ._compare import Findings, ask, folder
from ._load import Inputs, Options
from ._profile import Patch, Path, job

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Missed(Findings):
    """What `profdata show --missed` lists."""

    coverage: dict[str, dict[str, int]]
    files: list[dict[str, Any]]


class Runs(Findings):
    """What `profdata blame` or `profdata select` finds."""

    runs: list[dict[str, Any]]
    """Each with its `source` and `labels`."""
    groups: Sequence[dict[str, Any]] = ()
    """For `blame` with `by`: the mean for each value of the label."""


def missed(
    inputs: Inputs,
    *,
    patch: Patch | None = None,
    source: Path | None = None,
    **options: Unpack[Options],
) -> Missed:
    """The missed lines and partly taken branches, in all or in the lines that `patch` adds."""
    request = {"missed": True, "source": [] if source is None else [folder(source)]}
    return Missed(ask(job("show", request, patch), None, inputs, options))


def blame(
    name: str,
    inputs: Inputs,
    *,
    by: str | None = None,
    group_by: str | None = None,
    source: Path | None = None,
    **options: Unpack[Options],
) -> Runs:
    """The runs by what they put into a function or row, or those that reached `FILE:LINE`."""
    request = {"name": name, "by": by, "group_by": group_by, "source": folder(source)}
    return Runs(ask(job("blame", request), None, inputs, options))


def select(
    inputs: Inputs,
    *,
    patch: Patch | None = None,
    source: Path | None = None,
    **options: Unpack[Options],
) -> Runs:
    """Few runs that cover what all do, or every run that reaches what `patch` changes."""
    return Runs(ask(job("select", {"source": folder(source)}, patch), None, inputs, options))
