"""The trials of tests/cli/test_signals.py, many times and with nothing held still."""

import collections
import signal

import pytest

from launching import count_under_slurm
from signalling import (
    SENDERS,
    WRAPPERS,
    count,
    count_from_shell,
    count_from_terminal,
    delay_seconds,
)

RUNS = 50
wrappers = pytest.mark.parametrize("wrapper", WRAPPERS.values(), ids=WRAPPERS)


def tally(trial):
    return collections.Counter(trial() for _ in range(RUNS))


@wrappers
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGRTMIN + 1])
@pytest.mark.parametrize("send", SENDERS.values(), ids=SENDERS)
def test_from_a_process(wrapper, send, number):
    assert tally(lambda: count(wrapper, send, number)) == {1: RUNS}


@wrappers
def test_from_a_terminal(wrapper):
    assert tally(lambda: count_from_terminal(wrapper, b"\x03", signal.SIGINT)) == {1: RUNS}


@wrappers
def test_from_a_shell(wrapper):
    assert tally(lambda: count_from_shell(wrapper, "kill -USR1 %1")) == {1: RUNS}


def test_from_scancel():
    counts = count_under_slurm(RUNS, "bare", "wrapped")
    assert (len(counts), set(counts.values())) == (8, {RUNS}), counts


@pytest.mark.parametrize("name", ["wrapped", "nested"])
def test_a_signal_is_passed_on_within_a_tenth_of_a_second(name):
    delays = sorted(delay_seconds(WRAPPERS[name]) for _ in range(RUNS))
    print(f"\n{name}: median {delays[RUNS // 2]:.4f} s, longest {delays[-1]:.4f} s")
    assert delays[-1] < 0.1
