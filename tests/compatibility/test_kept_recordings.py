"""Recordings that releases made give the figures, and the keys, that they gave then."""

import hashlib
import json
import os
import re
import shutil
from pathlib import Path

import pytest

import spec
from collecting import ALLOCATION, PEAK, collector
from harness import SANITIZED, jobgauge, report
from listing import task
from pins import HERE, hold
from scenarios import h200, install

JOBS = sorted(path.name for path in (HERE / "recordings").iterdir() if path.is_dir())
NOT_PROMISED = {"message", "evidence", "notes", "findings", "stragglers", "path"}
LIMIT = 33
USERS_OWN = {"metadata", "phase_metadata", "labels", "last_gauges"}


@pytest.fixture(autouse=True)
def recordings(monkeypatch, tmp_path):
    """As old as they are, since a fresh file without an end may still be growing."""
    monkeypatch.chdir(shutil.copytree(HERE / "recordings", tmp_path / "copy"))
    for path in Path().glob("*/*.jg"):
        os.utime(path, (1e9, 1e9))


def figures(value, path=""):
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            if key not in NOT_PROMISED:
                yield from figures(inner, f"{path}.{key}")
    elif value is not None:
        yield f"{path[1:]} {json.dumps(value)}"


@pytest.mark.parametrize("job", JOBS)
def test_the_same_figures(job):
    lines = list(figures(report(job)))
    for path in sorted(Path(job).glob("*.jg")):
        done = jobgauge("export", "--format", "csv", path, program=SANITIZED)
        assert (done.returncode, done.stderr) == (0, "")
        lines.append(f"export of {path.name} {hashlib.sha256(done.stdout.encode()).hexdigest()}")
    hold(f"recordings/{job}/figures.txt", lines)


def keys(value, path):
    yield path
    if isinstance(value, list):
        for inner in value:
            yield from keys(inner, f"{path}[]")
    elif isinstance(value, dict) and path.rpartition(".")[2] not in USERS_OWN:
        for key, inner in value.items():
            yield from keys(inner, f"{path}.{key}")


def printed(*arguments, **options):
    done = jobgauge(*arguments, "--json", **options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_the_keys_of_info(monkeypatch, tmp_path):
    """On a machine that is the same everywhere, with a GPU and a cgroup."""
    monkeypatch.chdir(tmp_path)
    files = {
        "proc/self/mountinfo": "30 20 0:26 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw",
        "proc/self/cgroup": "0::/job",
        "sys/fs/cgroup/job/memory.max": 1 << 30,
        "sys/fs/cgroup/job/memory.current": 4096,
        "sys/fs/cgroup/job/memory.stat": "anon 4096\nfile 0",
    }
    for name, text in files.items():
        Path("root", name).parent.mkdir(parents=True, exist_ok=True)
        Path("root", name).write_text(f"{text}\n")
    environment = install([h200()]) | {"JOBGAUGE_SYSROOT": "root"}
    found = printed("info", "--gpus", "all", env=environment)
    hold("info.txt", [*keys(found, "info"), *keys(printed("info", "--metrics"), "metrics")])


def ranks_with_allocators():
    """For the lists and objects that none of the kept jobs fills."""
    Path("more").mkdir()
    for rank, time_us in enumerate((10**6, 9 * 10**6)):
        Path(f"more/{rank}.jg").write_bytes(
            spec.HEADER
            + spec.record(spec.START, spec.fields(id=b"%d" % rank, unix_us=10**15))
            + spec.record(ALLOCATION, spec.fields(job_id=b"1", rank=rank, ranks=2))
            + spec.series(0, b"allocator_peak", b"gpu0")
            + spec.series(1, b"memory", b"tree")
            + spec.series(2, b"space_free", b"/scratch")
            + spec.series(3, b"network_received", b"pod")
            + spec.key_sample(time_us, 1 << 30, 1 << 20, 1 << 20, 1 << 20)
            + spec.record(PEAK, spec.fields(source=b"processes"))
            + spec.record(spec.END, spec.fields(time_us=time_us, exit_code=0))
        )
    return report("more")


def failed_at_a_limit():
    Path("limited.jg").write_bytes(
        spec.HEADER
        + spec.record(spec.START, spec.fields(id=b"1", unix_us=10**15))
        + spec.record(LIMIT, spec.fields(name=b"open_files", limit=9, used=9, time_us=1))
        + spec.record(spec.END, spec.fields(time_us=1, exit_code=1))
    )
    return report("limited.jg")


def test_json_keys_and_prometheus_names():
    found = [*keys(printed("compare", "gpus", "phases"), "compare")]
    found += keys(ranks_with_allocators(), "report")
    found += keys(failed_at_a_limit(), "report")
    Path("all").mkdir()
    for job in JOBS:
        found += keys(report(job), "report")
        assert printed("list", job) == [report(job)]
        for path in Path(job).glob("*.jg"):
            shutil.copy2(path, f"all/{job}-{path.name}")
    found += keys(json.loads(jobgauge("list", "--format", "json", "all").stdout), "list")
    sweep = [task(index, mib, name="sweep") for index, mib in enumerate((100, 100, 100, 900))]
    found += keys(printed("list", "--group-by", "name", *sweep), "groups")
    with collector(folder="all") as server:
        found += keys(server.get("jobs"), "jobs")
        found += keys(server.get("recordings"), "recordings")
        for name in server.ids():
            found += keys(server.get(f"recordings/{name}/series?name=memory"), "series")
            found += keys(server.get(f"recordings/{name}/events"), "events")
    hold("json.txt", found)
    Path("fresh").mkdir()
    for path in Path("all").iterdir():
        shutil.copy(path, "fresh")
    with collector(folder="fresh") as server:
        families = re.findall(
            r"^# TYPE (.*)", server.ask("GET", "/metrics")[1].decode(), re.MULTILINE
        )
    hold("prometheus.txt", families)
