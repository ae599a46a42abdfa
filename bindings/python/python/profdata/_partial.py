"""Merges of part of the inputs, as Spark's executors make and combine them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from . import _native
from ._load import Options, native_options
from .errors import InputError, NothingSelectedError

File = str | tuple[str, bytes]
"""A path, or a name and its content."""

BATCH_BYTES = 64 << 20
BATCH_FILES = 10_000


@dataclass
class Partial:
    """A merge so far. It depends on its files alone, so a retried task makes the same one."""

    merged: tuple[str, bytes] | None = None
    """Named after its first file, for messages."""
    skipped: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    any_unselected: bool = False
    """Whether some sound files had nothing with the labels that were asked for."""

    def __add__(self, other: Partial) -> Partial:
        merged = self.merged or other.merged
        if self.merged and other.merged:
            both, _ = _native.load([self.merged, other.merged], native_options({"threads": 1}))
            merged = self.merged[0], both.export("native")[0]
        skipped, doubts = self.skipped + other.skipped, self.doubts + other.doubts
        return Partial(merged, skipped, doubts, self.any_unselected or other.any_unselected)


def reading(options: Options) -> dict[str, str]:
    """Spark gives a task one core."""
    return native_options({**options, "threads": 1})


def merge_batch(files: list[File], options: Options, where: Sequence[str] = ()) -> Partial:
    """Shaping waits for the end, since it must be done only once."""
    try:
        merged, (skipped, doubts) = _native.load_part(files, reading(options), where)
    except (InputError, NothingSelectedError) as error:
        # Other batches may have what this one lacks. Halving finds each bad file in it.
        if not options.get("keep_going"):
            if isinstance(error, InputError):
                raise
            return Partial(any_unselected=True)
        if len(files) > 1:
            half = len(files) // 2
            first, second = files[:half], files[half:]
            return merge_batch(first, options, where) + merge_batch(second, options, where)
        if isinstance(error, InputError):
            return Partial(skipped=[str(error)])
        return Partial(any_unselected=True)
    name = files[0] if isinstance(files[0], str) else files[0][0]
    return Partial((name, merged.export("native")[0]), skipped, doubts)


def merge_groups(
    files: Iterable[tuple[str, File]], options: Options, label: str | None = None
) -> dict[str, Partial]:
    """Merges the files of each key, holding one batch of them at a time.

    With `label`, a key is a value of that label, and only what has it is merged.
    """
    partials: dict[str, Partial] = {}
    waiting: dict[str, list[File]] = {}
    size = count = 0

    def flush() -> None:
        while waiting:
            key, batch = waiting.popitem()
            where = [] if label is None else [f"{label}={key}"]
            partials[key] = partials.get(key, Partial()) + merge_batch(batch, options, where)

    for key, file in files:
        waiting.setdefault(key, []).append(file)
        size, count = size + (0 if isinstance(file, str) else len(file[1])), count + 1
        if size > BATCH_BYTES or count > BATCH_FILES:
            flush()
            size = count = 0
    flush()
    return partials
