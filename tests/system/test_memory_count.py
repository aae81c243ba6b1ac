"""The model of tests/random against a real kernel's count, and jobgauge where it has that count."""

import pytest
from kernel_log import victims_in

from fixed_jobs import pages, take
from guest_playing import CROWD_MIB, POOL_PAGES, Guest, Scene
from page_model import MIB, Job
from playing import IN_STEP
from random_jobs import generate

VERSIONS = ["v1", "v2"]
SEEDS = [4, 9, 17]
# Its peak would be 8 MiB higher with the pages that it gives back by MADV_FREE.
LAZY_SEED = 97
# The model leaves out the processes' stacks and page tables, and the cgroup charges in batches.
KERNEL_BYTES = 2 * MIB
LIMIT = 300 * MIB


def random_job(seed):
    return generate(seed, "brief", most_mib=48, without=(), after_move=[("print", 0)])


def charged(level):
    """The memory controller counts what MADV_FREE gave back, and not the pool of huge pages."""
    return level.needed + level.lazy - level.hugetlb


def holding(mib, kind):
    job = Job()
    take(job, [0], 1, mib, kind)
    for verb, number in IN_STEP:
        job.do(0, verb, number)
    return job


def filling_a_memfd():
    job = Job()
    # The kernel picks its victim by resident size, which a memfd is no part of.
    take(job, [0], 1, 10)
    job.do(0, "memfd", 2, pages(400))
    for mib in range(0, 400, 40):
        job.do(0, "pwrite", 2, pages(mib), pages(40))
        job.do(0, "samples", 1)
    return job


def rewriting_lazy_pages():
    job = Job()
    take(job, [0], 1, 40)
    for action in [
        ("madv_free", 1, 0, pages(40)),
        *IN_STEP,
        ("write", 1, 0, pages(40), 1),
        *IN_STEP,
    ]:
        job.do(0, *action)
    take(job, [0], 2, 20)
    for action in IN_STEP:
        job.do(0, *action)
    return job


def scenes(version):
    lazy = random_job(LAZY_SEED)
    needed = max(level.needed - level.hugetlb for level in lazy.levels)
    huge_ways = ["own", "crowded", *["counted"] * (version == "v2")]
    return {
        **{f"seed-{seed}": Scene(random_job(seed), "bare") for seed in SEEDS},
        "enough": Scene(lazy, "bare", needed + KERNEL_BYTES),
        "too-little": Scene(lazy, "bare", needed - KERNEL_BYTES),
        "memfd": Scene(filling_a_memfd(), "own", LIMIT),
        "rewritten": Scene(rewriting_lazy_pages(), "own", 70 * MIB),
        **{way: Scene(holding(40, "private"), way) for way in ("own", "waited", "crowded")},
        **{f"huge-{way}": Scene(holding(200, "hugetlb"), way) for way in huge_ways},
    }


@pytest.fixture(scope="module")
def guests():
    started = {version: Guest("count", version, scenes(version)) for version in VERSIONS}
    assert [guest.process.wait() for guest in started.values()] == [0, 0]
    return started


def checked_report(guest, name):
    verdict = guest.verdict(name, is_lasting=True)
    assert not verdict.faults, str(verdict)
    return verdict.report


def test_the_seeds_use_every_verb_of_the_generator():
    def verbs(seeds):
        return {action.verb for seed in seeds for step in random_job(seed).steps for action in step}

    assert verbs(SEEDS) == verbs(range(40))


@pytest.mark.parametrize("seed", SEEDS)
def test_the_model_agrees_with_the_kernel_after_each_move_and_at_the_peak(guest, seed):
    name = f"seed-{seed}"
    job = guest.scenes[name].job
    assert guest.status(name) == 0, guest.text(f"{name}.err")
    steps = zip(job.steps, job.levels, strict=True)
    levels = [level for step, level in steps if step[0].verb == "print"]
    for level, line in zip(levels, guest.text(f"{name}.out").splitlines(), strict=True):
        used, free_huge_pages = map(int, line.split())
        assert 0 <= used - charged(level) <= KERNEL_BYTES
        assert (POOL_PAGES - free_huge_pages) * 2 * MIB == level.hugetlb
    assert 0 <= int(guest.text(f"{name}.peak")) - max(map(charged, job.levels)) <= KERNEL_BYTES


def test_the_models_peak_is_the_least_limit_that_the_job_survives(guest):
    job, _, limit = guest.scenes["enough"]
    assert max(map(charged, job.levels)) > limit + KERNEL_BYTES
    assert (guest.status("enough"), victims_in(guest.folder / "kernel.log", "enough")) == (0, [])
    assert "play" in victims_in(guest.folder / "kernel.log", "too-little")


def test_a_job_that_a_memfd_takes_past_its_limit(guest):
    found = guest.report("memfd")
    assert victims_in(guest.folder / "kernel.log", "memfd") == ["play"]
    assert (found["outcome"]["kind"], found["outcome"]["confidence"]) == ("oom_kill", "certain")
    assert found["memory"]["peak_bytes"] == pytest.approx(LIMIT, rel=0.05)
    assert "files in memory" in " ".join(found["outcome"]["evidence"])
    assert found["advice"]["memory_bytes"] > LIMIT


def test_lazily_freed_pages_that_are_used_again_count_against_the_limit(guest):
    alerts = checked_report(guest, "rewritten")["alerts"]
    assert {alert["name"] for alert in alerts} == {"memory-warning"}


@pytest.mark.parametrize("way", ["own", "waited", "crowded"])
def test_the_cgroup_is_the_source_unless_a_neighbour_shares_it(guest, way):
    assert (checked_report(guest, way)["memory"]["source"] == "cgroup") == (way != "crowded")


@pytest.mark.parametrize(
    ("version", "way"),
    [("v1", "own"), ("v1", "crowded"), ("v2", "own"), ("v2", "crowded"), ("v2", "counted")],
)
def test_hugetlb_pages_count_for_the_job_and_for_its_cgroup(guests, version, way):
    found = checked_report(guests[version], f"huge-{way}")
    crowd = CROWD_MIB * (way == "crowded")
    assert 200 <= found["cgroup"]["peak_memory_bytes"] / MIB - crowd < 220
