"""What the jobs need from outside the repository, and how to get it."""

from __future__ import annotations

import importlib.util
import shutil
import subprocess
from functools import cache
from pathlib import Path

INFERNO = "run `cargo install --locked inferno`"
JDK = "install a JDK, 11 or later (Debian: default-jdk)"
LLVM = "install the LLVM that `rustc -vV` names (Debian: llvm-22, in /usr/lib/llvm-22/bin)"
PROGRAMS = {
    "cargo": "install Rust from https://rustup.rs",
    "diff-cover": "run `pip install diff-cover`",
    "go": "install Go from https://go.dev/dl",
    "grcov": "install grcov (Debian: grcov)",
    "inferno-collapse-perf": INFERNO,
    "inferno-flamegraph": INFERNO,
    "java": JDK,
    "javac": JDK,
    "libdeflate-gzip": "install libdeflate's tools (Debian: libdeflate-tools)",
    "llvm-cov": LLVM,
    "llvm-profdata": LLVM,
    "llvm-symbolizer": LLVM,
    "lua5.4": "install Lua 5.4 and its headers (Debian: lua5.4, liblua5.4-dev)",
    "node": "install Node.js from https://nodejs.org",
    "perf": "install perf (Debian: linux-perf)",
    "pprof": "with Go installed, run `go build -o FOLDER_ON_PATH/pprof cmd/pprof`",
    "time": "install GNU time (Debian: time)",
}


class Missing(Exception):
    """Skips a job. The message says how to get what it lacks."""


def require(*programs: str | Path) -> None:
    lacking = [str(program) for program in programs if not shutil.which(program)]
    if lacking:
        hints = (f"{it} is not on the path: {PROGRAMS.get(it, 'install it')}" for it in lacking)
        raise Missing("; ".join(hints))


@cache
def require_gnu_time() -> None:
    require("time")
    version = subprocess.run(["time", "--version"], capture_output=True, check=False)
    if b"GNU" not in version.stdout + version.stderr:
        raise Missing(f"the `time` on the path is another one: {PROGRAMS['time']}")


def require_module(module: str, package: str) -> None:
    if not importlib.util.find_spec(module):
        raise Missing(f"this Python has no {module}: run `pip install {package}`")


def require_path(path: Path, how: str) -> Path:
    if not path.exists():
        raise Missing(f"{path} does not exist: {how}")
    return path
