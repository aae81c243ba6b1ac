"""The `jobgauge` executable that comes with this package."""

import os

PATH = os.path.join(os.path.dirname(os.path.abspath(__file__)), "_bin", "jobgauge")


def run(*arguments: str) -> tuple[str, str]:
    """Returns its stdout and its stderr."""
    import subprocess

    done = subprocess.run(
        [PATH, *arguments],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    return done.stdout, done.stderr
