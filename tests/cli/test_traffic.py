"""Network traffic: real over loopback and veths, and from files for hardware that is not here."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from harness import JOBGAUGE, MIB, exported, jobgauge, report, started, unshared, wait_until
from waiting import held, wait_for_samples

SEND = """
import socket, sys, threading
server = socket.create_server(("127.0.0.1", 0))
def send():
    with socket.create_connection(server.getsockname()) as near:
        near.sendall(bytes(300 << 20))
threading.Thread(target=send).start()
far = server.accept()[0]
while far.recv(1 << 20):
    pass
"""
LOOPBACK_UP = (
    "import fcntl, socket, struct; "
    "fcntl.ioctl(socket.socket(), 0x8914, struct.pack('16sH14x', b'lo', 0x41))"  # SIOCSIFFLAGS
)


def test_loopback_in_a_namespace_is_the_pods():
    script = f'"$0" -c "$1" && exec {JOBGAUGE} run -- "$0" -c "$2"'
    command = [*unshared("--net"), "sh", "-c", script, sys.executable, LOOPBACK_UP, SEND]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    network = report()["network"]
    assert (network["scope"], network["received_bytes"], network["sent_bytes"]) == ("pod", 0, 0)
    assert network["loopback_bytes"] == pytest.approx(300 * MIB, rel=0.02)
    assert "MiB over loopback" in done.stderr
    last = [line for line in exported() if line["name"] == "network_loopback"][-1]
    assert (last["device"], last["value"]) == ("pod", network["loopback_bytes"])


class Node:
    """A machine's counters, under $JOBGAUGE_SYSROOT."""

    INTERFACES = ("eth0", "eth1", "bond0", "bond0.7", "br0", "veth1", "ib0")

    def __init__(self, root):
        self.root = root
        self.write("proc/sys/net/core/netdev_max_backlog", 1000)
        for name in self.INTERFACES:
            self.write(f"sys/class/net/{name}/type", 32 if name == "ib0" else 1)
        for card in ("eth0/device", "eth1/device", "ib0/device/infiniband"):
            (root / "sys/class/net" / card).mkdir(parents=True)
        self.count(7, 7)

    def write(self, path, value):
        """In place and in one call, since the recorder holds the file open."""
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
        with file.open("r+") as text:
            text.write(f"{value}\n")

    def count(self, ethernet_mib, infiniband_mib):
        """All Ethernet traffic comes in over two cards, and passes every layer above them."""
        shares = {"eth0": ethernet_mib / 2, "eth1": ethernet_mib / 2, "ib0": infiniband_mib}
        lines = [
            f"{name}: {int(shares.get(name, ethernet_mib) * MIB):20} 9 0 0 0 0 0 0 0 0 0 0 0 0 0 0"
            for name in self.INTERFACES
        ]
        self.write("proc/self/net/dev", "\n".join(["Inter-|", " face |", *lines]))
        counters = "sys/class/infiniband/mlx5_0/ports/1/counters"
        self.write(f"{counters}/port_rcv_data", f"{infiniband_mib * MIB // 4:20}")
        self.write(f"{counters}/port_xmit_data", 0)


@pytest.fixture
def node(monkeypatch):
    monkeypatch.setenv("JOBGAUGE_SYSROOT", str(Path("root").resolve()))
    return Node(Path("root").resolve())


def has_infiniband(path):
    done = jobgauge("report", "--json", path)
    return done.returncode == 0 and json.loads(done.stdout)["network"]["infiniband_sent_bytes"] == 0


def test_a_nodes_traffic_counts_once_and_is_labelled(node):
    with held("") as job:
        wait_until(lambda: has_infiniband("jobgauge-runs"))
        node.count(307, 1007)
        wait_for_samples(2)
    network = report()["network"]
    assert (network["scope"], network["received_bytes"]) == ("node", 300 * MIB)
    assert network["infiniband_received_bytes"] == 1000 * MIB
    assert job.complaints.count("by the whole node") == 2
    metrics = jobgauge("export", "--format", "csv").stdout
    assert "network_received" in metrics
    assert "infiniband_received" in metrics


def test_ranks_on_one_node_count_its_traffic_once(node, monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")
    monkeypatch.setenv("TORCHELASTIC_RUN_ID", "both")
    paths = ["0.jg", "1.jg"]
    commands = [
        ["env", f"RANK={rank}", JOBGAUGE, "run", "-o", path, "--", "head", "-n", "1"]
        for rank, path in enumerate(paths)
    ]
    with (
        started(commands[0], stdin=subprocess.PIPE) as first,
        started(commands[1], stdin=subprocess.PIPE) as second,
    ):
        wait_until(lambda: all(map(has_infiniband, paths)))
        node.count(307, 1007)
        first.communicate("\n")
        second.communicate("\n")
    found = report(*paths)
    assert len(found["ranks"]) == 2
    assert found["network"]["received_bytes"] == 300 * MIB
    assert found["network"]["infiniband_received_bytes"] == 1000 * MIB
