"""Jobs that are told to stop: by a person, a scheduler or an alert."""

import contextlib
import os
import signal
from pathlib import Path

import pytest

import spec
from collecting import head, record
from harness import JOBGAUGE, RUN, jobgauge, report, started

SIGNAL, STOP = 11, 26
SECOND = 1_000_000
WAIT = "echo; while :; do sleep 0.05; done"
OBEYS = f"trap 'exit 0' TERM INT HUP USR1; {WAIT}"


def signalled(script, number=signal.SIGTERM, **variables):
    with started([*RUN, "sh", "-c", script], env=os.environ | variables) as job:
        job.stdout.readline()
        job.send_signal(number)
        return job.communicate()[1]


def recording(name, signals=(), end=None, rank=None, reason=None, **ending):
    """Times are in seconds. With no `end`, it stops at its last signal."""
    allocation = {} if rank is None else {"rank": rank, "ranks": 2, "job_id": b"7"}
    data = head(name, allocation, unix_us=SECOND, host=b"node") + spec.key_sample(0, 1)
    for seconds, number in signals:
        data += record(SIGNAL, time_us=int(seconds * SECOND), signal=number)
        data += spec.key_sample(int(seconds * SECOND), 1)
    if end is not None:
        data += record(spec.END, time_us=int(end * SECOND), **ending)
    if reason:
        data += record(STOP, time_us=int(signals[0][0] * SECOND), reason=reason)
    Path(f"{name}.jg").write_bytes(data)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_a_job_that_obeys_and_exits_0_is_interrupted(number):
    assert " was interrupted, after " in signalled(OBEYS, number)
    found = report()
    assert (found["outcome"]["kind"], found["outcome"]["exit_code"]) == ("interrupted", 0)
    assert found["advice"]["lower_bound"]


def test_every_view_says_so():
    signalled(OBEYS)
    assert " interrupted " in jobgauge("list").stdout
    checked = jobgauge("check", "--max-memory", "1G")
    assert (checked.returncode, "was interrupted" in checked.stdout) == (2, True)
    jobgauge("report", "--html", "page.html")
    assert "was interrupted" in Path("page.html").read_text()


@pytest.mark.parametrize(
    ("script", "number"),
    [
        (OBEYS, signal.SIGUSR1),
        ("trap '' HUP; echo; until grep -qa is_ignored $JOBGAUGE_RECORDING; do :; done", 1),
        ("trap : TERM; echo; kill 0; until grep -qa from_job $JOBGAUGE_RECORDING; do :; done", 0),
    ],
    ids=["no request to stop", "ignored", "its own"],
)
def test_other_signals_interrupt_nothing(script, number):
    signalled(script, number)
    assert report()["outcome"]["kind"] == "success"


@pytest.mark.parametrize(
    ("sent", "end", "verdict"),
    [
        (1, 4, ("interrupted", "certain")),
        (1, 10, ("success", "certain")),
        (3600, 3690, ("interrupted", "probable")),
        (3600, 5000, ("success", "certain")),
    ],
)
def test_a_job_that_goes_on_for_long_has_finished_its_work(sent, end, verdict):
    recording("job", [(sent, 15)], end, exit_code=0)
    outcome = report("job.jg")["outcome"]
    assert (outcome["kind"], outcome["confidence"]) == verdict


@pytest.mark.parametrize("trap", ["trap 'exit 0' TERM", "trap 'exit 3' TERM", ":"])
def test_stopping_at_the_time_limit_is_reaching_it(trap):
    options = ["--time-limit=1h", "--threshold=time-limit=3599.6s", "--on=time-limit=stop"]
    done = jobgauge("run", *options, "--", "sh", "-c", f"{trap}; {WAIT}")
    outcome = report()["outcome"]
    assert (outcome["kind"], outcome["confidence"]) == ("time_limit", "certain")
    assert "As `--on time-limit` asked" in done.stderr


def test_another_alert_that_stops_a_job_interrupts_it():
    options = ["--memory-limit=30M", "--threshold=memory-warning=50%", "--on=memory-warning=stop"]
    script = f"trap 'exit 0' TERM; held=$(head -c 20000000 /dev/zero | tr '\\0' x); {WAIT}"
    jobgauge("run", *options, "--", "sh", "-c", script)
    assert report()["outcome"]["kind"] == "interrupted"


