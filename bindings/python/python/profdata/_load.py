from __future__ import annotations

import json
import warnings
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike, fspath
from typing import TYPE_CHECKING, SupportsIndex, TypedDict

from . import _native
from ._profile import Path, Profile
from .errors import InputWarning, OptionError

if TYPE_CHECKING:
    from typing_extensions import Unpack

Input = str | PathLike[str] | bytes | bytearray | tuple[str, bytes] | Profile
"""A file, folder or `@list`; a file's content, alone or after its name; or a profile."""
Inputs = Input | Iterable[Input]
Where = str | Sequence[str] | Mapping[str, str | Sequence[str]]


class Options(TypedDict, total=False):
    """The command's options, for type checkers. `format` is its `--from`."""

    format: str
    mode: str
    metric: str | Sequence[str]
    where: Where
    binary: str | PathLike[str] | Sequence[str | PathLike[str]]
    keep_going: bool
    threads: int
    demangle: bool
    rename: str | Sequence[str] | Mapping[str, str]
    map_path: str | Sequence[str] | Mapping[str, str]
    focus: str | Sequence[str]
    ignore: str | Sequence[str]
    hide: str | Sequence[str]
    invert: bool
    split: str | Sequence[str]


DEFAULTS = json.loads(_native.default_options())


def native_options(options: Mapping[str, object]) -> dict[str, str]:
    """Each value as JSON. The library alone knows the options and what they mean."""

    def plain(value: object) -> object:
        match value:
            case PathLike():
                return fspath(value)
            case Mapping():
                return dict(value)
            case Iterable():
                return list(value)
            case SupportsIndex():
                return int(value)
        raise OptionError(f"no option takes a {type(value).__name__}")

    return {
        name: json.dumps(bool(value) if DEFAULTS.get(name) is False else value, default=plain)
        for name, value in options.items()
        if value is not None or name not in DEFAULTS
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


def write(profile: Profile, path: Path, format: str = "native", *, force: bool = False) -> None:
    """The same as `Profile.write`."""
    profile.write(path, format, force=force)


def convert(inputs: Inputs, to: str, **options: Unpack[Options]) -> bytes:
    """The merge of the inputs in the format `to`."""
    return merge(inputs, **options).to_bytes(to)
