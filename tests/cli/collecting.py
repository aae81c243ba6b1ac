"""A real collector for a test, and recordings to give it."""

import contextlib
import http.client
import json
import os
import socket
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

import spec
from harness import ROOT, SANITIZED, started

UPLOAD = {"Content-Type": "application/octet-stream"}
# A pusher's last try is short, so a real sync on a busy disk would make tests a matter of luck.
NO_SYNC = {
    "LD_PRELOAD": f"{ROOT}/build/tests/libcollector_faults.so",
    "ASAN_OPTIONS": "verify_asan_link_order=0",
}
ALLOCATION, ALERT, KILL, FAILURE, EVENT, PEAK = 8, 9, 10, 18, 19, 20


class Collector:
    def __init__(self, process, folder):
        self.process = process
        self.folder = Path(folder)
        self.url = process.stdout.readline().strip()
        assert self.url, process.stderr.read()
        self.port = urlsplit(self.url).port

    def ask(self, method, path, body=None, headers=()):
        """Returns the status, and the reply as JSON or bytes."""
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, 20)) as link:
            link.request(method, path, body, dict(headers))
            reply = link.getresponse()
            self.headers = reply.headers
            is_json = reply.headers["Content-Type"] == "application/json"
            return reply.status, json.load(reply) if is_json else reply.read()

    def get(self, path):
        status, reply = self.ask("GET", f"/api/v1/{path}")
        assert status == 200, reply
        return reply

    def put(self, name, body, offset=0):
        return self.ask("PUT", f"/api/v1/recordings/{name}/bytes?offset={offset}", body, UPLOAD)

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port), 20)

    def ids(self):
        return sorted(recording["id"] for recording in self.get("recordings")["recordings"])

    def files(self):
        return sorted(path.read_bytes() for path in self.folder.iterdir())

    def kill(self):
        self.process.kill()
        self.process.wait()


@contextlib.contextmanager
def collector(
    *options,
    folder="collected",
    host="127.0.0.1",
    port=0,
    prefix=(),
    program=SANITIZED,
    syncs=False,
    **popen,
):
    """Unless the test kills it, it must end cleanly, which the sanitizers are judges of."""
    command = [*prefix, program, "serve", "--listen", f"{host}:{port}", "--dir", folder]
    if not syncs:
        popen["env"] = popen.get("env", os.environ) | NO_SYNC
    with started([*command, *options], **popen) as process:
        yield Collector(process, folder)
        if process.poll() is None:
            process.terminate()
            assert (process.communicate(timeout=20)[1], process.returncode) == ("", 0)


@contextlib.contextmanager
def reserved_port():
    """One that no other test is given. It refuses connections until a server takes it."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


def upload_request(name, body, offset=0):
    return (
        f"PUT /api/v1/recordings/{name}/bytes?offset={offset} HTTP/1.1\r\nHost: localhost\r\n"
        f"Content-Type: application/octet-stream\r\nContent-Length: {len(body)}\r\n\r\n"
    ).encode() + body


def record(kind, **fields):
    encoded = {
        key: each.encode() if isinstance(each, str) else each for key, each in fields.items()
    }
    return spec.record(kind, spec.fields(**encoded))


def head(name, allocation=None, **start):
    start = {"id": name, "host": "node", "unix_us": 1_700_000_000_000_000, **start}
    return b"".join(
        [
            spec.HEADER,
            record(spec.START, **start),
            record(ALLOCATION, **allocation or {}),
            spec.series(0, b"memory", b"tree"),
        ]
    )


def samples(values, first=0):
    return b"".join(spec.key_sample(i * 1_000_000, each) for i, each in enumerate(values, first))


def ending(exit_code=0):
    return record(spec.END, time_us=9_000_000, exit_code=exit_code)


def whole(name, count=10, **start):
    return head(name, **start) + samples(range(count)) + ending()


def make_certificate(name):
    command = (
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test"
    )
    files = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", f"{name}.key", "-out", name]
    subprocess.run([*command.split(), *files], check=True, capture_output=True)
    return ["--tls-cert", name, "--tls-key", f"{name}.key"]
