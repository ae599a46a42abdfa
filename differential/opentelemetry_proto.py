"""OpenTelemetry's own Python classes, which read our exports and write them again."""

from __future__ import annotations

import importlib
import importlib.metadata
from pathlib import Path

from support import Missing, Producer, Trial, name_of, sums

SAMPLES = Path(__file__).resolve().parent.parent / "testdata/real"


def otlp(trial: Trial) -> str:
    try:
        protocol = importlib.import_module(
            "opentelemetry.proto.profiles.v1development.profiles_pb2"
        )
        as_json = importlib.import_module("google.protobuf.json_format")
    except ImportError as error:
        raise Missing("opentelemetry-proto is not installed: it comes from PyPI") from error
    for name in ["go-heap.pb.gz", "node.cpuprofile", "perf.txt", "spin.prof"]:
        source = trial.show(SAMPLES / name)
        totals = {metric["name"]: metric["total"] for metric in source["metrics"]}
        for output in ["ours.pb", "ours.json"]:
            trial.run(trial.binary, "convert", SAMPLES / name, "--to", "otlp", "-o", output)
        message = protocol.ProfilesData.FromString((trial.folder / "ours.pb").read_bytes())
        parsed = as_json.Parse((trial.folder / "ours.json").read_text(), protocol.ProfilesData())
        trial.same(f"{name} as JSON", {"equal": parsed == message}, {"equal": 1})
        strings = message.dictionary.string_table
        theirs = {
            strings[profile.sample_type.type_strindex]: sum(
                sum(it.values) for it in profile.samples
            )
            for profile in message.resource_profiles[0].scope_profiles[0].profiles
        }
        trial.same(f"the total of {name}", totals, theirs)

        (trial.folder / "theirs.pb").write_bytes(message.SerializeToString())
        (trial.folder / "theirs.json").write_text(as_json.MessageToJson(message))
        for written in ["theirs.pb", "theirs.json"]:
            metric, back = source["default_metric"], trial.show(written)
            for kind in ["values", "inclusive"]:
                read, before = (sums(it, kind, metric, name_of) for it in [back, source])
                trial.same(f"{kind} of {name} in {written}", read, before)
    return f"opentelemetry-proto {importlib.metadata.version('opentelemetry-proto')}"


PRODUCERS: list[Producer] = [otlp]
