"""A leaking worker is killed in the guest, a hundred times."""

import re
import subprocess
from pathlib import Path

from harness import ROOT, report

RUNS = 100


def test_the_worker_dies_alone_and_at_its_line():
    options = ["--steady", "--timeout", "3000", "--out", Path.cwd()]
    script = f"tests/system/line-scenes {RUNS}"
    subprocess.run([ROOT / "tests/system/in-guest", *options, script], cwd=ROOT, check=True)
    source = (ROOT / "tests/system/line_job.py").read_text().splitlines()
    alone = placed = 0
    for run in range(1, RUNS + 1):
        alone += bool(re.search(r"^oom_kill 1$", Path(f"line-{run}.events").read_text(), re.M))
        where = report(f"line-{run}.jg")["outcome"]["where"]
        placed += bool(where) and source[where["line"] - 1].endswith("# leak")
    print(f"of {RUNS} workers, {alone} died alone and {placed} were placed at their line")
    assert placed >= 0.98 * RUNS
    assert alone >= 0.95 * RUNS
