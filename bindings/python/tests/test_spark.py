import os
import subprocess
import sys
from pathlib import Path

import pytest
from pyspark import TaskContext
from pyspark.sql import SparkSession
from pyspark.sql import functions as sql

import profdata
import profdata.spark
from profdata import errors

FILES = 40
os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    settings = {
        "spark.ui.enabled": "false",
        "spark.driver.host": "127.0.0.1",
        "spark.task.maxFailures": "2",
        # Storage that is not local, as far as Spark can tell.
        "spark.hadoop.fs.viewfs.mounttable.store.link./all": f"file://{tmp_path_factory.getbasetemp()}",
    }
    session = (
        SparkSession.builder.master("local-cluster[2,1,1024]").config(map=settings).getOrCreate()
    )
    yield session
    session.stop()


@pytest.fixture
def runs(tmp_path):
    for number in range(FILES):
        folder = tmp_path / f"day {number % 2}"
        folder.mkdir(exist_ok=True)
        run = profdata.read(f"main;f{number % 7} {number}.5\nmain;shared 1\n".encode())
        run.with_labels({"host": "abc"[number % 3]}).write(folder / f"{number}.bin")
    return tmp_path


def by_command(*arguments):
    command = [Path(sys.executable).parent / "profdata", "merge", *arguments, "-o", "-"]
    return subprocess.run(command, capture_output=True, check=True).stdout


@pytest.mark.parametrize("partitions", [None, 1, 5, 23])
def test_any_partitioning_gives_the_commands_bytes(spark, runs, partitions):
    assert profdata.spark.merge(spark, runs, partitions=partitions).to_bytes() == by_command(runs)


def test_a_task_that_fails_once_counts_nothing_twice(spark, runs, tmp_path_factory):
    failed = tmp_path_factory.mktemp("failed")

    def fail_once(rows):
        yield from rows
        context = TaskContext.get()
        if context.attemptNumber() == 0:
            (failed / str(context.partitionId())).touch()
            raise RuntimeError("on purpose")

    files = profdata.spark.read(spark, runs, partitions=3)
    flaky = spark.createDataFrame(files.rdd.mapPartitions(fail_once), files.schema)
    assert profdata.spark.merge(spark, flaky).to_bytes() == by_command(runs)
    assert len(list(failed.iterdir())) == 3


def test_options_act_as_on_the_command_line(spark, runs):
    merged = profdata.spark.merge(spark, runs, partitions=20, where={"host": "b"}, invert=True)
    assert merged.to_bytes() == by_command(runs, "--where", "host=b", "--invert")


@pytest.mark.filterwarnings("error::profdata.errors.InputWarning")
def test_labels_that_only_some_partitions_have_select_and_split(spark, runs):
    options = {"where": "host!=b", "split": "host", "rename": {r"f\d": "f"}, "ignore": ["shared"]}
    flags = ["--where", "host!=b", "--split", "host", "--rename", r"f\d=f", "--ignore", "shared"]
    merged = profdata.spark.merge(spark, runs, partitions=20, **options)
    assert merged.to_bytes() == by_command(runs, *flags)
    with pytest.raises(errors.UsageError, match="unclosed group"):
        profdata.spark.merge(spark, runs, ignore="(")


def test_a_bad_file_fails_the_job_or_is_listed(spark, runs):
    expected = by_command(runs)
    (runs / "an empty one").touch()
    with pytest.raises(Exception, match=r"an(%20| )empty(%20| )one is empty"):
        profdata.spark.merge(spark, runs)
    (runs / "bad").write_bytes(b"?")
    with pytest.warns(errors.InputWarning):
        merged = profdata.spark.merge(spark, runs, keep_going=True)
    assert merged.to_bytes() == expected and len(merged.skipped) == 2


def test_it_reads_the_files_that_the_command_reads(spark, tmp_path):
    names = ["run[1].txt", "run1.txt", "a b.txt", "12:30.txt", "_first.txt", "50%25.txt", ".hidden"]
    for number, name in enumerate(names):
        (tmp_path / name).write_text(f"main;f{number} {1 << number}\n")
    twice = [tmp_path / name for name in [*names, "a b.txt"]]
    assert profdata.spark.merge(spark, twice).to_bytes() == by_command(*twice)
    assert profdata.spark.merge(spark, tmp_path).to_bytes() == by_command(tmp_path)
    globs = [tmp_path / "run?.txt", f"file://{tmp_path}/{{_first,a b}}.*"]
    assert profdata.spark.merge(spark, globs).totals == {"samples": 2 + 4 + 16}

    (tmp_path / "gone").symlink_to(tmp_path / "nowhere")
    with pytest.warns(errors.InputWarning, match="gone"):
        assert profdata.spark.merge(spark, tmp_path, keep_going=True).totals == {"samples": 63}


def test_other_storage_takes_names_literally_and_counts_repeats(spark, tmp_path):
    (tmp_path / "run[1].txt").write_text("main 1\n")
    (tmp_path / "run1.txt").write_text("main 10\n")
    (tmp_path / "empty").touch()
    folder = f"viewfs://store/all/{tmp_path.name}"
    paths = [f"{folder}/run[1].txt", f"{folder}/run[1].txt", f"{folder}/run?.txt"]
    assert profdata.spark.merge(spark, paths).totals == {"samples": 12}
    with pytest.warns(errors.InputWarning, match="empty is empty"):
        assert profdata.spark.merge(spark, folder, keep_going=True).totals == {"samples": 11}


def test_merges_by_label_and_by_column_and_rows_for_sql(spark, runs):
    by_host = profdata.spark.merge_by(spark, runs, label="host").cache()
    expected = {host: by_command(runs, "--where", f"host={host}") for host in "abc"}
    assert {row.path: bytes(row.content) for row in by_host.collect()} == expected

    files = profdata.spark.read(spark, runs).withColumn(
        "day", sql.regexp_extract("path", r"(\d)/\d+.bin", 1)
    )
    by_day = profdata.spark.merge_by(spark, files, column="day").collect()
    assert {row.path: bytes(row.content) for row in by_day} == {
        day: by_command(runs / f"day {day}") for day in "01"
    }

    profdata.spark.rows(spark, by_host).createOrReplaceTempView("rows")
    shared = spark.sql(
        "select path, value from rows where key[0] = 'shared' order by path"
    ).collect()
    assert [tuple(row) for row in shared] == [("a", 14), ("b", 13), ("c", 13)]
