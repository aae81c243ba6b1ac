"""Jobs that stay as they are until a test has seen what it waits for."""

import contextlib
import subprocess

from harness import JOBGAUGE, figure_so_far, samples_so_far, started, wait_until


@contextlib.contextmanager
def held(script, *options, prefix=(), **how):
    """Runs a shell script, and after it keeps the job alive until the block ends."""
    command = [*prefix, JOBGAUGE, "run", *options, "--", "sh", "-c", f"{script}\nread end"]
    with started(command, stdin=subprocess.PIPE, **how) as job:
        yield job
        job.printed, job.complaints = job.communicate("\n")


def wait_for_alert(name):
    wait_until(lambda: name in [alert["name"] for alert in figure_so_far("alerts") or []])


def wait_for_samples(count=3):
    """Until the recording has that many more."""
    before = wait_until(samples_so_far)
    wait_until(lambda: samples_so_far() >= before + count)
