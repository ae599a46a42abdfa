"""Merge, compare and convert the profiles of language runtimes.

>>> profdata.merge(["a.bin", "runs/"]).write("merged.bin")  # doctest: +SKIP
"""

from . import errors
from ._builders import CallTreeBuilder, CountersBuilder, CoverageBuilder, Metric, TableBuilder
from ._compare import Diff, History, Verdict, check, diff, history
from ._load import Input, Inputs, Options, convert, merge, read, write
from ._profile import Profile
from .errors import Error

__all__ = [
    "CallTreeBuilder",
    "CountersBuilder",
    "CoverageBuilder",
    "Diff",
    "Error",
    "History",
    "Input",
    "Inputs",
    "Metric",
    "Options",
    "Profile",
    "TableBuilder",
    "Verdict",
    "check",
    "convert",
    "diff",
    "errors",
    "history",
    "merge",
    "read",
    "write",
]
