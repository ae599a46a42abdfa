from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from typing import TYPE_CHECKING, TypedDict

from . import _native
from ._profile import Path, Profile
from .errors import InputWarning

if TYPE_CHECKING:
    from typing_extensions import Unpack

Input = str | PathLike[str] | bytes | bytearray | tuple[str, bytes] | Profile
"""A file, folder or `@list`; a file's content, alone or after its name; or a profile."""
Inputs = Input | Iterable[Input]


class Options(TypedDict, total=False):
    """The command's options. `format` is its `--from`, and `threads` its `-j`."""

    format: str
    mode: str
    metric: str | Sequence[str]
    where: Mapping[str, str | Sequence[str]]
    keep_going: bool
    threads: int
    map_path: Mapping[str, str]
    focus: str
    hide: str
    invert: bool
    demangle: bool


def native_options(options: Options) -> dict[str, object]:
    if unknown := options.keys() - Options.__annotations__.keys():
        raise TypeError(f"unknown options: {', '.join(sorted(unknown))}")

    def listed(values: str | Sequence[str]) -> list[str]:
        return [values] if isinstance(values, str) else list(values)

    metric, where = options.get("metric", ()), options.get("where", {})
    return {
        **{name: options.get(name) for name in ("format", "mode", "threads", "focus", "hide")},
        **{name: bool(options.get(name)) for name in ("keep_going", "invert", "demangle")},
        "metric": metric.split(",") if isinstance(metric, str) else list(metric),
        "labels": [(key, value) for key, values in where.items() for value in listed(values)],
        "map_path": list(options.get("map_path", {}).items()),
    }


def native_inputs(inputs: Inputs) -> list[Path | tuple[str, bytes]]:
    def convert(number: int, each: Input) -> Path | tuple[str, bytes]:
        if isinstance(each, Profile):
            return f"profile {number}", each.to_bytes()
        return (f"input {number}", bytes(each)) if isinstance(each, bytes | bytearray) else each

    match inputs:
        case str() | PathLike() | bytes() | bytearray() | Profile():
            return [convert(1, inputs)]
        case (str() as name, bytes() as content) if isinstance(inputs, tuple):
            return [(name, content)]
    return [convert(number, each) for number, each in enumerate(inputs, 1)]


def warn(skipped: list[str], doubts: list[str]) -> None:
    for message in [*(f"skipped: {reason}" for reason in skipped), *doubts]:
        warnings.warn(message, InputWarning, stacklevel=3)


def merge(inputs: Inputs, **options: Unpack[Options]) -> Profile:
    """The exact merge of inputs in any format, read on all cores."""
    native, (skipped, doubts) = _native.load(native_inputs(inputs), native_options(options))
    warn(skipped, doubts)
    return Profile(native, skipped)


def read(input: Inputs, **options: Unpack[Options]) -> Profile:
    """A profile in any format, from a path or from bytes."""
    return merge(input, **options)


def write(profile: Profile, path: Path, format: str = "native") -> None:
    """The same as `Profile.write`."""
    profile.write(path, format)


def convert(inputs: Inputs, to: str, **options: Unpack[Options]) -> bytes:
    """The merge of the inputs in the format `to`."""
    return merge(inputs, **options).to_bytes(to)
