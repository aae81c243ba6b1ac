"""The tests, and the interpreters that they start, import the package from the build folder."""

import sys

from harness import ROOT
from isolation import empty_folder  # noqa: F401

sys.path.insert(0, str(ROOT / "build/python"))
