"""What the tests of jobgauge.memory share."""

import json
import mmap
import subprocess
import sys
import textwrap
from pathlib import Path

from harness import MIB
from jobgauge.memory import DeviceMemorySample
from jobs import KEEP_GIL

GIB = 1 << 30
PRELUDE = f"import json, os, sys, time\nfrom jobgauge.memory import *\n{KEEP_GIL}"


def hold(mebibytes):
    """Memory that is resident until it is closed."""
    flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | mmap.MAP_POPULATE
    return mmap.mmap(-1, mebibytes * MIB, flags=flags)


def script(text):
    return [sys.executable, "-c", PRELUDE + textwrap.dedent(text)]


def play(text, status=0):
    done = subprocess.run(script(text), capture_output=True, text=True, timeout=60, check=False)
    assert done.returncode == status, done.stderr
    return done


def read(*path):
    return json.loads(Path(*path).read_text())


def lines(folder):
    paths = sorted(Path(folder).glob("segment-*.jsonl"))
    return [line for path in paths for line in path.read_text().splitlines(keepends=True)]


def records(folder="sink"):
    return [json.loads(line) for line in lines(folder)]


def records_so_far():
    """A reader may see half of a write."""
    return [json.loads(line) for line in lines("sink") if line.endswith("\n")]


def be_patient(monkeypatch):
    """A tracker makes do with its previous sample if the recorder is slow to give a fresh one."""
    monkeypatch.setattr("jobgauge.memory._tracking.FRESH_TIMEOUT_SECONDS", 10)


def statuses(folder="sink"):
    return [session["status"] for session in read(folder, "manifest.json")["sessions"]]


def bundles():
    return sorted(Path("oom_dumps").glob("oom_dump_*"))


def alerts(tracker):
    """Their names, once the recorder has judged the present."""
    tracker._sample_now()
    return [event.metadata.get("alert") for event in tracker.get_alerts()]


class Dial:
    """A collector for a device of 100 GiB, whose figures a test sets."""

    def __init__(self, gib=10):
        self.gib, self.failure = gib, None

    def name(self):
        return "dial"

    def is_available(self):
        return True

    def capabilities(self):
        lacking = {"supports_allocator_active": False, "supports_allocator_inactive": False}
        return {"supports_device_total": True, "supports_device_free": True, **lacking}

    def sample(self):
        if self.failure:
            raise self.failure
        used = None if self.gib is None else self.gib * GIB
        free = None if self.gib is None else 100 * GIB - used
        return DeviceMemorySample(used, used, used, free, 100 * GIB, None, None, device_id=3)


def turn(tracker, gib):
    tracker.collector.gib = gib
    tracker._sample_now()
