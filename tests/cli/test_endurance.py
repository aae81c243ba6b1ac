"""A few seconds of what `make soak` does at length."""

import os
from pathlib import Path

import pytest

from harness import JOBGAUGE, ROOT, jobgauge, report, started
from killing import kill_many
from soaking import soak

LIKE_NFS = {"LD_PRELOAD": str(ROOT / "build/tests/libolder_filesystem.so")}


def test_a_job_that_never_pauses_leaves_the_recorder_flat_and_its_counts_true():
    soak(2, least_rounds=200)


def test_runs_killed_at_random_moments_leave_recordings_that_open_and_no_process():
    kill_many(16)


@pytest.mark.parametrize("variables", [{}, LIKE_NFS], ids=["local", "nfs"])
def test_a_recording_is_never_seen_empty(variables):
    for number in range(10):
        path = Path(f"new/{number}.jg")
        with started(
            [JOBGAUGE, "run", "-o", path, "--", "true"], env=os.environ | variables
        ) as run:
            while run.poll() is None and not path.exists():
                continue
            assert path.stat().st_size > 0


@pytest.mark.parametrize("variables", [LIKE_NFS, LIKE_NFS | {"NO_LINKS": "1"}], ids=["nfs", "fat"])
def test_a_filesystem_that_can_do_less_gets_the_whole_recording_and_nothing_else(variables):
    done = jobgauge("run", "-o", "new/job.jg", "--", "true", env=os.environ | variables)
    assert "warning" not in done.stderr
    assert os.listdir("new") == ["job.jg"]
    found = report("new/job.jg")
    assert (found["outcome"]["kind"], found["recording"]["damaged_bytes"]) == ("success", 0)
