"""Real jobs that hang are caught and blamed, and slow ones are left alone. How soon is for
tests/soak/peers/test_stall_trials.py, and PyTorch's jobs are in tests/peers."""

import json
import os
import pty
import signal
import sys
from pathlib import Path

import pytest

from hanging import (
    HANGS,
    SLOW,
    alerts_in,
    alerts_with_a_suspension,
    busy_gpu,
    caught,
    compiled,
    dripping_server,
    finding_in,
    mark_at,
    mpich,
    open_mpi,
    ranks_by_hand,
    running,
    stall_alerts,
    watched,
)
from harness import ROOT, jobgauge, report, wait_until
from lines import so_far, under_yama
from pythons import each_version, python_of

SOON = watched(0.3)
# For a job that must not be caught, and that runs a while longer.
THRESHOLD, LONGER = 2, 2.8
LATER = watched(THRESHOLD)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("sleep", r"python.* \(pid \d+\) is at hangs.py:\d+ in sleep, asleep\.$"),
        ("lock", r"in lock, waiting for a lock\.$"),
        ("polling", "in polling, asleep"),
        ("fifo_open", "in openat on the FIFO input"),
        ("fifo_read", "in read on the FIFO /.*/input"),
        ("file_lock", "in flock on /.*/lock"),
        ("silent_server", r"in poll on the socket to 127\.0\.0\.1:\d+"),
        ("heartbeat", r"is at hangs.py:\d+ in Queue.get\.$"),
        ("logger", "waiting for a lock"),
        ("heartbeat_that_starts_programs", "in sleep, asleep"),
        ("logging_to_a_tracker", "in Queue.get"),
        ("heartbeat_over_tcp", "in Queue.get"),
        ("heartbeat_process", "in Queue.get"),
        ("joined_thread", "a thread of .* for a lock; the main thread is at .* in Future.result"),
        ("pool_worker", r"a worker \(pid \d+\) is at .* for a lock; its parent is at .* in Pool"),
        ("child", "on the FIFO .*; its parent is at .* in Popen"),
    ],
)
def test_a_hang_is_laid_at_its_line(name, words):
    found = caught([*SOON, sys.executable, HANGS, name], words)
    assert mark_at(finding_in(found)["place"]) == "stuck"
    assert stall_alerts(found)[-1]["level"] == "critical"


@each_version
def test_each_python_shows_a_heartbeat_for_what_it_is(build):
    found = caught([*SOON, python_of(build), HANGS, "heartbeat"], "in Queue.get")
    assert mark_at(finding_in(found)["place"]) == "stuck"


@pytest.mark.parametrize(
    "script",
    [
        "cat input",
        "cat input | gzip >out.gz",
        "while :; do date; sleep 0.05; done & cat input",
        f"{sys.executable} {HANGS} beat_for_ever & cat input",
    ],
    ids=["alone", "in a pipeline", "beside a loop", "beside a program"],
)
def test_without_python_the_system_call_is_named(script):
    os.mkfifo("input")
    found = caught(
        [*SOON, "bash", "-c", script], r": cat \(pid \d+\) waits in openat on the FIFO input\.$"
    )
    assert finding_in(found)["place"] is None


def test_tee_does_not_hide_a_hang_behind_its_logger():
    script = f"{sys.executable} {HANGS} logger 2>&1 | tee log"
    assert mark_at(finding_in(caught([*SOON, "sh", "-c", script], "a lock"))["place"]) == "stuck"


@pytest.mark.parametrize("flags", ["-g", "-gdwarf-4 -O2 -no-pie", "-g -O2 -fno-plt"])
def test_a_compiled_program_has_its_line(flags):
    os.mkfifo("input")
    found = caught(
        [*SOON, compiled("plain", *flags.split()), "input"], "in read on the FIFO /.*/input"
    )
    assert mark_at(finding_in(found)["place"]) == "stuck"


@pytest.mark.parametrize("scope", [1, 2])
def test_under_yama_the_watcher_reads_the_call_or_the_kernel_gives_less(scope):
    os.mkfifo("input")
    words = "on the FIFO input" if scope == 1 else "on a FIFO"
    assert caught([*SOON, "cat", "input"], f"waits in openat {words}", env=under_yama(scope))


def test_without_stacks_no_memory_is_read():
    command = [*watched(0.3, "--no-stacks"), sys.executable, HANGS, "fifo_open"]
    assert finding_in(caught(command, r"\) waits in openat on a FIFO\.$"))["place"] is None


@pytest.mark.parametrize(
    ("start", "others"),
    [
        (lambda: [*SOON, *open_mpi(3, "receive")], "the other 2 wait in MPI_Barrier"),
        (
            lambda: [*SOON, *open_mpi(2, "receive_at_end", flags=["-g"])],
            "rank 0 waits in MPI_Finalize",
        ),
        (lambda: open_mpi(2, "receive", each=SOON), "rank 0 waits in MPI_Barrier"),
        (lambda: [*SOON, *mpich(2, "probe")], "rank 0 waits in MPI_Barrier"),
    ],
    ids=["Open MPI", "at the end", "a recorder for each rank", "MPICH"],
)
def test_a_receive_that_no_send_matches(start, others):
    command = start()
    found = caught(command, rf"rank \d waits in MPI_(Recv|Iprobe) at mpi_ranks.c:\d+; {others}")
    finding = finding_in(found)
    last = int(command[command.index("-n") + 1]) - 1
    assert (finding["ranks"], mark_at(finding["place"])) == ([last], "stuck")


