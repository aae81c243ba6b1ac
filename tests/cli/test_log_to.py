"""`--log-to` and `log` where they cannot work. tests/peers has them with the real trackers."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from harness import JOBGAUGE, ROOT, children_of, jobgauge, report, started

KILLED = ROOT / "tests/compatibility/recordings/oom"


@pytest.fixture(autouse=True)
def without_trackers(monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:/usr/bin:/bin")


@pytest.mark.parametrize(
    ("tracker", "words"),
    [
        ("mlflow", "logging to mlflow needs its library: pip install mlflow (with /"),
        (" W&B ", "pip install wandb"),
        ("tensorboard:runs", "pip install tensorboard"),
        ("tensorboard", "tensorboard needs its folder"),
        ("tensorboard:s3://bucket", "needs a local folder"),
        ("comet", "must be mlflow, wandb or tensorboard:DIR, not 'comet'"),
    ],
)
def test_a_tracker_that_cannot_be_used_is_refused_at_the_call(tracker, words):
    os.mkdir("wandb")  # As its runs leave it.
    done = jobgauge("run", "--log-to", tracker, "--", "touch", "ran")
    assert (done.returncode, os.listdir()) == (125, ["wandb"])
    assert words in done.stderr
    done = jobgauge("log", "--to", tracker, KILLED)
    assert (done.returncode, done.stdout) == (1, "")
    assert words in done.stderr


def test_without_python_it_says_so():
    done = jobgauge("run", "--log-to=mlflow", "--", "/bin/true", env={"PATH": "/nowhere"})
    assert done.returncode == 125
    assert "needs a python3 of 3.10 or newer" in done.stderr


def test_log_takes_one_job_and_a_tracker():
    assert "name a tracker" in jobgauge("log", KILLED).stderr
    done = jobgauge("log", "--to=mlflow", KILLED, KILLED.with_name("gpus"))
    assert "several jobs" in done.stderr


@pytest.fixture
def library(monkeypatch):
    """Stands for an installation of MLflow that is broken in some way."""
    os.mkdir("libraries")
    monkeypatch.setenv("PYTHONPATH", os.path.abspath("libraries"))
    return Path("libraries/mlflow.py")


def test_a_logger_that_is_killed_is_no_part_of_the_job(library):
    library.touch()
    words = [JOBGAUGE, "run", "-q", "--log-to=mlflow", "--", "sh", "-c", "echo; read line"]
    with started(words, stdin=-1) as watcher:
        watcher.stdout.readline()
        os.kill(children_of(watcher.pid)[0], signal.SIGKILL)
        assert "the process of --log-to has died" in watcher.stderr.readline()
        assert (watcher.communicate("\n")[1], watcher.returncode) == ("", 0)
    assert [each["name"] for each in report()["process_names"]] == ["sh"]


def test_another_job_that_inherits_the_variables_is_not_logged_to(library):
    """As one that this job submits does. Logging begins with the import of `mlflow.entities`."""
    library.with_suffix("").mkdir()
    Path("libraries/mlflow/__init__.py").touch()
    Path("libraries/mlflow/entities.py").write_text("print('logging', flush=True)")
    script = "env -0 >variables; python3 -c 'import mlflow'; echo done; read line"
    with started([JOBGAUGE, "run", "--log-to=mlflow", "--", "sh", "-c", script], stdin=-1) as job:
        assert [job.stdout.readline(), job.stdout.readline()] == ["logging\n", "done\n"]
        inherited = dict(x.split("=", 1) for x in Path("variables").read_text().split("\0") if x)
        other = [sys.executable, "-c", "import mlflow"]
        assert subprocess.check_output(other, env=inherited) == b""
        job.communicate("\n")


def test_a_signal_ends_the_wait_for_a_library_that_hangs(library):
    os.mkfifo("importing")
    library.write_text("open('importing').read()")
    with started([JOBGAUGE, "run", "-q", "--log-to=mlflow", "--", "sh", "-c", "exit 4"]) as watcher:
        with open("importing", "w"):
            watcher.terminate()
            complaint = watcher.communicate()[1]
        assert watcher.returncode == 4
    assert "--log-to has not finished" in complaint
