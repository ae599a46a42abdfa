#!/usr/bin/env python3
"""Fails if a crate's documented API lacks or changes something of an earlier one.

It takes rustdoc's JSON of both, from one toolchain. Unlike cargo-semver-checks, it compares the
types of arguments and results too.
"""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Json = Any
# What differs between two builds of the same API, or is listed as items of its own.
IGNORED = {"id", "impls", "items", "variants", "implementations", "has_body", "is_const", "const"}
IGNORED |= {"expr", "value", "discriminant", "provided_trait_methods", "has_stripped_variants"}


def plain(value: Json) -> Json:
    """Without ids, the names of arguments, and the modules through which a type was named."""
    if isinstance(value, list):
        return [plain(each) for each in value]
    if not isinstance(value, dict):
        return value
    kept = {key: plain(each) for key, each in value.items() if key not in IGNORED}
    if isinstance(kept.get("path"), str):
        kept["path"] = kept["path"].rpartition("::")[2]
    if "is_c_variadic" in kept:
        kept["inputs"] = [kind for _, kind in kept["inputs"]]
    return kept


def ids_in(value: Json) -> list[int]:
    """The fields that a struct's or a variant's kind lists."""
    if isinstance(value, dict):
        return [each for part in value.values() for each in ids_in(part)]
    return [each for each in value if each is not None] if isinstance(value, list) else []


def facts(index: Json, item: Json, path: str) -> Iterator[tuple[str, str]]:
    """What a program may rely on, for an item and all within it."""

    def within(ids: list[int]) -> Iterator[tuple[str, str]]:
        for each in filter(None, (index.get(str(number)) for number in ids)):
            yield from facts(index, each, path)

    [(kind, inner)] = item["inner"].items()
    if kind == "use":
        target = index.get(str(inner["id"]))
        if target is None:
            yield f"{path}::{inner['name']}", "re-exported"
        else:
            yield from facts(index, {**target, "name": inner["name"]}, path)
        return
    if kind == "impl":
        if inner["trait"] is None:
            yield from within(inner["items"])
        elif inner["blanket_impl"] is None and not inner["is_negative"]:
            yield f"{path} implements {inner['trait']['path']}", json.dumps(plain(inner["trait"]))
        return

    path = f"{path}::{item['name']}".removeprefix("::")
    if kind in ("module", "macro"):
        yield path, kind
        yield from within(inner["items"] if kind == "module" else [])
    elif kind in ("struct", "enum", "variant"):
        parts = inner["variants"] if kind == "enum" else ids_in(inner["kind"])
        yield path, json.dumps([kind, plain(inner.get("generics"))])
        is_hidden = '"has_stripped_fields": true' in json.dumps(inner) or "null" in json.dumps(
            inner.get("kind", "")
        )
        if "non_exhaustive" not in json.dumps(item["attrs"]) and not is_hidden:
            yield path, f"exhaustive, with {len(parts)} parts"
        yield from within(parts + inner.get("impls", []))
    else:
        yield path, json.dumps([kind, plain(inner)])
        if kind == "trait":
            methods = (index[str(number)]["inner"].get("function", {}) for number in inner["items"])
            yield path, f"requires {sum(not each.get('has_body') for each in methods)} items"
            yield from within(inner["items"])


def api(file: Path) -> set[tuple[str, str]]:
    crate = json.loads(file.read_text())
    return set(facts(crate["index"], crate["index"][str(crate["root"])], ""))


def main() -> None:
    released, current = (api(Path(name)) for name in sys.argv[1:])
    if broken := sorted({path for path, _ in released - current}):
        sys.exit("removed or changed:\n  " + "\n  ".join(broken))
    print(f"all {len(released)} facts of {Path(sys.argv[1]).stem} hold")


if __name__ == "__main__":
    main()
