"""What the suites of test_pytest_plugin.py do. Run as a program, it holds memory."""

import os
import sys
import time
from pathlib import Path

MIB = 1 << 20
SIZE = 48 * MIB
LIMIT = "24M"
WAKINGS = 20


def recorder_pid():
    (name,) = [name for name in os.environ if name.startswith("JOBGAUGE_TEST_")]
    return int(name.rpartition("_")[2])


def until_read():
    """Returns once the recorder has read memory again, however busy the machine is."""
    counts = Path(f"/proc/{recorder_pid()}/io")

    def reads():
        return int(counts.read_text().partition("syscr:")[2].split()[0])

    for _ in range(WAKINGS):
        before = reads()
        while reads() == before:
            time.sleep(0.001)


def hold(size=SIZE):
    data = b"x" * size  # the line
    until_read()
    return len(data)


if __name__ == "__main__":
    if "when-asked" in sys.argv:
        input()
    hold()
    print("done", flush=True)
