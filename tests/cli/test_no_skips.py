"""The guard of tests/conftest.py."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from harness import ROOT

EXCUSES = {
    "skip": "def test(): pytest.skip()",
    "mark": "@pytest.mark.skipif(True, reason='')\ndef test(): pass",
    "xfail": "@pytest.mark.xfail\ndef test(): assert False",
    "module": "pytest.importorskip('absent')",
}


@pytest.mark.parametrize(("ci", "summary"), [("", "3 skipped, 1 xfailed"), ("true", "2 failed")])
def test_only_ci_refuses_a_test_that_does_not_run(ci, summary):
    shutil.copy(ROOT / "tests/conftest.py", ".")
    Path("pytest.ini").touch()
    for name, text in EXCUSES.items():
        Path(f"test_{name}.py").write_text(f"import pytest\n{text}\n")
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "--continue-on-collection-errors"],
        env=os.environ | {"CI": ci, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        capture_output=True,
        text=True,
    )
    assert done.stdout.splitlines()[-1].startswith(summary + ", 2 errors" * bool(ci))
    assert done.returncode == bool(ci)
