"""What the collector refuses, and what it keeps through refusals, a full disk and SIGKILL."""

import contextlib
import os
import resource
import select
import socket
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import spec
from collecting import EVENT, collector, ending, head, record, samples, upload_request, whole
from harness import JOBGAUGE, MIB, wait_until

COARSE_CLOCK = 5  # CLOCK_REALTIME_COARSE, which gives files their times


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


def large(name, size=MIB - 1000):
    return head(name) + spec.record(99, name.encode().ljust(size // 4, b".")) * 4


def test_stalled_uploads_lock_out_no_one_and_take_bounded_memory():
    def stall(request):
        link = links.enter_context(server.connect())
        link.sendall(request)
        return link

    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    with collector(program=JOBGAUGE) as server, contextlib.ExitStack() as links:
        names = [f"job{number}" for number in range(100)]
        nearly_done = {name: stall(upload_request(name, large(name))[:-1]) for name in names}
        for request in [upload_request("begun", large("begun"))[:5000]] * 900:
            stall(request)
        assert server.put("other", large("other"))[0] == 200
        assert server.ask("GET", "/", None, {"Accept": "text/html"})[0] == 200
        for name in "job0", "job98", "job99":  # in memory, and in the spool
            nearly_done[name].sendall(large(name)[-1:])
            assert nearly_done[name].recv(12) == b"HTTP/1.1 200"
        assert server.files() == [large(name) for name in ("job0", "job98", "job99", "other")]
        status = Path(f"/proc/{server.process.pid}/status").read_text()
        assert int(status.partition("VmHWM:")[2].split()[0]) < 80 << 10


def test_a_stalled_upload_gives_its_connection_to_another():
    with collector("--max-connections", "1") as server, server.connect() as stalled:
        start = "PUT /api/v1/recordings/stalled/bytes HTTP/1.1\r\nHost: localhost\r\n"
        assert (
            status_for(stalled, f"{start}Content-Length: 9\r\nExpect: 100-continue\r\n\r\n") == 100
        )
        wait_until(lambda: server.put("job", whole("job"))[0] == 200)
        assert stalled.recv(1) == b""


def test_stalled_readers_give_way_to_another():
    Path("collected").mkdir()
    events = record(EVENT, name="big", text="x" * 16_000) * 1000
    Path("collected/job.jg").write_bytes(head("job") + events)
    path = "/api/v1/jobs/job/events"
    with collector(program=JOBGAUGE) as server, contextlib.ExitStack() as links:
        for _ in range(5):
            link = links.enter_context(server.connect())
            link.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            assert status_for(link, f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n") == 200
        wait_until(lambda: server.ask("GET", path)[0] == 200)


def test_many_uploads_of_one_recording_at_once_are_stored_once():
    with collector(syncs=True) as server, ThreadPoolExecutor(8) as threads:
        replies = threads.map(lambda _: server.put("job", whole("job")), range(32))
        assert {(status, reply["size"]) for status, reply in replies} == {(200, len(whole("job")))}
        assert server.files() == [whole("job")]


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
        with contextlib.suppress(ConnectionError):  # It may be closed between two steps.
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
            coarse = time.clock_gettime_ns(COARSE_CLOCK)
            wait_until(lambda before=coarse: time.clock_gettime_ns(COARSE_CLOCK) > before)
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