@pytest.mark.parametrize("each", [False, True], ids=["one recorder", "one for each rank"])
def test_ranks_that_spin_on_a_busy_gpu(each):
    job = [sys.executable, HANGS, "gpu_rank"]
    command = ranks_by_hand(2, *SOON, *job) if each else [*SOON, *ranks_by_hand(2, *job)]
    words = r"rank 1 is at hangs.py:\d+ in Queue.get; rank 0 waits in cuCtxSynchronize at hangs.py"
    found = caught(command, words, env=busy_gpu())
    finding = finding_in(found)
    assert (finding["ranks"], mark_at(finding["place"])) == ([1], "stuck")
    assert found["gpus"][0]["mean_device_util_percent"] == 100
    wait_until(lambda: not list(Path("jobgauge-runs").glob(".stall-*")))


def test_a_rank_that_has_ended_is_blamed_by_those_that_wait_for_it():
    script = f'[ $RANK = 1 ] || exec "{sys.executable}" "{HANGS}" gpu'
    command = ranks_by_hand(2, *SOON, "sh", "-c", script)
    found = caught(command, "rank 1 has ended; rank 0 waits in cuCtxSynchronize", env=busy_gpu())
    assert finding_in(found)["ranks"] == [1]
    assert "could not be asked" not in stall_alerts(found)[-1]["message"]


def test_a_rank_that_cannot_ask_the_others_is_not_stopped():
    environment = os.environ | {"RANK": "0", "WORLD_SIZE": "2"}
    command = [*watched(0.3, "--on", "stalled=stop"), sys.executable, HANGS, "lock"]
    alert = stall_alerts(caught(command, "waiting for a lock", env=environment))[-1]
    assert "the others could not be asked" in alert["message"]
    assert not alert["actions"]


def test_a_job_that_is_stopped_for_it_keeps_its_cores_and_time():
    options = ["--on", "stalled=stop", "--time-limit", "10m"]
    os.mkfifo("input")
    done = jobgauge(*watched(2.5, *options)[1:], "cat", "input")
    assert done.returncode == -signal.SIGTERM
    found = report()
    assert [finding["name"] for finding in found["findings"]] == ["stalled"]
    assert (found["advice"]["cpus"], found["advice"]["seconds"]) == (
        found["allocation"]["cpus"],
        600,
    )
    assert found["outcome"]["evidence"][0].startswith("It had hung for")
    assert "stalled=stop" not in found["findings"][0]["suggestion"]
    assert done.stderr.count("on the FIFO input") == 2  # at the alert, and in the summary


def test_a_job_that_goes_on_keeps_the_finding_and_its_stacks():
    with running([*SOON, sys.executable, HANGS, "polling"]) as job:
        wait_until(lambda: (found := so_far()) and mark_at((finding_in(found) or {}).get("place")))
        Path("done").touch()
        assert job.wait() == 0
    found = report()
    assert (found["outcome"]["where"], mark_at(finding_in(found)["place"])) == (None, "stuck")
    (group,) = json.loads(jobgauge("stacks", "--json").stdout)["stacks"]
    assert (mark_at(group), group["differs"]) == ("stuck", True)


def test_the_alert_can_be_turned_off():
    assert not alerts_in(9, [*watched(0.1, "--threshold", "stalled=off"), "sleep", "0.6"])


@pytest.mark.parametrize(
    "name",
    [
        "computing_in_a_thread",
        "steps_that_only_sleep",
        "printing",
        "starting_programs",
        "joined_thread",
        "pool_worker",
        "fed_by_a_thread",
        "loop_in_a_thread",
        "gauge",
        "beside_an_idle_thread",
        "thread_named_for_work",
        "child_named_for_work",
        "allreduce",
    ],
)
def test_slow_work_is_no_stall(name):
    environment = os.environ | {"PYTHONPATH": str(ROOT / "build/python")}
    assert not alerts_in(99, [*LATER, sys.executable, SLOW, name, str(LONGER)], env=environment)


def test_a_rank_that_polls_its_child_is_no_stall():
    assert not alerts_in(
        99, [*LATER, *ranks_by_hand(2, sys.executable, SLOW, "polled_child", str(LONGER))]
    )


@pytest.mark.parametrize(("name", "size"), [("download", 1), ("download_in_a_thread", 500)])
def test_a_slow_download_is_no_stall(name, size):
    with dripping_server(LONGER, size) as environment:
        assert not alerts_in(99, [*LATER, sys.executable, SLOW, name, "0"], env=environment)


@pytest.mark.parametrize(
    "start",
    [
        lambda: [*LATER, compiled("plain", "-O2")],
        lambda: [*LATER, "sh", "-c", f"mv {compiled('plain')} sar; ./sar; true"],
        lambda: [*LATER, *open_mpi(2, "solver", "1")],
        lambda: open_mpi(2, "one_at_work", each=LATER),
    ],
    ids=["alone", "named as a monitor is", "with barriers", "while a rank waits"],
)
def test_a_solver_without_output_is_no_stall(start):
    assert not alerts_in(LONGER + 0.5, start())


@pytest.mark.parametrize(("name", "figures"), [("gpu", {"memory_util": 40}), ("sleep", {})])
def test_a_long_kernel_is_no_stall(name, figures):
    assert not alerts_in(LONGER, [*LATER, sys.executable, HANGS, name], env=busy_gpu(**figures))


@pytest.mark.parametrize("whom", ["the job", "all"])
def test_a_suspended_job_is_no_stall(whom):
    assert not alerts_with_a_suspension(THRESHOLD, whom)


def test_waiting_for_a_person_is_no_stall():
    near, far = pty.openpty()
    assert not alerts_in(LONGER, [*LATER, "cat"], stdin=far)
    os.close(near)
    os.close(far)


def test_waiting_for_work_elsewhere_is_no_stall():
    os.symlink("/bin/sleep", "srun")
    assert not alerts_in(99, [*LATER, "./srun", str(LONGER)])
