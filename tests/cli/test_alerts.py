"""Alerts, actions, causes of death and advice, as far as they need no cgroup."""

import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness import (
    HOG,
    JOBGAUGE,
    MIB,
    SHAPE,
    jobgauge,
    report,
    started,
    state_of,
    track,
    unshared,
    wait_until,
)
from scenes import end, head, sample
from waiting import held, wait_for_alert, wait_for_samples

LIMIT = ["--memory-limit", "200M"]
GIVEN = 3  # The kind of that limit, in a recording.


def names(found):
    return [alert["name"] for alert in found["alerts"]]


def evidence(found):
    return " ".join(found["outcome"]["evidence"])


def holding(mib):
    """A shell command that leaves a process with that much memory, until the shell exits."""
    return f"SHAPE_LINGER_MS=60000 {SHAPE} steady {mib} & trap 'kill $!' EXIT"


def test_a_job_at_its_limit_saves_itself():
    script = f"trap 'echo saved; exit 0' USR1; {holding(195)}; wait"
    done = jobgauge("run", *LIMIT, "--on", "memory-critical=signal:USR1", "--", "sh", "-c", script)
    found = report()
    assert (done.returncode, done.stdout) == (0, "saved\n")
    levels = {alert["name"]: alert["level"] for alert in found["alerts"]}
    assert (levels["memory-warning"], levels["memory-critical"]) == ("warning", "critical")
    assert "jobgauge: memory-warning: Memory is at " in done.stderr
    assert found["advice"]["lower_bound"]


def test_a_healthy_job_raises_nothing_and_mapped_files_do_not_count():
    found, _ = track(SHAPE, "unmaps_a_dataset", "90", options=LIMIT)
    assert found["alerts"] == []


def test_thresholds_can_be_set():
    thresholds = ["memory-warning=40%", "MEMORY_CRITICAL = 0.45", "memory-jump=2 mb"]
    options = [
        word for text in [*thresholds, "memory-forecast=off"] for word in ("--threshold", text)
    ]
    with held(f"read go; {holding(100)}", *LIMIT, *options) as job:
        wait_for_samples()
        print(file=job.stdin, flush=True)
        wait_for_alert("memory-critical")
    assert set(names(report())) == {"memory-jump", "memory-warning", "memory-critical"}


def test_stop_ends_every_process():
    script = f"SHAPE_LINGER_MS=60000 {SHAPE} steady 170 & echo $!; wait"
    done = jobgauge("run", *LIMIT, "--on", "memory-warning=stop", "--", "sh", "-c", script)
    assert done.returncode == -signal.SIGTERM
    wait_until(lambda: state_of(int(done.stdout)) in (None, "Z"))
    assert "--on memory-warning" in evidence(report())


def test_exec_gets_the_details_in_its_environment_and_is_not_the_job(monkeypatch):
    monkeypatch.setenv("SLURM_JOB_ID", "$(touch pasted)")
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "100")
    action = f"memory-warning=exec:env >seen; {SHAPE} at_once 300; exit 3"
    with held(holding(85), "--on", action, "--threshold", "memory-forecast=off") as job:
        assert any("failed with status 3" in line for line in job.stderr)
    seen = dict(line.split("=", 1) for line in Path("seen").read_text().splitlines() if "=" in line)
    found = report()
    assert (seen["JOBGAUGE_ALERT"], seen["JOBGAUGE_MEMORY_LIMIT_BYTES"]) == (
        "memory-warning",
        str(100 * MIB),
    )
    assert seen["JOBGAUGE_ALERT_MESSAGE"] == found["alerts"][0]["message"]
    pids = {row["name"]: row["pid"] for row in found["processes"]}
    assert (int(seen["JOBGAUGE_PID"]), set(pids)) == (pids["sh"], {"sh", "shape"})
    assert (job.returncode, job.printed) == (0, "")
    assert found["memory"]["peak_bytes"] < 90 * MIB
    assert not Path("pasted").exists()


@pytest.mark.parametrize(
    ("option", "advice"),
    [
        ("--on=memory-critcal=stop", "did you mean memory-critical?"),
        ("--on=oom=stop", "there are memory-warning"),
        ("--on=memory-critical", "ALERT=ACTION"),
        ("--on=memory-critical=USR1", "signal:USR1"),
        ("--on=memory-critical=signal:USR3", "not a signal"),
        ("--on=memory-critical=exec:", "not an action"),
        ("--threshold=memory-warning=120", "not a percentage"),
        ("--threshold=time-limit=soon", "'soon' is not"),
        ("--memory-limit=16", "add a unit"),
        ("--time-limit=0", "above 0"),
    ],
)
def test_mistakes(option, advice):
    done = jobgauge("run", option, "--", "true")
    assert done.returncode == 125
    assert advice in done.stderr


