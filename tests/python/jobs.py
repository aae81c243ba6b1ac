"""Runs Python code as a job of its own."""

import functools
import os
import subprocess
import sys
import textwrap
from pathlib import Path

from harness import JOBGAUGE, ROOT, jobgauge, report

PRELUDE = f"""
import os, sys, time
def burn(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        pass
def until_reported(condition):
    import json, subprocess
    ask = [{JOBGAUGE!r}, "report", "--json", "job.jg"]
    bare = dict(capture_output=True, env={{}})
    while not ((text := subprocess.run(ask, **bare).stdout) and condition(json.loads(text))):
        time.sleep(0.05)
"""
# Returns once the recorder has sent so many messages that no thread of Python's could read.
KEEP_GIL = """
def keep_gil_for_samples(recorder, count):
    import ctypes, sys, termios
    libc, unread, sizes = ctypes.PyDLL(None), ctypes.c_int(), {0}
    sys.setswitchinterval(1000)
    while len(sizes) <= count:
        libc.usleep(5000)
        libc.ioctl(recorder.fileno(), termios.FIONREAD, ctypes.byref(unread))
        sizes.add(unread.value)
"""


def script(code):
    Path("job.py").write_text(PRELUDE + textwrap.dedent(code))
    return [sys.executable, "job.py"]


def alone(code, wrapper=(), **options):
    options = {"capture_output": True, "text": True, "timeout": 100, **options}
    return subprocess.run([*wrapper, *script(code)], check=False, **options)


def recorded(code, *flags, **options):
    """Under `jobgauge run`. Returns the report and the finished process."""
    done = jobgauge("run", "-o", "job.jg", "--overwrite", *flags, "--", *script(code), **options)
    return report("job.jg"), done


def in_new_interpreter(test):
    """For a test that reads the heap, which earlier tests and pytest's threads would disturb.

    There, a thread runs until it blocks, so threads take the same turns under any load.
    """

    @functools.wraps(test)
    def run(**fixtures):
        if "IS_NEW_INTERPRETER" in os.environ:
            sys.setswitchinterval(1000)
            return test(**fixtures)
        name = os.environ["PYTEST_CURRENT_TEST"].removesuffix(" (call)")
        options = [
            "--disable-plugin-autoload",
            "-pno:cacheprovider",
            f"--basetemp={Path.cwd()}/new",
        ]
        environment = os.environ | {"IS_NEW_INTERPRETER": "", "PYTHONHASHSEED": "0"}
        arguments = ["-m", "pytest", *options, name]
        done = jobgauge(*arguments, program=sys.executable, cwd=ROOT, env=environment, timeout=None)
        assert done.returncode == 0, done.stdout + done.stderr

    return run
