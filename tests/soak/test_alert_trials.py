"""Alerts on live jobs whose pace matters. tests/unit replays the same rules."""

import os
import signal

from harness import (
    HOG,
    JOBGAUGE,
    MIB,
    SHAPE,
    as_nobody,
    exported,
    figure_so_far,
    jobgauge,
    report,
    started,
    track,
    wait_until,
)

LIMIT = ["--memory-limit", "200M"]


def names(found):
    return [alert["name"] for alert in found["alerts"]]


def test_a_leak_is_forecast_and_the_job_saves_itself():
    done = jobgauge("run", *LIMIT, "--on", "memory-critical=signal:USR1", "--", HOG, "leak", "50")
    found = report()
    assert (done.returncode, done.stdout) == (0, "saved\n")
    assert names(found) == ["memory-forecast", "memory-warning", "memory-critical"]
    assert [alert["level"] for alert in found["alerts"]] == ["warning", "warning", "critical"]
    # Probes sped up on the way: between two samples it takes 5 MiB.
    assert 190 <= found["memory"]["peak_bytes"] / MIB < 193
    assert "jobgauge: memory-warning: Memory is at 8" in done.stderr
    assert found["advice"]["lower_bound"]


def test_once_an_episode():
    found, _ = track(HOG, "waves", "158", options=[*LIMIT, "--threshold", "memory-jump=off"])
    assert names(found) == ["memory-warning"] * 3


def test_sustained_growth():
    options = ["--threshold", "memory-growth=2s", "--on", "memory-growth=stop"]
    assert jobgauge("run", *options, "--", HOG, "leak", "30").returncode == -signal.SIGTERM


def test_a_file_in_dev_shm_that_is_open_only_for_a_moment_counts():
    path = f"/dev/shm/jobgauge-trial-{os.getpid()}"
    for _ in range(20):
        script = f"sleep 0.3; head -c 55m /dev/zero >{path}; sleep 0.5; rm {path}"
        found, _ = track("sh", "-c", script, options=["--memory-limit", "64M"])
        assert names(found) == ["memory-warning"]


def test_an_ordinary_user_learns_what_workers_left_in_a_segment():
    os.chmod(".", 0o777)
    for trial in range(5):
        path = f"{trial}.jg"
        as_nobody("run", "-o", path, "--", SHAPE, "segment_filled_by_leavers", "128")
        assert 120 < report(path)["memory"]["peak_bytes"] / MIB < 136


def kill_everything_at(mib, *job):
    with started([JOBGAUGE, "run", *LIMIT, "--", *job]) as wrapper:
        wait_until(lambda: figure_so_far("memory", "peak_bytes") >= mib * MIB)
        os.killpg(wrapper.pid, signal.SIGKILL)
        wrapper.wait()
    return report()


def test_an_unfinished_recording_at_the_limit_is_probably_an_oom_kill():
    found = kill_everything_at(192, HOG, "leak", "60")
    assert (found["outcome"]["kind"], found["outcome"]["confidence"]) == ("oom_kill", "probable")
    assert "in 1 hog process" in " ".join(found["outcome"]["evidence"])
    sizes = [
        x["value"] for x in exported() if (x["name"], x["statistic"]) == ("process_memory", "point")
    ]
    assert min(sizes) < 20 * MIB < 185 * MIB < max(sizes)
