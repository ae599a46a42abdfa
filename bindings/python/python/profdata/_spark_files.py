"""Finds the files that the command would read, as a DataFrame of their paths and content."""

from __future__ import annotations

import glob
import os
import re
from collections import Counter
from collections.abc import Sequence
from functools import reduce
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from pyspark.sql import DataFrame, Row, SparkSession

from . import _native
from ._partial import File
from .errors import EmptyError

SCHEMA = "path string, content binary"
LOCAL = "file:"
FILES_IN_A_TASK = 2_000
ADDRESS = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+:/")
WILDCARD = re.compile(r"[][{}*?\\]")


def find(spark: SparkSession, paths: Sequence[str]) -> DataFrame:
    """Hadoop cannot open every local name, so those are listed as the command lists them."""
    context: Any = spark.sparkContext
    settings = context._jsc.hadoopConfiguration()
    is_default_local = settings.get("fs.defaultFS").startswith(LOCAL)
    local, remote = [], []
    for path in paths:
        if path.startswith(LOCAL + "/"):
            local.append("/" + path.removeprefix(LOCAL).lstrip("/"))
        elif is_default_local and not ADDRESS.match(path):
            local.append(path)
        else:
            remote.append(_literal_if_it_exists(context._jvm, settings, path))

    # Spark reads a path once however often it is given, so each repeat is a read of its own.
    times = Counter(remote)
    repeats = range(max(times.values(), default=0))
    parts = [_stored(spark, [path for path in times if times[path] > at]) for at in repeats]
    if local:
        parts.append(_local(spark, local))
    if not parts:
        raise EmptyError("there is nothing to merge")
    return reduce(DataFrame.union, parts)


def file_of(row: Row) -> File:
    """A local file with no content could not be read: the loader tries it, and says why not."""
    path: str = row["path"]
    return path.removeprefix(LOCAL) if row["content"] is None else (path, bytes(row["content"]))


def _local(spark: SparkSession, arguments: list[str]) -> DataFrame:
    def matches(argument: str) -> list[str]:
        return [argument] if os.path.lexists(argument) else _globbed(argument) or [argument]

    def row(path: str) -> tuple[str, bytes | None]:
        try:
            return LOCAL + path, Path(path).read_bytes()
        except OSError:
            return LOCAL + path, None

    found = _native.expand([path for argument in arguments for path in matches(argument)])
    tasks = max(spark.sparkContext.defaultParallelism, len(found) // FILES_IN_A_TASK)
    paths = spark.sparkContext.parallelize([os.path.abspath(path) for path in found], tasks)
    return spark.createDataFrame(paths.map(row), SCHEMA)


def _globbed(pattern: str) -> list[str]:
    """Hadoop's patterns also have alternatives, as in `day{1,2}`."""
    group = re.search(r"\{([^{}]*)\}", pattern)
    if group is None:
        return sorted(glob.glob(pattern))
    before, after = pattern[: group.start()], pattern[group.end() :]
    return sorted(
        {path for each in group[1].split(",") for path in _globbed(before + each + after)}
    )


def _literal_if_it_exists(jvm: Any, settings: Any, path: str) -> str:
    if not WILDCARD.search(path):
        return path
    literal = jvm.org.apache.hadoop.fs.Path(path)
    exists = literal.getFileSystem(settings).exists(literal)
    return WILDCARD.sub(r"\\\g<0>", path) if exists else path


def _stored(spark: SparkSession, paths: list[str]) -> DataFrame:
    found = spark.read.format("binaryFile").option("recursiveFileLookup", "true").load(paths)
    files = found.select("path", "content")
    # Spark lists empty files and then leaves them out, which would hide a failed run.
    # The list stays in the JVM, unless some file is missing.
    if len(found._jdf.inputFiles()) == found.count():
        return files
    read = {_plain(row.path) for row in found.select("path").toLocalIterator()}
    empty = [(path, b"") for path in found.inputFiles() if _plain(path) not in read]
    return files.union(spark.createDataFrame(empty, SCHEMA))


def _plain(uri: str) -> str:
    """Spark spells a file's address in two ways."""
    return unquote(uri).replace(":///", ":/", 1)
