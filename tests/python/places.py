"""Finds the lines that a test's job has marked, and what the job reported of them."""

import re
from pathlib import Path

import spec

FAILURE = 18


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


def place_in(outcome):
    where = outcome["where"]
    return where and (Path(where["file"]).name, where["line"], where["function"])


def raised_at(outcome):
    """The place that the evidence gives for an exception, which must be the outcome's too."""
    file, line, function = place_in(outcome)
    place = f"{file}:{line}" + f" in {function}" * (function != "<module>")
    assert {f"It was raised {how} {place}." for how in ("at", "in a call from")} & {
        *outcome["evidence"]
    }
    return place
