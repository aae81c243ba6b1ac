"""The builds of CPython that tools/pythons makes, for tests that run on each."""

import pytest

from harness import ROOT, require

# One of each layout. With "t", it is free-threaded.
VERSIONS = [f"conda-3.{minor}" for minor in (9, 10, 11, 12, 13, "13t", 14, "14t")]
BUILDS = [*VERSIONS]
UNKNOWN_VERSION = "conda-3.8"

each_version = pytest.mark.parametrize("build", VERSIONS)
each_build = pytest.mark.parametrize("build", BUILDS)


def python_of(build):
    """The path of its interpreter, which has the standard library and nothing else."""
    path = ROOT / "build/pythons" / build / "bin/python"
    require(path.exists(), f"{build}, from tools/pythons")
    return str(path)
