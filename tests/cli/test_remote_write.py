"""`push --remote-write`, against a receiver that can be made to fail."""

import base64
import os
import signal
import time
from pathlib import Path

import pytest

import spec
from harness import SANITIZED, jobgauge, started, wait_until
from remote_write import STALE, START_MS, Receiver, ending, finished, opening, second


@pytest.fixture
def receiver(monkeypatch):
    monkeypatch.setenv("HOME", os.getcwd())
    with Receiver() as server:
        yield server
        server.shutdown()


def push(receiver, *arguments, data=None):
    if data:
        Path("job.jg").write_bytes(data)
    arguments = ["job.jg"] * bool(data) + list(arguments)
    return jobgauge("push", "--remote-write", receiver.url, *arguments, program=SANITIZED)


def following(receiver, path):
    return started([SANITIZED, "push", path, "--remote-write", receiver.url, "--step=1s"])


def append(path, data):
    with open(path, "ab") as file:
        file.write(data)


def only(series):
    (samples,) = series.values()
    return samples


def times(samples):
    return [time_ms for time_ms, value in samples if value != STALE]


def test_a_moment_for_each_step_then_the_totals_then_stale_markers(receiver):
    done = push(receiver, data=finished(40))
    assert (done.returncode, done.stderr) == (0, "")
    ((labels, samples),) = receiver.series("jobgauge_cpu_seconds_total").items()
    assert dict(labels[1:]) == {"host": "node1", "job_id": "77", "rank": "0", "recording": "0" * 16}
    assert samples == [(0, 0), (15000, 15), (30000, 30), (40000, 40), (40001, STALE)]
    assert only(receiver.series("jobgauge_gpu_sm_clock_hertz"))[-2:] == [
        (30000, 1.98e9),
        (40000, STALE),
    ]
    states = {dict(x)["state"]: times(y) for x, y in receiver.series("jobgauge_state").items()}
    assert states == {"running": [0, 15000, 30000], "success": [40000]}
    assert [dict(x)["command"] for x in receiver.series("jobgauge_recording_info")] == ["py a.py"]
    assert {samples[-1][1] for samples in receiver.series().values()} == {STALE}


def test_a_value_that_becomes_unknown_goes_stale_and_is_never_zero(receiver):
    data = opening() + second(0) + spec.key_sample(10**6, 1) + second(2) + ending(2)
    assert push(receiver, "--step=1", data=data).returncode == 0
    samples = only(receiver.series("jobgauge_memory_bytes"))
    assert samples == [(0, 100), (1000, STALE), (2000, 100), (2001, STALE)]


def test_failures_of_the_receiver_are_retried_in_order(receiver):
    statuses = iter([204, 503, 204, 408])
    receiver.judge = lambda _: next(statuses, 204)
    assert push(receiver, "--step=1s", data=finished(300)).returncode == 0
    assert receiver.requests[1][2] == receiver.requests[2][2]
    assert times(only(receiver.series("jobgauge_memory_bytes"))) == list(range(0, 300001, 1000))
    assert len(receiver.requests) < 20


def test_samples_that_are_too_old_are_counted_and_cost_no_others(receiver):
    receiver.judge = lambda samples: 400 if samples[0][1] < START_MS + 37000 else 204
    done = push(receiver, "--step=1s", data=finished(99))
    assert times(only(receiver.series("jobgauge_memory_bytes"))) == list(range(37000, 99001, 1000))
    sent = [(status, x) for status, _, samples in receiver.requests for x in samples]
    assert len(sent) == len(set(sent))
    statuses = [status for status, sample in sent if sample[2] != STALE]
    assert done.returncode == 1
    assert f"{statuses.count(400)} of {len(statuses)} samples of job.jg were refused" in done.stderr
    assert "out of bounds" in done.stderr
    assert "\x1b" not in done.stderr


@pytest.mark.parametrize(
    ("status", "hint"), [(401, "$JOBGAUGE_REMOTE_WRITE_TOKEN"), (404, "/api/v1/write")]
)
def test_a_wrong_address_or_login_ends_it_at_once(receiver, status, hint):
    receiver.judge = lambda _: status
    done = push(receiver, data=finished(99))
    assert (done.returncode, len(receiver.requests)) == (1, 1)
    assert hint in done.stderr.partition(f"answers {status}")[2]


def test_a_receiver_that_stays_down_is_given_up(receiver):
    receiver.judge = lambda _: 500
    done = push(receiver, "--timeout=0.2s", data=finished(1))
    assert done.returncode == 1
    assert "answers 500" in done.stderr


@pytest.mark.parametrize("has_login", [False, True])
@pytest.mark.parametrize(
    ("variable", "value"),
    [("JOBGAUGE_TOKEN", "word"), ("JOBGAUGE_TOKEN_FILE", "token"), ("JOBGAUGE_TOKEN_FILE", "gone")],
)
def test_the_collectors_token_is_never_sent(receiver, monkeypatch, has_login, variable, value):
    Path("token").write_text("word")
    Path(".netrc").write_text("machine 127.0.0.1 login me password secret\n" * has_login)
    monkeypatch.setenv(variable, value)
    assert push(receiver, data=finished(0)).returncode == 0
    login = f"Basic {base64.b64encode(b'me:secret').decode()}" if has_login else None
    assert {headers["Authorization"] for _, headers, _ in receiver.requests} == {login}


