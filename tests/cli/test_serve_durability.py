"""An acknowledgement comes after the disk has the bytes. The test holds each sync at a gate."""

import contextlib
import errno
import http.client
import os
import select
import socket
from pathlib import Path

import pytest

from collecting import collector, ending, head, samples, upload_request
from harness import jobgauge

FIRST, SECOND = head("job") + samples([1]), samples([2, 3], 1)


class Gated:
    def __init__(self, server, gate, stack):
        self.server, self.gate, self.stack = server, gate, stack

    def begin(self, body, offset=0, name="job"):
        link = self.stack.enter_context(self.server.connect())
        link.sendall(upload_request(name, body, offset))
        return link

    def next_sync(self):
        sync = self.stack.enter_context(self.gate.accept()[0])
        return sync, Path(sync.recv(4096).decode())

    def assert_unanswered(self, *links):
        """The main thread sends every reply, and has had a turn by the time it answers this."""
        self.server.ids()
        assert select.select(links, [], [], 0)[0] == []

    def finish(self, link, fail=lambda _: 0):
        """Returns the status, the size that the reply tells, and what was synced before it."""
        synced = []
        while self.gate in select.select([link, self.gate], [], [])[0]:
            sync, path = self.next_sync()
            self.assert_unanswered(link)
            synced.append(path)
            sync.send(bytes([fail(path)]))
        return *reply_on(link), synced

    def put(self, body, offset=0, **how):
        return self.finish(self.begin(body, offset), **how)


def reply_on(link):
    with http.client.HTTPResponse(link) as reply:
        reply.begin()
        size = reply.headers["Jobgauge-Size"]
        return reply.status, size and int(size)


@contextlib.contextmanager
def gated(folder="collected"):
    with contextlib.ExitStack() as stack:
        gate = stack.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET))
        gate.bind("gate")
        stack.callback(os.remove, "gate")
        gate.listen()
        environment = os.environ | {"SYNC_GATE": "gate"}
        server = stack.enter_context(collector(folder=folder, env=environment))
        yield Gated(server, gate, stack)


def test_the_bytes_the_name_and_new_folders_are_synced_before_the_reply():
    with gated("new/collected") as disk:
        status, size, synced = disk.put(FIRST)
        (file,) = disk.server.folder.resolve().glob("*.jg")
        assert (status, size, synced[:4]) == (200, len(FIRST), [file, *file.parents[:3]])

        link = disk.begin(SECOND, len(FIRST))
        sync, path = disk.next_sync()
        assert path.read_bytes() == FIRST + SECOND
        disk.assert_unanswered(link)
        sync.send(b"\0")
        assert disk.finish(link) == disk.put(b"") == (200, len(FIRST + SECOND), [])

        synced = disk.finish(disk.begin(head("other"), name="other"))[2]
        assert (synced[0].read_bytes(), synced[1:]) == (head("other"), [file.parent])


@pytest.mark.parametrize(
    ("body", "offset", "status"), [(b"", 0, 200), (FIRST, 0, 200), (ending(), 9999, 416)]
)
def test_what_a_killed_collector_left_is_synced_before_its_size_is_told(body, offset, status):
    with gated() as disk:
        disk.begin(FIRST)
        file = disk.next_sync()[1]
        disk.server.kill()
    with gated() as disk:
        *reply, synced = disk.put(body, offset)
        assert (reply, synced[:2]) == ([status, len(FIRST)], [file, file.parent])


@pytest.mark.parametrize(("code", "status"), [(errno.EIO, 500), (errno.ENOSPC, 507)])
def test_a_failed_sync_is_not_acknowledged_and_its_bytes_must_come_again(code, status):
    with gated() as disk:
        for fails in Path.is_dir, Path.is_file:
            assert disk.put(FIRST, fail=lambda path, x=fails: code * x(path))[:2] == (status, None)
            assert disk.server.files() == []
        assert disk.put(FIRST)[0] == 200
        assert disk.put(SECOND, len(FIRST), fail=lambda _: code)[:2] == (status, None)
        assert disk.put(b"")[:2] == (200, len(FIRST))
        assert disk.put(SECOND, len(FIRST))[0] == 200
        assert disk.server.files() == [FIRST + SECOND]


def test_a_second_upload_of_the_same_bytes_does_not_ride_on_a_sync_that_fails():
    with gated() as disk:
        disk.put(FIRST)
        first = disk.begin(SECOND, len(FIRST))
        sync, file = disk.next_sync()
        second = disk.begin(SECOND, len(FIRST))
        disk.assert_unanswered(first, second, disk.gate)
        sync.send(bytes([errno.EIO]))
        assert reply_on(first) == (500, None)
        status, size, synced = disk.finish(second)
        assert (status, size, synced[0]) == (200, len(FIRST + SECOND), file)


def test_the_syncs_of_many_recordings_wait_together():
    with gated() as disk:
        names = [f"job{number}" for number in range(20)]
        for name in names:
            disk.finish(disk.begin(head(name), name=name))
        links = [disk.begin(ending(), len(head(name)), name) for name in names]
        syncs = [disk.next_sync()[0] for _ in names]
        disk.assert_unanswered(*links)
        for sync in syncs:
            sync.send(b"\0")
        assert {reply_on(link)[0] for link in links} == {200}


@pytest.mark.parametrize("left", [bytes(len(SECOND)), SECOND[:5] + bytes(9), bytes(9) + SECOND[9:]])
def test_a_pusher_goes_on_over_what_a_power_cut_left_of_its_last_upload(left):
    with collector() as server:
        server.put("job", FIRST)
    (file,) = server.folder.glob("*.jg")
    file.write_bytes(FIRST + left)
    Path("job.jg").write_bytes(FIRST + SECOND + ending())
    with collector(syncs=True) as server:
        done = jobgauge("push", "job.jg", "--to", server.url)
        assert (done.stderr, server.files()) == ("", [FIRST + SECOND + ending()])
