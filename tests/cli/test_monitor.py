"""`monitor`, which takes the place of `milalib monitor`."""

import json
import os
import signal
import subprocess

import pytest

from harness import JOBGAUGE, SANITIZED, jobgauge, started

CPUS = [f"cpu{i}" for i in range(len(os.sched_getaffinity(0)))]


def sample(*options, prefix=()):
    output = subprocess.check_output([*prefix, SANITIZED, "monitor", "-s", *options])
    return [json.loads(line) for line in output.splitlines()]


def figures(lines):
    return [(line["device"], line["name"]) for line in lines if line["device"] != "job"]


def test_the_default_lines_are_milalibs():
    lines = sample()
    assert figures(lines)[: len(CPUS) + 1] == [(cpu, "cpu_util") for cpu in CPUS] + [
        ("system", "ram_util")
    ]
    for line in lines:
        assert list(line) == ["timestamp", "device", "name", "statistic", "value", "unit"]
        assert (line["statistic"], line["unit"]) == ("point", "fraction")
        assert 0 <= line["value"] <= 1


def test_a_busy_core_of_ours_is_cpu0():
    pinned = ["taskset", "-c", str(max(os.sched_getaffinity(0)))]
    with started([*pinned, "sh", "-c", "echo; while :; do :; done"]) as burner:
        burner.stdout.readline()
        (line,) = sample("-m", "cpu_util", "-d", "cpu.*", prefix=pinned)
    assert line["device"] == "cpu0"
    assert line["value"] > 0.5


def test_ram_util_is_of_the_allocation():
    values = {x["name"]: x["value"] for x in sample("-m", "all", "--memory-limit", "100G")}
    assert values["ram_util"] == pytest.approx(values["ram_used"] / values["ram_total"], abs=1e-5)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["-m", "ram_util", "-m", "ram_used"], [("system", "ram_util"), ("system", "ram_used")]),
        (["--metrics", "RAM_USED, ram_util"], [("system", "ram_util"), ("system", "ram_used")]),
        (["-d", "cpu0", "-d", "sys.*"], [("cpu0", "cpu_util"), ("system", "ram_util")]),
        (["-d", r"cpu\d+"], [(cpu, "cpu_util") for cpu in CPUS]),
        (["-d", "cpu4000"], []),
    ],
)
def test_selection(options, expected):
    assert figures(sample(*options)) == expected


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        (["-m", "ram_utl"], "nearest is ram_util"),
        (["-d", "gpuz"], "nearest is 'gpu0'"),
        (["-d", "cpu["], "no device pattern"),
        (["-d", "(a{999}){999}"], "at most"),
        (["ram_util"], "-m"),
    ],
)
def test_mistakes(options, advice):
    done = jobgauge("monitor", "-s", *options, program=SANITIZED)
    assert (done.returncode, done.stdout) == (2, "")
    assert advice in done.stderr


def test_list():
    text = jobgauge("monitor", "-l").stdout
    assert {"cpu_util", "ram_util", "system", "cpu<N>"} <= set(text.split())


@pytest.mark.parametrize(
    "end", [lambda p: p.stdout.close(), lambda p: p.send_signal(signal.SIGINT)]
)
def test_each_line_comes_at_once_and_it_ends_quietly(end):
    with started([JOBGAUGE, "monitor", "-i", "1h"]) as monitor:
        assert json.loads(monitor.stdout.readline())["name"] == "cpu_util"
        end(monitor)
        assert (monitor.wait(10), monitor.stderr.read()) == (0, "")
