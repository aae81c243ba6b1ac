"""Plays random jobs under jobgauge and prints a line for each, in MiB."""

import argparse
import contextlib
import shlex
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from fixed_jobs import LATE_SHAPES, late_shape
from guest_playing import Guest, Scene
from judging import Verdict, distribution, judge
from page_model import Job
from playing import IN_STEP, JOBGAUGE, beside_neighbour, play
from random_jobs import FEATURES, KINDS, NO_POOL, generate


def seed_list(text: str) -> list[int]:
    ranges = [part.split("-") for part in text.split(",")]
    return [seed for ends in ranges for seed in range(int(ends[0]), int(ends[-1]) + 1)]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python tests/random", description=__doc__)
    add = parser.add_argument
    add("--seeds", type=seed_list, default=[], help="such as 1-40,77")
    add("--shapes", action="store_true", help="also the brief shapes of fixed_jobs.py")
    add("--kind", choices=KINDS, default="lasting")
    add("--mib", type=int, default=640, help="the most that a job may hold")
    add("--without", nargs="+", choices=FEATURES, default=[], help="gives other jobs for a seed")
    add("--hugetlb", action="store_true", help="the machine has a pool of huge pages")
    add("--late", type=float, default=0, metavar="SECONDS", help="each job sleeps first")
    add("--in-step", action="store_true", help="each state waits for samples")
    add("--neighbour", action="store_true", help="one that forks and fills shared memory")
    add("--jobs", type=int, default=1, help="how many at once; late ones all sleep side by side")
    add("--show", action="store_true", help="print the steps, with the level after each")
    add("--jobgauge", type=Path, default=JOBGAUGE, help="logging_jobgauge keeps its readings")
    add = parser.add_argument_group("on this machine").add_argument
    add("--options", type=shlex.split, default=[], help="for jobgauge run: --options='-i 1'")
    add("--root", action="store_true", help="stay root, rather than run the jobs as nobody")
    add("--keep", type=Path, metavar="DIR", help="run each job in DIR/KIND-SEED, and leave that")
    add = parser.add_argument_group("in QEMU, with hugetlb").add_argument
    add("--guest", choices=["v1", "v2"], help="its version of cgroups; slow, so try --mib 48")
    add("--way", choices=["own", "waited", "crowded"], default="own", help="the job's cgroup")
    given = parser.parse_args()
    if not given.seeds and not given.shapes:
        parser.error("give --seeds or --shapes")
    return given


def make_jobs(given: argparse.Namespace) -> dict[str, Job]:
    """Late jobs wake one after another."""
    jobs: dict[str, Job] = {}

    def late_seconds() -> float:
        return float(given.late and given.late + 4 * len(jobs) / given.jobs)

    for seed in given.seeds:
        jobs[f"{given.kind}-{seed}"] = generate(
            seed,
            given.kind,
            most_mib=given.mib,
            without=[*given.without, *([] if given.hugetlb or given.guest else NO_POOL)],
            late_seconds=late_seconds(),
            after_move=IN_STEP if given.in_step else None,
        )
    for name in LATE_SHAPES if given.shapes else ():
        jobs[name] = late_shape(name, late_seconds())
    return jobs


def play_here(given: argparse.Namespace, jobs: dict[str, Job]) -> Iterator[Verdict]:
    def run(name: str) -> Verdict:
        report = play(
            jobs[name],
            jobgauge=given.jobgauge,
            options=given.options,
            as_user=not given.root,
            keep_in=given.keep and given.keep / name,
        )
        return judge(name, jobs[name], report, is_lasting="lasting" in name)

    with (
        beside_neighbour() if given.neighbour else contextlib.nullcontext(),
        ThreadPoolExecutor(len(jobs) if given.late else given.jobs) as pool,
    ):
        yield from pool.map(run, jobs)


def play_in_guest(given: argparse.Namespace, jobs: dict[str, Job]) -> Iterator[Verdict]:
    scenes = {name: Scene(job, given.way) for name, job in jobs.items()}
    guest = Guest(
        "seeds",
        given.guest,
        scenes,
        lanes=given.jobs,
        has_neighbour=given.neighbour,
        jobgauge=given.jobgauge,
    )
    if status := guest.process.wait():
        sys.exit(status)
    return (guest.verdict(name, is_lasting="lasting" in name) for name in jobs)


def main() -> int:
    given = parse_arguments()
    verdicts = []
    for verdict in (play_in_guest if given.guest else play_here)(given, make_jobs(given)):
        print(f"{verdict.job}\n{verdict}" if given.show else verdict, flush=True)
        verdicts.append(verdict)
    print(distribution(verdicts))
    return any(verdict.faults for verdict in verdicts)


sys.exit(main())
