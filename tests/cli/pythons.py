"""The builds of CPython that tools/pythons makes, for tests that run on each."""

import pytest

from harness import ROOT, require

# One of each layout. With "t", it is free-threaded.
VERSIONS = [f"conda-3.{minor}" for minor in (9, 10, 11, 12, 13, "13t", 14, "14t")]
# With the interpreter in libpython, as pyenv's.
SHARED = [f"shared-3.{minor}" for minor in (9, 10, 12, "14t")]
# Without symbols, in a program called "solver". "static" cannot load extension modules.
STRIPPED = [*(f"stripped-3.{minor}" for minor in (9, 10, 12, 14)), "static"]
BUILDS = [*VERSIONS, "system", *SHARED, *STRIPPED]
UNKNOWN_VERSION = "conda-3.8"

each_version = pytest.mark.parametrize("build", VERSIONS)
each_build = pytest.mark.parametrize("build", BUILDS)


def python_of(build):
    """The path of its interpreter. Count on no more than the standard library."""
    path = ROOT / "build/pythons" / build / "bin/python"
    require(path.exists(), f"{build}, from tools/pythons")
    return str(path)
