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
    exported,
    figure_so_far,
    jobgauge,
    report,
    started,
    state_of,
    track,
    unshared,
    wait_until,
)

LIMIT = ["--memory-limit", "200M"]


def names(found):
    return [alert["name"] for alert in found["alerts"]]


def evidence(found):
    return " ".join(found["outcome"]["evidence"])


def test_a_leak_is_forecast_and_the_job_saves_itself():
    done = jobgauge("run", *LIMIT, "--on", "memory-critical=signal:USR1", "--", HOG, "leak", "50")
    found = report()
    assert (done.returncode, done.stdout) == (0, "saved\n")
    assert names(found) == ["memory-forecast", "memory-warning", "memory-critical"]
    assert [alert["level"] for alert in found["alerts"]] == ["warning", "warning", "critical"]
    assert 190 <= found["memory"]["peak_bytes"] / MIB < 215
    assert "jobgauge: memory-warning: Memory is at 8" in done.stderr
    assert found["advice"]["lower_bound"]
    # Sampling sped up on the way.
    assert found["recorder"]["samples"] > 1.3 * found["wall_seconds"] * 10


def test_once_an_episode():
    found, _ = track(HOG, "waves", "158", options=[*LIMIT, "--threshold", "memory-jump=off"])
    assert names(found) == ["memory-warning"] * 3


def test_a_healthy_job_raises_nothing_and_mapped_files_do_not_count():
    found, _ = track(SHAPE, "unmaps_a_dataset", "90", options=LIMIT)
    assert found["alerts"] == []


def test_thresholds_can_be_set():
    thresholds = ["memory-warning=40%", "MEMORY_CRITICAL = 0.45", "memory-jump=50 mb"]
    options = [word for text in thresholds for word in ("--threshold", text)]
    found, _ = track("sh", "-c", f"sleep 0.3; {SHAPE} steady 100", options=[*LIMIT, *options])
    assert names(found) == ["memory-jump", "memory-warning", "memory-critical"]


def test_sustained_growth_and_stop():
    options = ["--threshold", "memory-growth=2s", "--on", "memory-growth=stop"]
    done = jobgauge("run", *options, "--", "sh", "-c", f"{HOG} leak 30 & echo $!; wait")
    assert done.returncode == -signal.SIGTERM
    wait_until(lambda: state_of(int(done.stdout)) in (None, "Z"))
    assert "--on memory-growth" in evidence(report())


def test_exec_gets_the_details_in_its_environment_and_is_not_the_job(monkeypatch):
    monkeypatch.setenv("SLURM_JOB_ID", "$(touch pasted)")
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "100")
    action = f"memory-warning=exec:env >seen; {SHAPE} at_once 300; exit 3"
    command = [JOBGAUGE, "run", "--on", action, "--", "sh", "-c", f"{HOG} hold 85; read end"]
    with started(command, stdin=subprocess.PIPE) as job:
        assert any("failed with status 3" in line for line in job.stderr)
        printed, _ = job.communicate("\n")
    seen = dict(line.split("=", 1) for line in Path("seen").read_text().splitlines() if "=" in line)
    found = report()
    assert (seen["JOBGAUGE_ALERT"], seen["JOBGAUGE_MEMORY_LIMIT_BYTES"]) == (
        "memory-warning",
        str(100 * MIB),
    )
    assert seen["JOBGAUGE_ALERT_MESSAGE"] == found["alerts"][0]["message"]
    pids = {row["name"]: row["pid"] for row in found["processes"]}
    assert (int(seen["JOBGAUGE_PID"]), set(pids)) == (pids["sh"], {"sh", "hog"})
    assert (job.returncode, printed) == (0, "")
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


def test_files_in_dev_shm_count():
    script = "head -c 55m /dev/zero >/dev/shm/file; sleep 1"
    with_small_shm("--memory-limit", "64M", "--", "sh", "-c", script)
    assert names(report()) == ["memory-warning"]
    assert 55 <= report()["advice"]["memory_bytes"] / MIB <= 55 * 1.3


