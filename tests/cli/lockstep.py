"""Ways for a job to wait for its recorder rather than for the clock, whatever the machine's load.

The recording must be the only one that grows in ./jobgauge-runs.
"""

import pytest

from harness import ROOT

# The first line of a Python job that calls await_samples(COUNT).
AWAITS_SAMPLES = (
    f"await_samples = __import__('ctypes').CDLL('{ROOT}/build/tests/liblockstep.so').await_samples"
)


def for_samples(count):
    """A shell command that sleeps until so many more samples have been taken."""
    return f"{ROOT}/build/tests/samples {count}"


@pytest.fixture
def in_step(monkeypatch):
    """Makes `shape` wait for samples."""
    monkeypatch.setenv("SHAPE_IN_STEP", "1")


@pytest.fixture(params=["in step", pytest.param("racing", marks=pytest.mark.soak)])
def each_pace(request):
    """In the soak `shape` does not wait, and the sampler has to keep up."""
    if request.param == "in step":
        request.getfixturevalue("in_step")
