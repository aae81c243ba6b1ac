"""Ways to read what `list` prints, and recordings of a sweep with known figures."""

import csv
import io
import json
import re
from pathlib import Path

import spec
from collecting import record
from harness import SANITIZED, jobgauge
from scenes import GIB, SECOND
from submitting import REQUESTED, step

LABELS, OVERVIEW = 38, 39
# Four cores and 8 GiB for an hour.
REQUEST = {"centicores": 400, "memory_bytes": 8 * GIB, "memory_kind": REQUESTED}
REQUEST |= {"time_us": 3600 * SECOND, "time_kind": REQUESTED}


def listed(*arguments, code=0):
    done = jobgauge("list", *arguments, program=SANITIZED)
    assert done.returncode == code, done.stderr
    return done


def rows(*arguments):
    return list(csv.DictReader(io.StringIO(listed("--format", "csv", *arguments).stdout)))


def column(name, *arguments):
    return [row[name] for row in rows(*arguments)]


def table(*arguments):
    lines = listed(*arguments).stdout.partition("\n\n")[0].splitlines()
    titles, *cells = (re.split(" {3,}", line.strip()) for line in lines)
    return [dict(zip(titles, row, strict=True)) for row in cells]


def groups(key, *arguments):
    found = json.loads(listed("--group-by", key, "--json", *arguments or ".").stdout)
    return {group["group"]: group for group in found}


def rewrite_head(path, words=None, name="", **labels):
    """Gives a crafted recording another command, a name and labels."""
    data = Path(path).read_bytes()
    (_, start, _), (_, _, rest), *_ = spec.records(data)
    fields = start.fields() | ({"command": "\0".join([*words, ""]).encode()} if words else {})
    pairs = "".join(f"{key}={value}\0" for key, value in labels.items())
    head = spec.record(spec.START, spec.fields(**fields)) + record(LABELS, name=name, pairs=pairs)
    Path(path).write_bytes(spec.HEADER + head + data[rest:])
    return path


def task(index, mib=100, *, name="", labels=None, words=None, **more):
    """A job of its own, which starts `index` seconds after the first."""
    path = step(mib, **REQUEST | {"job_id": str(100 + index), "start": index} | more)
    return rewrite_head(path, words, name, **labels or {})