def test_a_cancel_blames_no_rank_however_each_dies():
    scripts = [OBEYS, WAIT, f"trap 'exit 1' TERM; {WAIT}", f"trap 'kill -ABRT $$' TERM; {WAIT}"]
    with contextlib.ExitStack() as stack:
        ranks = [
            stack.enter_context(
                started(
                    [*RUN, "sh", "-c", script], env=os.environ | {"RANK": str(i), "WORLD_SIZE": "4"}
                )
            )
            for i, script in enumerate(scripts)
        ]
        for rank in ranks:
            rank.stdout.readline()
        for rank in ranks[::-1]:
            rank.terminate()
        for rank in ranks:
            rank.wait()
    outcome = report()["outcome"]
    assert (outcome["kind"], outcome["signal"], outcome["rank"]) == ("signal", 15, None)
    assert "first" not in jobgauge("report").stdout


@pytest.mark.parametrize(
    ("other", "reason", "verdict"),
    [
        ({"end": 9.9, "exit_code": 1}, None, ("failure", 1)),
        ({"end": 9.9, "exit_code": 1}, b"preempted", ("interrupted", None)),
        ({"end": 5, "exit_code": 1}, b"cancelled", ("failure", 1)),
        ({"signals": [(9.9, 15)], "end": 9.9, "signal": 15}, b"time_limit", ("time_limit", None)),
        ({"signals": [(9.9, 15)]}, None, ("signal", None)),
        ({"end": 10.1, "signal": 9}, None, ("interrupted", None)),
        ({"end": 5, "exit_code": 0}, None, ("interrupted", None)),
    ],
)
def test_a_rank_is_blamed_only_if_it_failed_before_the_job_was_told(other, reason, verdict):
    recording("0", [(10, 15)], 10.2, rank=0, reason=reason, exit_code=0)
    recording("1", rank=1, **other)
    outcome = report(".")["outcome"]
    assert (outcome["kind"], outcome["rank"]) == verdict


def test_a_recording_that_stops_at_sigterm_was_probably_ended_by_it():
    recording("job", [(10, 15)])
    outcome = report("job.jg")["outcome"]
    assert (outcome["kind"], outcome["signal"], outcome["confidence"]) == ("signal", 15, "probable")


def slurm(squeue, **variables):
    Path("squeue").write_text(f"#!/bin/sh\necho >>asked\n{squeue}\n")
    Path("squeue").chmod(0o755)
    path = f"{Path.cwd()}:{os.environ['PATH']}"
    return {"SLURM_JOB_ID": "7", "SLURM_JOB_END_TIME": str(1 << 33), "PATH": path} | variables


# What Slurm 22.05 printed in each case. The guest's tests ask the real one.
@pytest.mark.parametrize(
    ("answer", "said"),
    [
        ("COMPLETING 0 N/A None", "was cancelled"),
        ("COMPLETING 1 N/A None", "was requeued"),
        ("COMPLETING 0 1798749000 None", "was preempted"),
        ("RUNNING 0 1798749000 None", "was preempted"),
        ("COMPLETING 0 N/A TimeLimit", "reached its time limit"),
    ],
)
def test_slurm_is_asked_why(answer, said):
    script = "trap 'until grep -qa reason $JOBGAUGE_RECORDING; do sleep 0.02; done; exit 0' TERM"
    signalled(f"{script}; {WAIT}", **slurm(f"echo {answer}"))
    assert f"Slurm says that the job {said}" in " ".join(report()["outcome"]["evidence"])
    assert Path("asked").read_text() == "\n"


def test_the_moment_of_a_cancel_is_not_taken_for_the_time_limit():
    squeue = 'case "$*" in *%T*) date +"%s %s COMPLETING" | sed "s/^../10/";; esac'
    variables = slurm(squeue)
    del variables["SLURM_JOB_END_TIME"]
    command = [JOBGAUGE, "run", "--on=time-limit=stop", "--", "sh", "-c", OBEYS]
    with started(command, env=os.environ | variables) as job:
        assert "No time limit is known" in job.stderr.readline()


def test_a_silent_controller_costs_no_summary():
    assert "was interrupted, after" in signalled(OBEYS, **slurm("exec sleep 600"))


def test_slurm_is_not_asked_without_a_signal_or_by_other_ranks():
    jobgauge("run", "--", "false", env=os.environ | slurm(""))
    signalled(OBEYS, **slurm("", RANK="1", WORLD_SIZE="2"))
    assert not Path("asked").exists()


def test_each_restart_has_its_summary():
    for count, command, said in (0, "false", "failed with"), (1, "true", "finished in"):
        variables = {"RANK": "0", "WORLD_SIZE": "2", "TORCHELASTIC_RUN_ID": "job"}
        variables["TORCHELASTIC_RESTART_COUNT"] = str(count)
        done = jobgauge("run", "--", command, program=JOBGAUGE, env=os.environ | variables)
        assert said in done.stderr
