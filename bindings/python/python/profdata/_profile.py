from __future__ import annotations

import html
import json
import warnings
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from os import PathLike, fspath
from typing import Any

from . import _native
from .errors import LossWarning, UsageError

Number = int | Decimal
Columns = dict[str, list[Any]]
Path = str | PathLike[str]
Patch = Path | bytes
"""A unified diff's file, or its content as bytes."""

SHOWN_ROWS = 20


def exact_json(text: str) -> Any:
    return json.loads(text, parse_float=Decimal)


def native_patch(patch: Patch) -> _native.Patch:
    return _native.Patch(("the given bytes", patch) if isinstance(patch, bytes) else patch)


def job(kind: str, request: Mapping[str, object], patch: Patch | None = None) -> _native.Job:
    """The request of the command `kind`. The library alone knows what it means."""
    return _native.Job(json.dumps({kind: request}), None if patch is None else native_patch(patch))


def key_columns(shown: Mapping[str, Any]) -> Columns:
    keys = [row["key"] for row in shown["rows"]]
    parts = enumerate(shown["key_columns"])
    return {name: [key[at] if at < len(key) else "" for key in keys] for at, name in parts}


def uniform(numbers: list[Number]) -> list[Any]:
    """A data frame's column has one type, so one fraction makes decimals of all."""
    return [Decimal(each) for each in numbers] if Decimal in map(type, numbers) else numbers


def in_frame(page: str) -> str:
    """A page for a notebook's cell, where its script cannot reach the notebook."""
    style = "width: 100%; height: 640px; border: 0"
    return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{html.escape(page)}"></iframe>'


def place_columns(shown: dict[str, Any]) -> Columns:
    """The parts of their place that some rows have, beside the key."""
    names = [
        it for it in ("file", "line", "start_line", "module") if it not in shown["key_columns"]
    ]
    columns = {name: [row.get(name) for row in shown["rows"]] for name in names}
    return {name: values for name, values in columns.items() if any(values)}


class Profile:
    """One run or a merge of many, with one or more modes. It never changes.

    What is about one mode, such as `columns`, needs `profile[mode]` if there are several.
    """

    def __init__(self, native: _native.Profiles, skipped: Sequence[str] = ()) -> None:
        self._native = native
        self.skipped = list(skipped)
        """Why each input that `keep_going` left out was bad."""

    @property
    def modes(self) -> list[str]:
        """The names of the modes that it holds."""
        return self._native.modes()

    @property
    def mode(self) -> str:
        """The name of its only mode."""
        if len(modes := self.modes) != 1:
            raise UsageError(f"choose one mode, as in profile[mode]: {', '.join(modes)}")
        return modes[0]

    def __getitem__(self, mode: str) -> Profile:
        selected = self._native.select(mode)
        if selected is None:
            raise KeyError(mode)
        return Profile(selected, self.skipped)

    def __contains__(self, mode: str) -> bool:
        return mode in self.modes

    def _ask(self, kind: str, form: str, top: int | None = None, **request: object) -> str:
        return job(kind, request).answer((None, self._native), [form], top)[0]

    def to_dict(self, top: int | None = None, *, group_by: str | None = None) -> dict[str, Any]:
        """One mode as `profdata show --json` gives it, with fractions as `Decimal`."""
        shown = self[self.mode]._ask("show", "json", top, group_by=group_by)
        return dict(exact_json(shown)["profiles"][0])

    @property
    def runs(self) -> int:
        """How many runs were merged into it."""
        return max(int(self[mode].to_dict(0)["runs"]) for mode in self.modes)

    @property
    def labels(self) -> dict[str, str]:
        """The labels that all the runs share."""
        return dict(self[self.modes[0]].to_dict(0)["labels"])

    @property
    def units(self) -> dict[str, str]:
        """The unit of each metric."""
        return {metric["name"]: metric["unit"] for metric in self.to_dict(0)["metrics"]}

    @property
    def totals(self) -> dict[str, Number]:
        """The total of each metric."""
        return {metric["name"]: metric["total"] for metric in self.to_dict(0)["metrics"]}

    def columns(self, *, group_by: str | None = None) -> Columns:
        """The rows, as `pandas.DataFrame` and `polars.DataFrame` take them.

        A call tree has a row for each function, and coverage one for each file.
        """
        shown = self.to_dict(group_by=group_by)
        rows, metrics = shown["rows"], shown["metrics"]
        if self.mode == "counters":
            return {
                "counter": [metric["name"] for metric in metrics],
                "group": [metric.get("group", "") for metric in metrics],
                "unit": [metric["unit"] for metric in metrics],
                "value": uniform([metric["total"] for metric in metrics]),
            }
        columns = key_columns(shown) | ({} if group_by == "name" else place_columns(shown))
        for kind in shown.get("coverage", ()):
            for figure in ("found", "hit"):
                columns[f"{kind}_{figure}"] = [row["coverage"][kind][figure] for row in rows]
        for name in (metric["name"] for metric in metrics if "coverage" not in shown):
            columns[name] = uniform([row["values"][name] for row in rows])
            if rows and "inclusive" in rows[0]:
                columns[f"inclusive_{name}"] = uniform([row["inclusive"][name] for row in rows])
        return columns

    def with_labels(self, labels: Mapping[str, str]) -> Profile:
        """A copy that has these labels too."""
        return Profile(self._native.labelled(dict(labels)), self.skipped)

    def limited_to(self, patch: Patch) -> Profile:
        """The coverage of the lines that a unified diff adds, as `--patch` gives it."""
        return Profile(self._native.limited(native_patch(patch)), self.skipped)

    def write(self, path: Path, format: str = "native", *, force: bool = False) -> None:
        """Replaces the file whole, or leaves it as it was.

        It takes `force` to replace a pack, or a profile in another format.
        """
        _warn_of(format, self._native.write(path, format, force))

    def to_bytes(self, format: str = "native") -> bytes:
        """The content of a file in this format."""
        content, losses = self._native.export(format)
        _warn_of(format, losses)
        return content

    def text(self, top: int | None = SHOWN_ROWS, *, group_by: str | None = None) -> str:
        """The table that `profdata show` prints."""
        return self._ask("show", "text", top, group_by=group_by)

    def csv(self, *, group_by: str | None = None) -> str:
        """One mode with a line for each row."""
        return self._ask("render", "csv", group_by=group_by)

    def flame_graph(self, *, group_by: str | None = None) -> str:
        """An SVG."""
        return self._ask("render", "flame", group_by=group_by)

    def html(self, source: Path | None = None, *, group_by: str | None = None) -> str:
        """A self-contained page, with the source files under the folder `source`."""
        folders = [] if source is None else [fspath(source)]
        return self._ask("render", "page", source=folders, group_by=group_by)

    def __str__(self) -> str:
        return self.text()

    def __repr__(self) -> str:
        return f"<profdata.Profile of {', '.join(self.modes)}>"

    def _repr_html_(self) -> str:
        return in_frame(self.html())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Profile) and self._native.equals(other._native)

    def __reduce__(self) -> tuple[Callable[..., Profile], tuple[bytes, list[str]]]:
        return _unpickle, (self.to_bytes(), self.skipped)


def _unpickle(content: bytes, skipped: list[str]) -> Profile:
    from ._load import read

    return Profile(read(content)._native, skipped)


def _warn_of(format: str, losses: list[str]) -> None:
    if losses:
        warnings.warn(f"the {format} output lacks {'; '.join(losses)}", LossWarning, stacklevel=3)
