"""Finds the lines that a test's job has marked, and what the job reported of them."""

import re
import sys
from pathlib import Path

import spec
from harness import ROOT

FAILURE = 18
INTERPRETERS = {"own": sys.executable} | {
    p.parents[1].name: str(p) for p in ROOT.glob("build/pythons/*/bin/python")
}


def line_of(mark, file="job.py"):
    """The number of the line that ends in `# MARK`."""
    lines = Path(file).read_text().splitlines()
    (number,) = [index + 1 for index, line in enumerate(lines) if line.endswith(f"# {mark}")]
    return number


def crashes_in(path="job.jg"):
    """By pid: the signal, and the frames as (file's last name, line, function)."""
    records = spec.records(Path(path).read_bytes())
    failures = [payload.fields() for kind, payload, _ in records if kind == FAILURE]
    found = {}
    for crash in (failure for failure in failures if failure["kind"] == b"crash"):
        assert crash["pid"] not in found
        frames = re.findall(r'File "(.*)", line (\d+), in (.*)', crash.get("frames", b"").decode())
        found[crash["pid"]] = crash["signal"], [(Path(f).name, int(n), to) for f, n, to in frames]
    return found


def raised_at(outcome):
    """The place that the evidence gives for an exception, or None."""
    found = re.search(
        r"It was raised (?:at|in a call from) (.*)\.$", "\n".join(outcome["evidence"]), re.M
    )
    return found and found[1]
