"""Ways to start jobgauge and to look at what it did."""

import contextlib
import fcntl
import functools
import json
import os
import struct
import subprocess
import termios
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
JOBGAUGE = str(ROOT / "build/jobgauge")
SANITIZED = str(ROOT / "build-sanitized/jobgauge")
SHAPE = str(ROOT / "build/tests/shape")
WITNESS = str(ROOT / "build/tests/witness")
HOG = str(ROOT / "build/tests/hog")
MARKER = str(ROOT / "build/tests/marker")
PREEMPTED = f"LD_PRELOAD={ROOT}/build/tests/libpreempted.so"
RUN = [JOBGAUGE, "run", "--"]
MIB = 1 << 20
NOBODY = 65534
# For a job's script. A stop takes a moment to reach every thread.
STOP_RECORDER = """
    read job recorder witnesses </proc/$PPID/task/$PPID/children; kill -STOP $recorder
    while grep -qv ') T ' /proc/$recorder/task/*/stat; do sleep 0.01; done
"""
RESUME_RECORDER = "kill -CONT $recorder"


def jobgauge(*arguments, program=JOBGAUGE, **options):
    options = {"capture_output": True, "text": True, "timeout": 240, **options}
    return subprocess.run([program, *arguments], check=False, **options)


def report(*paths):
    done = jobgauge("report", "--json", *paths, program=SANITIZED)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def track(*command, options=()):
    """Runs a job that must succeed. Returns its report and its output."""
    done = jobgauge("run", *options, "--", *command)
    assert done.returncode == 0, done.stderr
    return report(), done.stdout


def exported(*paths):
    return [json.loads(line) for line in jobgauge("export", *paths).stdout.splitlines()]


def phases_of(summary):
    return {phase["name"]: phase for phase in summary["phases"]}


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def figure_so_far(*keys):
    """Of the latest job's report, without the sanitizers' delay. It is 0 until it is known."""
    done = jobgauge("report", "--json")
    if done.returncode != 0:
        return 0
    return functools.reduce(dict.get, keys, json.loads(done.stdout)) or 0


def samples_so_far():
    return figure_so_far("recorder", "samples")


def state_of(pid):
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]
    return None


def children_of(pid):
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def recorder_of(watcher):
    """By its whole name, since the job is called jobgauge too until it execs."""

    def is_recorder(pid):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            return Path(f"/proc/{pid}/comm").read_text() == "jobgauge-record\n"
        return False

    return wait_until(lambda: next(filter(is_recorder, children_of(watcher)), None))


@contextlib.contextmanager
def started(command, **options):
    """A process in a session of its own, all of which is killed at the end."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options}
    with subprocess.Popen(command, start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                os.killpg(process.pid, 9)


def require(available, what):
    if not available:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def unshared(*options):
    """The start of a command that runs in new namespaces."""
    command = ["unshare", *([] if os.getuid() == 0 else ["--map-root-user"]), *options]
    require(subprocess.run([*command, "true"], check=False).returncode == 0, "namespaces")
    return command


def as_nobody(*arguments):
    """Runs jobgauge without privilege. The word SHAPE stands for that program."""
    with open(JOBGAUGE, "rb") as tool, open(SHAPE, "rb") as shape:
        # Through descriptors, since that user may not be let into the checkout.
        words = [f"/proc/self/fd/{shape.fileno()}" if word == SHAPE else word for word in arguments]
        user = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.getuid() == 0 else {}
        fds = (tool.fileno(), shape.fileno())
        return jobgauge(*words, program=f"/proc/self/fd/{fds[0]}", pass_fds=fds, **user)


class Terminal:
    """A command that leads a session on a new terminal."""

    def __init__(self, command, columns=100, **environment):
        self.fd, far = os.openpty()
        fcntl.ioctl(far, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
        self.shown = b""
        self.process = subprocess.Popen(
            command,
            **dict.fromkeys(("stdin", "stdout", "stderr"), far),
            env=os.environ | {"TERM": "xterm", "LC_ALL": "C.UTF-8"} | environment,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(far)

    def type(self, keys):
        os.write(self.fd, keys)

    def expect(self, text):
        """Reads up to and including `text`."""
        while text not in self.shown:
            self.shown += os.read(self.fd, 4096)
        before, _, self.shown = self.shown.partition(text)
        return before + text

    def finish(self):
        with contextlib.suppress(OSError):
            while chunk := os.read(self.fd, 4096):
                self.shown += chunk
        os.close(self.fd)
        self.process.wait()
        return self.shown.decode()
