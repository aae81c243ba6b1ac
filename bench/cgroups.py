"""The cost of a sample in a cgroup with a limit, and how soon `monitor -s` answers.

No cgroup is made. jobgauge is shown a tree of links to the real files of the one that we are in,
with a limit of our own beside them.
"""

import json
import os
import statistics
import subprocess
from collections.abc import Sequence
from pathlib import Path

import cost
import table
from trackers import JOBGAUGE, Tracker

FILES = {
    1: ["memory.usage_in_bytes", "memory.stat", "memory.oom_control"],
    2: [
        "memory.current",
        "memory.stat",
        "memory.events",
        "memory.swap.current",
        "cpu.stat",
        "cpu.pressure",
        "memory.pressure",
        "io.pressure",
    ],
}
LIMIT_FILES = {1: "memory.limit_in_bytes", 2: "memory.max"}
MOUNTS = {1: "cgroup cgroup rw,memory", 2: "cgroup2 cgroup2 rw"}


def mirror(version: int, path: str) -> list[str]:
    """Makes the tree under ./root, and returns the real files."""
    real = Path("/sys/fs/cgroup", "memory" if version == 1 else "", path.lstrip("/"))
    files = [real / name for name in FILES[version] if (real / name).exists()]
    for folder in ("root/groups/job", "root/proc/self"):
        Path(folder).mkdir(parents=True)
    for file in files:
        Path("root/groups/job", file.name).symlink_to(file)
    for name in ("meminfo", "stat"):
        Path("root/proc", name).symlink_to(f"/proc/{name}")
    Path("root/proc/self/cgroup").write_text("1:memory:/job\n" if version == 1 else "0::/job\n")
    Path("root/proc/self/mountinfo").write_text(f"1 1 0:1 / /groups rw - {MOUNTS[version]}\n")
    return [str(file) for file in files]


def measure_samples() -> None:
    info = json.loads(subprocess.check_output([JOBGAUGE.program, "info", "--json"]))
    version, used = info["cgroup"]["version"], info["cgroup"]["usage_bytes"]
    if not used:
        print("\nLeft out: the cost with a cgroup, since this process is in none.")
        return
    files = mirror(version, info["allocation"]["cgroup"])
    table.begin(
        f"One process in a cgroup v{version}, ms per sample",
        "Memory and cache",
        "Floor",
        "jobgauge",
        "Ratio",
    )
    os.environ["JOBGAUGE_SYSROOT"] = "root"
    for title, limit in (("Far from the limit", 4 * used + (1 << 30)), ("At the limit", used)):
        Path("root/groups/job", LIMIT_FILES[version]).write_text(f"{limit}\n")
        ours, floor = cost.ours_and_floor(cost.SMALL_CASES[0], cost.ROUNDS, files)
        ratio = table.judge(title, f"{ours / floor:.2f}", ours <= 2 * floor)
        table.row(title, f"{floor:.3f}", f"{ours:.3f}", ratio)
    del os.environ["JOBGAUGE_SYSROOT"]


def measure(_peers: Sequence[Tracker]) -> None:
    measure_samples()
    wall = statistics.median(cost.wall_ms([JOBGAUGE.program, "monitor", "-s"]) for _ in range(9))
    table.begin("`monitor -s`", "Answers in", "Target")
    table.row(table.judge("monitor", f"{wall:.0f} ms", wall < 300), "300 ms")
