"""The folder of recordings: in a git checkout, cleaned up by the job, and shared with others."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from harness import JOBGAUGE, NOBODY, ROOT, Terminal, as_nobody, jobgauge, report, require

AWAIT_FILE = 'until [ -e "$JOBGAUGE_RECORDING" ]; do sleep 0.01; done; '


def git(*words):
    return subprocess.check_output(["git", *words], text=True)


def claimed(done):
    return Path(done.stderr.rpartition("Recorded in ")[2].strip())


@pytest.mark.parametrize("folder", ["", "results/usage", "left by 1.0"])
def test_a_checkout_stays_clean_and_git_clean_spares_the_recording(folder, monkeypatch):
    git("init", "-q")
    if folder == "left by 1.0":
        jobgauge("run", "-o", "jobgauge-runs/old.jg", "--", "true")
    else:
        monkeypatch.setenv("JOBGAUGE_DIR", folder)
    job = AWAIT_FILE + 'git status --porcelain; git clean -fd; test -e "$JOBGAUGE_RECORDING"'
    done = jobgauge("run", "--", "sh", "-c", job)
    assert (done.returncode, done.stdout, git("status", "--porcelain")) == (0, "", "")


def test_the_users_own_files_and_rules_are_left_to_git(monkeypatch):
    git("init", "-q")
    for folder in ("made", "."):
        monkeypatch.setenv("JOBGAUGE_DIR", folder)
        jobgauge("run", "--", "sh", "-c", AWAIT_FILE + f"touch {folder}/model.pt")
    jobgauge("run", "-o", "baselines/main.jg", "--", "true")
    shown = git("ls-files", "--others", "--exclude-standard").split()
    assert shown[1:] == ["baselines/main.jg", "made/model.pt", "model.pt"]

    monkeypatch.delenv("JOBGAUGE_DIR")
    Path("jobgauge-runs").mkdir()
    Path("jobgauge-runs/.gitignore").write_text("mine\n")
    jobgauge("run", "--", "true")
    assert Path("jobgauge-runs/.gitignore").read_text() == "mine\n"


@pytest.mark.parametrize("options", [[], ["-o", "out/job.jg"]])
def test_a_recording_that_the_job_deletes_is_written_again(options):
    git("init", "-q")
    done = jobgauge("run", *options, "--", "sh", "-c", AWAIT_FILE + "git clean -fdx; exit 3")
    assert "Removing" in done.stdout
    found = report(claimed(done))
    assert (found["outcome"]["exit_code"], found["recording"]["damaged_bytes"]) == (3, 0)
    assert git("status", "--porcelain") == ("?? out/\n" if options else "")


def test_a_recording_that_the_job_stashes_and_puts_back_is_completed():
    job = AWAIT_FILE + "cp -r jobgauge-runs stash; rm -r jobgauge-runs; mv stash jobgauge-runs"
    done = jobgauge("run", "--", "sh", "-c", job)
    assert report(claimed(done))["outcome"]["kind"] == "success"


def test_a_recording_that_was_moved_is_named_where_it_is():
    done = jobgauge("run", "--", "sh", "-c", AWAIT_FILE + "mv jobgauge-runs kept")
    assert claimed(done).parent == Path("kept").resolve()
    assert (report(claimed(done))["outcome"]["kind"], os.listdir()) == ("success", ["kept"])


@pytest.mark.parametrize(
    ("then", "warning"),
    [("echo mine >out/job.jg", "was replaced"), ("rmdir out; touch out", "was deleted")],
)
def test_a_recording_that_is_gone_is_not_claimed(then, warning):
    job = AWAIT_FILE + "rm out/job.jg; " + then
    done = jobgauge("run", "-o", "out/job.jg", "--", "sh", "-c", job)
    assert (done.returncode, "Recorded in" in done.stderr) == (0, False)
    assert f"out/job.jg {warning}" in done.stderr


def latest_of_nobody(*paths):
    return json.loads(as_nobody("report", "--json", *paths).stdout)["command"]


@pytest.mark.parametrize("mode", [0o755, 0o700, 0o1777])
def test_each_user_of_a_shared_folder_records_and_sees_their_own(mode):
    require(os.getuid() == 0, "a second user")
    jobgauge("run", "--", "echo", "first")
    os.chmod("jobgauge-runs", mode)
    done = as_nobody("run", "--", "echo", "nobody")
    jobgauge("run", "--", "echo", "last")
    assert "warning" not in done.stderr
    assert claimed(done).parent.name == "jobgauge-runs" + f"-{NOBODY}" * (mode != 0o1777)
    assert latest_of_nobody() == latest_of_nobody(claimed(done).parent) == ["echo", "nobody"]
    as_nobody("run", "--", "echo", "nobody")
    assert report()["command"] == ["echo", "last"]


def test_another_users_job_is_shown_only_when_asked_for():
    require(os.getuid() == 0, "a second user")
    as_nobody("run", "--", "echo", "theirs")
    for words in (["report"], ["check", "--max-memory=1G"], ["export"]):
        done = jobgauge(*words)
        assert (done.returncode != 0, done.stdout) == (True, ""), words
        assert "jobgauge-runs are all other users'" in done.stderr
    assert "all other users'" in Terminal([JOBGAUGE, "top"]).finish()
    load = [sys.executable, "-c", "import jobgauge; jobgauge.load()"]
    variables = {"PYTHONPATH": str(ROOT / "build/python")}
    said = subprocess.run(load, env=variables, capture_output=True, text=True, check=False).stderr
    assert "all other users'" in said
    assert report("jobgauge-runs")["command"] == ["echo", "theirs"]
    assert "theirs" in jobgauge("list").stdout


def test_a_job_is_its_users_on_a_mount_that_gives_files_another_owner():
    require(os.getuid() == 0, "a second user")
    os.chown(claimed(jobgauge("run", "--", "echo", "mine")), NOBODY, NOBODY)
    as_nobody("run", "-o", "theirs.jg", "--", "true")
    os.rename("theirs.jg", "jobgauge-runs/theirs.jg")
    assert report()["command"] == ["echo", "mine"]
