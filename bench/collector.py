"""One collector under many connections, each replaying a real recording at one sample a second."""

import contextlib
import http.client
import os
import resource
import select
import socket
import subprocess
import time
import zlib
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import gpus
import table
from trackers import JOBGAUGE, MIB, Tracker

CONNECTIONS = 2000
SECONDS = 20
SCRAPE_EVERY_SECONDS = 15
HEADER_BYTES = 9
SAMPLE_TYPES = (3, 4)
ID_FIELD = b"\x02id\x01\x0c"


def records(data: bytes) -> Iterator[bytes]:
    at = HEADER_BYTES
    while at < len(data):
        digits = next(count for count in (1, 2, 3) if data[at + 1 + count] < 0x80)
        size = sum((data[at + 2 + place] & 0x7F) << 7 * place for place in range(digits))
        yield data[at : (at := at + 2 + digits + size + 4)]


def record_a_node() -> list[bytes]:
    """A busy job with 8 fake GPUs: its header, its first record, and the bytes of each sample."""
    gpus.write_scenario(compute=f"{os.getpid()}:9000")
    job = ["sh", "-c", f"timeout {SECONDS / 10 + 1} sha1sum /dev/zero; true"]
    command = [JOBGAUGE.program, "run", "-q", "--overwrite", "-o", "node.jg", "-i", "0.1", *job]
    subprocess.run(command, check=True, env=os.environ | gpus.fake_driver())
    data = Path("node.jg").read_bytes()
    start, *rest = records(data)
    steps = [b""]
    for record in rest:
        steps[-1] += record
        if record[1] in SAMPLE_TYPES and len(steps) < SECONDS:
            steps.append(b"")
    return [data[:HEADER_BYTES], start, *steps]


@dataclass
class Client:
    link: socket.socket
    name: bytes
    steps: list[bytes]
    offset: int = 0
    sent_at: float | None = None
    reply: bytes = b""

    def send(self, step: int) -> None:
        self.link.sendall(
            b"PUT /api/v1/recordings/%s/bytes?offset=%d HTTP/1.1\r\nHost: localhost\r\n"
            b"Content-Type: application/octet-stream\r\nContent-Length: %d\r\n\r\n%s"
            % (self.name, self.offset, len(self.steps[step]), self.steps[step])
        )
        self.offset += len(self.steps[step])


def renamed(recording: list[bytes], name: bytes) -> list[bytes]:
    """The bytes of each sample of a copy with another id, the first with all before it."""
    header, start, first, *steps = recording
    before, _, after = start[:-4].partition(ID_FIELD)
    start = before + ID_FIELD + name + after[len(name) :]
    first = header + start + zlib.crc32(start).to_bytes(4, "little") + first
    return [first, *steps]


def make_client(port: int, number: int, recording: list[bytes]) -> Client:
    name = b"%012x" % number
    return Client(socket.create_connection(("127.0.0.1", port)), name, renamed(recording, name))


@dataclass
class Replay:
    """A reply's delay counts from when its request was due, so falling behind shows."""

    clients: dict[int, Client]
    delays: list[float] = field(default_factory=list)
    replies: select.epoll = field(default_factory=select.epoll)

    def listen(self, seconds: float) -> None:
        for fd, _ in self.replies.poll(seconds):
            client = self.clients[fd]
            chunk = client.link.recv(4096)
            client.reply += chunk
            if chunk and not client.reply.endswith(b"}\n"):
                continue
            if not client.reply.startswith(b"HTTP/1.1 200") or client.sent_at is None:
                raise RuntimeError(f"the collector answered {client.reply!r}")
            self.delays.append(time.monotonic() - client.sent_at)
            client.sent_at, client.reply = None, b""

    def run(self) -> None:
        for fd in self.clients:
            self.replies.register(fd, select.EPOLLIN)
        began = time.monotonic()
        for step in range(SECONDS):
            for place, client in enumerate(self.clients.values()):
                due = began + step + place / len(self.clients)
                while client.sent_at is not None or time.monotonic() < due:
                    self.listen(min(abs(due - time.monotonic()), 1))
                client.sent_at = due
                client.send(step)
        while len(self.delays) < SECONDS * len(self.clients):
            self.listen(1)


def scrape(port: int) -> int:
    time.sleep(SCRAPE_EVERY_SECONDS)
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as link:
        link.request("GET", "/metrics")
        reply = link.getresponse()
        if reply.status != 200:
            raise RuntimeError(f"/metrics answered {reply.read()!r}")
        return sum(1 for line in reply.read().splitlines() if not line.startswith(b"#"))


def cpu_seconds(pid: int) -> float:
    tasks = Path(f"/proc/{pid}/task").iterdir()
    return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9


def measure_load(count: int, recording: list[bytes]) -> tuple[float, float]:
    folder = Path(f"collected-{count}")
    command = [JOBGAUGE.program, "serve", "--until-eof", "--listen", "0", "--dir", str(folder)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        assert server.stdout
        port = int(server.stdout.readline().rpartition(b":")[2])
        clients = [make_client(port, number, recording) for number in range(count)]
        replay = Replay({client.link.fileno(): client for client in clients})
        with ThreadPoolExecutor() as scraper:
            series = scraper.submit(scrape, port)
            replay.run()
        cores = cpu_seconds(server.pid) / SECONDS
        status = Path(f"/proc/{server.pid}/status").read_text()
        mib = int(status.partition("VmHWM:")[2].split()[0]) * 1024 / MIB
        server.kill()
    for client in clients:
        client.link.close()

    stored = {path.read_bytes() for path in folder.iterdir()}
    lost = sum(b"".join(client.steps) not in stored for client in clients)
    delays = sorted(replay.delays)
    slowest = delays[len(delays) * 99 // 100]
    table.row(
        f"{count:,}",
        table.judge("collector's CPU", f"{cores:.3f}", cores < 1),
        table.judge("collector's memory", f"{mib:.0f}", mib < 256),
        f"{1000 * delays[len(delays) // 2]:.1f}",
        table.judge("collector's delay", f"{1000 * slowest:.0f}", slowest < 1),
        f"{series.result():,}",
        table.judge("recordings lost", str(lost), lost == 0),
    )
    return cores, mib


def measure(_peers: Sequence[Tracker]) -> None:
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    recording = record_a_node()
    table.begin(
        f"One collector for {SECONDS} s, each connection 8 GPUs at 1 Hz, and one scrape",
        "Connections",
        "Cores",
        "Peak MiB",
        "Median delay, ms",
        "99th percentile",
        "Series scraped",
        "Lost",
    )
    few, many = (measure_load(count, recording) for count in (CONNECTIONS // 10, CONNECTIONS))
    ratios = [after / before for before, after in zip(few, many, strict=True)]
    growth = [table.judge("collector's growth", f"{ratio:.1f}", ratio < 12) for ratio in ratios]
    table.row("Growth for 10 times as many", *growth, *[""] * 4)
