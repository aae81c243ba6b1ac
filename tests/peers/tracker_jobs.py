"""What the tests of MLflow, TensorBoard and wandb share."""

import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from harness import JOBGAUGE, ROOT

KEPT = ROOT / "tests/compatibility/recordings"
MB = 10**6
# Two workers with 100 MB each, forked from a parent whose 100 MB they share.
WORKERS = """
import os
shared = b"x" * 100_000_000
ready, done = os.pipe(), os.pipe()
for _ in range(2):
    if os.fork() == 0:
        own = b"y" * 100_000_000
        os.write(ready[1], b"!"), os.read(done[0], 1), os._exit(0)
os.read(ready[0], 1), os.read(ready[0], 1)
print(flush=True), input()
os.write(done[1], b"!!"), os.wait(), os.wait()
"""


@pytest.fixture(autouse=True)
def private(empty_folder, monkeypatch):
    """Both libraries report to their makers unless told not to, wandb even when it is offline."""
    for name in [name for name in os.environ if name.startswith(("WANDB_", "MLFLOW_"))]:
        monkeypatch.delenv(name)
    settings = {
        "MLFLOW_DISABLE_TELEMETRY": "true",
        "WANDB_MODE": "offline",
        "WANDB_ERROR_REPORTING": "false",
        "WANDB_BASE_URL": "http://127.0.0.1:9",
        **{f"WANDB_{name}": os.getcwd() for name in ("DIR", "CACHE_DIR", "CONFIG_DIR", "DATA_DIR")},
        "HOME": os.getcwd(),
        "NO_PROXY": "127.0.0.1",
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        # So that a busy machine does not pass for a slow tracker.
        "JOBGAUGE_LOG_WAIT": "200",
    }
    for name, value in settings.items():
        monkeypatch.setenv(name, value)


def fork_workers(run):
    """Returns once the tracked `run` has seen them."""
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", WORKERS], **options) as job:
        job.stdout.readline()
        samples = run.summary()["recorder"]["samples"]
        while run.summary()["recorder"]["samples"] < samples + 5:
            time.sleep(0.1)
        job.communicate(b"\n")


def run_script(text, *options, arguments=()):
    Path("job.py").write_text(text)
    command = [JOBGAUGE, "run", "-q", *options, "--", "python", "job.py", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False, timeout=280)


def warnings_of(text):
    return [line for line in text.splitlines() if line.startswith("jobgauge: ")]
