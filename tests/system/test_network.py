"""Three hosts push to a collector across a partition, and across its death."""

import contextlib
import json
import os
import subprocess
from pathlib import Path

import pytest

from collecting import NO_SYNC
from harness import JOBGAUGE, report, require, started, unshared, wait_until

URL = "http://10.77.0.1:9747"
ASK = f"""import os, sys, urllib.request as web
ask = web.Request("{URL}/api/v1/" + sys.argv[1])
ask.add_header("Authorization", "Bearer " + os.environ["JOBGAUGE_TOKEN"])
print(web.urlopen(ask).read().decode())"""


class Host:
    """A network namespace and a host name, which last as long as a process that holds them."""

    def __init__(self, stack, name):
        self.stack, self.name = stack, name
        hold = f"hostname {name} && ip link set lo up && echo up && exec cat"
        holder = stack.enter_context(
            started([*unshared("--net", "--uts"), "sh", "-c", hold], stdin=subprocess.PIPE)
        )
        assert holder.stdout.readline() == "up\n", holder.stderr.read()
        self.pid = holder.pid
        self.enter = ["nsenter", "--net", "--uts", "--target", str(self.pid)]

    def run(self, *command):
        return subprocess.check_output([*self.enter, *command], text=True)

    def ip(self, *commands):
        for command in commands:
            self.run("ip", *command.split())

    def start(self, *arguments, **options):
        return self.stack.enter_context(started([*self.enter, JOBGAUGE, *arguments], **options))


@pytest.fixture
def cluster(monkeypatch, tmp_path):
    require(os.getuid() == 0, "root, to join network namespaces")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("JOBGAUGE_TOKEN", "sesame")
    monkeypatch.setenv("no_proxy", "*")
    with contextlib.ExitStack() as stack:
        head = Host(stack, "head")
        # Without an address of its own, a bridge takes a port's, and changes it when that leaves.
        head.ip(
            "link add name hub address 02:00:00:00:00:01 up type bridge",
            "address add 10.77.0.1/24 dev hub",
        )
        nodes = [Host(stack, f"node{rank}") for rank in range(3)]
        for number, node in enumerate(nodes, 10):
            head.ip(
                f"link add name {node.name} type veth peer name eth0 netns {node.pid}",
                f"link set {node.name} master hub up",
            )
            node.ip(f"address add 10.77.0.{number}/24 dev eth0", "link set eth0 up")
        yield head, nodes


def serve(head):
    server = head.start(
        "serve", "--listen", "10.77.0.1:9747", "--dir", "collected", env=os.environ | NO_SYNC
    )
    assert server.stdout.readline() == URL + "\n", server.stderr.read()
    return server


def ask(head, path):
    return json.loads(head.run("python3", "-c", ASK, path))


def sizes(head):
    return {each["host"]: each["size"] for each in ask(head, "recordings")["recordings"]}


def wait_for_more(head, *hosts):
    before = sizes(head)
    wait_until(lambda: all(sizes(head).get(host, 0) > before.get(host, 0) for host in hosts), 60)


def test_three_hosts_end_with_the_same_bytes(cluster):
    head, nodes = cluster
    server = serve(head)
    jobs = []
    for rank, node in enumerate(nodes):
        # The last is pushed by hand, late, and by a pusher that is killed.
        options = ["-o", f"{node.name}.jg", "-i", "0.05", *(["--push", URL] if rank < 2 else [])]
        ranks = {"RANK": str(rank), "WORLD_SIZE": "3"}
        command = ["run", *options, "--", "cat"]
        jobs.append(node.start(*command, env=os.environ | ranks, stdin=subprocess.PIPE))
    wait_for_more(head, "node0", "node1")
    pusher = nodes[2].start("push", "node2.jg", "--to", URL)
    wait_for_more(head, "node2")

    # Its link stays up, so its packets vanish without an error.
    head.ip("link set node1 nomaster")
    wait_for_more(head, "node0")
    cut_at = sizes(head)["node1"]
    wait_for_more(head, "node0", "node2")
    acknowledged = sizes(head)
    assert acknowledged["node1"] == cut_at < Path("node1.jg").stat().st_size

    server.kill()
    server.wait()
    assert "cannot reach" in pusher.stderr.readline()
    pusher.kill()
    serve(head)
    assert all(sizes(head)[host] >= size for host, size in acknowledged.items())
    pusher = nodes[2].start("push", "node2.jg", "--to", URL)
    head.ip("link set node1 master hub")
    wait_for_more(head, "node0", "node1", "node2")

    # The first host's job ends in a partition, and what is left is sent afterwards.
    head.ip("link set node0 nomaster")
    messages = [job.communicate(timeout=10)[1] for job in jobs]
    assert [job.returncode for job in jobs] == [0, 0, 0]
    assert ["send the rest" in message for message in messages] == [True, False, False]
    assert pusher.wait(30) == 0
    head.ip("link set node0 master hub")
    nodes[0].run(JOBGAUGE, "push", "node0.jg", "--to", URL)

    originals = sorted(Path(f"{node.name}.jg").read_bytes() for node in nodes)
    assert sorted(path.read_bytes() for path in Path("collected").iterdir()) == originals
    (job,) = ask(head, "jobs")["jobs"]
    summary = ask(head, f"jobs/{job['id']}/summary")
    assert [rank["host"] for rank in summary["ranks"]] == ["node0", "node1", "node2"]
    assert summary["memory"] == report(".")["memory"]


RECEIVE = """import socket
server = socket.create_server(("10.77.0.1", 9000))
print(flush=True)
far = server.accept()[0]
while far.recv(1 << 20):
    pass"""
SEND = 'import socket; socket.create_connection(("10.77.0.1", 9000)).sendall(bytes(300 << 20))'


@pytest.mark.parametrize("setup", ["true", "mount -t sysfs none /sys"])
def test_traffic_through_a_bridge_and_its_port_counts_once(cluster, setup):
    head, nodes = cluster
    pod = [*head.enter, "unshare", "--mount", "sh", "-c", f'{setup} && exec "$@"', "-"]
    with started([*pod, JOBGAUGE, "run", "-o", "in.jg", "--", "python3", "-c", RECEIVE]) as job:
        assert job.stdout.readline() == "\n"
        nodes[0].run(JOBGAUGE, "run", "-o", "out.jg", "--", "python3", "-c", SEND)
        summary = job.communicate()[1]
    received = report("in.jg")["network"]
    assert received["scope"] == "pod"
    assert received["received_bytes"] == pytest.approx(300 << 20, rel=0.1)
    assert report("out.jg")["network"]["sent_bytes"] == pytest.approx(300 << 20, rel=0.1)
    assert "Network  received 3" in summary
