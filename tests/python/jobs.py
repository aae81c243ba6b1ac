"""Runs Python code as a job of its own."""

import subprocess
import sys
import textwrap
from pathlib import Path

from harness import jobgauge, report

PRELUDE = """
import os, sys, time
def burn(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        pass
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
