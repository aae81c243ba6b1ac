"""Recordings of a scheduler's jobs with known needs, and real commands in a job's environment."""

import itertools
import os
from pathlib import Path

import spec
from collecting import ALLOCATION, record
from harness import MIB, SANITIZED, jobgauge, report
from scenes import GIB, GPU, SECOND, sample

ENFORCED, REQUESTED = 1, 2
PER_NODE, PER_CPU, PER_GPU, PER_TASK, PER_JOB = range(1, 6)
BEGAN = 1_700_000_000
SERIES = {
    "memory": 1,
    "cpu_cores": 100,
    "cpu_time": 100,
    "threads_runnable": 1,
    "memory_mapped_files": 1,
}
numbers = itertools.count()


def step(mib=100, *, start=0, seconds=100, cores=1.0, ending=None, **more):
    """One recording. Other names are of its allocation, but for those taken out below."""
    number = next(numbers)
    begun = {"id": more.pop("id", str(number)), "host": more.pop("host", "a"), "host_cpus": 16}
    begun |= {"unix_us": (BEGAN + start) * SECOND, "command": f"./step{mib}\0"}
    begun |= {key: more.pop(key) for key in ("uid", "enclosing_id") if key in more}
    runnable, mapped = more.pop("runnable", round(cores)), more.pop("mapped", 0)
    gpus, extra = more.pop("gpus", ()), more.pop("extra", b"")
    parts = [spec.HEADER, record(spec.START, **begun)]
    parts.append(record(ALLOCATION, **{"scheduler": "slurm", "job_id": "7"} | more))
    series = [(name, "tree", divisor) for name, divisor in SERIES.items()]
    for index, gib in enumerate(gpus):
        used = {"is_used": 1} if gib else {}
        parts.append(record(GPU, device=f"gpu{index}", uuid=str(index), is_allocated=1, **used))
        series += [(name, f"gpu{index}", 1) for name in ("gpu_job_memory", "gpu_job_util")]
    for index, (name, device, divisor) in enumerate(series):
        kind = int(name == "cpu_time")
        parts.append(spec.series(index, name.encode(), device.encode(), b"", kind, 1, divisor))
    for time in (seconds * tenth / 40 for tenth in range(41)):
        values = [mib * MIB, 100 * cores, 100 * cores * time, runnable, mapped * MIB]
        parts.append(sample(time, *values, *(x for gib in gpus for x in (gib * GIB, bool(gib)))))
    parts += [extra, record(spec.END, time_us=seconds * SECOND, **ending or {"exit_code": 0})]
    Path(f"{number}.jg").write_bytes(b"".join(parts))
    return f"{number}.jg"


def srun(step_id, *sizes, **more):
    """A step with a task for each size."""
    tasks = len(sizes)
    counts = dict.fromkeys(("ranks", "local_ranks", "local_tasks", "node_tasks", "tasks"), tasks)
    for rank, mib in enumerate(sizes):
        step(mib, **counts | {"step_id": step_id, "launch": str(step_id), "rank": rank} | more)


def options_in(line):
    return dict(word.removeprefix("--").split("=") for word in line.split()[1:])


def advised(*arguments):
    return options_in(report(*arguments or ".")["advice"]["line"])


def mib_of(size):
    return int(size[:-1]) << (10 if size.endswith("G") else 0)


def covers(size, mib):
    return 1.1 * mib <= mib_of(size) <= 1.2 * mib + 16


def printed(*arguments):
    return " ".join(jobgauge("report", *arguments, program=SANITIZED).stdout.split())


def in_slurm(**variables):
    named = {f"SLURM_{name}": str(value) for name, value in variables.items()}
    return os.environ | {"SLURM_JOB_ID": "7", "SLURM_JOB_END_TIME": "4000000000"} | named


def line_in(log):
    (line,) = (line for line in log.splitlines() if line.startswith("#SBATCH"))
    return options_in(line)