@pytest.mark.parametrize(
    "command",
    [[HOG, "fill_segment", "100"], ["sh", "-c", "cat /dev/zero >/dev/shm/file; exit 1"]],
)
def test_a_full_dev_shm_is_named(command):
    assert "/dev/shm is full" in with_small_shm("--", *command).stderr
    assert "--shm-size" in evidence(report())


def test_another_sigbus_is_not():
    assert "/dev/shm" not in with_small_shm("--", "sh", "-c", "ulimit -c 0; kill -BUS $$").stderr


def kill_everything_at(mib, *job):
    with started([JOBGAUGE, "run", *LIMIT, "--", *job]) as wrapper:
        wait_until(lambda: figure_so_far("memory", "peak_bytes") >= mib * MIB)
        os.killpg(wrapper.pid, signal.SIGKILL)
        wrapper.wait()
    return report()


def test_an_unfinished_recording_at_the_limit_is_probably_an_oom_kill():
    found = kill_everything_at(192, HOG, "leak", "60")
    assert (found["outcome"]["kind"], found["outcome"]["confidence"]) == ("oom_kill", "probable")
    assert "in 1 hog process" in evidence(found)
    sizes = [
        x["value"] for x in exported() if (x["name"], x["statistic"]) == ("process_memory", "point")
    ]
    assert min(sizes) < 20 * MIB < 185 * MIB < max(sizes)


def test_far_from_the_limit_it_is_unknown():
    assert kill_everything_at(60, HOG, "leak", "30")["outcome"]["kind"] == "unknown"


def test_a_sigkill_alone_is_never_an_oom_kill():
    jobgauge("run", *LIMIT, "--", "sh", "-c", f"{HOG} hold 199 & sleep 1; kill -9 $! $$")
    assert report()["outcome"]["kind"] == "signal"


@pytest.mark.parametrize(("left", "kind"), [(2, "time_limit"), (600, "success")])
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
        time.sleep(max(now + 2.2 - time.time(), 0))
        wrapper.terminate()
        assert wrapper.wait() == 0
    found = report()
    assert (found["outcome"]["kind"], names(found)) == (kind, ["time-limit"] * (left == 2))


def test_a_time_limit_of_our_own_enforces_nothing():
    found, _ = track("sleep", "1", options=["--time-limit", "0.3"])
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
    done = jobgauge("run", "--", SHAPE, "arrays_and_forks", "300", env=os.environ | variables)
    advice = report()["advice"]
    assert 300 * 1.1 <= advice["memory_bytes"] / MIB <= 300 * 1.3
    assert not advice["lower_bound"]
    line = line.format(advice["memory_bytes"] // MIB)
    assert f"\n{line}\n" in done.stderr.replace("=2", "=1").replace("cpu: 2", "cpu: 1")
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


def test_a_limit_that_the_job_has_lived_beyond_killed_nobody(monkeypatch):
    monkeypatch.setenv("SHAPE_LINGER_MS", "60000")
    with started([JOBGAUGE, "run", *LIMIT, "--", SHAPE, "steady", "250"]) as wrapper:
        wait_until(lambda: figure_so_far("memory", "sampled_peak_bytes") >= 250 * MIB)
        over_at = figure_so_far("wall_seconds")
        wait_until(lambda: figure_so_far("wall_seconds") > over_at + 1.3)
        assert "memory-critical" in names(report())
        os.killpg(wrapper.pid, signal.SIGKILL)
        wrapper.wait()
    assert report()["outcome"]["kind"] == "unknown"


def test_a_kill_long_after_a_time_limit_is_another_matter():
    jobgauge("run", "--time-limit", "0.2", "--", "sh", "-c", "sleep 2; kill -9 $$")
    assert report()["outcome"]["kind"] == "signal"


def test_an_action_that_can_never_act_is_pointed_out():
    assert "give --time-limit" in jobgauge("run", "--on", "time-limit=stop", "sleep", "0.2").stderr
    assert (
        jobgauge("run", "--threshold", "thrashing=off", "--on", "thrashing=stop", "true").returncode
        == 125
    )
