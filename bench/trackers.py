"""How to start each tracker, and how to read what it found. Each writes to the current folder."""

import csv
import json
import shlex
import shutil
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

BUILD = Path(__file__).resolve().parent.parent / "build"
MIB = 1 << 20


@dataclass(frozen=True)
class Finding:
    peak_bytes: float
    cpu_seconds: float | None
    samples: int


@dataclass(frozen=True)
class Tracker:
    name: str
    program: str
    # From the job's command and the seconds between samples; None keeps the default.
    arguments: Callable[[Sequence[str], float | None], list[str]]
    read: Callable[[], Finding]

    def command(self, job: Sequence[str], interval: float | None = None) -> list[str]:
        return [shutil.which(self.program) or self.program, *self.arguments(job, interval)]


def flag(name: str, interval: float | None) -> list[str]:
    return [] if interval is None else [name, str(interval)]


def load(path: str) -> Any:
    return json.loads(Path(path).read_text())


def count_lines(path: str) -> int:
    return Path(path).read_text().count("\n")


def read_jobgauge() -> Finding:
    report = json.loads(subprocess.check_output([JOBGAUGE.program, "report", "--json"]))
    samples = report["recorder"]["samples"]
    return Finding(report["memory"]["peak_bytes"], report["cpu"]["seconds"], samples)


def read_time() -> Finding:
    kib, user, system = map(float, Path("time.txt").read_text().split())
    return Finding(kib * 1024, user + system, 0)


def read_prmon() -> Finding:
    most = load("prmon.json").get("Max", {"pss": 0, "utime": 0, "stime": 0})
    return Finding(most["pss"] * 1024, most["utime"] + most["stime"], count_lines("prmon.txt") - 1)


def read_psrecord() -> Finding:
    rows = list(csv.DictReader(Path("psrecord.csv").read_text().splitlines()))
    return Finding(max((float(row["mem_real"]) for row in rows), default=0) * MIB, None, len(rows))


def read_duct() -> Finding:
    summary = load("duct_info.json")["execution_summary"]
    return Finding(summary["peak_rss"] or 0, None, summary["num_samples"])


def read_gpu_tracker() -> Finding:
    peak = load("tracker.json")["max_ram"]["combined"]["total_rss"]
    return Finding(peak, None, count_lines("tracker.csv") - 1)


JOBGAUGE = Tracker(
    "jobgauge",
    str(BUILD / "jobgauge"),
    lambda job, interval: ["run", *flag("-i", interval), "--", *job],
    read_jobgauge,
)
TIME = Tracker(
    "GNU time",
    "/usr/bin/time",
    lambda job, _: ["-o", "time.txt", "-f", "%M %U %S", *job],
    read_time,
)
# Its shortest interval is a second; its default, 30 s, would see none of these jobs.
PRMON = Tracker("prmon", "prmon", lambda job, _: ["-i", "0", "-m", "-s", "--", *job], read_prmon)
PSRECORD = Tracker(
    "psrecord",
    "psrecord",
    lambda job, interval: [
        shlex.join(job),
        *["--include-children", "--log", "psrecord.csv", "--log-format", "csv"],
        *flag("--interval", interval),
    ],
    read_psrecord,
)
DUCT = Tracker(
    "con-duct",
    "con-duct",
    lambda job, interval: [
        *["run", "-p", "duct_", "--clobber", "-c", "none", "--mode", "new-session"],
        *flag("--sample-interval", interval),
        *job,
    ],
    read_duct,
)
GPU_TRACKER = Tracker(
    "gpu-tracker",
    "gpu-tracker",
    lambda job, interval: [
        *["-e", " ".join(job), "-f", "json", "-o", "tracker.json", "--ru", "bytes"],
        *["--tf", "tracker.csv", "--overwrite", "--disable-logs"],
        *flag("--st", interval),
    ],
    read_gpu_tracker,
)


def installed(trackers: Sequence[Tracker]) -> list[Tracker]:
    return [tracker for tracker in trackers if shutil.which(tracker.program)]
