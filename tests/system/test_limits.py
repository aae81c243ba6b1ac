"""Limits that need root to set up, in the guest; and real JVMs."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import JOBGAUGE, MIB, ROOT, report, started, wait_until

HERE = Path(__file__).resolve().parent


@pytest.fixture(scope="module")
def played():
    folders = {version: ROOT / "build" / f"limits-{version}" for version in ("v1", "v2")}
    guests = []
    for version, folder in folders.items():
        shutil.rmtree(folder, ignore_errors=True)
        options = ["--steady", "--cgroup", version, "--timeout", "300", "--out", folder]
        command = [HERE / "in-guest", *options, "tests/system/limit-scenes"]
        guests.append(subprocess.Popen(command, cwd=ROOT))
    assert [guest.wait() for guest in guests] == [0, 0]
    return folders


def outcome_of(folder, name):
    assert (folder / f"{name}.status").read_text() == "1\n"
    return report(folder / f"{name}.jg")["outcome"]


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_pids_max(played, version):
    folder = played[version]
    for name in ("forks", "threads"):
        limit = outcome_of(folder, name)["limit"]
        assert (limit["name"], limit["value"], limit["confidence"]) == (
            "cgroup_tasks",
            40,
            "certain",
        )
        assert "(pids.max)" in (folder / f"{name}.err").read_text()
    assert outcome_of(folder, "few")["limit"] is None
    assert json.loads((folder / "info.json").read_text())["limits"]["cgroup_tasks"] == 40


def test_a_refusal_that_the_job_outlived_is_not_its_cause(played):
    assert outcome_of(played["v1"], "survived")["limit"] is None


def test_the_users_limit_on_tasks(played):
    limit = outcome_of(played["v2"], "user")["limit"]
    assert (limit["name"], limit["value"]) == ("user_tasks", 50)
    assert outcome_of(played["v2"], "few-of-user")["limit"] is None


@pytest.mark.parametrize(
    ("scene", "name"),
    [("full", "disk_space"), ("quota", "disk_quota"), ("inode-quota", "inode_quota")],
)
def test_a_real_disk_and_its_quotas(played, scene, name):
    limit = outcome_of(played["v2"], scene)["limit"]
    assert (limit["name"], limit["path"], limit["filled_by"]) == (name, "/tmp/disk", "job")


def test_a_quota_is_shown_and_warned_of(played):
    disk = json.loads((played["v2"] / "quota.json").read_text())["filesystems"][0]
    assert (disk["mount"], disk["quota"], disk["size_bytes"]) == ("/tmp/disk", True, 4 * MIB)
    warning = "disk-full: The quota on /tmp/disk has"
    assert warning in (played["v2"] / "quota.err").read_text()


def test_a_hung_mount_holds_up_nothing(played):
    """The guest's clock counts instructions, so its seconds are the same on any machine."""
    folder = played["v2"]
    assert (folder / "hung.log").read_text() == "statfs\n" * 2, "one by the recorder, one by info"
    found = report(folder / "hung.jg")
    assert found["outcome"]["limit"]["path"] == "/tmp/small"
    assert [alert["device"] for alert in found["alerts"]] == ["/tmp/small"]
    assert found["recorder"]["samples"] >= 5 * found["wall_seconds"]
    assert "Recorded in" in (folder / "hung.err").read_text()
    assert "/tmp/hung does not tell" in (folder / "hung.info").read_text()
    assert int((folder / "hung.seconds").read_text()) <= found["wall_seconds"] + 5


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("classes")
    subprocess.run(["javac", "-d", folder, ROOT / "tests/workloads/Hoard.java"], check=True)
    return folder


def holds_counters(watcher):
    links = (
        link
        for child in Path(f"/proc/{watcher}/task/{watcher}/children").read_text().split()
        if Path(f"/proc/{child}/comm").read_text() == "jobgauge-record\n"
        for link in Path(f"/proc/{child}/fd").iterdir()
    )
    return any("hsperfdata" in str(link.resolve()) for link in links)


def run_java(classes, folder, collector, mode):
    java = ["java", f"-XX:+Use{collector}GC", "-Xmx64m", "-cp", classes, "Hoard", mode]
    with started(
        [JOBGAUGE, "run", "-o", folder / "job.jg", "--", *java], stdin=subprocess.PIPE
    ) as job:
        pid = job.stdout.readline().strip()
        wait_until(lambda: holds_counters(job.pid))
        shown = json.loads(subprocess.check_output([JOBGAUGE, "info", "--json", "--pid", pid]))
        assert shown["limits"]["java_heap"] == 64 * MIB
        printed = job.communicate("\n")[1]
    assert job.returncode == 1
    return report(folder / "job.jg")["outcome"], printed


@pytest.mark.parametrize(
    ("collector", "mode"),
    [("G1", "kept"), ("G1", "dropped"), ("Serial", "kept"), ("Parallel", "dropped")],
)
def test_a_full_java_heap(classes, tmp_path, collector, mode):
    outcome, printed = run_java(classes, tmp_path, collector, mode)
    assert "OutOfMemoryError" in printed
    assert "its Java heap ran out of memory" in printed
    assert outcome["kind"] == "memory_error"
    assert (outcome["limit"]["name"], outcome["limit"]["value"]) == ("java_heap", 64 * MIB)


@pytest.mark.parametrize("collector", ["G1", "Serial", "Parallel"])
def test_another_exception_after_full_collections_is_an_ordinary_failure(
    classes, tmp_path, collector
):
    outcome, printed = run_java(classes, tmp_path, collector, "collected")
    assert "IllegalStateException" in printed
    assert (outcome["kind"], outcome["limit"]) == ("failure", None)
