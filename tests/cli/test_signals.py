"""The job gets a signal as often as it would bare, however it is sent."""

import os
import signal
import subprocess
from pathlib import Path

import pytest

from harness import WITNESS, Terminal, children_of, report, started, state_of, wait_until
from signalling import (
    QUIET_RUN,
    SENDERS,
    WRAPPERS,
    count,
    count_from_shell,
    count_from_terminal,
    held_up,
    to_matching,
    tree_of,
)

NUMBERS = [signal.SIGINT, signal.SIGRTMIN + 1]
wrappers = pytest.mark.parametrize("wrapper", WRAPPERS.values(), ids=WRAPPERS)


def witnesses_of(watcher):
    def is_witness(pid):
        return Path(f"/proc/{pid}/comm").read_text() == "jg-witness\n"

    wait_until(lambda: sum(map(is_witness, children_of(watcher))) == 2)
    return list(filter(is_witness, children_of(watcher)))


def once_named(send):
    def later(first, number):
        witnesses_of(first)
        send(first, number)

    return later


@wrappers
@pytest.mark.parametrize("number", NUMBERS)
@pytest.mark.parametrize("send", SENDERS.values(), ids=SENDERS)
def test_once(wrapper, send, number):
    assert count(wrapper, send, number, steady=send not in (os.kill, os.killpg)) == 1


@pytest.mark.parametrize("name", ["HUP", "QUIT", "USR1", "USR2", "ALRM", "XCPU", "RTMAX"])
def test_any_signal_is_passed_on(name):
    assert count(QUIET_RUN, os.kill, signal.Signals["SIG" + name]) == 1


@pytest.mark.parametrize("depth", [1, 2])
@pytest.mark.parametrize("leaves", ["group", "session"])
@pytest.mark.parametrize("sender", ["the first process", "the group", "every process"])
def test_once_for_a_job_that_leaves_our_group(depth, leaves, sender):
    steady = sender == "every process"
    found = count(QUIET_RUN * depth, SENDERS[sender], NUMBERS[1], leaves=[leaves], steady=steady)
    assert found == 1


@wrappers
def test_a_job_that_leaves_a_scripts_group_is_not_signalled_with_it(wrapper):
    script = "trap '' USR1; \"$@\" & echo $! >pid; wait"
    with started(["sh", "-c", script, "sh", *wrapper, WITNESS, "signals", "group"]) as shell:
        assert shell.stdout.readline() == "ready\n"
        os.killpg(shell.pid, signal.SIGUSR1)
        os.kill(int(wait_until(lambda: Path("pid").exists() and Path("pid").read_text())), 15)
        assert shell.stdout.read() == "15\n"


@wrappers
def test_timeout_reaches_a_job_that_has_left_its_group(wrapper):
    with started(["timeout", "1h", *wrapper, WITNESS, "signals", "group"]) as timeout:
        assert timeout.stdout.readline() == "ready\n"
        timeout.send_signal(signal.SIGALRM)
        assert (timeout.stdout.read().split().count("15"), timeout.wait()) == (1, 124)


@pytest.mark.parametrize(("file", "text"), [("comm", b"jobgauge"), ("cmdline", b"jobgauge\0run")])
def test_pkill_jobgauge_reaches_the_job(file, text):
    assert count(QUIET_RUN, once_named(to_matching(file, text)), signal.SIGUSR1) == 1


@wrappers
@pytest.mark.parametrize(("key", "number"), [(b"\x03", signal.SIGINT), (b"\x1c", signal.SIGQUIT)])
def test_once_from_a_terminal(wrapper, key, number):
    assert count_from_terminal(wrapper, key, number) == 1


@wrappers
def test_once_from_a_shell_to_its_job(wrapper):
    assert count_from_shell(wrapper, "kill -USR1 %1") == 1


def test_a_hang_up_reaches_the_job_of_a_session_leader():
    terminal = Terminal([*QUIET_RUN, "sh", "-c", "echo ready; exec sleep 60"])
    terminal.expect(b"ready")
    os.close(terminal.fd)
    assert terminal.process.wait() == -signal.SIGHUP


@wrappers
def test_every_real_time_signal_of_a_burst_arrives(wrapper):
    def send(first, number):
        for _ in range(100):
            os.kill(first, number)
            os.killpg(first, number)

    with started([*wrapper, WITNESS, "signals"]) as first:
        assert first.stdout.readline() == "ready\n"
        send(first.pid, NUMBERS[1])
        assert {first.stdout.readline() for _ in range(200)} == {f"{NUMBERS[1]}\n"}
        first.terminate()
        assert first.stdout.read() == "15\n"


def test_a_witness_that_was_left_stopped_still_tells():
    def send(first, number):
        for witness in witnesses_of(first):
            os.kill(witness, signal.SIGSTOP)
            wait_until(lambda pid=witness: state_of(pid) == "T")
        os.killpg(first, number)

    assert count(QUIET_RUN, send, NUMBERS[1]) == 1


def test_signals_are_passed_on_without_witnesses():
    def send(first, number):
        for witness in witnesses_of(first):
            os.kill(witness, signal.SIGKILL)
        os.kill(first, number)

    assert count(QUIET_RUN, send, signal.SIGUSR1) == 1
    assert [row["name"] for row in report()["process_names"]] == ["witness"]


def test_a_watcher_that_was_held_up_passes_on_only_its_own():
    def send(first, number):
        with held_up([first]):
            os.killpg(first, number)
            os.kill(first, number)

    with started([*QUIET_RUN, WITNESS, "signals"]) as first:
        assert first.stdout.readline() == "ready\n"
        send(first.pid, NUMBERS[1])
        got = [int(first.stdout.readline()) for _ in range(3)]
        first.terminate()
        assert (sorted(got), first.stdout.read()) == ([18, *[NUMBERS[1]] * 2], "15\n")


def test_no_process_of_ours_is_left_or_counted():
    command = [*WRAPPERS["nested"], "sh", "-c", "echo; exec cat"]
    with started(command, stdin=subprocess.PIPE) as first:
        first.stdout.readline()
        pids = tree_of(first.pid)
        first.communicate()
    assert (len(pids), [state_of(pid) for pid in pids]) == (9, [None] * 9)
    assert not [row for row in report()["process_names"] if row["name"] == "jg-witness"]
