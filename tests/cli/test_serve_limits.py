"""What the collector refuses, and what it keeps through refusals, a full disk and SIGKILL."""

import contextlib
import os
import resource
import select
import time
import zlib
from pathlib import Path

import pytest

import spec
from collecting import UPLOAD, collector, ending, head, make_certificate, samples, whole
from harness import MIB, SANITIZED, jobgauge, unshared, wait_until


def test_bytes_are_taken_by_offset_and_once():
    first, second = head("job"), samples([1, 2])
    both = first + second
    with collector() as server:
        assert server.put("job", b"") == (200, {"size": 0, "adler32": 1})
        assert server.put("job", second, len(first))[0] == 416
        assert server.files() == []
        for body, offset in (first, 0), (first, 0), (both, 0), (second, len(first)):
            status, receipt = server.put("job", body, offset)
            assert status == 200
        assert receipt == {"size": len(both), "adler32": zlib.adler32(both)}
        assert server.put("job", ending(), len(both) + 1)[0] == 416
        assert server.headers["Jobgauge-Size"] == str(len(both))
        assert server.put("job", samples([7, 8, 9]), len(first))[0] == 409
        assert server.put("job", head("job", host="impostor"))[0] == 409
        assert server.put("job", ending(), len(both))[0] == 200
        assert server.put("job", second, len(both + ending()))[0] == 409
        assert server.files() == [both + ending()]


def test_no_damaged_or_cut_chunk_is_stored():
    first, chunk = head("job"), samples([1]) + ending()
    cut = [chunk[:size] for size in range(1, len(chunk)) if size != len(samples([1]))]
    flipped = [chunk[:at] + bytes([chunk[at] ^ 16]) + chunk[at + 1 :] for at in range(len(chunk))]
    with collector() as server:
        for body in b"#!/bin/sh\n" * 9, spec.HEADER, spec.HEADER + chunk, first[:-1], head("other"):
            assert server.put("job", body)[0] == 400
        assert server.files() == []
        server.put("job", first)
        for body in cut + flipped:
            status, reply = server.put("job", body, len(first))
            assert (status, "nothing was stored" in reply["error"]) == (400, True)
        assert server.files() == [first]


def test_no_name_from_a_client_becomes_a_path():
    with collector() as server:
        for name in "..", "../escaped", "a b", "x" * 24, "a\0b":
            quoted = "".join(f"%{byte:02x}" for byte in name.encode())
            assert server.put(quoted, whole(name))[0] in (400, 404, 405)
        assert server.put("chosen", whole("chosen", host="../host", unix_us=2**62))[0] == 200
    folder, file = sorted(Path().rglob("*"))
    assert file.parent == folder
    assert "chosen" not in file.name
    assert "host" not in file.name


def test_acknowledged_bytes_outlive_sigkill_and_a_torn_write_is_completed():
    first, second = head("job") + samples(range(50)), samples([50, 51], 50)
    with collector() as server:
        assert server.put("job", first)[0] == server.put("new", head("new"))[0] == 200
        paths = {r["id"]: server.folder / r["file"] for r in server.get("recordings")["recordings"]}
        server.kill()
    assert paths["job"].read_bytes() == first
    paths["job"].write_bytes(first + second[:-3])
    paths["new"].write_bytes(head("new")[:12])
    with collector() as server:
        assert server.put("job", second, len(first))[0] == server.put("new", head("new"))[0] == 200
        assert server.files() == [first + second, head("new")]


def test_a_file_that_came_by_other_means_is_never_written_to():
    with collector() as server:
        Path("collected/mine.jg").write_bytes(head("job"))
        assert server.put("job", head("job"))[0] == 200
        assert server.put("job", whole("job"))[0] == 423
        assert server.files() == [head("job")]


def status_for(link, request):
    link.sendall(request.encode())
    return int(link.recv(4096).split()[1])


def test_too_large_a_request_is_refused_before_it_is_sent():
    start = "PUT /api/v1/recordings/job/bytes HTTP/1.1\r\nHost: localhost\r\n"
    with collector() as server:
        for header, status in [
            (f"Content-Length: {MIB + 1}", 413),
            ("Content-Length: 1000000000000000", 413),
            ("Transfer-Encoding: chunked", 411),
            ("Cookie: " + "x" * 16_300, 431),
        ]:
            with server.connect() as link:
                assert status_for(link, f"{start}{header}\r\n\r\n") == status
        largest = head("job") + spec.record(99, bytes(262_000)) * 4
        largest += spec.record(99, bytes(MIB - len(largest) - 8))
        assert server.put("job", largest)[1]["size"] == MIB


def test_bodies_in_memory_are_bounded():
    request = (
        "PUT /api/v1/recordings/job/bytes HTTP/1.1\r\nHost: localhost\r\n"
        f"Content-Length: {MIB}\r\nExpect: 100-continue\r\n\r\n"
    )
    with collector() as server, contextlib.ExitStack() as links:
        statuses = [status_for(links.enter_context(server.connect()), request) for _ in range(65)]
        assert statuses == [100] * 64 + [503]
        assert server.put("job", head("job"))[0] == 200


def test_a_connection_too_many_is_told_so():
    request = "GET / HTTP/1.1\r\nHost: localhost\r\n\r\n"
    with collector("--max-connections", "2") as server, server.connect() as kept:
        with server.connect() as other:
            assert status_for(kept, request) == status_for(other, request) == 200
            status, reply = server.ask("GET", "/")
            assert (status, "--max-connections of 2" in reply["error"]) == (503, True)
        wait_until(lambda: server.ask("GET", "/")[0] == 200)


