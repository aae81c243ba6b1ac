"""How long `report` takes to merge many ranks, each a real recording of ten minutes' samples."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

import table
from trackers import BUILD, JOBGAUGE, Tracker

sys.path.append(str(BUILD.parent / "tests/cli"))
import spec  # type: ignore[import-not-found]

# What the default pace takes in ten minutes, taken here in a hundredth of the time each.
SAMPLES = 920
BUSY = f"""
import time
end = time.monotonic() + {SAMPLES / 100}
while time.monotonic() < end:
    block = b"x" * (int(time.monotonic() * 997) % 40 << 20)
"""


def write_ranks(original: bytes, folder: Path, count: int) -> None:
    (_, start, _), (allocation_type, allocation, _), (_, _, rest), *_ = spec.records(original)
    start_fields, allocation_fields = start.fields(), allocation.fields()
    folder.mkdir()
    for rank in range(count):
        own = start_fields | {"id": b"%012x" % rank, "host": b"node%d" % (rank // 8)}
        given = allocation_fields | {"job_id": b"1", "rank": rank, "ranks": count}
        head = spec.record(spec.START, spec.fields(**own))
        head += spec.record(allocation_type, spec.fields(**given))
        (folder / f"{rank}.jg").write_bytes(spec.HEADER + head + original[rest:])


def time_merge(folder: Path, count: int) -> float:
    began = time.perf_counter()
    printed = subprocess.check_output([JOBGAUGE.program, "report", "--json", folder])
    seconds = time.perf_counter() - began
    assert len(json.loads(printed)["ranks"]) == count
    return seconds


def measure_hung_ranks() -> None:
    """Each is a real recording of a job with a heartbeat, which hangs until it is stopped."""
    stopping = ["--threshold", "stalled=2", "--on", "stalled=stop", "-i", "0.01", "-o", "hung.jg"]
    job = [sys.executable, f"{BUILD.parent}/tests/workloads/stalls/hangs.py", "heartbeat"]
    command = [JOBGAUGE.program, "run", "-q", *stopping, "--", *job]
    subprocess.run(command, stdout=subprocess.DEVNULL, check=False)
    write_ranks(Path("hung.jg").read_bytes(), Path("hung"), 1024)
    table.begin("1,024 hung ranks", "Command", "Seconds", "Lines")
    for name in ("report", "stacks"):
        times = []
        for _ in range(3):
            began = time.perf_counter()
            printed = subprocess.check_output([JOBGAUGE.program, name, "hung"], text=True)
            times.append(time.perf_counter() - began)
        assert "ranks 0-1023 are at hangs.py" in printed
        seconds, lines = statistics.median(times), len(printed.splitlines())
        judged = table.judge(f"{name} of hung ranks", f"{seconds:.2f}", seconds < 3)
        table.row(name, judged, str(lines))
    shutil.rmtree("hung")


def measure(_peers: Sequence[Tracker]) -> None:
    command = [JOBGAUGE.program, "run", "-q", "-i", "0.01", "-o", "rank.jg", "--"]
    subprocess.run([*command, sys.executable, "-c", BUSY], check=True)
    table.begin("Merging ranks of ten minutes", "Ranks", "MiB", "Seconds", "ms a rank")
    for count in (102, 1024):
        folder = Path(f"ranks{count}")
        write_ranks(Path("rank.jg").read_bytes(), folder, count)
        seconds = statistics.median(time_merge(folder, count) for _ in range(3))
        size = count * os.path.getsize("rank.jg") / (1 << 20)
        judged = table.judge("merging", f"{seconds:.2f}", seconds < 3)
        table.row(f"{count:,}", f"{size:.0f}", judged, f"{1000 * seconds / count:.2f}")
        shutil.rmtree(folder)
    measure_hung_ranks()
