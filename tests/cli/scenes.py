"""Recordings with known contents, for the page."""

import json
import math
import re
from pathlib import Path

import spec
from collecting import ALERT, ALLOCATION, FAILURE, KILL, record
from harness import MIB, SANITIZED, jobgauge

DETAIL, GPU, PHASES, SPANS = 13, 14, 15, 17
HOSTILE = '</script><img src=x onerror="window.hit=1"><!--'
SECOND = 1_000_000
GIB = 1024 * MIB
# A name's kind and divisor; other series are gauges of whole numbers.
STORED = {"memory_peak": (1, 1), "disk_read": (1, 1), "disk_written": (1, 1), "samples": (1, 1)}
STORED |= {"cpu_time": (1, 100), "cpu_cores": (0, 100), "gpu_job_util": (0, 100)}


def head(name, series, command="python train.py", host="node", **allocation):
    """`series` are texts such as "tree memory"."""
    words = "".join(f"{word}\0" for word in command.split(" ", 1))
    start = {"id": name, "host": host, "unix_us": 1_700_000_000 * SECOND, "command": words}
    parts = [spec.HEADER, record(spec.START, **start), record(ALLOCATION, **allocation)]
    for index, each in enumerate(series):
        device, metric = each.split(" ", 1) if each.startswith("gauge") else each.rsplit(" ", 1)
        kind, divisor = STORED.get(metric, (0, 1))
        parts.append(spec.series(index, metric.encode(), device.encode(), b"", kind, 1, divisor))
    return b"".join(parts)


def sample(seconds, *values):
    return spec.key_sample(round(seconds * SECOND), *map(round, values))


def end(seconds, **how):
    return record(spec.END, time_us=round(seconds * SECOND), **(how or {"exit_code": 0}))


def row(texts, numbers):
    strings = b"".join(spec.string(text.encode()) for text in texts)
    return strings + b"".join(spec.signed(round(number)) for number in numbers)


def call(name, start, stop, depth=0, metadata=""):
    return row([name, metadata], [1, 1, depth, -1, start * 1e9, stop * 1e9])


def totals(index, name, count, seconds, parent=-1, is_function=0):
    times = [seconds * 1e9, seconds * 1e9, seconds * 1e9 / count]
    return row([name, ""], [index, parent, count, *times, 1 << 19, 1 << 10, 0, 0, is_function])


def phases(*rows):
    return spec.record(PHASES, spec.signed(0) * 2 + b"".join(rows))


def training(name="training", gpus=0, seconds=100, base=GIB, **head_options):
    """It loads for a fifth of its time. Memory is `base` and 1 MiB for each second."""
    series = ["tree memory", "tree memory_peak", "tree cpu_cores", "tree cpu_time"]
    series += ["tree disk_read", "tree disk_written", "recorder samples"]
    for gpu in range(gpus):
        series += [f"gpu{gpu} {each}" for each in ("gpu_job_util", "gpu_job_memory")]
        series += [f"gpu{gpu} {each}" for each in ("memory_total", "power")]
    limits = {"memory_bytes": 2 * GIB, "memory_kind": 2, "centicores": 400}
    parts = [head(name, series, **limits | head_options)]
    for gpu in range(gpus):
        parts.append(record(GPU, device=f"gpu{gpu}", uuid=f"{name}{gpu}", name="H200", is_used=1))
    for time in range(seconds + 1):
        wave = math.sin(time / 3)
        memory = base + time * MIB
        values = [memory, memory, 350 + 20 * wave, 350 * time, 50 * MIB * min(time, 20), 0, time]
        parts.append(sample(time, *values, *[90 + 8 * wave, 60 * GIB, 140 * GIB, 500] * gpus))
    fifth = seconds / 5
    parts.append(spec.record(SPANS, call("load", 0, fifth) + call("train", fifth, seconds)))
    parts.append(phases(totals(0, "load", 1, fifth), totals(1, "train", 1, 4 * fifth)))
    return b"".join(parts)


def alert(seconds, message, name="memory-warning", level="warning"):
    return record(ALERT, time_us=seconds * SECOND, name=name, level=level, message=message)


def killed():
    """It grows into its limit, and the kernel kills it."""
    used = {"used_kib": 356 << 10, "limit_kib": 356 << 10, "held_kib": 356 << 10}
    victim = {"pid": 7, "name": "python", "had_sigkill": 1, "counted_by": "cgroup"}
    return (
        training(base=256 * MIB, memory_bytes=356 * MIB, memory_kind=1, memory_source="cgroup v2")
        + alert(60, "Memory is at 96% of its limit.")
        + record(KILL, time_us=100 * SECOND, count=1, **used, **victim)
        + end(100, signal=9)
    )


def ranks(folder, count, odd=None, **options):
    """The `odd` rank has twice the memory of the others."""
    Path(folder).mkdir()
    for rank in range(count):
        who = {"scheduler": "slurm", "job_id": "77", "rank": rank, "ranks": count}
        base = 2 * GIB if rank == odd else GIB
        data = training(f"r{rank}", base=base, host=f"node{rank // 8}", **who, **options)
        Path(folder, f"{rank}.jg").write_bytes(data + end(options.get("seconds", 100)))
    return folder


def hostile():
    """Every text that a job chooses is HOSTILE."""
    series = ["tree memory", f"gauge {HOSTILE}", f"{HOSTILE} gpu_job_memory", "gpu0 gpu_job_util"]
    failure = dict.fromkeys(("exception", "message", "traceback"), HOSTILE.encode())
    failure["kind"] = b"exception"
    metadata = f"{HOSTILE}\x1fs{HOSTILE}\x1f"
    processes = [row([HOSTILE], [pid, 1, 0, SECOND, 1024, SECOND]) for pid in (0, 7)]
    return b"".join(
        [
            head("hostile", series, f"sh {HOSTILE}", HOSTILE, job_id=HOSTILE),
            record(GPU, device="gpu0", uuid=HOSTILE, name=HOSTILE, is_used=1),
            *(sample(time, MIB, time, MIB, 50) for time in range(11)),
            spec.record(SPANS, call(HOSTILE, 0, 10, metadata=metadata)),
            phases(totals(0, HOSTILE, 1, 10), totals(1, f"{HOSTILE}()", 1, 1, is_function=1)),
            spec.record(spec.PROCESSES, b"".join(processes)),
            record(spec.NOTE, time_us=0, topic="gpu", text=HOSTILE),
            alert(5, HOSTILE, HOSTILE[:31], HOSTILE[:15]),
            spec.record(FAILURE, spec.fields(time_us=10 * SECOND, pid=7, is_fatal=1, **failure)),
            end(10, exit_code=1),
        ]
    )


def page_of(source):
    """Writes page.html for a path, or for the bytes of a recording. Returns its text."""
    if isinstance(source, bytes):
        Path("job.jg").write_bytes(source)
    path = "job.jg" if isinstance(source, bytes) else source
    done = jobgauge("report", "--html", "page.html", path, program=SANITIZED)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    return Path("page.html").read_text()


def data_in(page):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', page, re.DOTALL)[1])
