"""`push` and `run --push`, with real collectors, absent ones and deaf ones."""

import contextlib
import os
import signal
import socket
import subprocess
from pathlib import Path

import pytest

import spec
from collecting import collector, ending, head, make_certificate, reserved_port, samples, whole
from harness import (
    JOBGAUGE,
    SANITIZED,
    children_of,
    jobgauge,
    report,
    started,
    state_of,
    wait_until,
)

JOB = Path("job.jg")


def push(*arguments, **options):
    return jobgauge("push", *arguments, program=SANITIZED, **options)


def append(path, data):
    with path.open("ab") as file:
        file.write(data)


def test_a_folder_arrives_once_however_often_it_is_pushed():
    Path("jobgauge-runs").mkdir()
    big = head("big") + spec.record(99, bytes(262_144)) * 5 + samples(range(30_000)) + ending()
    for name, data in ("big.jg", big), ("small.jg", whole("small")), ("._small.jg", b"macOS"):
        Path("jobgauge-runs", name).write_bytes(data)
    with collector() as server:
        for url in server.url, f" 127.0.0.1:{server.port}/ ":
            done = push("--to", url, env=os.environ | {"http_proxy": server.url + "/no-proxy"})
            assert (done.returncode, done.stderr) == (0, "")
            assert server.files() == sorted([big, whole("small")])


def test_it_follows_through_a_late_start_a_torn_write_and_a_lost_folder():
    data, more = head("job") + samples([1]), samples([2, 3], 1)
    JOB.write_bytes(data + more[:5])
    with (
        reserved_port() as port,
        started([SANITIZED, "push", JOB, "--to", f"127.0.0.1:{port}"]) as pusher,
    ):
        assert "retrying" in pusher.stderr.readline()
        with collector(port=port) as server:
            wait_until(lambda: server.files() == [data])
            server.kill()
        append(next(server.folder.iterdir()), more[:3])
        with collector(port=port) as server:
            append(JOB, more[5:])
            wait_until(lambda: server.files() == [data + more])
        with collector(port=port, folder="fresh") as server:
            append(JOB, ending())
            assert pusher.wait(30) == 0
            assert server.files() == [JOB.read_bytes()]


def test_a_recording_that_must_wait_does_not_hold_up_the_others():
    Path("collected").mkdir()
    Path("collected/copied.jg").write_bytes(head("job"))
    JOB.write_bytes(whole("job"))
    Path("next.jg").write_bytes(whole("next"))
    with collector() as server:
        done = push(JOB, "next.jg", "--to", server.url, "--timeout", "10ms")
        assert (done.returncode, "a shorter copy" in done.stderr) == (1, True)
        assert server.files() == sorted([head("job"), whole("next")])


def test_a_new_pusher_goes_on_where_the_last_stopped():
    JOB.write_bytes(head("job") + samples([1]))
    with collector() as server:
        assert push(JOB, "--once", "--to", server.url).returncode == 0
        assert server.files() == [JOB.read_bytes()]
        append(JOB, samples([2], 1))
        sent = JOB.read_bytes()
        append(JOB, ending()[:6])
        os.utime(JOB, (1000, 1000))
        done = push(JOB, "--to", server.url)
        assert (done.returncode, "6 bytes were not pushed" in done.stderr) == (0, True)
        assert server.files() == [sent]


@pytest.mark.parametrize("stop", [lambda it: it.terminate(), lambda it: it.stdin.close()])
def test_a_watcher_of_a_folder_sends_the_last_bytes_as_it_ends(stop):
    with collector() as server:
        command = [SANITIZED, "push", "runs", "--watch", "--until-eof", "--to", server.url]
        Path("runs").mkdir()
        Path("runs/a.jg").write_bytes(head("a"))
        with started(command, stdin=subprocess.PIPE) as pusher:
            wait_until(server.ids)
            append(Path("runs/a.jg"), samples([1]))
            Path("runs/b.jg").write_bytes(whole("b"))
            stop(pusher)
            assert pusher.wait(20) == 0
        assert server.files() == [head("a") + samples([1]), whole("b")]


