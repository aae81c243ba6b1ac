"""Holds a job's report against the model's truth."""

import os
import statistics
from typing import Any, NamedTuple

from page_model import MIB, PAGE, Job

TOLERANCE = 0.05
CPUS = os.cpu_count() or 1
# The stack, data and threads of one process of `play`, which the model leaves out.
FOOTPRINT_BYTES = 256 << 10


def counter_error_bytes(cpus: int) -> int:
    """Each CPU holds back a batch of a process's anonymous pages, and one of its shared pages.

    Before Linux 6.2 each thread held back 64 pages instead, and `play` writes in up to three.
    """
    return max(2 * cpus * max(32, 2 * cpus), 3 * 64) * PAGE


class Verdict(NamedTuple):
    name: str
    job: Job
    report: dict[str, Any]
    faults: list[str]

    @property
    def error(self) -> float:
        return float(self.report["memory"]["peak_bytes"] / self.job.truth - 1)

    def __str__(self) -> str:
        memory = self.report["memory"]
        figures = {
            "truth": self.job.truth,
            "sampled": memory["sampled_peak_bytes"],
            "peak": memory["peak_bytes"],
            "possible": memory["possible_peak_bytes"],
            "advice": self.report["advice"]["memory_bytes"],
        }
        shown = "  ".join(f"{name} {size / MIB:6.1f}" for name, size in figures.items())
        outcome = "FAILED: " + ", ".join(self.faults) if self.faults else "ok"
        return f"{self.name:>18}  {shown}  {self.error:+7.1%}  {memory['source']:9}  {outcome}"


def with_footprint(job: Job) -> int:
    return job.truth + max(level.processes for level in job.levels) * FOOTPRINT_BYTES


def faults_of_bounds(
    job: Job, sampled: int, peak: int, possible: int, *, is_lasting: bool, cpus: int
) -> list[str]:
    most = with_footprint(job)
    error = max(level.processes for level in job.levels) * counter_error_bytes(cpus)
    # MADV_FREE is seen only when a process can be read without holding it up, which in a job
    # that never rests may be too late.
    resident = max(level.needed + level.lazy for level in job.levels) + most - job.truth
    checks = {
        "sampled above the truth": sampled <= (most if is_lasting else resident) + error,
        "possible below the truth": possible >= job.truth - error,
        "peak outside its bounds": sampled <= peak <= possible,
        "peak too low": not is_lasting or peak >= job.truth * (1 - TOLERANCE),
        "peak too high": not is_lasting or peak <= most * (1 + TOLERANCE),
    }
    return [fault for fault, holds in checks.items() if not holds]


def judge(
    name: str, job: Job, report: dict[str, Any], *, is_lasting: bool, cpus: int = CPUS
) -> Verdict:
    memory, advice = report["memory"], report["advice"]["memory_bytes"]
    sampled, peak, possible = (memory[f"{key}peak_bytes"] for key in ("sampled_", "", "possible_"))
    faults = faults_of_bounds(job, sampled, peak, possible, is_lasting=is_lasting, cpus=cpus)
    most = with_footprint(job)
    if advice < most:
        faults.append("advice too small")
    if is_lasting and advice > 1.3 * (most + memory["mapped_file_peak_bytes"]) + 32 * MIB:
        faults.append("advice too large")
    return Verdict(name, job, report, faults)


def distribution(verdicts: list[Verdict]) -> str:
    errors = sorted(abs(verdict.error) for verdict in verdicts)
    within = ", ".join(
        f"{sum(e <= limit / 100 for e in errors)} within {limit}%" for limit in (1, 5)
    )
    return (
        f"{len(verdicts)} jobs, {sum(bool(verdict.faults) for verdict in verdicts)} failed; "
        f"{within}; median error {statistics.median(errors):.2%}, worst {errors[-1]:.2%}"
    )
