"""JDK Flight Recorder on the Java compiler, against `jfr view` and `jfr print`."""

from __future__ import annotations

import json
import re
import shutil
from collections import Counter
from pathlib import Path

from support import Json, Producer, Trial, name_of, need, number, sums

SOURCE = Path(__file__).resolve().parent.parent / "bench/Requests.java"
PERIOD = 10_000_000


def events(trial: Trial, name: str) -> list[Json]:
    text = trial.run("jfr", "print", "--json", "--stack-depth", "2048", "--events", name, "run.jfr")
    return [event["values"] for event in json.loads(text)["recording"]["events"]]


def methods(event: Json) -> list[str]:
    frames = (frame["method"] for frame in (event["stackTrace"] or {"frames": []})["frames"])
    return [f"{it['type']['name'].replace('/', '.')}.{it['name']}" for it in frames]


def jfr(trial: Trial) -> str:
    need("jfr", "a JDK, 21 or later")
    for copy in range(300):
        (trial.folder / f"p{copy}").mkdir()
        (trial.folder / f"p{copy}/Requests.java").write_text(
            f"package p{copy};\n{SOURCE.read_text()}"
        )
    recording = "-J-XX:StartFlightRecording:filename=run.jfr,settings=profile"
    depth = "-J-XX:FlightRecorderOptions:stackdepth=2048"
    trial.run("javac", recording, depth, "-d", "classes", *trial.folder.glob("p*/*.java"))
    shutil.rmtree(trial.folder / "classes")

    profile = trial.show("run.jfr", "--mode", "time-flame", "--group-by", "name")
    samples = events(trial, "jdk.ExecutionSample")
    trial.same_total(profile, "time", PERIOD * len(samples))
    own = Counter(name for event in samples for name in methods(event)[:1])
    trial.same("self", sums(profile, "values", "samples", name_of), own)
    inclusive = Counter(name for event in samples for name in set(methods(event)))
    trial.same("inclusive", sums(profile, "inclusive", "samples", name_of), inclusive)
    if native := events(trial, "jdk.NativeMethodSample"):
        trial.same_total(profile, "native_time", 2 * PERIOD * len(native))

    # The view lists the hottest methods, and overloads apart.
    view = trial.run("jfr", "view", "--width", "500", "hot-methods", "run.jfr")
    hottest = {name: number(it) for name, it in re.findall(r"(?m)^(\S+?)\(.*\) +([\d,]+) ", view)}
    leaves = {
        (methods(it)[0], it["stackTrace"]["frames"][0]["method"]["descriptor"]) for it in samples
    }
    overloads = Counter(name for name, _ in leaves)
    hottest = {name: count for name, count in hottest.items() if overloads[name] == 1}
    ours = sums(profile, "values", "samples", name_of)
    trial.same("hot methods", {name: ours[name] for name in hottest}, hottest)

    weights = events(trial, "jdk.ObjectAllocationSample")
    weights.sort(key=lambda event: str(event["startTime"]), reverse=True)
    firsts = {event["eventThread"]["javaName"]: event["weight"] for event in weights}
    heap = trial.show("run.jfr", "--mode", "heap-flame-allocated")
    trial.same_total(heap, "space", sum(it["weight"] for it in weights), sum(firsts.values()))
    return f"JDK {trial.run('jfr', 'version').strip()}"


PRODUCERS: list[Producer] = [jfr]