def test_a_file_that_is_replaced_is_not_spliced_to_the_old_one():
    JOB.write_bytes(head("old") + samples([1]))
    with collector() as server, started([SANITIZED, "push", JOB, "--to", server.url]) as pusher:
        wait_until(server.ids)
        Path("new").write_bytes(head("new") + samples([2, 3]))
        Path("new").replace(JOB)
        assert "was replaced" in pusher.communicate(timeout=20)[1]
        assert server.files() == [head("old") + samples([1])]


def test_one_bad_file_holds_up_no_other():
    intact = head("damaged") + samples([1])
    files = {
        "text.jg": (b"name,value\n1,2\n", "not a jobgauge recording"),
        "newer.jg": (b"\x89JGAUGE\n\x02" + bytes(20), "upgrade jobgauge"),
        "empty.jg": (b"", "nothing is recorded"),
        "damaged.jg": (intact + b"?" + ending(), f"damaged at byte {len(intact)}"),
        "twin.jg": (head("taken") + samples([5, 5]), "other bytes under the same"),
        "good.jg": (whole("good"), ""),
    }
    for name, (data, _) in files.items():
        Path(name).write_bytes(data)
    os.mkfifo("pipe.jg")
    with collector() as server:
        server.put("taken", head("taken") + samples([4]))
        done = push(*files, "absent.jg", "pipe.jg", "--once", "--to", server.url)
        assert done.returncode == 1
        for words in *(words for _, words in files.values()), "No such file", "not a regular file":
            assert words in done.stderr
        assert server.files() == sorted([intact, whole("good"), head("taken") + samples([4])])


def test_it_gives_up_on_a_server_that_is_absent_or_no_collector():
    JOB.write_bytes(whole("job"))
    with reserved_port() as port:
        done = push(JOB, "--to", f"127.0.0.1:{port}", "--timeout", "0.2")
    assert (done.returncode, "cannot reach" in done.stderr) == (1, True)
    with socket.create_server(("127.0.0.1", 0)) as other:
        url = f"127.0.0.1:{other.getsockname()[1]}"
        with started([SANITIZED, "push", JOB, "--to", url]) as pusher, other.accept()[0] as link:
            link.recv(4096)
            link.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")
            assert "not as `jobgauge serve` does" in pusher.communicate(timeout=20)[1]
    assert pusher.returncode == 1


def test_tokens_and_tls(monkeypatch):
    JOB.write_bytes(whole("job"))
    Path("token").write_text("sesame\n")
    with collector("--token-file", "token", *make_certificate("cert")) as server:
        assert server.url.startswith("https://")
        for options, advice in [
            ("--token-file token", "$JOBGAUGE_CA_FILE"),
            ("--ca-file cert", "needs its token"),
        ]:
            done = push(JOB, "--to", server.url, *options.split())
            assert (done.returncode, advice in done.stderr) == (1, True), done.stderr
        assert server.files() == []
        monkeypatch.setenv("JOBGAUGE_TOKEN_FILE", "token")
        monkeypatch.setenv("JOBGAUGE_CA_FILE", "cert")
        done = jobgauge("run", "-q", "-o", JOB, "--overwrite", "--push", server.url, "true")
        assert (done.stderr, server.files()) == ("", [JOB.read_bytes()])


@pytest.mark.parametrize(
    "options",
    [
        "--tls-cert <(cat cert) --tls-key <(cat cert.key)",
        "--tls-cert /dev/stdin --tls-key /dev/stdin < <(cat cert cert.key)",
    ],
)
def test_a_key_that_is_never_on_disk_comes_through_a_pipe(options):
    JOB.write_bytes(whole("job"))
    make_certificate("cert")
    with collector(prefix=["bash", "-c", f'exec "$@" {options}', "-"]) as server:
        assert push(JOB, "--to", server.url, "--ca-file", "cert").returncode == 0
        assert server.files() == [JOB.read_bytes()]


@pytest.mark.parametrize(
    ("url", "advice"),
    [
        ("", "is not a URL"),
        ("file:///tmp/x", "is not a URL"),
        ("http://", "is not a URL"),
        ("http://me:secret@127.0.0.1:1", "takes no password"),
    ],
)
def test_a_mistaken_url_is_refused_before_the_job_starts(url, advice):
    done = jobgauge("run", "--push", url, "touch", "started")
    assert (done.returncode, advice in done.stderr, list(Path().iterdir())) == (125, True, [])
    assert "secret" not in done.stderr
    assert push("--to", url).returncode == 2


