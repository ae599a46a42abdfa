"""The jobs that `run.py targets` runs, and what each of their rows must reach."""

from __future__ import annotations

import cliffs
import diff_jobs
import format_jobs
import json_jobs
import main_jobs
import pack_jobs
import scaling_jobs
from harness import Job, Target

TARGETS: dict[Job, Target] = {
    main_jobs.fleet: Target(cpu=12, memory=10),
    main_jobs.real: Target(cpu=14, memory=4),
    main_jobs.fleet_folded: Target(cpu=9, memory=100),
    main_jobs.big: Target(cpu=4, memory=5),
    format_jobs.cover: Target(cpu=6, memory=1.5),
    cliffs.million_children: Target(cpu=2, memory=1),
    pack_jobs.show_pack: Target(cpu=200, memory=20),
    **dict.fromkeys(json_jobs.JOBS, Target(cpu=5, memory=10)),
    diff_jobs.diff: Target(cpu=1 / 1.5),
    scaling_jobs.threads: Target(wall=1 / 0.6),
}
