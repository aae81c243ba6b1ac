"""Filesystems that fill: the room, the alert and the verdict. Each test mounts its own."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from harness import (
    JOBGAUGE,
    MIB,
    ROOT,
    exported,
    figure_so_far,
    jobgauge,
    report,
    started,
    unshared,
    wait_until,
)
from waiting import held, wait_for_alert, wait_for_samples

GREEDY = ROOT / "build/tests/greedy"
ODD = "a b\x1b[31m<i>"


@pytest.fixture
def inside():
    """The start of a command that sees 16 MiB at `small`, 8 at ODD, and 100 inodes at `few`."""
    mounts = {"small": "size=16m", ODD: "size=8m", "few": "nr_inodes=100"}
    script = "".join(
        f"mkdir '{at}' && mount -t tmpfs -o {how} none '{at}' && " for at, how in mounts.items()
    )
    with started([*unshared("--mount"), "sh", "-c", f"{script} echo && exec sleep 120"]) as keeper:
        assert keeper.stdout.readline() == "\n"
        user = [] if os.getuid() == 0 else ["--user", "--preserve-credentials"]
        yield [
            "nsenter",
            f"--target={keeper.pid}",
            "--mount",
            *user,
            f"--wd=/proc/{keeper.pid}/cwd",
        ]


def run(inside, script, *options):
    command = [*inside, JOBGAUGE, "run", *options, "--", "sh", "-c", script]
    done = subprocess.run(command, input="", capture_output=True, text=True, check=False)
    return report()["outcome"], done.stderr


def fill(inside, mib, name="old"):
    subprocess.run([*inside, "sh", "-c", f"head -c {mib}M /dev/zero >small/{name}"], check=True)


def brief(outcome):
    limit = outcome["limit"]
    return limit and (limit["name"], Path(limit["path"]).name, limit["filled_by"])


@pytest.mark.parametrize(
    "script",
    [
        f"exec {GREEDY} bytes 999 small/out",
        "cd small && head -c 20M /dev/zero >out",
        f"""{sys.executable} -c 'open("small/out", "wb").write(bytes(20 << 20))'""",
    ],
)
def test_a_job_that_fills_a_filesystem(inside, script):
    outcome, printed = run(inside, script)
    assert (outcome["kind"], outcome["exit_code"]) == ("failure", 1)
    assert brief(outcome) == ("disk_space", "small", "job")
    assert "failed because the filesystem" in printed
    assert "/small/out (16.0 MiB)" in " ".join(outcome["evidence"])


def test_an_exception_makes_it_certain_and_names_the_line(inside):
    Path("save.py").write_text('data = bytes(20 << 20)\nopen("small/out", "wb").write(data)\n')
    outcome, _ = run(inside, f"exec {sys.executable} save.py", "--python")
    assert (outcome["limit"]["confidence"], outcome["where"]["line"]) == ("certain", 2)


def test_a_job_that_deletes_what_it_could_not_finish(inside):
    outcome, _ = run(inside, f"{GREEDY} bytes 999 small/out; rm small/out; exit 1")
    assert brief(outcome) == ("disk_space", "small", "job")


def test_a_filesystem_that_others_filled(inside):
    with held(
        "exec 3>small/out; echo >&3; read go; head -c 2M /dev/zero >&3 || exit", prefix=inside
    ) as job:
        wait_until(lambda: figure_so_far("filesystems"))
        fill(inside, 15, "neighbours")
    outcome = report()["outcome"]
    assert (job.returncode, brief(outcome)) == (1, ("disk_space", "small", "others"))
    assert "neighbours (15.0 MiB), which the job was not seen to write" in " ".join(
        outcome["evidence"]
    )


def test_inodes(inside):
    outcome, printed = run(inside, f"exec {GREEDY} inodes 999 few")
    assert brief(outcome) == ("disk_inodes", "few", "job")
    assert "ran out of inodes" in printed


@pytest.mark.parametrize(
    ("old_mib", "script"),
    [
        (16, "exit 1"),
        (16, "head -c 1M /dev/zero >elsewhere; exit 1"),
        (0, "head -c 14M /dev/zero >small/out; exit 1"),
        (0, "head -c 14M /dev/zero >small/out; rm small/out; exit 1"),
        (0, "head -c 20M /dev/zero >elsewhere; exit 1"),
        (0, "echo >/dev/full || exit 1"),
    ],
)
def test_other_failures_stay_ordinary(inside, old_mib, script):
    fill(inside, old_mib)
    outcome, _ = run(inside, script)
    assert (outcome["kind"], outcome["limit"]) == ("failure", None)


def test_a_mounts_name_stays_text(inside):
    outcome, printed = run(inside, f"exec {GREEDY} bytes 999 '{ODD}/out'")
    assert brief(outcome) == ("disk_space", ODD, "job")
    assert "\x1b" not in printed
    assert jobgauge("report", "--html", "page.html").returncode == 0
    assert "[31m<i>" not in Path("page.html").read_text()


def test_the_room_is_recorded_and_the_alert_comes_while_some_is_left(inside):
    script = "exec 3>small/out; echo >&3; read go; head -c 14M /dev/zero >&3"
    with held(script, "--on", "disk-full=exec:touch warned", prefix=inside) as job:
        wait_until(lambda: figure_so_far("filesystems"))
        job.stdin.write("\n")
        job.stdin.flush()
        wait_for_alert("disk-full")
        wait_until(Path("warned").exists)
    found = report()
    mount = str(Path("small").resolve())
    (room,) = found["filesystems"]
    assert mount.endswith(room["mount"].removeprefix("/..."))
    assert (room["size_bytes"], room["quota"]) == (16 * MIB, False)
    assert room["free_bytes"] == pytest.approx(2 * MIB, rel=0.01)
    (alert,) = (alert for alert in found["alerts"] if alert["name"] == "disk-full")
    assert "will be full in" in alert["message"]
    assert "written little" not in alert["message"]
    levels = [line["value"] for line in exported() if line["name"] == "space_free"]
    assert levels[0] > 15 * MIB > 3 * MIB > levels[-1]
    assert (found["outcome"]["kind"], found["outcome"]["limit"]) == ("success", None)


def test_half_a_filesystem_raises_no_alert(inside):
    with held(
        "exec 3>small/out; echo >&3; read go; head -c 9M /dev/zero >&3", prefix=inside
    ) as job:
        wait_until(lambda: figure_so_far("filesystems"))
        job.stdin.write("\n")
        job.stdin.flush()
        wait_until(lambda: figure_so_far("filesystems")[0]["free_bytes"] < 7 * MIB)
        wait_for_samples(2)
    assert "disk-full" not in job.complaints


def test_a_job_is_not_stopped_for_what_others_write(inside):
    with held("exec 3>small/out; echo >&3", "--on", "disk-full=stop", prefix=inside) as job:
        wait_until(lambda: figure_so_far("filesystems"))
        fill(inside, 15)
        wait_for_alert("disk-full")
    assert job.returncode == 0
    assert "The job has written little of that" in job.complaints
