"""Merges that outgrow one machine. `docs/scale.md` is the guide.

`files` is a file, a folder, a glob or a list of them in any storage that Spark knows, or a
DataFrame with the columns `path` and `content`. A name that exists is never taken as a glob.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import product
from os import PathLike, fspath
from typing import TYPE_CHECKING, Any

from pyspark.sql import DataFrame, Row, SparkSession

from . import _native
from ._load import Options, native_options, warn
from ._partial import File, Partial, merge_batch, merge_groups, reading
from ._profile import Profile
from ._spark_files import LOCAL, file_of, find
from .errors import EmptyError, FormatError, InputError, NothingSelectedError, UsageError

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["merge", "merge_by", "read", "rows"]

Files = str | PathLike[str] | Sequence[str | PathLike[str]] | DataFrame

FAN_IN = 4
"""About how many partial merges meet at each step of the tree, the driver's included."""


def read(spark: SparkSession, files: Files, partitions: int | None = None) -> DataFrame:
    """The files as a DataFrame with the columns `path` and `content`."""
    if not isinstance(files, DataFrame):
        paths = [files] if isinstance(files, str | PathLike) else files
        files = find(spark, [fspath(path) for path in paths])
    return files if partitions is None else files.repartition(partitions)


def _finish(partial: Partial, options: Options) -> Profile | None:
    if partial.merged is None:
        return None
    native, (_, doubts) = _native.load_whole(partial.merged, native_options(options))
    partial.doubts += doubts
    return Profile(native, sorted(partial.skipped))


def merge(
    spark: SparkSession, files: Files, *, partitions: int | None = None, **options: Unpack[Options]
) -> Profile:
    """The merge of all the files: the same bytes as the command's, for any partitioning.

    A bad file fails the job with its name. With `keep_going` it is listed in `skipped`.
    """

    def merge_partition(rows: Iterable[Row]) -> list[Partial]:
        return [merge_groups((("", file_of(row)) for row in rows), options).get("", Partial())]

    _native.check_options(native_options(options))
    partials = read(spark, files, partitions).rdd.mapPartitions(merge_partition)
    count = partials.getNumPartitions()
    depth = max(2, math.ceil(math.log(max(count, 1), FAN_IN)))
    total = partials.treeReduce(operator.add, depth) if count else Partial()
    profile = _finish(total, options)
    warn(sorted(total.skipped), total.doubts)
    if profile is not None:
        return profile
    if total.any_unselected:
        raise NothingSelectedError(f"no run or sample is labelled {options['where']}")
    raise (
        FormatError(min(total.skipped))
        if total.skipped
        else EmptyError("there is nothing to merge")
    )


def merge_by(
    spark: SparkSession,
    files: Files,
    *,
    label: str | None = None,
    column: str | None = None,
    **options: Unpack[Options],
) -> DataFrame:
    """One merge for each value of a label, or of a column of `files`.

    The result has the columns `path` (that value), `content` (a profdata file) and `skipped`.
    Files with no value, and bad ones whose label is unknown, are under a null `path`.
    """
    if (label is None) == (column is None):
        raise UsageError("give either a label or a column")
    _native.check_options(native_options(options))

    def merge_partition(rows: Iterable[Row]) -> Iterator[tuple[str | None, Partial]]:
        unkeyed = Partial()

        def keyed() -> Iterator[tuple[str, File]]:
            for row in rows:
                file, keys = file_of(row), set()
                try:
                    if label is not None:
                        keys = _native.label_values([file], reading(options), label)
                    elif row[column] is not None:
                        keys = {str(row[column])}
                except NothingSelectedError:
                    continue
                except InputError as error:
                    if not options.get("keep_going"):
                        raise
                    unkeyed.skipped.append(str(error))
                    continue
                if not keys:
                    unkeyed.skipped.append(f"{row['path']} has no {label or column}")
                yield from ((key, file) for key in keys)

        yield from merge_groups(keyed(), options, label).items()
        if unkeyed.skipped:
            yield None, unkeyed

    def finish(group: tuple[str | None, Partial]) -> tuple[str | None, bytes | None, list[str]]:
        profile = _finish(group[1], options)
        return group[0], profile.to_bytes() if profile else None, sorted(group[1].skipped)

    groups = read(spark, files).rdd.mapPartitions(merge_partition).reduceByKey(operator.add)
    return spark.createDataFrame(
        groups.map(finish), "path string, content binary, skipped array<string>"
    )


def rows(spark: SparkSession, files: Files, **options: Unpack[Options]) -> DataFrame:
    """Each file's rows or functions for SQL, with a line for each metric.

    The columns are `path`, `mode`, `key`, `metric`, `unit`, `value`, `inclusive` and `skipped`,
    which is set only on the one line of a file that `keep_going` left out.
    """

    def lines(row: Row) -> Iterator[tuple[Any, ...]]:
        path, partial = row["path"], merge_batch([file_of(row)], options)
        yield from ((path, *[None] * 6, reason) for reason in partial.skipped)
        profile = _finish(partial, options)
        for shown in (profile[mode].to_dict() for mode in profile.modes) if profile else ():
            for each, metric in product(shown["rows"], shown["metrics"]):
                name, inclusive = metric["name"], each.get("inclusive")
                values = Decimal(each["values"][name]), inclusive and Decimal(inclusive[name])
                yield path, shown["mode"], each["key"], name, metric["unit"], *values, None

    _native.check_options(native_options(options))
    schema = (
        "path string, mode string, key array<string>, metric string, unit string, "
        "value decimal(38, 9), inclusive decimal(38, 9), skipped string"
    )
    readable = read(spark, files).where(f"content is not null or path like '{LOCAL}/%'")
    return spark.createDataFrame(readable.rdd.flatMap(lines), schema)
