"""Ways to signal a job, and how many signals it then counts."""

import contextlib
import os
import signal
import subprocess
import time
from pathlib import Path

from harness import JOBGAUGE, WITNESS, Terminal, children_of, started, state_of, wait_until

QUIET_RUN = [JOBGAUGE, "run", "-q", "--"]
WRAPPERS = {"bare": [], "wrapped": QUIET_RUN, "nested": QUIET_RUN * 2}


def tree_of(pid):
    return [pid, *(below for child in children_of(pid) for below in tree_of(child))]


def to_each(pids, number):
    for pid in pids:
        os.kill(pid, number)


def to_matching(file, text):
    """As pkill does, but only among the processes of this run."""

    def send(first, number):
        found = [p for p in tree_of(first) if text in Path(f"/proc/{p}/{file}").read_bytes()]
        to_each(found, number)

    return send


SENDERS = {
    "the first process": os.kill,
    "the group": os.killpg,
    "every process": lambda first, number: to_each(tree_of(first), number),
    "every process, youngest first": lambda first, number: to_each(tree_of(first)[::-1], number),
    "the command's words": to_matching("cmdline", b"witness\0signals"),
}


@contextlib.contextmanager
def held_up(pids):
    """However slow the sender is then, these get its signals at one moment, as far as they know.
    The job gets a SIGCONT."""
    to_each(pids, signal.SIGSTOP)
    wait_until(lambda: all(state_of(pid) == "T" for pid in pids))
    yield
    to_each(pids[::-1], signal.SIGCONT)


def watchers_of(first):
    return [pid for pid in tree_of(first) if Path(f"/proc/{pid}/comm").read_text() == "jobgauge\n"]


def count(wrapper, send, number, *, leaves=(), steady=False):
    """`leaves` is "group" or "session" for a job that makes its own."""
    with started([*wrapper, WITNESS, "signals", *leaves]) as first:
        assert first.stdout.readline() == "ready\n"
        with held_up(watchers_of(first.pid)) if steady else contextlib.nullcontext():
            send(first.pid, number)
        # A second signal must not merge with the first, and the last must not overtake it.
        lines = [first.stdout.readline()]
        while int(lines[-1]) != number:
            lines.append(first.stdout.readline())
        first.terminate()
        lines += first.stdout.readlines()
        assert (first.wait(), lines[-1]) == (0, "15\n")
    return lines.count(f"{number}\n")


def count_from_terminal(wrapper, key, number):
    terminal = Terminal([*wrapper, WITNESS, "signals"])
    terminal.expect(b"ready\r\n")
    terminal.type(key)
    terminal.expect(b"%d\r\n" % number)
    terminal.process.terminate()
    return 1 + terminal.finish().split().count(str(int(number)))


def count_from_shell(wrapper, command):
    """Of the SIGUSR1 that a command sends to a shell's background job."""
    script = f"""
        set -m; mkfifo out; "$@" >out & exec <out; rm out
        read ready; {command}; read first; kill $!; echo $first; cat"""
    words = ["bash", "-c", script, "bash", *wrapper, WITNESS, "signals"]
    return subprocess.check_output(words, text=True).split().count("10")


def delay_seconds(wrapper):
    with started([*wrapper, WITNESS, "signals"]) as first:
        first.stdout.readline()
        sent = time.monotonic()
        first.send_signal(signal.SIGUSR1)
        first.stdout.readline()
        return time.monotonic() - sent
