"""Merge, compare and convert the profiles of language runtimes.

>>> profdata.merge(["a.bin", "runs/"]).write("merged.bin")  # doctest: +SKIP
"""

from . import errors
from ._builders import CallTreeBuilder, CountersBuilder, CoverageBuilder, Metric, TableBuilder
from ._compare import Diff, History, Verdict, check, diff, history
from ._coverage import Missed, Runs, blame, missed, select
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
    "Missed",
    "Options",
    "Profile",
    "Runs",
    "TableBuilder",
    "Verdict",
    "blame",
    "check",
    "convert",
    "diff",
    "errors",
    "history",
    "merge",
    "missed",
    "read",
    "select",
    "write",
]
