"""The long forms of tests/cli/test_endurance.py."""

from killing import kill_many
from soaking import soak


def test_twenty_minutes_at_10_ms():
    soak(20 * 60, niceness=19)


def test_a_thousand_runs_killed_at_random_moments():
    kill_many(1000, niceness=19)
