"""CPU time counts once however processes end, and a note says when the kernel has dropped some."""

import subprocess
import sys

import pytest

from harness import (
    JOBGAUGE,
    RESUME_RECORDER,
    SHAPE,
    STOP_RECORDER,
    report,
    samples_so_far,
    started,
    track,
    unshared,
    wait_until,
)
from lockstep import AWAITS_SAMPLES, for_samples

QUICKLY = ["-i", "0.02"]
INTERVALS = [["-i", "0.01"], QUICKLY, ["-i", "0.05"], []]


def told_seconds(output):
    return sum(int(line.split()[1]) for line in output.splitlines()) / 1e6


def losses(found):
    return [note for note in found["notes"] if "lower bound" in note]


@pytest.mark.parametrize("seed", range(4))
def test_trees_that_exit_count_once(seed):
    found, output = track(SHAPE, "_exiting_trees", str(seed), options=INTERVALS[0])
    # An orphan's exit comes after it has told its time, and takes longer on a busy machine.
    assert found["cpu"]["seconds"] == pytest.approx(told_seconds(output), rel=0.05)
    assert not losses(found)


@pytest.mark.usefixtures("in_step")
def test_children_under_nocldwait_count_as_sampled_and_with_a_note():
    found, output = track(SHAPE, "_discarded_children", "0", options=QUICKLY)
    assert found["cpu"]["seconds"] == pytest.approx(told_seconds(output), rel=0.02)
    assert ["SA_NOCLDWAIT" in note for note in losses(found)] == [True]


@pytest.mark.usefixtures("in_step")
@pytest.mark.parametrize("then", ["exit", for_samples(2)], ids=["at the end", "midway"])
def test_workers_that_end_with_their_pid_namespace_count_as_sampled_and_with_a_note(then):
    command = [*unshared("--pid", "--fork"), SHAPE, "_abandoned_workers", "0"]
    found, output = track("sh", "-c", f'"$@"; {then}', "sh", *command, options=QUICKLY)
    assert found["cpu"]["seconds"] == pytest.approx(told_seconds(output), rel=0.05)
    assert losses(found)


def test_a_loss_is_said_after_the_watcher_has_waited_for_children_of_its_own():
    job = " ".join([*unshared("--pid", "--fork"), SHAPE, "_abandoned_workers", "0"])
    script = f"/bin/true; SHAPE_IN_STEP=1 exec {JOBGAUGE} run -i 0.02 -- {job}"
    subprocess.run(["sh", "-c", script], check=True, capture_output=True)
    assert losses(report())


def test_a_tree_that_exits_between_two_samples_is_no_loss():
    script = f"""
        mkfifo go; sh -c 'sh -c "cat go; :"; :' & {for_samples(2)}
        {STOP_RECORDER}
        : >go; wait; {RESUME_RECORDER}; {for_samples(2)}
    """
    assert not losses(track("sh", "-c", script, options=QUICKLY)[0])


@pytest.mark.usefixtures("in_step")
def test_a_job_under_two_recorders_counts_once():
    inner = [JOBGAUGE, "run", "-o", "inner.jg", "--", SHAPE, "adopted_worker", "0"]
    found, output = track(*inner, options=QUICKLY)
    told = told_seconds(output)
    assert report("inner.jg")["cpu"]["seconds"] == pytest.approx(told, rel=0.02)
    assert told <= found["cpu"]["seconds"] < 1.5 * told  # with the inner recorder's
    assert not losses(found) + losses(report("inner.jg"))


def test_an_orphan_that_becomes_a_recorder_is_no_loss():
    script = f"""{AWAITS_SAMPLES}
import os
ended, alive = os.pipe()
if os.fork() == 0:
    if os.fork() == 0:
        await_samples(1)
        open("/proc/self/comm", "w").write("jobgauge-record")
    os._exit(0)
os.close(alive)
os.wait()
os.read(ended, 1)
await_samples(2)
"""
    assert not losses(track(sys.executable, "-c", script, options=QUICKLY)[0])


def test_an_orphan_of_an_attached_job_is_said_to_be_a_loss():
    script = f"""
        echo $$; read x; mkfifo go; (cat go & {for_samples(1)}; :); {for_samples(2)}
        : >go; {for_samples(3)}
    """
    reaper = [JOBGAUGE, "run", "-o", "reaper.jg", "--"]  # the machine's init may be slow to reap
    with (
        started([*reaper, "sh", "-c", script], stdin=subprocess.PIPE) as job,
        started([JOBGAUGE, "attach", *QUICKLY, job.stdout.readline().strip()]) as watcher,
    ):
        wait_until(samples_so_far)
        print(file=job.stdin, flush=True)
        assert watcher.wait() == 0
    assert losses(report())


@pytest.mark.soak
@pytest.mark.timeout(1200)
def test_500_jobs_of_exiting_trees_are_within_2_percent():
    errors = []
    for seed in range(500):
        options = ["-o", f"{seed}.jg", *INTERVALS[seed % len(INTERVALS)]]
        command = [JOBGAUGE, "run", *options, "--", SHAPE, "_exiting_trees", str(seed)]
        output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
        found = report(f"{seed}.jg")
        errors.append((found["cpu"]["seconds"] / told_seconds(output) - 1, seed))
        assert not losses(found), seed
    print(f"CPU time was off by {min(errors)[0]:+.2%} to {max(errors)[0]:+.2%}")
    assert not [(error, seed) for error, seed in errors if abs(error) > 0.02]