def test_silent_and_trickling_connections_are_closed():
    with (
        collector("--idle-timeout", "0.5") as server,
        server.connect() as silent,
        server.connect() as slow,
    ):
        slow.sendall(b"GET /")
        wait_until(lambda: select.select([slow], [], [], 0)[0] or not slow.send(b"x"))
        assert silent.recv(1) == b""


def test_the_oldest_pushed_recordings_make_room_and_running_ones_stay():
    with collector("--max-size", "10k") as server:
        Path("collected/mine.jg").write_bytes(whole("mine", 2000))
        os.utime("collected/mine.jg", (1000, 1000))
        server.put("live", head("live") + samples(range(200)))
        for name in "old", "middle", "new":
            assert server.put(name, whole(name, 200))[0] == 200
            time.sleep(0.02)  # File times are coarse.
        assert server.ids() == ["live", "middle", "mine", "new"]
        status, reply = server.put("huge", whole("huge", 600))
        assert (status, "--max-size of 10.0 KiB" in reply["error"]) == (507, True)
        assert len(server.files()) == 4


def test_only_pushed_recordings_that_are_over_expire():
    with collector("--max-age", "0.1") as server:
        Path("collected/mine.jg").write_bytes(whole("mine"))
        server.put("live", head("live"))
        assert server.put("over", whole("over"))[0] == 200
        wait_until(lambda: server.ids() == ["live", "mine"])
        assert server.files() == [head("live"), whole("mine")]


def test_a_full_disk_refuses_the_whole_chunk():
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    with collector(preexec_fn=limit) as server:
        assert server.put("job", whole("job", 100))[0] == 507
        assert server.put("job", head("job"))[0] == 200
        assert server.put("job", samples(range(100)), len(head("job")))[0] == 507
        assert server.put("job", ending(), len(head("job")))[0] == 200
        assert server.files() == [head("job") + ending()]


def test_without_a_token_a_web_page_can_do_nothing():
    upload = "/api/v1/recordings/job/bytes"
    with collector() as server:
        for headers in [
            {"Host": "rebound.example"},
            {"Host": "127.0.0.1.example:80"},
            {"Host": "localhost.example"},
            {"Origin": "https://site.example"},
            {"Origin": "http://127.0.0.1:1"},
            {"Origin": "null"},
            {"Sec-Fetch-Site": "cross-site"},
        ]:
            assert server.ask("GET", "/api/v1/jobs", None, headers)[0] == 403
            assert server.ask("PUT", upload, whole("job"), UPLOAD | headers)[0] == 403
        assert server.ask("POST", upload, whole("job"), UPLOAD)[0] == 405
        assert server.ask("PUT", upload, whole("job"), {"Content-Type": "text/plain"})[0] == 415
        assert server.files() == []
        for headers in {"Host": "localhost:8000"}, {"Host": "[::1]"}, {"Origin": server.url}:
            assert server.ask("GET", "/", None, headers)[0] == 200


@pytest.mark.parametrize("address", ["0.0.0.0:0", ":0", "[::]:0"])
def test_any_other_address_needs_a_token(address):
    program, *isolated = unshared("--net")
    done = jobgauge(*isolated, SANITIZED, "serve", "--listen", address, program=program)
    assert (done.returncode, "needs a token" in done.stderr) == (2, True)


def test_a_token_guards_every_route():
    with collector(env=os.environ | {"JOBGAUGE_TOKEN": "sesame"}) as server:
        right = {"Authorization": "Bearer sesame", "Host": "head.example"}
        for route in server.ask("GET", "/", None, right)[1]["routes"]:
            method, path = route.replace("*", "job").split()
            for given in "", "Bearer ", "Bearer sesam", "Bearer sesamesesame", "Bearer Sesame":
                assert (
                    server.ask(method, path, whole("job"), UPLOAD | {"Authorization": given})[0]
                    == 401
                )
        assert server.files() == []


@pytest.mark.parametrize(
    "saved", [b"sesame", b"\xef\xbb\xbf sesame\r\n\r\n", "sesame\r\n".encode("utf-16")]
)
def test_a_token_file_as_people_save_it(saved):
    Path("token").write_bytes(saved)
    with collector("--token-file", "token") as server:
        assert server.ask("GET", "/")[0] == 401
        assert server.ask("GET", "/", None, {"Authorization": "Bearer sesame"})[0] == 200


def test_unfit_secrets_stop_it_from_starting():
    Path("empty").write_text("\n")
    Path("two").write_text("one\ntwo\n")
    make_certificate("a"), make_certificate("b")
    for options, advice in [
        ("--token-file empty", "one word"),
        ("--token-file two", "one word"),
        ("--token-file /dev/zero", "one word"),
        ("--token-file absent", "No such file"),
        ("--tls-cert two --tls-key a.key", "not in the PEM format"),
        ("--tls-cert a --tls-key /dev/null", "is empty"),
        ("--tls-cert a --tls-key /dev/zero", "over 1 MiB"),
        ("--tls-cert a --tls-key b.key", "its own key"),
    ]:
        done = jobgauge("serve", "--listen", "0", *options.split())
        assert (done.returncode, done.stdout, advice in done.stderr) == (1, "", True), done.stderr
