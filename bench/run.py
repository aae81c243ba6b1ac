"""Measures jobgauge beside the floor and other trackers. Exits 1 if it misses a target."""

import argparse
import os
import sys
import tempfile
from collections.abc import Callable, Sequence

import accuracy
import callbacks
import cgroups
import collector
import cost
import footprint
import gpus
import listing
import marks
import merging
import plugin
import profiled
import reading
import remote
import stacks
import steady
import table
import trackers
from trackers import Tracker

PEERS = [trackers.TIME, trackers.PRMON, trackers.PSRECORD, trackers.DUCT, trackers.GPU_TRACKER]
PARTS: dict[str, Callable[[Sequence[Tracker]], None]] = {
    "accuracy": lambda peers: accuracy.measure([trackers.JOBGAUGE, *peers]),
    "samples": cost.measure_samples,
    "steady": steady.measure,
    "stacks": stacks.measure,
    "growth": cost.measure_growth,
    "cgroup": cgroups.measure,
    "gpus": gpus.measure,
    "start": cost.measure_start,
    "profile": profiled.measure,
    "size": footprint.measure_size,
    "collector": collector.measure,
    "remote": remote.measure,
    "stalls": footprint.measure_stalls,
    "marks": marks.measure,
    "callbacks": callbacks.measure,
    "plugin": plugin.measure,
    "merge": merging.measure,
    "reading": reading.measure,
    "list": listing.measure,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=PARTS, help="measure this part alone")
    parser.add_argument("--no-peers", action="store_true", help="leave the other trackers out")
    arguments = parser.parse_args()
    peers = [] if arguments.no_peers else trackers.installed(PEERS)
    if absent := [peer.name for peer in PEERS if peer not in peers]:
        print("Left out:", ", ".join(absent))

    os.environ.pop("JOBGAUGE_DIR", None)
    with tempfile.TemporaryDirectory(dir=trackers.BUILD) as folder:
        os.chdir(folder)
        for part in arguments.only or PARTS:
            PARTS[part](peers)
    for miss in table.missed:
        print("Missed:", miss)
    return 1 if table.missed else 0


if __name__ == "__main__":
    sys.exit(main())
