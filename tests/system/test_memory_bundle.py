"""jobgauge.memory leaves a bundle when a real kernel kills the job."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from kernel_log import victims_in

import built_package  # noqa: F401

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
OUT = ROOT / "build/guest-memory"
MIB = 1 << 20


@pytest.fixture(scope="module", autouse=True)
def _played():
    shutil.rmtree(OUT, ignore_errors=True)
    scenes = "leak whole survivor sudden recorder_too worker"
    script = f"tests/system/memory-scenes '{sys.executable}' {scenes}"
    options = ["--steady", "--timeout", "1800", "--out", OUT]
    subprocess.run([HERE / "in-guest", *options, script], cwd=ROOT, check=True)


def text(scene, name):
    return (OUT / scene / name).read_text()


def bundle(scene):
    """The files of the scene's one bundle."""
    (manifest,) = (OUT / scene).glob("oom_dumps/*/manifest.json")
    names = json.loads(manifest.read_text())["files"]
    return {name[:-5]: json.loads((manifest.parent / name).read_text()) for name in names}


@pytest.mark.parametrize("scene", ["leak", "sudden"])
def test_the_recorder_has_a_bundle_written_after_the_kill(scene):
    found = bundle(scene)
    assert (text(scene, "status"), text(scene, "left")) == ("137\n", "")
    manifest = found["manifest"]
    assert (manifest["reason"], manifest["session_status"]) == ("kernel.oom_kill", "interrupted")
    assert (found["report"]["outcome"]["phase"], manifest["provisional"]) == ("train", False)
    assert "limit was 150 MiB" in found["metadata"]["context"]
    assert found["events"][-1]["metadata"]["oom_reason"] == "kernel.oom_kill"
    assert found["events"][-1]["device_total"] == 150 * MIB
    assert found["metadata"]["custom_metadata"]["sample_allocated_bytes"] > 0


def test_a_recorder_that_is_a_victim_too_leaves_no_bundle_and_no_process():
    assert victims_in(OUT / "kernel.log", "recorder_too")[:-1] == ["jobgauge-record"]
    assert (text("recorder_too", "status"), text("recorder_too", "left")) == ("137\n", "")
    assert list((OUT / "recorder_too").glob("oom_dumps/*/manifest.json")) == []


def test_it_shows_the_growth_and_the_alerts():
    events = bundle("leak")["events"]
    sizes = [event["memory_allocated"] for event in events if event["event_type"] == "sample"]
    assert sizes[0] < 50 * MIB < 120 * MIB < max(sizes)
    assert {"allocation", "warning", "critical"} <= {event["event_type"] for event in events}


def test_a_killed_worker_gives_one_too():
    assert text("worker", "status") == "1\n"
    assert bundle("worker")["manifest"]["reason"] == "kernel.oom_kill"


def test_where_the_whole_group_is_killed_it_is_written_beforehand():
    assert text("whole", "status") == "137\n"
    paths = (OUT / "whole").glob("oom_dumps/*/manifest.json")
    manifests = [json.loads(path.read_text()) for path in paths]
    assert {(x["reason"], x["provisional"]) for x in manifests} == {
        ("kernel.oom_kill_expected", True)
    }


def test_and_removed_if_the_job_survives():
    assert (text("survivor", "status"), text("survivor", "output")) == ("0\n", "found\n")
    assert list((OUT / "survivor/oom_dumps").iterdir()) == []
