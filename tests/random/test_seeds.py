"""A few random jobs in step with their recorder. tests/soak plays new ones against the clock."""

from pathlib import Path

import pytest

from fixed_jobs import pages
from harness import wait_until
from judging import judge
from page_model import Job
from playing import IN_STEP, beside_neighbour, play, started
from random_jobs import NO_POOL, generate


@pytest.mark.parametrize("seed", range(1, 7))
def test_a_lasting_peak_is_found_without_the_cgroup(seed):
    """When MADV_FREE is seen depends on the clock, so that is left to the replays."""
    job = generate(
        seed, "lasting", most_mib=256, without=[*NO_POOL, "madv_free"], after_move=IN_STEP
    )
    with beside_neighbour():
        found = play(job, options=["-i", "0.02"])
    assert found["memory"]["source"] != "cgroup"
    verdict = judge(f"lasting-{seed}", job, found, is_lasting=True)
    assert not verdict.faults, f"{job}\n{verdict}"


def test_a_job_that_is_cut_short_leaves_nothing():
    job = Job()
    job.do(0, "segment", 1, pages(1))
    job.do(0, "tmpfs", 2, pages(1))
    job.do(0, "hold", 300_000)
    with started(job.script, Path.cwd(), None) as process:
        tag = int(process.args[-1])

        def leftovers():
            keys = [line.split()[0] for line in Path("/proc/sysvipc/shm").read_text().splitlines()]
            return [str(tag + 1) in keys, Path(f"/dev/shm/play-{tag}-2").exists()]

        wait_until(lambda: all(leftovers()))
    assert not any(leftovers())
