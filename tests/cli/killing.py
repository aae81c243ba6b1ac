"""Sends a signal to some part of a run at a random moment, and looks at what is left."""

import collections
import contextlib
import itertools
import os
import random
import signal
import subprocess
import sys
import time
import uuid
from pathlib import Path

from harness import JOBGAUGE, ROOT, report, started, wait_until
from soaking import CHURN

SIGNALS = [*[signal.SIGKILL] * 4, signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGUSR1]
VICTIMS = {
    "run": ["job", "wrapper", "recorder", "group"],
    "track": ["job", "recorder", "group", "everything"],
}
JOB = [CHURN, "0.05"]
TRACKED = f"""
import jobgauge, subprocess, sys
print(flush=True)
with jobgauge.track(*sys.argv[1:], interval=0.01), jobgauge.phase("outer"):
    subprocess.run({JOB}, stdout=subprocess.DEVNULL, check=True)
"""


class Run:
    """Its processes are known by a variable that they inherit, wherever they have gone."""

    def __init__(self, way, is_named):
        self.way, self.token = way, uuid.uuid4().hex
        self.folder = Path(self.token)
        self.folder.mkdir()
        name = [f"{self.token}/job.jg"] * is_named
        self.command = {
            "run": [JOBGAUGE, "run", "-i", "10ms", *["-o"] * is_named, *name, "--", *JOB],
            "track": [sys.executable, "-c", TRACKED, *name],
        }[way]
        self.variables = {"JOBGAUGE_DIR": self.token, "PYTHONPATH": str(ROOT / "build/python")}

    def name_of(self, pid):
        with contextlib.suppress(OSError):
            if self.token.encode() in Path(f"/proc/{pid}/environ").read_bytes():
                return Path(f"/proc/{pid}/comm").read_text().strip()
        return None

    def processes(self):
        pids = [int(entry) for entry in os.listdir("/proc") if entry.isdigit()]
        return {pid: name for pid in pids if (name := self.name_of(pid))}

    def send(self, pid, number):
        """Through a descriptor, so that it cannot reach a stranger who has been given the id."""
        with contextlib.suppress(ProcessLookupError), open(os.pidfd_open(pid)) as handle:
            if self.name_of(pid):
                signal.pidfd_send_signal(handle.fileno(), number)
                return True
        return False

    def find(self, victim, first):
        if victim == "wrapper" or (self.way, victim) == ("track", "job"):
            return [first]
        processes = self.processes()
        if victim == "job":
            with contextlib.suppress(OSError):
                children = Path(f"/proc/{first}/task/{first}/children").read_text().split()
                return [int(pid) for pid in children[:1]]
            return []
        return [
            pid
            for pid, name in processes.items()
            if victim == "everything" or name.startswith("jobgauge-record")
        ]


def await_moment(run, first, chance):
    """A third are timed for the instant at which the file appears, which chance would miss."""
    if chance.random() < 1 / 3:
        while not any(run.folder.glob("*.jg")) and first.poll() is None:
            os.sched_yield()
    else:
        time.sleep(chance.choice([10 ** chance.uniform(-4, -2), chance.uniform(0, 0.09)]))


def strike(run, first, victim, number, chance):
    """Returns whether the victim was there, and the recordings that were there before."""
    pids = []
    while victim != "group" and first.poll() is None and not (pids := run.find(victim, first.pid)):
        time.sleep(0.0005)
    await_moment(run, first, chance)
    earlier = set(run.folder.glob("*.jg"))
    if victim == "group" and first.poll() is None:
        os.killpg(first.pid, number)
        return True, earlier
    if victim == "everything":
        pids = run.find(victim, first.pid)
    return sum(run.send(pid, number) for pid in pids) > 0, earlier


def kill_one(way, victim, chance, niceness):
    run, number = Run(way, is_named=chance.random() < 0.5), chance.choice(SIGNALS)
    case = f"{number.name} to the {victim} of {run.command}"
    options = {"env": os.environ | run.variables, "stderr": subprocess.DEVNULL}
    try:
        with started(run.command, preexec_fn=lambda: os.nice(niceness), **options) as first:
            if way == "track":
                first.stdout.readline()
            is_hit, earlier = strike(run, first, victim, number, chance)
            status = first.wait(60)
            wait_until(lambda: not run.processes(), 60)
    finally:
        for pid in run.processes():
            run.send(pid, signal.SIGKILL)
    if way == "run":
        assert status in ((0,) if victim == "recorder" else (0, -number)), case
    kept = set(run.folder.glob("*.jg"))
    assert kept >= earlier, case
    assert kept or is_hit, case
    for path in kept:
        found = report(path)
        assert found["outcome"]["kind"] != "running", case
        if found["recording"]["damaged_bytes"]:
            # SIGKILL can end a write between two pages.
            assert (number, path.stat().st_size % 4096) == (signal.SIGKILL, 0), case
            assert "cut short" in found["notes"][0], case
        assert found["recorder"]["samples"] > 0, case
        return is_hit, found["outcome"]["kind"]
    return is_hit, "no recording"


def kill_many(count, niceness=0):
    """Goes on until so many signals have found their victim."""
    chance = random.Random(1)
    cases = [(way, victim) for way, victims in VICTIMS.items() for victim in victims]
    tally = collections.Counter()
    for way, victim in itertools.islice(itertools.cycle(cases), count):
        is_hit = False
        while not is_hit:
            is_hit, outcome = kill_one(way, victim, chance, niceness)
        tally[outcome] += 1
    print(f"\n{count} runs were killed: {dict(tally)}")
    # A third wait for the file, however slow the machine. In a few runs chance may make it fewer.
    assert tally["no recording"] < 0.8 * count + 3
