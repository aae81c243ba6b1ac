"""Plays random jobs under jobgauge and prints a line for each, in MiB."""

import argparse
import shlex
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from judging import Verdict, distribution, judge
from playing import IN_STEP, JOBGAUGE, play
from random_jobs import FEATURES, KINDS, NO_POOL, generate


def seed_list(text: str) -> list[int]:
    ranges = [part.split("-") for part in text.split(",")]
    return [seed for ends in ranges for seed in range(int(ends[0]), int(ends[-1]) + 1)]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python tests/random", description=__doc__)
    add = parser.add_argument
    add("--seeds", type=seed_list, required=True, help="such as 1-40,77")
    add("--kind", choices=KINDS, default="lasting")
    add("--mib", type=int, default=640, help="the most that a job may hold")
    add("--without", nargs="+", choices=FEATURES, default=[], help="gives other jobs for a seed")
    add("--hugetlb", action="store_true", help="the machine has a pool of huge pages")
    add("--late", type=float, default=0, metavar="SECONDS", help="each job sleeps first")
    add("--in-step", action="store_true", help="each state waits for samples")
    add("--jobs", type=int, default=1, help="how many at once; late ones all sleep side by side")
    add("--jobgauge", type=Path, default=JOBGAUGE)
    add("--options", type=shlex.split, default=[], help="for jobgauge run: --options='-i 1'")
    add("--root", action="store_true", help="stay root, rather than run the jobs as nobody")
    add("--keep", type=Path, metavar="DIR", help="run each job in DIR/KIND-SEED, and leave that")
    add("--show", action="store_true", help="print the steps, with the level after each")
    return parser.parse_args()


def main() -> int:
    given = parse_arguments()

    def run(index: int, seed: int) -> Verdict:
        job = generate(
            seed,
            given.kind,
            most_mib=given.mib,
            without=[*given.without, *([] if given.hugetlb else NO_POOL)],
            late_seconds=given.late and given.late + 4 * index / given.jobs,
            after_move=IN_STEP if given.in_step else None,
        )
        report = play(
            job,
            jobgauge=given.jobgauge,
            options=given.options,
            as_user=not given.root,
            keep_in=given.keep and given.keep / f"{given.kind}-{seed}",
        )
        return judge(f"{given.kind} {seed}", job, report, is_lasting=given.kind == "lasting")

    verdicts = []
    with ThreadPoolExecutor(len(given.seeds) if given.late else given.jobs) as pool:
        for verdict in pool.map(run, range(len(given.seeds)), given.seeds):
            print(f"{verdict.job}\n{verdict}" if given.show else verdict, flush=True)
            verdicts.append(verdict)
    print(distribution(verdicts))
    return any(verdict.faults for verdict in verdicts)


sys.exit(main())
