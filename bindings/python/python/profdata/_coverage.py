from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any

from . import _native
from ._compare import Findings
from ._load import Inputs, Options, merge, native_inputs, native_options, take_kind, warn
from ._profile import Patch, native_patch

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Missed(Findings):
    """What `profdata show --missed` lists."""

    def __init__(self, found: dict[str, Any], text: str, markdown: str) -> None:
        super().__init__(found, text, markdown)
        self.coverage: dict[str, dict[str, int]] = found["coverage"]
        self.files: list[dict[str, Any]] = found["files"]
        """This and `coverage` are as `profdata show --missed --json` gives them."""


class Runs(Findings):
    """What `profdata blame` or `profdata select` finds."""

    def __init__(self, found: dict[str, Any], text: str, markdown: str) -> None:
        super().__init__(found, text, markdown)
        self.runs: list[dict[str, Any]] = found["runs"]
        """As the command's `--json` gives them, each with its `source` and `labels`."""
        self.groups: list[dict[str, Any]] = found.get("groups", [])
        """For `blame` with `by`: the mean for each value of the label."""


def missed(inputs: Inputs, *, patch: Patch | None = None, **options: Unpack[Options]) -> Missed:
    """The missed lines and partly taken branches, in all or in the lines that `patch` adds."""
    profile = merge(inputs, **options)
    if patch is not None:
        profile = profile.limited_to(patch)
    found, text, markdown = profile._native.missed()
    return Missed(json.loads(found), text, markdown)


def blame(name: str, inputs: Inputs, *, by: str | None = None, **options: Unpack[Options]) -> Runs:
    """The runs by what they put into a function or row, or those that reached `FILE:LINE`."""
    (found, text, markdown), remarks = _native.blame(
        name, native_inputs(inputs), native_options(options), by
    )
    warn(*remarks)
    return Runs(json.loads(found), text, markdown)


def select(inputs: Inputs, *, patch: Patch | None = None, **options: Unpack[Options]) -> Runs:
    """Few runs that cover what all do, or every run that reaches the lines that `patch` adds."""
    kind, parsed = take_kind(options), None if patch is None else native_patch(patch)
    (found, text, markdown), remarks = _native.select(
        native_inputs(inputs), native_options(options), kind, parsed
    )
    warn(*remarks)
    return Runs(json.loads(found), text, markdown)