def pusher_of(watcher):
    (pusher,) = (
        pid
        for pid in children_of(watcher)
        if Path(f"/proc/{pid}/exe").resolve().name == "jobgauge-push"
    )
    return pusher


def is_asleep(pid):
    return "(sleep) S" in Path(f"/proc/{pid}/stat").read_text()


def test_the_pusher_is_no_part_of_the_job_and_outlasts_a_signal_to_all():
    with collector() as server:
        command = [JOBGAUGE, "run", "-o", JOB, "-i", "0.01", "--push", server.url, "sleep", "60"]
        with started(command) as watcher:
            wait_until(server.ids)
            assert server.get("jobs")["jobs"][0]["state"] == "running"
            pusher = pusher_of(watcher.pid)
            # Until a sample has seen it loaded, its mapped files cannot be told from its memory.
            wait_until(lambda: any(map(is_asleep, children_of(watcher.pid))))
            seen = len(spec.read(JOB.read_bytes()).samples)
            wait_until(lambda: len(spec.read(JOB.read_bytes()).samples) > seen + 1)
            for pid in children_of(watcher.pid):
                assert ("libcurl" in Path(f"/proc/{pid}/maps").read_text()) == (pid == pusher)
            for pid in children_of(watcher.pid):
                with contextlib.suppress(ProcessLookupError):  # Ours soon follow the job.
                    os.kill(pid, signal.SIGTERM)
            assert watcher.wait(20) == -signal.SIGTERM
        assert server.files() == [JOB.read_bytes()]
    assert state_of(pusher) is None
    assert (
        max(values["tree", "processes"] for _, values in spec.read(JOB.read_bytes()).samples) == 1
    )
    assert report(JOB)["memory"]["peak_bytes"] < 1 << 20


def test_the_whole_recording_arrives_and_the_pusher_ends_if_jobgauge_is_killed():
    with collector() as server:
        command = [JOBGAUGE, "run", "-o", JOB, "--push", server.url, "cat"]
        with started(command, stdin=subprocess.PIPE) as watcher:
            wait_until(server.ids)
            pusher = pusher_of(watcher.pid)
            watcher.kill()
            watcher.wait()
            size = JOB.stat().st_size
            wait_until(lambda: len(server.files()[0]) > size)
            watcher.stdin.close()
            wait_until(lambda: state_of(pusher) in (None, "Z"))
        assert server.files() == [JOB.read_bytes()]


def test_attach_pushes_too():
    with collector() as server, started(["sleep", "60"]) as job:
        with started(
            [JOBGAUGE, "attach", "-o", JOB, "--push", server.url, str(job.pid)]
        ) as watcher:
            wait_until(JOB.exists)
            watcher.send_signal(signal.SIGINT)
            assert watcher.wait(20) == 0
        assert server.files() == [JOB.read_bytes()]


def test_neither_a_dead_or_deaf_server_nor_a_stuck_pusher_holds_the_job():
    with reserved_port() as dead, socket.create_server(("127.0.0.1", 0)) as deaf:
        jobs = {
            "dead": (dead, ""),
            "deaf": (deaf.getsockname()[1], ""),
            "stuck": (
                dead,
                "read first others </proc/$PPID/task/$PPID/children; kill -STOP $first;",
            ),
        }
        watchers = [
            subprocess.Popen(
                [
                    JOBGAUGE,
                    "run",
                    "-qo",
                    name,
                    f"--push=127.0.0.1:{port}",
                    "sh",
                    "-c",
                    f"{first} exit 7",
                ],
                stderr=subprocess.PIPE,
                text=True,
            )
            for name, (port, first) in jobs.items()
        ]
        for watcher in watchers:
            assert "`jobgauge push" in watcher.communicate(timeout=10)[1]
            assert watcher.returncode == 7
    assert report("deaf")["outcome"]["exit_code"] == 7
