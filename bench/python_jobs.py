"""Python and Spark beside the command. Run these with a Python that has profdata[spark]."""

from __future__ import annotations

import json
import os
import sys

from answers import expect
from harness import PROJECT, Bench
from measure import output_of, run_once
from peers import require, require_module

MERGE = "import sys, profdata; profdata.merge(sys.argv[1:]).write('ours.bin')"


def python(bench: Bench) -> None:
    require_module("profdata", "./bindings/python")
    files = bench.files("fleet/pprof/*.pb.gz")
    costs = bench.time(
        ours=[sys.executable, "-c", MERGE, *files],
        peer=bench.profdata("merge", *files, "-o", "peer.bin"),
    )
    ours, theirs = ((bench.scratch / name).read_bytes() for name in ("ours.bin", "peer.bin"))
    expect("the same bytes", ours == theirs, True)
    ratio = costs["ours"].cpu_seconds / costs["peer"].cpu_seconds
    print(f"merge fleet from Python: {ratio:.2f}x the command's CPU time")


def spark(bench: Bench) -> None:
    require("java")
    require_module("profdata", "./bindings/python")
    require_module("pyspark", "'./bindings/python[spark]'")
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    for copies in (1, 10):
        folder, files = bench.copies("fleet/pprof/*.pb.gz", copies)
        theirs, ours = bench.scratch / "command.bin", bench.scratch / "spark.bin"
        command = run_once(
            bench.profdata("merge", folder, "-o", theirs), bench.scratch / "command.out"
        )
        job = json.loads(
            output_of([sys.executable, PROJECT / "bench/spark_driver.py", folder, ours])
        )
        expect("the same bytes", ours.read_bytes() == theirs.read_bytes(), True)
        print(
            f"{files} files through Spark: {job['seconds']:.0f} s, "
            f"{job['seconds'] / command.wall_seconds:.1f}x the command's wall time; the driver's "
            f"Python peaks at {job['python_mib']} MiB, and its JVM holds {job['jvm_mib']} MiB"
        )


JOBS = [python, spark]
