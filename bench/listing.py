"""What `list` takes for many finished recordings, and how that grows."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import table
from reading import cost_of
from trackers import BUILD, JOBGAUGE, Tracker

sys.path.append(str(BUILD.parent / "tests/cli"))
import spec  # type: ignore[import-not-found]

MANY = 20_000
LONG_BYTES = 8 << 20
RANKS = 8
OVERVIEW = 39
FORMS = {
    "Table": (),
    "CSV": ("--format", "csv"),
    "JSON": ("--format", "json"),
    "By user": ("--group-by", "user"),
}

Fields = dict[str, bytes | int]
Writer = Callable[[Path, bytes, bytes, bytes], None]


def record_a_job() -> bytes:
    """A second of Python, as a task of a Slurm array."""
    slurm = {"JOB_ID": "1", "ARRAY_JOB_ID": "1", "MEM_PER_NODE": "4096", "CPUS_ON_NODE": "2"}
    job = f"import os, time; time.sleep(1); os.system('{JOBGAUGE.program} mark gauge loss 0.25')"
    labelled = ["run", "-q", "-o", "first.jg", "--name", "sweep", "--label", "lr=0.01", "--"]
    command = [JOBGAUGE.program, *labelled, sys.executable, "-c", job]
    subprocess.run(command, env={f"SLURM_{key}": to for key, to in slurm.items()}, check=True)
    return Path("first.jg").read_bytes()


def write_whole(path: Path, head: bytes, middle: bytes, tail: bytes) -> None:
    path.write_bytes(head + middle + tail)


def write_long(path: Path, head: bytes, middle: bytes, tail: bytes) -> None:
    """With a hole for its further samples, since 20,000 of them would take 160 GiB."""
    with path.open("wb") as file:
        file.write(head + middle)
        file.seek(LONG_BYTES)
        file.write(tail)


def write_as_1_0(path: Path, head: bytes, middle: bytes, tail: bytes) -> None:
    _, (_, _, end) = spec.records(spec.HEADER + tail)
    path.write_bytes(head + middle + tail[end - len(spec.HEADER) :])


def copy_job(original: bytes, folder: Path, count: int, write: Writer, ranks: int) -> None:
    records = list(spec.records(original))
    (_, start, _), (_, _, labels), (kind, allocation, after_labels), (_, _, rest) = records[:4]
    tail = next(offset for each, _, offset in records if each == OVERVIEW)
    started: Fields = start.fields()
    given: Fields = allocation.fields()
    for number in range(count):
        job, rank = divmod(number, ranks)
        words = b"python\0train.py\0--data\0/scratch/imagenet\0--epochs\0ninety\0--seed\0%d\0" % job
        own = started | {"id": b"%012x" % number, "command": words}
        task = {"job_id": b"%d" % job, "array_index": job, "user": b"user%d" % (job % 5)}
        task |= {"rank": rank, "ranks": ranks}
        head = spec.HEADER + spec.record(spec.START, spec.fields(**own))
        head += original[labels:after_labels] + spec.record(kind, spec.fields(**given | task))
        path = folder / str(number // 1000) / f"{number}.jg"
        path.parent.mkdir(parents=True, exist_ok=True)
        write(path, head, original[rest:tail], original[tail:])


def floor_seconds(folder: Path) -> float:
    """The least that any list must do: find each file, and read some of it."""
    began = time.perf_counter()
    command = ["find", str(folder), "-name", "*.jg", "-exec", "head", "-qc", "2048", "{}", "+"]
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - began


def measure_case(title: str, folder: Path, count: int, jobs: int) -> float:
    os.sync()
    began = time.perf_counter()
    printed = subprocess.check_output([JOBGAUGE.program, "list", folder])
    first = time.perf_counter() - began
    assert printed.count(b"\n") == jobs + 1
    costs = [cost_of("list", *options, str(folder)) for options in FORMS.values()]
    mib = max(mib for _, mib in costs)
    table.row(
        title,
        f"{count:,}",
        f"{first:.2f}",
        *(table.judge(f"list, {title}", f"{seconds:.2f}", seconds < 1) for seconds, _ in costs),
        f"{costs[0][0] / floor_seconds(folder):.1f}",
        table.judge(f"list's memory, {title}", f"{mib:.0f}", mib < 64),
    )
    return costs[0][0]


def measure(_peers: Sequence[Tracker]) -> None:
    os.environ["XDG_CACHE_HOME"] = os.path.abspath("cache")
    original = record_a_job()
    forms = [f"{form}, s" for form in FORMS]
    table.begin("Listing", "Jobs", "Recordings", "First, s", *forms, "Times the floor", "MiB")
    cases = [
        ("A second", MANY // 4, write_whole, 1),
        ("A second", MANY, write_whole, 1),
        ("8 MiB", MANY, write_long, 1),
        (f"{RANKS} ranks", MANY, write_whole, RANKS),
        ("Of 1.0", MANY, write_as_1_0, 1),
    ]
    seconds = []
    for number, (title, count, write, ranks) in enumerate(cases):
        folder = Path(f"list{number}")
        copy_job(original, folder, count, write, ranks)
        seconds.append(measure_case(title, folder, count, count // ranks))
    growth = seconds[1] / seconds[0]
    print("\nFour times the recordings:", table.judge("list's growth", f"{growth:.1f}", growth < 5))
    whole_seconds, whole_mib = cost_of("list", "--json", "list1")
    whole = table.judge("list --json's memory", f"{whole_mib:.0f}", whole_mib < 64)
    print(f"Whole reports of {MANY:,}: {whole_seconds:.1f} s and {whole} MiB")
