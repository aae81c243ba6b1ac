"""What remote write costs its sender, the network and a real VictoriaMetrics."""

import contextlib
import http.client
import os
import re
import socket
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path

import collector
import table
from trackers import BUILD, JOBGAUGE, MIB, Tracker

NODES = 500
PROGRAM = BUILD / "monitoring/usr/bin/victoria-metrics"


def get(port: int, path: str) -> str:
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as link:
        link.request("GET", path)
        return link.getresponse().read().decode()


def figure(text: str, key: str) -> float:
    found = re.search(rf"^{re.escape(key)}\s+(\S+)", text, re.MULTILINE)
    return float(found[1]) if found else 0.0


def await_start(port: int, server: subprocess.Popen[bytes]) -> None:
    while server.poll() is None:
        with contextlib.suppress(OSError):
            get(port, "/health")
            return
        time.sleep(0.05)
    raise RuntimeError("VictoriaMetrics did not start")


def push(port: int) -> float:
    """Returns the sender's CPU time."""
    url = f"http://127.0.0.1:{port}/api/v1/write"
    command = [JOBGAUGE.program, "push", "nodes", "--step=0.1", "--remote-write", url]
    _, status, usage = os.wait4(os.posix_spawn(command[0], command, os.environ), 0)
    if status != 0:
        raise RuntimeError("the push failed")
    get(port, "/internal/force_flush")
    return usage.ru_utime + usage.ru_stime


def measure(_peers: Sequence[Tracker]) -> None:
    if not PROGRAM.exists():
        print("Left out: remote write, which needs tools/monitoring")
        return
    recording = collector.record_a_node()
    Path("nodes").mkdir()
    for number in range(NODES):
        steps = collector.renamed(recording, b"%012x" % number)
        Path(f"nodes/{number}.jg").write_bytes(b"".join(steps))
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [str(PROGRAM), f"-httpListenAddr=127.0.0.1:{port}", "-loggerLevel=ERROR"]
    with subprocess.Popen(command) as server:
        try:
            await_start(port, server)
            sender_seconds = push(port)
            own = get(port, "/metrics")
            series = float(re.findall(r"\d+", get(port, "/api/v1/series/count"))[-1])
            received = figure(Path(f"/proc/{server.pid}/io").read_text(), "rchar:")
            peak = figure(Path(f"/proc/{server.pid}/status").read_text(), "VmHWM:") * 1024
        finally:
            server.kill()
    samples = figure(own, 'vm_rows_inserted_total{type="promremotewrite"}')
    table.begin(
        f"Remote write of {NODES} nodes of 8 GPUs to VictoriaMetrics",
        "Series",
        "Samples",
        "Sender, µs a sample",
        "Bytes a sample",
        "Receiver, µs a sample",
        "Receiver, peak MiB",
    )
    table.row(
        f"{series:,.0f}",
        f"{samples:,.0f}",
        f"{1e6 * sender_seconds / samples:.2f}",
        f"{received / samples:.0f}",
        f"{1e6 * figure(own, 'process_cpu_seconds_total') / samples:.2f}",
        f"{peak / MIB:.0f}",
    )
