"""jobgauge.wandb with the real wandb, offline, and beside the real milalib."""

import asyncio
import inspect
import json
import os
import queue
import struct
import subprocess
import sys
from pathlib import Path

import milalib.monitor.poll
import milalib.wandb
import pytest

import jobgauge.monitor
import jobgauge.wandb

TRAINING = """
import time, wandb, jobgauge.wandb
run = wandb.init(settings=wandb.Settings(x_disable_stats=True, x_disable_meta=True, console="off"))
watcher = jobgauge.wandb.monitor(interval=0.1, devices=["system", "cpu0"])
while "milalib/system/ram_util" not in run.summary.keys():
    time.sleep(0.1)
wandb.log({"loss": 0.5})
"""


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    """wandb reports its errors to its makers, even offline, unless it is told not to."""
    for name in [name for name in os.environ if name.startswith("WANDB_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("WANDB_MODE", "offline")
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
    monkeypatch.setenv("WANDB_BASE_URL", "http://127.0.0.1:9")
    for name in ("DIR", "CACHE_DIR", "CONFIG_DIR", "DATA_DIR"):
        monkeypatch.setenv(f"WANDB_{name}", os.getcwd())


def history():
    """The rows of a short run's file: LevelDB's log format, with protocol buffers in it."""
    from wandb.proto.wandb_internal_pb2 import Record

    (path,) = Path().glob("wandb/offline-run-*/*.wandb")
    content, at = path.read_bytes(), 7
    while at < len(content):
        size, kind = struct.unpack_from("<HB", content, at + 4)
        assert kind == 1, "a record is split between blocks"
        items = Record.FromString(content[at + 7 : at + 7 + size]).history.item
        if items:
            yield {i.key or "/".join(i.nested_key): json.loads(i.value_json) for i in items}
        at += 7 + size


@pytest.mark.parametrize("ending", ["watcher.stop(); run.finish()", ""], ids=["stop", "exit"])
def test_an_offline_run_holds_the_metrics(ending):
    done = subprocess.run(
        [sys.executable, "-c", TRAINING + ending], capture_output=True, text=True, timeout=90
    )
    assert done.returncode == 0, done.stderr
    assert "Traceback" not in done.stderr
    rows = list(history())
    assert 0 < rows[0]["milalib/system/ram_util"] < 1
    assert 0 <= rows[0]["milalib/cpu0/cpu_util"] <= 1
    assert [row["loss"] for row in rows if "loss" in row] == [0.5]


def test_the_keys_are_those_that_milalib_logs():
    class NoSources:
        """In place of milalib's runner, which would look for exporters on the network."""

        def slurm_job_id(self):
            return None

    request = milalib.monitor.poll.MetricRequest(runner=NoSources(), metrics=["ram_util"])
    (theirs,) = asyncio.run(milalib.monitor.poll.poll_system(request))
    rows = queue.Queue()
    with jobgauge.wandb.monitor(metrics=["ram_util"], log=rows.put):
        assert list(rows.get()) == [milalib.wandb.metric_key(theirs)]


def test_the_names_and_arguments_are_those_of_milalib():
    theirs, ours = milalib.monitor.poll, jobgauge.monitor.poll
    assert theirs.known_metric_names() <= ours.known_metric_names()
    for pair in [
        (theirs.MetricRequest, ours.MetricRequest),
        (theirs.MetricValue, ours.MetricValue),
        (milalib.monitor.stream.stream_metrics, jobgauge.monitor.stream.stream_metrics),
        (milalib.wandb.monitor, jobgauge.wandb.monitor),
        (milalib.wandb.WandbMonitor, jobgauge.wandb.WandbMonitor),
    ]:
        expected, found = (
            [(p.name, p.kind, p.default) for p in inspect.signature(thing).parameters.values()]
            for thing in pair
        )
        assert found == expected
