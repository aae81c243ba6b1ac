"""Advice is for the script that is submitted again: all its steps, attempts and array tasks."""

import fcntl
import os
import signal
import subprocess
from pathlib import Path

import pytest

import scenes
import spec
from collecting import record
from harness import JOBGAUGE, MIB, SANITIZED, SHAPE, jobgauge, report
from submitting import BEGAN, advised, covers, in_slurm, line_in, printed, srun, step

SIGNAL = 11
TERMINATED = {"signal": 15}
HOUR = {"time_us": 3600 * scenes.SECOND}


def test_steps_take_the_largest_memory_and_the_sum_of_their_times():
    srun(0, 200, seconds=1200, cores=2)
    srun(1, 20, start=1210, seconds=1200)
    found, line = report("."), advised()
    assert found["memory"]["peak_bytes"] == 20 * MIB
    assert covers(line["mem"], 200)
    assert (line["time"], line["cpus-per-task"]) == ("00:50:00", "2")
    listed = [(each["step"], each["peak_memory_bytes"] // MIB) for each in found["submission"]]
    assert listed == [("0", 200), ("1", 20)]
    text = printed(".")
    assert "0 finished 20m 00s 40m 00s 200 MiB step200 1 finished" in text
    assert "This covers the 2 steps of job 7." in text
    assert "step200" in str(scenes.data_in(scenes.page_of("."))["tables"]["Steps"])


def test_a_named_file_is_advised_with_the_steps_beside_it():
    step(200)
    assert covers(advised(step(20, start=100))["mem"], 200)


@pytest.mark.parametrize(("start", "mib", "time"), [(30, 300, "00:14:00"), (600, 200, "00:25:00")])
def test_steps_add_up_only_while_they_run_together(start, mib, time):
    srun(0, 200, seconds=600)
    srun(1, 100, start=start, seconds=600)
    assert covers(advised()["mem"], mib)
    assert advised()["time"] == time
    assert report("--job", "7", ".")["memory"]["peak_bytes"] == mib * MIB


def test_a_rank_that_ended_early_may_not_next_time():
    common = {"ranks": 2, "local_ranks": 2, "launch": "0"}
    step(100, rank=0, seconds=10, **common)
    step(100, rank=1, start=20, seconds=100, **common)
    step(50, start=60)
    assert covers(advised()["mem"], 250)


@pytest.mark.parametrize(("batch", "time"), [({"is_batch": 1}, "00:50:00"), ({}, "00:10:00")])
def test_a_script_takes_time_between_its_steps_but_a_session_does_not(batch, time):
    for start in (600, 2160):
        step(start=start, seconds=240, job_unix_us=BEGAN * scenes.SECOND, **batch)
    assert advised()["time"] == time


def test_a_step_that_failed_makes_all_a_lower_bound():
    step(ending={"exit_code": 1}, **HOUR)
    step(start=100, **HOUR)
    assert (report(".")["outcome"]["kind"], report(".")["advice"]["lower_bound"]) == (
        "success",
        True,
    )
    assert advised()["time"] == "01:00:00"
    assert report("--job", "7", ".")["outcome"]["kind"] == "failure"


def array(*sizes, tasks=None, failed=None):
    for index, mib in enumerate(sizes):
        ids = {"job_id": str(40 + (index + 1) % len(sizes)), "array_id": "40", "array_index": index}
        ending = {"exit_code": int(index == failed)}
        step(mib, start=index, seconds=480, array_tasks=tasks or len(sizes), ending=ending, **ids)


def test_an_arrays_tasks_each_need_the_most_of_any():
    array(50, 200, 20)
    assert covers(advised()["mem"], 200)
    assert (advised()["time"], report(".")["advice"]["lower_bound"]) == ("00:10:00", False)
    assert [each["array_index"] for each in report(".")["submission"]] == [0, 1, 2]
    assert "This covers the 3 tasks of array 40." in printed(".")


@pytest.mark.parametrize(("name", "mib"), [("40", 200), ("40_0", 50), ("41", 50), ("40_2", 20)])
def test_an_array_or_a_task_by_its_id(name, mib):
    array(50, 200, 20)
    step(999, start=500)
    found = report("--job", name, ".")
    assert found["memory"]["peak_bytes"] == mib * MIB
    assert covers(advised("--job", name, ".")["mem"], 200)


def test_an_array_is_shown_by_a_task_that_failed():
    array(50, 200, 20, failed=0)
    assert report("--job", "40", ".")["outcome"]["exit_code"] == 1


def test_tasks_that_have_not_run_may_need_more():
    array(50, 200, tasks=10)
    assert report(".")["advice"]["lower_bound"]
    assert "the 2 of 10 tasks" in printed(".")


def test_a_large_array_lists_the_tasks_that_matter():
    array(*range(100, 130), failed=3)
    rows = printed(".")
    assert "3 exit 1" in rows
    assert "step129" in rows
    assert "step101" not in rows
    assert "and 22 more" in rows
    assert "step101" in printed("-p", ".")


def test_a_job_by_its_id_is_all_its_steps():
    srun(0, 100, 100, seconds=20)
    step(30, start=20, seconds=200)
    step(999, start=500, job_id="70")
    found = report("--job", "7", ".")
    assert (found["memory"]["peak_bytes"], found["wall_seconds"]) == (200 * MIB, 220)
    assert (found["cpu"]["seconds"], found["missing_ranks"], found["stragglers"]) == (240, [], [])
    assert printed("--job", "7", ".").startswith("Job 7, with 2 steps, finished in 3m 40s")
    assert jobgauge("report", "--job", "7", "--html", "page.html", ".").returncode == 0


@pytest.mark.parametrize("name", ["12", "12.server", "sweep"])
def test_other_kinds_of_id(name):
    step(100, scheduler="pbs", job_id="12.server", name="sweep")
    step(20, start=200, scheduler="pbs", job_id="123.server")
    assert report("--job", name, ".")["memory"]["peak_bytes"] == 100 * MIB


@pytest.mark.parametrize(("name", "said"), [("8", "is of a job '8'"), ("", "needs a job's id")])
def test_an_id_that_is_not_there(name, said):
    step()
    done = jobgauge("report", "--job", name, ".", program=SANITIZED)
    assert (done.returncode != 0, done.stdout, said in done.stderr) == (True, "", True)


@pytest.mark.parametrize(
    "other", [{"job_id": "8"}, {"uid": 12345}, {"scheduler": "pbs"}, {"job_unix_us": 5}]
)
def test_another_job_is_left_out(other):
    own = {"uid": os.getuid(), "job_unix_us": BEGAN * scenes.SECOND}
    step(900, **own | other)
    assert covers(advised(step(100, start=200, **own))["mem"], 100)


@pytest.mark.parametrize(("seconds", "time"), [(480, "00:20:00"), (2400, "01:00:00")])
def test_a_requeued_job_needs_its_attempts_times_up_to_its_limit(seconds, time):
    srun(0, 200, seconds=seconds, ending=TERMINATED, **HOUR)
    srun(0, 50, start=9000, seconds=seconds, restarts=1, **HOUR)
    assert covers(advised()["mem"], 200)
    assert (advised()["time"], report(".")["advice"]["lower_bound"]) == (time, False)
    assert report("--job", "7", ".")["outcome"]["kind"] == "success"


@pytest.mark.parametrize("is_tracked", [False, True])
def test_a_script_around_srun_has_advice_only_if_the_tasks_are_tracked(is_tracked):
    step(5, id="script", extra=record(spec.NOTE, time_us=0, topic="elsewhere", text="srun ran."))
    if is_tracked:
        srun(0, 200, start=1, seconds=98, enclosing_id="script")
    advice = report(".")["advice"]
    assert covers(advised()["mem"], 205) if is_tracked else advice["line"] is None
    assert advice["lower_bound"] != is_tracked


def test_the_log_of_the_last_step_covers_the_first():
    logs = [
        jobgauge("run", "--", SHAPE, "steady", mib, env=in_slurm()).stderr for mib in ("200", "20")
    ]
    assert covers(line_in(logs[1])["mem"], 202)
    assert "the 2 steps of job 7 so far" in logs[1]


def test_the_log_of_a_rank_covers_the_larger_one():
    sizes = {"OMPI_COMM_WORLD_SIZE": "2", "OMPI_COMM_WORLD_LOCAL_SIZE": "2"}
    for rank, mib in (("1", "300"), ("0", "100")):
        environment = os.environ | sizes | {"OMPI_COMM_WORLD_RANK": rank}
        log = jobgauge("run", "--", SHAPE, "steady", mib, env=environment).stderr
    assert covers(line_in(log)["mem"], 402)
    assert line_in(log) == advised("jobgauge-runs")
    assert line_in(log).items() >= {"ntasks-per-node": "2", "cpus-per-task": "1"}.items()


def test_a_log_says_so_if_there_were_too_many_recordings_to_read():
    for _ in range(300):
        step()
    log = jobgauge("run", "-o", "own.jg", "--", "true", env=in_slurm()).stderr
    assert "at least this" in log
    assert "jobgauge report --job 7" in " ".join(log.split())


def test_old_recordings_are_not_even_counted():
    Path("jobgauge-runs").mkdir()
    for number in range(300):
        Path(f"jobgauge-runs/20200101-000000-node-{number}.jg").touch()
    assert "request this" in jobgauge("run", "--", "true", env=in_slurm()).stderr


def test_a_recording_that_cannot_be_opened_does_not_hold_up_the_summary():
    """A lease makes open() block, as a file server that hangs would."""
    before = signal.signal(signal.SIGIO, signal.SIG_IGN)
    with open(step(), "rb+") as held:
        fcntl.fcntl(held, fcntl.F_SETLEASE, fcntl.F_WRLCK)
        command = [JOBGAUGE, "run", "-o", "own.jg", "--", "sh", "-c", "exit 3"]
        done = subprocess.run(command, env=in_slurm(), capture_output=True, text=True, check=False)
    signal.signal(signal.SIGIO, before)
    assert (done.returncode, "may leave out other steps" in done.stderr) == (3, True)


@pytest.mark.parametrize(("mib", "is_corrected"), [("300", True), ("20", False)])
def test_the_last_rank_corrects_a_line_that_was_too_small(mib, is_corrected):
    sizes = {"OMPI_COMM_WORLD_SIZE": "2", "OMPI_COMM_WORLD_LOCAL_SIZE": "2"}
    first, last = (
        jobgauge(
            "run",
            "--",
            SHAPE,
            "steady",
            size,
            env=os.environ | sizes | {"OMPI_COMM_WORLD_RANK": rank},
        ).stderr
        for rank, size in (("0", "100"), ("1", mib))
    )
    assert "at least this" in first
    assert covers(line_in(last)["mem"], 402) if is_corrected else last == ""
    assert not list(Path("jobgauge-runs").glob(".advised-*"))


def test_commands_that_follow_each_other_in_each_task_do_not_add_up():
    for rank, begins in enumerate((100, 103)):
        common = {"rank": rank, "ranks": 2, "local_ranks": 2, "launch": "0", "step_id": 0}
        step(200, seconds=begins, **common)
        step(200, start=begins, **common)
    assert covers(advised()["mem"], 400)


def test_a_failed_command_is_named_as_a_step():
    step(5, ending={"exit_code": 1})
    step(start=100)
    assert "The step `step5` on a was the only one to fail" in printed("--job", "7", ".")
    assert "Another part of the job did not finish" in printed(".")


@pytest.mark.parametrize(
    ("scheduler", "time"), [("pbs", "walltime"), ("lsf", "-W"), ("grid_engine", "h_rt")]
)
@pytest.mark.parametrize("code", [0, 1])
def test_a_failed_job_keeps_a_time_limit_that_it_was_not_told(scheduler, time, code):
    step(scheduler=scheduler, ending={"exit_code": code})
    assert (time in report(".")["advice"]["line"]) == (code == 0)
    assert ("Keep your time limit" in printed(".")) == (code == 1)


@pytest.mark.parametrize(
    ("sent", "number", "kind"),
    [
        (2950, signal.SIGUSR1, "interrupted"),
        (100, signal.SIGUSR1, "success"),
        (3, signal.SIGTERM, "interrupted"),
    ],
)
def test_a_job_that_saves_itself_when_slurm_says_so_keeps_its_time(sent, number, kind):
    limit = HOUR | {"time_kind": 2, "ends_unix_us": (BEGAN + 3600) * scenes.SECOND}
    got = record(SIGNAL, time_us=sent * scenes.SECOND, signal=int(number))
    step(seconds=sent + 20, extra=got, **limit)
    found = report(".")
    assert (found["outcome"]["kind"], found["advice"]["seconds"] >= 3600) == (
        kind,
        kind != "success",
    )


@pytest.mark.parametrize(("batch", "kind"), [({"is_batch": 1}, "signal"), ({}, "unknown")])
def test_a_command_that_vanished_with_its_batch_script(batch, kind):
    path = Path(step(**batch))
    end = record(spec.END, time_us=100 * scenes.SECOND, exit_code=0)
    path.write_bytes(path.read_bytes().removesuffix(end))
    assert report(".")["outcome"]["kind"] == kind
