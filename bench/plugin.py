"""What the pytest plugin adds to each test, and to a pytest that does not use it."""

import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import table
from trackers import BUILD, Tracker

TESTS = 3000
ROUNDS = 5
SUITE = f"""
import os, pytest
pytestmark = [pytest.mark.max_memory("1G")] if "MARKED" in os.environ else []
@pytest.mark.parametrize("number", range({TESTS}))
def test_nothing(number): pass
"""
# Only the loop is timed, since the noise of the start would hide what an unused plugin costs.
CONFTEST = """
import sys, time, pytest
@pytest.hookimpl(wrapper=True)
def pytest_runtestloop():
    began = time.perf_counter()
    yield
    print("\\nseconds", time.perf_counter() - began, file=sys.stderr)
"""
IMPORT = """
import sys, time, pytest
began = time.perf_counter()
import pytest_jobgauge
print("seconds", time.perf_counter() - began, file=sys.stderr)
"""
PYTEST = [
    "-m",
    "pytest",
    "--disable-plugin-autoload",
    "-pno:cacheprovider",
    "-q",
    "-c",
    "pytest.ini",
]
LOADED = [*PYTEST, "-ppytest_jobgauge"]
# The arguments of Python, its variables, and the target in ms a test.
SETUPS: dict[str, tuple[list[str], dict[str, str], float]] = {
    "Not installed": (PYTEST, {}, 0),
    "Unused": (LOADED, {}, 0.02),
    "`max_memory` on each test": (LOADED, {"MARKED": ""}, 1),
    "`--jobgauge`": ([*LOADED, "--jobgauge"], {}, 1),
}


def milliseconds(arguments: list[str], variables: dict[str, str]) -> float:
    environment = os.environ | variables | {"PYTHONPATH": str(BUILD / "python")}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # as pip would have compiled it
    done = subprocess.run(
        [sys.executable, *arguments], env=environment, cwd="suite", capture_output=True, check=True
    )
    return 1000 * float(done.stderr.rpartition(b"seconds")[2])


def measure(peers: Sequence[Tracker]) -> None:
    Path("suite").mkdir(exist_ok=True)
    for name, text in {"test_many.py": SUITE, "conftest.py": CONFTEST, "pytest.ini": ""}.items():
        Path("suite", name).write_text(text)
    rounds = [
        [milliseconds(*setup[:2]) / TESTS for setup in SETUPS.values()] for _ in range(ROUNDS)
    ]
    least = [min(column) for column in zip(*rounds, strict=True)]
    table.begin("The pytest plugin", "The plugin is", "An empty test, ms", "Added, ms")
    for (name, (_, _, target)), each in zip(SETUPS.items(), least, strict=True):
        added = each - least[0]
        table.row(name, f"{each:.3f}", table.judge(name, f"{added:.3f}", added <= target))
    start = min(milliseconds(["-c", IMPORT], {}) for _ in range(ROUNDS))
    table.row("Imported, once", "", table.judge("the plugin's import", f"{start:.3f}", start <= 1))
