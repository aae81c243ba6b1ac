"""When both kinds of pusher try again. A slow machine only makes their pauses longer."""

import email.utils
import itertools
import time
from pathlib import Path

import pytest

from harness import SANITIZED, jobgauge, started
from remote_write import Receiver, finished, opening, second


@pytest.fixture
def receiver():
    Path("job.jg").write_bytes(finished(0))
    with Receiver() as server:
        yield server
        server.shutdown()


@pytest.fixture(params=["--remote-write", "--to"])
def command(request, receiver):
    return ["push", "job.jg", request.param, receiver.url]


def date(seconds):
    return email.utils.formatdate(seconds, usegmt=True)


@pytest.mark.parametrize("status", [408, 429, 500, 503])
def test_these_are_tried_again(receiver, command, status):
    statuses = iter([status])
    receiver.judge = lambda _: next(statuses, 404)
    receiver.reply_headers = {"Retry-After": "soon"}
    jobgauge(*command)
    assert [each[0] for each in receiver.requests] == [status, 404]


@pytest.mark.parametrize(
    "headers",
    [{"Retry-After": "1"}, {"Date": date(10**9), "Retry-After": date(10**9 + 1)}],
    ids=["seconds", "date-of-a-wrong-clock"],
)
def test_the_next_try_waits_for_retry_after(receiver, command, headers):
    times = []
    receiver.judge = lambda _: times.append(time.monotonic()) or (429 if len(times) == 1 else 404)
    receiver.reply_headers = headers
    jobgauge(*command, program=SANITIZED)
    ((first, again),) = itertools.pairwise(times)
    assert again - first >= 1


@pytest.mark.parametrize("wish", ["600", date(4 * 10**9)])
def test_a_pause_past_the_timeout_ends_it_at_once(receiver, command, wish):
    receiver.judge, receiver.reply_headers = lambda _: 503, {"Retry-After": wish}
    done = jobgauge(*command, "--timeout=5m", program=SANITIZED)
    assert (done.returncode, len(receiver.requests)) == (1, 1)
    assert "asks for a pause of" in done.stderr


def test_neither_another_recording_nor_the_last_try_cuts_the_pause_short(receiver, command):
    Path("other.jg").write_bytes(opening(1) + second(0))
    receiver.judge, receiver.reply_headers = lambda _: 429, {"Retry-After": "600"}
    with started([SANITIZED, *command, "other.jg", "--watch"]) as pusher:
        assert "retrying" in pusher.stderr.readline()
        pusher.terminate()
        assert (pusher.wait(), len(receiver.requests)) == (1, 1)
