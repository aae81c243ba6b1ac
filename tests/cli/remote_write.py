"""A receiver of remote writes that insists on the specification, and recordings to send it."""

import ctypes
import re
import struct
import threading
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import spec

STALE = "stale"
HEADERS = {
    "Content-Encoding": "snappy",
    "Content-Type": "application/x-protobuf",
    "X-Prometheus-Remote-Write-Version": "0.1.0",
}
ALLOCATION, GPU = 8, 14
START_MS = 1_700_000_000_000


def uncompressed(body):
    size = ctypes.c_size_t(spec.Payload(body).unsigned())
    plain = ctypes.create_string_buffer(size.value)
    snappy = ctypes.CDLL("libsnappy.so.1")
    assert not snappy.snappy_uncompress(body, ctypes.c_size_t(len(body)), plain, ctypes.byref(size))
    return plain.raw


def fields_of(message):
    stream, found = spec.Payload(message), defaultdict(list)
    readers = {0: stream.unsigned, 1: lambda: stream.read(8), 2: stream.string}
    while stream.more():
        number, kind = divmod(stream.unsigned(), 8)
        found[number].append(readers[kind]())
    return found


def samples_in(body):
    for series in map(fields_of, fields_of(uncompressed(body))[1]):
        labels = tuple((x[1][0].decode(), x[2][0].decode()) for x in map(fields_of, series[1]))
        names = [name for name, _ in labels]
        assert names == sorted(set(names))
        assert all(re.fullmatch("[a-z_]+", name) and value for name, value in labels)
        assert re.fullmatch("jobgauge_[a-z0-9_]+", dict(labels)["__name__"])
        for sample in map(fields_of, series[2]):
            is_stale = sample[1][0] == struct.pack("<Q", 0x7FF0000000000002)
            yield labels, sample[2][0], STALE if is_stale else struct.unpack("<d", sample[1][0])[0]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        assert all(self.headers[name] == value for name, value in HEADERS.items())
        assert self.headers["User-Agent"].startswith("jobgauge/")
        self.answer(list(samples_in(body)))

    def do_PUT(self):
        """A proxy in front of a collector, which has only errors to give."""
        self.rfile.read(int(self.headers["Content-Length"]))
        self.answer([])

    def answer(self, samples):
        status = self.server.judge(samples)
        self.server.requests.append((status, self.headers, samples))
        reply = b"" if status == 204 else self.server.complaint
        self.send_response_only(status)
        for name, value in self.server.reply_headers.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    def log_message(self, *_):
        pass


class Receiver(ThreadingHTTPServer):
    """`judge` gives the status for a request's samples."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/api/v1/write"
        self.requests, self.judge = [], lambda _: 204
        self.reply_headers, self.complaint = {}, b"\x1b[2Jout of bounds\n"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def series(self, name=None):
        """For each set of labels, the times and values that were taken, in their order."""
        found = defaultdict(list)
        for status, _, samples in list(self.requests):
            for labels, time_ms, value in samples if status == 204 else ():
                if name in (None, dict(labels)["__name__"]):
                    found[labels].append((time_ms - START_MS, value))
        return found


def opening(rank=0, start_ms=START_MS, host=b"node1", gauge=b"loss", **allocation):
    """The start of a rank's recording, with five series."""
    identity = {"id": b"%016x" % rank, "host": host, "unix_us": 1000 * start_ms}
    return b"".join(
        [
            spec.HEADER,
            spec.record(spec.START, spec.fields(command=b"/bin/py\0a.py\0--key=x\0", **identity)),
            spec.record(
                ALLOCATION,
                spec.fields(
                    scheduler=b"slurm", job_id=b"77", rank=rank, cgroup=b"/job_77", **allocation
                ),
            ),
            spec.record(GPU, spec.fields(device=b"gpu0", uuid=b"GPU-a", is_allocated=1)),
            spec.series(0, b"cpu_time", b"tree", b"seconds", kind=1),
            spec.series(1, b"memory", b"tree"),
            spec.series(2, b"memory", b"cgroup"),
            spec.series(3, b"sm_clock", b"gpu0", b"MHz"),
            spec.series(4, gauge, b"gauge", b""),
        ]
    )


def second(number):
    return spec.key_sample(number * 10**6, number, 100, 5000, 1980, 3)


def ending(seconds, exit_code=0):
    return spec.record(spec.END, spec.fields(time_us=seconds * 10**6, exit_code=exit_code))


def finished(seconds, **identity):
    return opening(**identity) + b"".join(map(second, range(seconds + 1))) + ending(seconds)
