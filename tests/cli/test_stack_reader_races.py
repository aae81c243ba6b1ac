"""Stacks that change every microsecond, read from another core. See racing.py."""

import pytest

from pythons import each_version, python_of
from stack_reading import JOBS, innermost_shares, is_partial, is_possible, is_stale, race, share

pytestmark = pytest.mark.soak

# Nothing shows which function resumed a task; nor, before 3.11, which operator was called.
MOST_PARTIAL = {"coroutines": 0.3, "operators": 0.8}


@each_version
@pytest.mark.parametrize(
    "job", ["chains", "generators", "wrappers", "operators", "coroutines", "exceptions", "threads"]
)
def test_few_stacks_are_impossible_or_dropped(build, job):
    reading = race(python_of(build), job, rounds=20_000)
    assert share(reading, lambda frames: not is_possible(frames)) < 0.02
    assert share(reading, is_partial) < MOST_PARTIAL.get(job, 0.1)
    assert reading["dropped"] < 0.05 * reading["walks"]


@each_version
def test_code_at_reused_addresses_never_has_another_ones_name(build):
    reading = race(python_of(build), "new_code", rounds=50_000)
    assert share(reading, lambda frames: any(b"made " in frame[0] for frame in frames)) > 0.3
    assert share(reading, is_stale) == 0


@each_version
def test_calls_of_a_microsecond_get_their_shares(build):
    """On the reader's own core the job stands still while it is read, which gives the truth."""
    found, true = (
        innermost_shares(race(python_of(build), "shares", rounds=8000, gap_us=200, cores=cores))
        for cores in ((0, -1), (0, 0))
    )
    assert found == pytest.approx({name: true[name] for name in found}, abs=0.07)


@each_version
@pytest.mark.parametrize(
    "job", ["function", "operator", "next_item", "loop", "wrapped_loop", "loop_of_calls"]
)
def test_lines_beside_a_brief_call_get_their_share(build, job):
    file = JOBS / "beside.py"
    own = {n for n, line in enumerate(file.read_text().splitlines(), 1) if line.endswith("# own")}
    found, true = (
        share(
            race(python_of(build), job, rounds=4000, gap_us=200, cores=cores, file=file),
            lambda frames: frames and frames[-1][2] in own,
        )
        for cores in ((0, -1), (0, 0))
    )
    assert true > 0.2
    assert found == pytest.approx(true, abs=0.1)