@pytest.mark.parametrize(
    ("variables", "options"),
    [
        ({"JOBGAUGE_REMOTE_WRITE_TOKEN": " own\n"}, []),
        ({"JOBGAUGE_REMOTE_WRITE_TOKEN": "other", "JOBGAUGE_REMOTE_WRITE_TOKEN_FILE": "token"}, []),
        ({"JOBGAUGE_REMOTE_WRITE_TOKEN": "other"}, ["--token-file=token"]),
    ],
)
def test_it_has_a_token_of_its_own(receiver, monkeypatch, variables, options):
    Path("token").write_bytes(b"own\r\n")
    Path(".netrc").write_text("machine 127.0.0.1 login me password secret\n")
    for name, value in (variables | {"JOBGAUGE_TOKEN": "collectors"}).items():
        monkeypatch.setenv(name, value)
    push(receiver, *options, data=finished(0))
    assert receiver.requests[-1][1].get_all("Authorization") == ["Bearer own"]


def test_its_token_goes_to_no_collector(receiver, monkeypatch):
    monkeypatch.setenv("JOBGAUGE_REMOTE_WRITE_TOKEN", "own")
    Path("job.jg").write_bytes(finished(0))
    jobgauge("push", "job.jg", "--to", receiver.url)
    assert [headers["Authorization"] for _, headers, _ in receiver.requests] == [None]


def test_no_credential_follows_a_redirect_or_is_printed(receiver, monkeypatch):
    monkeypatch.setenv("JOBGAUGE_REMOTE_WRITE_TOKEN", "sesame")
    with Receiver() as other:
        receiver.judge, receiver.reply_headers = lambda _: 307, {"Location": other.url}
        receiver.complaint = b"sesame is not for us"
        receiver.url += "?u=me&p=sesame"
        done = push(receiver, data=finished(0))
        other.shutdown()
    assert (done.returncode, other.requests, "sesame" in done.stderr) == (1, [], False)
    assert "is not for us; redirects are not followed" in done.stderr


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), (1, 2, 0)])
def test_what_ranks_share_is_sent_once_at_each_time(receiver, order):
    for rank, (start, seconds) in enumerate([(0, 5), (2, 8), (20, 3)]):
        Path(f"{rank}.jg").write_bytes(
            finished(seconds, rank=rank, start_ms=START_MS + 1000 * start)
        )
    assert push(receiver, "--step=1s", *(f"{rank}.jg" for rank in order)).returncode == 0
    assert len(receiver.series("jobgauge_memory_bytes")) == 3
    for name in ("jobgauge_cgroup_memory_bytes", "jobgauge_gpu_sm_clock_hertz"):
        found = sorted(t for samples in receiver.series(name).values() for t in times(samples))
        assert found == [1000 * t for t in (*range(11), *range(20, 24))]


def test_the_pushers_of_one_machine_hand_over_what_their_ranks_share(receiver):
    def speakers(name):
        return [dict(labels)["recording"][-1] for labels in receiver.series(name)]

    for rank in (0, 1):
        Path(f"{rank}.jg").write_bytes(opening(rank, host=os.uname().nodename.encode()) + second(0))
    with following(receiver, "0.jg") as first:
        wait_until(lambda: speakers("jobgauge_memory_bytes"))
        with following(receiver, "1.jg") as other:
            wait_until(lambda: speakers("jobgauge_memory_bytes") == ["0", "1"])
            assert speakers("jobgauge_cgroup_memory_bytes") == ["0"]
            append("0.jg", ending(0))
            assert first.wait() == 0
            append("1.jg", second(1))
            other.send_signal(signal.SIGTERM)
            assert other.wait() == 0
    assert speakers("jobgauge_cgroup_memory_bytes") == ["0", "1"]
    assert {samples[-1][1] for samples in receiver.series().values()} == {STALE}


def test_a_recording_that_is_replaced_is_not_taken_for_the_old_one(receiver):
    Path("job.jg").write_bytes(opening() + second(0))
    with following(receiver, "job.jg") as pusher:
        wait_until(lambda: receiver.requests)
        Path("job.jg").write_bytes(finished(9, gauge=b"other"))
        assert pusher.wait() == 1
        assert "job.jg was replaced" in pusher.stderr.read()
    assert times(only(receiver.series("jobgauge_cpu_seconds_total"))) == [0, 1]
    assert {samples[-1][1] for samples in receiver.series().values()} == {STALE}


def test_names_that_a_job_makes_up_are_text_and_bounded(receiver):
    many = b"".join(spec.series(5 + i, b"g%d" % i, b"gauge", b"") for i in range(200))
    data = opening(gauge=b'a"\\\n\xff\xc3\xa9') + many + spec.key_sample(0, *[1] * 205) + ending(0)
    assert push(receiver, data=data).returncode == 0
    names = [dict(labels)["name"] for labels in receiver.series("jobgauge_custom_value")]
    assert (names[0], len(names)) == ('a"\\\\n\\xffé', 64)


def test_damage_is_passed_over_and_told_of(receiver):
    data = finished(3, start_ms=int(time.time()) * 1000).replace(second(1), b"?" * 9)
    done = push(receiver, "--step=1s", data=data)
    assert "job.jg is damaged: 9 bytes" in done.stderr
    assert len(times(only(receiver.series("jobgauge_memory_bytes")))) == 3


@pytest.mark.parametrize(
    ("option", "complaint"),
    [("--step=0", "from 10ms to 1h"), ("--step=soon", "--step: "), ("--to=127.0.0.1:1", "or else")],
)
def test_wrong_options(receiver, option, complaint):
    done = push(receiver, option, data=finished(1))
    assert complaint in done.stderr
    assert done.returncode != 0
    assert not receiver.requests