def with_small_shm(*arguments):
    mount = ["sh", "-c", 'mount -t tmpfs -o size=64m none /dev/shm && exec "$@"', "sh"]
    command = [*unshared("--mount"), *mount, JOBGAUGE, "run", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.mark.parametrize(
    "command",
    [[HOG, "fill_segment", "100"], ["sh", "-c", "cat /dev/zero >/dev/shm/file; exit 1"]],
)
def test_a_full_dev_shm_is_named(command):
    assert "/dev/shm is full" in with_small_shm("--", *command).stderr
    assert "--shm-size" in evidence(report())


def test_another_sigbus_is_not():
    assert "/dev/shm" not in with_small_shm("--", "sh", "-c", "ulimit -c 0; kill -BUS $$").stderr


def replayed(sizes_mib, *ending, kills=()):
    """A job under LIMIT, with ten samples a second."""
    series = ["tree memory", "allocation memory", "allocation memory_limit"]
    series += ["cgroup oom_kills"] * len(kills)
    data = head("job", series, memory_bytes=200 * MIB, memory_kind=GIVEN)
    for step, mib in enumerate(sizes_mib):
        data += sample(step / 10, mib * MIB, mib * MIB, 200 * MIB, *kills)
    Path("job.jg").write_bytes(data + b"".join(ending))
    os.utime("job.jg", (0, 0))
    return report("job.jg")["outcome"]


def test_an_unfinished_recording_at_the_limit_is_probably_an_oom_kill():
    outcome = replayed(range(0, 193, 6))
    assert (outcome["kind"], outcome["confidence"]) == ("oom_kill", "probable")


def test_far_from_the_limit_it_is_unknown():
    assert replayed(range(0, 61, 3))["kind"] == "unknown"


def test_a_limit_that_the_job_has_lived_beyond_killed_nobody():
    assert replayed([250] * 15)["kind"] == "unknown"


def test_a_sigkill_alone_is_never_an_oom_kill():
    assert replayed([199] * 10, end(1, signal=9), kills=[0])["kind"] == "signal"


@pytest.mark.parametrize(("left", "kind"), [(0, "time_limit"), (600, "interrupted")])
def test_sigterm_at_the_time_limit_even_if_the_job_exits_0(left, kind):
    now = int(time.time())
    slurm = {
        "SLURM_JOB_ID": "7",
        "SLURM_JOB_START_TIME": str(now - 60),
        "SLURM_JOB_END_TIME": str(now + left),
    }
    job = ["sh", "-c", "trap 'exit 0' TERM; echo; while :; do sleep 0.1; done"]
    with started([JOBGAUGE, "run", "--", *job], env=os.environ | slurm) as wrapper:
        wrapper.stdout.readline()
        wrapper.terminate()
        assert wrapper.wait() == 0
    found = report()
    assert (found["outcome"]["kind"], names(found)) == (kind, ["time-limit"] * (left == 0))


def test_a_time_limit_of_our_own_enforces_nothing():
    with held("", "--time-limit", "0.1"):
        wait_for_alert("time-limit")
        wait_for_samples()
    found = report()
    assert (found["outcome"]["kind"], names(found)) == ("success", ["time-limit"])


@pytest.mark.parametrize(
    ("variables", "line"),
    [
        ({"SLURM_JOB_ID": "x"}, "#SBATCH --mem={}M --cpus-per-task=1 --time=00:01:00"),
        (
            {"KUBERNETES_SERVICE_HOST": "x"},
            "resources: {{requests: {{cpu: 1, memory: {0}Mi}}, limits: {{memory: {0}Mi}}}}",
        ),
        ({"PBS_JOBID": "1"}, "#PBS -l select=1:ncpus=1:mem={}mb -l walltime=00:01:00"),
    ],
)
def test_advice_is_a_line_to_paste(variables, line):
    done = jobgauge("run", "--", SHAPE, "steady", "300", env=os.environ | variables)
    advice = report()["advice"]
    assert 298 * 1.1 <= advice["memory_bytes"] / MIB <= 300 * 1.3
    assert not advice["lower_bound"]
    line = line.format(advice["memory_bytes"] // MIB)
    assert f"\n{line}\n" in done.stderr
    assert "memory 10%" in done.stderr


def test_advice_is_for_the_whole_node():
    slurm = {"SLURM_JOB_ID": "x", "SLURM_PROCID": "1", "SLURM_STEP_TASKS_PER_NODE": "4(x2)"}
    jobgauge("run", "--", SHAPE, "steady", "100", env=os.environ | slurm)
    advice = report()["advice"]
    assert 440 <= advice["memory_bytes"] / MIB <= 520
    assert (advice["cpus"], "--cpus-per-task=1 " in advice["line"]) == (4, True)


def test_ranks_inside_one_slurm_task_share_its_cores():
    variables = {
        "SLURM_JOB_ID": "x",
        "SLURM_STEP_TASKS_PER_NODE": "1",
        "RANK": "0",
        "LOCAL_WORLD_SIZE": "4",
    }
    jobgauge("run", "--", "sleep", "0.1", env=os.environ | variables)
    assert "--cpus-per-task=4 " in report()["advice"]["line"]


def test_a_kill_long_after_a_time_limit_is_another_matter():
    jobgauge("run", "--time-limit", "0.2", "--", "sh", "-c", "sleep 2; kill -9 $$")
    assert report()["outcome"]["kind"] == "signal"


def test_an_action_that_can_never_act_is_pointed_out():
    with held("", "--on", "time-limit=stop") as job:
        assert "give --time-limit" in job.stderr.readline()
    assert (
        jobgauge("run", "--threshold", "thrashing=off", "--on", "thrashing=stop", "true").returncode
        == 125
    )
