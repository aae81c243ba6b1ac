"""However pushers of remote write come and go, the receiver gets each sample once."""

import os
import signal
import subprocess
import threading
from pathlib import Path

import pytest

from harness import SANITIZED, jobgauge, started, wait_until
from remote_write import STALE, START_MS, Receiver, ending, finished, opening, second

JOB = Path("runs/job.jg")


@pytest.fixture
def receiver(monkeypatch):
    monkeypatch.setenv("HOME", os.getcwd())
    monkeypatch.delenv("XDG_STATE_HOME", raising=False)
    JOB.parent.mkdir()
    with Receiver() as server:
        yield server
        server.shutdown()
    for labels, samples in server.series().items():
        times = [time_ms for time_ms, _ in samples]
        assert times == sorted(set(times)), labels


def command(receiver, *options):
    return ["push", "--remote-write", receiver.url, "--step=1s", *(options or ["runs"])]


def push(receiver, *options):
    done = jobgauge(*command(receiver, *options), program=SANITIZED)
    assert (done.returncode, done.stderr) == (0, "")


def append(*parts, path=JOB):
    with path.open("ab") as file:
        file.write(b"".join(parts))


def values(receiver, name="jobgauge_cpu_seconds_total"):
    """The CPU time of these recordings is the number of the sample."""
    return [x for samples in receiver.series(name).values() for _, x in samples if x != STALE]


def states(receiver):
    return [dict(labels)["state"] for labels in receiver.series("jobgauge_state")]


def is_all_stale(receiver):
    return {samples[-1][1] for samples in receiver.series().values()} == {STALE}


def wait_for_refusal(receiver, *parts):
    """A pusher that has got to a later request has taken in the answers to all before."""
    receiver.judge, receiver.reply_headers = lambda _: 503, {"Retry-After": "600"}
    append(*parts)
    wait_until(lambda: receiver.requests[-1][0] == 503)


def test_a_finished_recording_is_sent_once_to_each_receiver(receiver):
    append(finished(3))
    push(receiver)
    count = len(receiver.requests)
    JOB.rename("runs/renamed.jg")
    Path("link.jg").symlink_to("runs/renamed.jg")
    for paths in ["runs"], ["link.jg"], ["runs", "--once"]:
        push(receiver, *paths)
    assert len(receiver.requests) == count
    with Receiver() as other:
        push(other)
        other.shutdown()
    assert other.series() == receiver.series()


def test_pushing_once_again_and_again(receiver):
    append(opening())
    for more in second(0) + second(1), b"", second(2), b"":
        append(more)
        push(receiver, "runs", "--once")
        assert is_all_stale(receiver)
    assert values(receiver) == [0, 1, 2]
    append(ending(2, exit_code=1))
    push(receiver)
    assert (states(receiver)[-1], is_all_stale(receiver)) == ("failure", True)


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
@pytest.mark.parametrize("options", [["runs"], ["runs", "--watch"]])
def test_a_pusher_that_is_stopped_or_killed_is_followed_by_another(receiver, stop, options):
    append(opening(), second(0), second(1))
    with started([SANITIZED, *command(receiver, *options)]) as pusher:
        wait_until(lambda: values(receiver) == [0, 1])
        if stop == signal.SIGKILL:
            wait_for_refusal(receiver, second(2))
        pusher.send_signal(stop)
        pusher.wait()
    receiver.judge = lambda _: 204
    JOB.write_bytes(finished(5))
    push(receiver)
    assert values(receiver) == [0, 1, 2, 3, 4, 5, 5]  # The last are the totals, with the outcome.
    assert is_all_stale(receiver)


def test_the_series_of_a_killed_pusher_are_ended_by_the_next(receiver):
    append(opening(), second(0))
    with started([SANITIZED, *command(receiver)]) as pusher:
        wait_until(lambda: receiver.requests)
        wait_for_refusal(receiver, ending(0))
        pusher.kill()
        pusher.wait()
    receiver.judge = lambda _: 204
    push(receiver)
    assert (states(receiver), is_all_stale(receiver)) == (["running", "success"], True)


def test_a_pusher_that_is_stopped_takes_in_the_reply_that_is_under_way(receiver):
    append(finished(3))
    asked, answer = threading.Event(), threading.Event()
    receiver.judge = lambda _: asked.set() or (answer.wait() and 204)
    with started([SANITIZED, *command(receiver)]) as pusher:
        asked.wait()
        pusher.terminate()
        with pytest.raises(subprocess.TimeoutExpired):
            pusher.wait(1.6)  # past the last try
        answer.set()
        pusher.wait()
    push(receiver)
    assert values(receiver) == [0, 1, 2, 3, 3]


def test_a_second_pusher_stands_by_and_takes_over(receiver):
    append(opening(), second(0))
    Path("other.jg").write_bytes(finished(0, rank=1, host=b"node2"))
    with started([SANITIZED, *command(receiver, "runs", "--watch")]) as first:
        wait_until(lambda: receiver.requests)
        push(receiver, "runs", "--once")
        with started([SANITIZED, *command(receiver, "runs", "other.jg")]) as other:
            wait_until(lambda: "success" in states(receiver))
            first.terminate()
            assert first.wait() == 0
            append(second(1), second(2), ending(2))
            assert (other.wait(), other.stderr.read()) == (0, "")
    own = next(iter(receiver.series("jobgauge_cpu_seconds_total").values()))
    assert [value for _, value in own] == [0, STALE, 1, 2, 2, STALE]


@pytest.mark.parametrize("later", [("1.jg", "0.jg"), ("0.jg", "1.jg")])
def test_what_ranks_share_is_sent_once_across_a_restart(receiver, later):
    for rank, seconds in (0, 6), (1, 9):
        Path(f"{rank}.jg").write_bytes(finished(seconds, rank=rank))
    receiver.judge = lambda samples: 404 if samples[0][1] > START_MS + 2000 else 204
    assert jobgauge(*command(receiver, "0.jg", "1.jg")).returncode == 1
    receiver.judge = lambda _: 204
    push(receiver, *later)
    found = receiver.series("jobgauge_gpu_sm_clock_hertz").values()
    times = sorted(time_ms for samples in found for time_ms, x in samples if x != STALE)
    assert times == list(range(0, 9001, 1000))
    assert is_all_stale(receiver)


def test_the_note_goes_home_if_it_cannot_be_beside_the_recording(receiver):
    append(finished(1))
    Path("elsewhere").mkdir()
    Path(f"runs/.jobgauge-sent-{os.geteuid()}").symlink_to("../elsewhere")
    push(receiver), push(receiver)
    assert values(receiver) == [0, 1, 1]
    assert (any(Path("elsewhere").iterdir()), Path(".local/state/jobgauge").exists()) == (
        False,
        True,
    )
    receiver.requests.clear()
    done = jobgauge(*command(receiver), env=os.environ | {"HOME": "/dev/null"})
    assert (done.returncode, "$XDG_STATE_HOME" in done.stderr) == (0, True)
    assert values(receiver) == [0, 1, 1]


def test_the_notes_leave_a_checkout_clean_and_a_damaged_one_is_told_of(receiver):
    append(finished(1))
    push(receiver)
    (note,) = Path("runs").glob(".jobgauge-sent-*/0*")
    subprocess.run(["git", "init", "-q", "runs"], check=True)
    assert subprocess.check_output(["git", "-C", "runs", "status", "-s"]) == b"?? job.jg\n"
    note.write_bytes(note.read_bytes()[:-1])
    receiver.requests.clear()
    assert "is sent from its start" in jobgauge(*command(receiver)).stderr
    assert values(receiver) == [0, 1, 1]
