"""ThreadSanitizer on the recorder's threads, and on the marks library under threads and fork."""

import fcntl
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from hanging import HANGS, caught, ranks_by_hand
from harness import HOG, JOBGAUGE, ROOT, jobgauge, phases_of, started, wait_until
from scenarios import h200, install, say

WATCHED = str(ROOT / "build-races/jobgauge")
CHURN = str(ROOT / "build-races/tests/churn")

pytestmark = pytest.mark.timeout(900)


@pytest.fixture(autouse=True)
def no_races(monkeypatch, tmp_path):
    """Reports go to files, since the recorder has no standard error and its status is not ours."""
    monkeypatch.setenv("TSAN_OPTIONS", f"log_path={tmp_path}/race atexit_sleep_ms=0")
    yield
    reports = [path.read_text() for path in tmp_path.glob("race.*")]
    if any(reports):
        pytest.fail("\n".join(reports)[:8000], pytrace=False)


def summary(*path):
    return json.loads(jobgauge("report", "--json", *path).stdout or "{}")


def test_the_marks_library():
    done = jobgauge("run", "--", CHURN, "0", "40")
    assert done.returncode == 0, done.stderr
    assert phases_of(summary())["forked"]["count"] == 40


def test_the_recorder_with_a_gpu_alerts_and_marks():
    script = f"""
        {say("0.compute=$$:2000", "0.used=140000")}
        {JOBGAUGE} mark begin stage
        {HOG} leak 100 & hog=$!
        {ROOT}/build/tests/churn 1 50
        until [ -e acted ] && [ -e seen ]; do sleep 0.05; done
        kill $hog"""
    options = ["-i", "10ms", "--memory-limit", "40M", "--on", "memory-critical=exec:touch acted"]
    environment = install([h200(util=40), h200()], dcgm=True)
    with started([WATCHED, "run", *options, "--", "sh", "-c", script], env=environment) as wrapper:
        wait_until(lambda: len({x["device"] for x in summary().get("alerts", [])}) > 1, 800)
        Path("seen").touch()
        said = wrapper.communicate()[1]
    assert wrapper.returncode == 0, said
    found = summary()
    assert found["gpus"][0]["peak_memory_bytes"] == 2000 << 20
    assert phases_of(found).keys() >= {"stage", "round"}


def test_the_recorder_while_a_write_hangs():
    """Only then do its two threads work at the same time for long."""
    os.mkfifo("slow")
    reader = os.open("slow", os.O_RDWR)
    fcntl.fcntl(reader, fcntl.F_SETPIPE_SZ, 4096)
    job = ["sh", "-c", f"{ROOT}/build/tests/churn 1 50 >/dev/null; echo; read go"]
    command = [WATCHED, "run", "-i", "10ms", "-o", "slow", "--", *job]
    with started(command, stdin=subprocess.PIPE) as wrapper, open("slow", "rb") as pipe:
        os.close(reader)
        wrapper.stdout.readline()
        wrapper.stdin.write("\n")
        wrapper.stdin.flush()
        Path("job.jg").write_bytes(pipe.read())
    assert phases_of(summary("job.jg"))["round"]["count"] > 0


def test_the_recorder_that_python_starts():
    code = """if True:
        import jobgauge._command, sys, threading
        jobgauge._command.PATH = sys.argv[1]
        with jobgauge.track(interval=0.01) as run:
            def ask():
                for _ in range(20):
                    with jobgauge.phase("asking"):
                        run.summary()
            threads = [threading.Thread(target=ask) for _ in range(3)]
            [thread.start() for thread in threads]
            [thread.join() for thread in threads]
        """
    variables = {"PYTHONPATH": str(ROOT / "build/python"), "CUDA_VISIBLE_DEVICES": "0"}
    environment = install([h200(util=40)]) | variables
    subprocess.run([sys.executable, "-c", code, WATCHED], env=environment, check=True)
    assert phases_of(summary())["asking"]["count"] == 60


def test_the_recorder_of_a_job_that_hangs():
    """Its threads for stacks and for stalls both read the job, and another rank's recorder asks."""
    watched = [WATCHED, "run", "--threshold", "stalled=0.5", "--"]
    command = ranks_by_hand(2, *watched, sys.executable, HANGS, "heartbeat_process")
    assert caught(command, "ranks 0-1 are at .* in Queue.get")
