"""New random jobs against the clock, with default options, as an ordinary user beside a neighbour.

FIRST_SEED=N plays the same jobs again, and these show one of them:
    python tests/random --show --kind KIND --seeds SEED --mib 320
    python tests/random --show --kind KIND --seeds SEED --mib 48 --guest v2
"""

import os
import secrets
from concurrent.futures import ThreadPoolExecutor

import pytest

from fixed_jobs import LATE_SHAPES, late_shape
from guest_playing import Guest, Scene
from judging import distribution, judge
from playing import beside_neighbour, play
from random_jobs import KINDS, generate

SEEDS = 300
HOST_MIB, GUEST_MIB = 320, 48
# Most of a job is sleep.
LANES = 3
LATE_SECONDS, LATE_SEEDS = 101, 12


@pytest.fixture(scope="module")
def seeds():
    """With the kind of each."""
    first = int(os.environ.get("FIRST_SEED") or secrets.randbelow(10**9))
    print(f"\nFIRST_SEED={first}: seeds {first}-{first + SEEDS - 1}")
    return [(seed, KINDS[seed % 2]) for seed in range(first, first + SEEDS)]


def check(verdicts):
    print("", *verdicts, sep="\n")
    for kind in KINDS:
        print(f"{kind}: {distribution([each for each in verdicts if kind in each.name])}")
    assert not [str(verdict) for verdict in verdicts if verdict.faults]


def judge_here(name, job):
    return judge(name, job, play(job), is_lasting="lasting" in name)


def test_random_jobs_that_share_their_cgroup(seeds):
    """The late ones sleep meanwhile, and wake one by one."""
    early = {f"{kind} {seed}": generate(seed, kind, most_mib=HOST_MIB) for seed, kind in seeds}
    late = {}
    for name in LATE_SHAPES:
        late[f"late brief {name}"] = late_shape(name, LATE_SECONDS + 4 * len(late))
    for seed, kind in seeds[:LATE_SEEDS]:
        seconds = LATE_SECONDS + 4 * len(late)
        late[f"late {kind} {seed}"] = generate(seed, kind, most_mib=HOST_MIB, late_seconds=seconds)
    with (
        beside_neighbour(),
        ThreadPoolExecutor(len(late)) as beds,
        ThreadPoolExecutor(LANES) as pool,
    ):
        sleepers = beds.map(judge_here, late, late.values())
        verdicts = [*pool.map(judge_here, early, early.values()), *sleepers]
    check(verdicts)
    assert "cgroup" not in {verdict.report["memory"]["source"] for verdict in verdicts}


def test_random_jobs_in_a_cgroup_of_their_own(seeds):
    def scenes(part):
        return {
            f"{kind}-{seed}": Scene(generate(seed, kind, most_mib=GUEST_MIB, without=()), "own")
            for seed, kind in part
        }

    parts = {"v1": seeds[: SEEDS // 2], "v2": seeds[SEEDS // 2 :]}
    guests = [
        Guest("random", version, scenes(part), lanes=LANES, has_neighbour=True)
        for version, part in parts.items()
    ]
    assert [guest.process.wait() for guest in guests] == [0, 0]
    check(
        [
            guest.verdict(name, is_lasting="lasting" in name)
            for guest in guests
            for name in guest.scenes
        ]
    )
