"""Time for which a job is suspended is not run time."""

import os
import signal
import time
from pathlib import Path

import pytest

import spec
from collecting import head, record
from harness import (
    JOBGAUGE,
    children_of,
    jobgauge,
    recorder_of,
    report,
    started,
    state_of,
    wait_until,
)
from waiting import wait_for_samples

SUSPENSION = 24
SECOND = 1_000_000
PAUSE_SECONDS = 0.8


def paused(victims, *options, script="echo; read line", **variables):
    """Stops some processes for a while. Returns the report, and an upper bound on that time."""
    command = [JOBGAUGE, "run", *options, "--", "sh", "-c", script]
    with started(command, stdin=-1, env=os.environ | variables) as run:
        run.stdout.readline()
        recorder = recorder_of(run.pid)
        job = children_of(run.pid)[0]
        pids = {
            "all": [job, run.pid, recorder],
            "job": [job],
            "recorder": [recorder],
            "child": children_of(job),
        }[victims]
        wait_for_samples(1)
        began = time.monotonic()
        for pid in pids:
            os.kill(pid, signal.SIGSTOP)
        wait_until(lambda: all(state_of(pid) == "T" for pid in pids))
        if recorder not in pids:
            wait_until(lambda: report()["suspended_seconds"] > PAUSE_SECONDS / 2)
        time.sleep(PAUSE_SECONDS / (1 if recorder in pids else 4))
        for pid in pids:
            os.kill(pid, signal.SIGCONT)
        wait_for_samples(2)
        longest = time.monotonic() - began
        run.communicate("\n")
    return report(), longest


def deadlines():
    data = next(Path().glob("*/*.jg")).read_bytes()
    return [load.fields()["ends_unix_us"] for kind, load, _ in spec.records(data) if kind == 8]


@pytest.mark.parametrize("victims", ["all", "job", "child"])
def test_a_stop_is_not_run_time_and_moves_a_given_deadline(victims):
    script = "sh -c 'echo; read line'; :"
    found, longest = paused(victims, "--time-limit=1h", script=script)
    suspended = found["suspended_seconds"]
    assert PAUSE_SECONDS / 2 < suspended < longest
    assert found["run_seconds"] == pytest.approx(found["wall_seconds"] - suspended, abs=1e-3)
    assert found["cpu"]["mean_cores"] == pytest.approx(
        found["cpu"]["seconds"] / found["run_seconds"], abs=1e-3
    )
    assert (deadlines()[-1] - deadlines()[0]) / SECOND == pytest.approx(suspended, abs=1e-3)


def test_a_schedulers_deadline_stays_if_the_job_alone_was_stopped():
    found, _ = paused("job", SLURM_JOB_ID="x", SLURM_JOB_END_TIME=str(1 << 33))
    assert (found["suspended_seconds"] > 0, len(set(deadlines()))) == (True, 1)


def test_a_recorder_that_alone_stood_still_is_no_suspension():
    found, _ = paused("recorder", script="(while sleep 0.05; do :; done) & echo; read x; kill $!")
    assert found["suspended_seconds"] == 0


def test_findings_and_budgets_go_by_run_time():
    """It keeps its four cores busy for 10 s, before and after an hour."""
    data = head("job", {"centicores": 400, "scheduler": b"slurm", "cpus_source": b"Slurm"})
    data += spec.series(1, b"cpu_time", b"tree", b"seconds", kind=1)
    for second in range(21):
        if second == 11:
            data += record(SUSPENSION, from_us=10 * SECOND, to_us=3610 * SECOND)
        data += spec.key_sample((second + 3600 * (second > 10)) * SECOND, 1, 4 * second)
    Path("job.jg").write_bytes(data + record(spec.END, time_us=3620 * SECOND, exit_code=0))
    found = report("job.jg")
    assert (found["run_seconds"], found["cpu"]["mean_cores"], found["findings"]) == (20, 4, [])
    assert jobgauge("check", "job.jg", "--max-time", "21s").returncode == 0
    assert "finished in 20.0 s (and 1h 00m suspended)" in jobgauge("report", "job.jg").stdout
