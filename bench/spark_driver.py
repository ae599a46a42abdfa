"""Merges a folder on two executor processes, and prints the time and the driver's memory."""

from __future__ import annotations

import json
import resource
import sys
import time

from pyspark.sql import SparkSession

import profdata.spark


def main() -> None:
    folder, output = sys.argv[1:]
    builder = SparkSession.builder.master("local-cluster[2,1,1024]")
    spark = (
        builder.config("spark.ui.enabled", "false")
        .config("spark.driver.host", "127.0.0.1")
        .getOrCreate()
    )
    start = time.perf_counter()
    files = profdata.spark.read(spark, folder)
    profdata.spark.merge(spark, files).write(output)
    seconds = time.perf_counter() - start

    # A JVM's peak says only when it chose to collect, so this is what is alive, file list included.
    assert spark._jvm is not None
    runtime = spark._jvm.Runtime.getRuntime()
    runtime.gc()
    jvm_mib = (runtime.totalMemory() - runtime.freeMemory()) >> 20
    python_mib = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
    print(json.dumps({"seconds": seconds, "python_mib": python_mib, "jvm_mib": jvm_mib}))
    spark.stop()


if __name__ == "__main__":
    main()
