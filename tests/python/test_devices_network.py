"""EasyDeL's client and server, on the real `push` and `serve`."""

import contextlib
import os
import pickle
import re
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from collecting import reserved_port
from devices_help import GB, install_jax, stats
from harness import ROOT, jobgauge, started, state_of, unshared, wait_until
from jobgauge.devices import MemoryMonitorClient, MemoryMonitorServer, _client, _server
from jobs import alone, script

LOOPBACK_UP = """
import fcntl, socket, struct
fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH22x", b"lo", 1))  # SIOCSIFFLAGS
"""
BOTH = """
import subprocess
from jobgauge.devices import *
server = MemoryMonitorServer("127.0.0.1", 0)
server.start()
client = MemoryMonitorClient("127.0.0.1", server.port)
client.start_monitoring()
while not server.get_device_stats():
    time.sleep(0.02)
print(open(f"/proc/self/task/{os.getpid()}/children").read(), flush=True)
"""


@pytest.fixture(autouse=True)
def scratch(monkeypatch, tmp_path):
    folder = tmp_path / "scratch"
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


@contextlib.contextmanager
def serving(port=0):
    server = MemoryMonitorServer("127.0.0.1", port)
    server.start()
    try:
        yield server
    finally:
        server.stop()


def send_once(port, hostname="node"):
    client = MemoryMonitorClient("127.0.0.1", port, interval=3600)
    client.hostname = hostname
    client.start_monitoring()
    client.start_monitoring()
    client.stop_monitoring()


@pytest.fixture
def port():
    with reserved_port() as number:
        yield number


def test_each_device_of_each_host_arrives_intact(monkeypatch, caplog, scratch):
    monkeypatch.setenv("JOBGAUGE_TOKEN", "secret\n")
    large = stats(15 * GB, notes="é\n" * 1500, pools={"a": [2**70, 0.1, None]})
    calm, full, split = install_jax(monkeypatch, stats(12 * GB), large, stats(GB))
    with serving() as server:
        send_once(server.port, "a")
        send_once(server.port, "b")
    assert [(x.hostname, x.device_id, x.raw_stats) for x in server.get_device_stats()] == [
        (host, str(chip), chip.given) for host in "ab" for chip in (calm, full, split)
    ]
    (record,) = server.get_device_stats(str(full), hostname="b")
    assert (record.memory_pressure, record.timestamp.utcoffset() is None) == ("Critical", False)
    record.raw_stats.clear()
    assert server.get_device_stats(str(full), "b")[0].raw_stats == large
    assert f"'{full}' on 'a' is short of memory: 93.75%" in caplog.text
    assert f"'{split}' on 'b' is fragmented" in caplog.text
    assert str(calm) not in caplog.text
    assert not list(scratch.iterdir())


def test_a_busy_host_evicts_only_its_own_and_a_long_run_loses_nothing(monkeypatch):
    monkeypatch.setattr(_client, "FULL_RECORDING_BYTES", 200_000)
    with serving() as server:
        install_jax(monkeypatch, stats(12 * GB))
        send_once(server.port, "calm")
        install_jax(monkeypatch, *[stats(12 * GB)] * 300)
        client = MemoryMonitorClient("127.0.0.1", server.port, interval=0.01)
        client.start_monitoring()
        wait_until(lambda: len(server.get_device_stats(hostname=client.hostname)) == 1000)
        client.stop_monitoring()
    numbers = [int(x.device_id[4:].partition("(")[0]) for x in server.get_device_stats()]
    assert numbers == [0, *range(200, 300), *[*range(300)] * 3]


def test_too_many_hosts_shorten_the_longest_history(monkeypatch):
    monkeypatch.setattr(_server, "MAX_RECORDS", 6)
    with serving() as server:
        for host, count in (("a", 2), ("b", 9)):
            install_jax(monkeypatch, *[stats(12 * GB)] * count)
            send_once(server.port, host)
    assert "".join(record.hostname for record in server.get_device_stats()) == "aabbbb"


def test_a_server_that_starts_late_gets_the_earlier_readings(monkeypatch, port):
    (chip,) = install_jax(monkeypatch, stats(12 * GB))
    client = MemoryMonitorClient("127.0.0.1", port, interval=3600)
    asked = []
    client.analyze_memory = lambda *given, f=client.analyze_memory: asked.append(1) or f(*given)
    client.start_monitoring()
    wait_until(lambda: asked)
    with serving(client.server_port) as server:
        client.stop_monitoring()
        assert [record.raw_stats for record in server.get_device_stats()] == [chip.given]


def test_with_a_wrong_token_the_readings_are_kept_for_later(monkeypatch, caplog, scratch):
    Path("token").write_text("secret\r\n", encoding="utf-8-sig")
    monkeypatch.setenv("JOBGAUGE_TOKEN_FILE", "token")
    with serving() as server:
        monkeypatch.delenv("JOBGAUGE_TOKEN_FILE")
        send_once(server.port)
        assert server.get_device_stats() == []
        (folder,) = scratch.glob("jobgauge-client-*")
        command = ["push", str(folder), "--to", f"127.0.0.1:{server.port}"]
        assert f"`jobgauge {' '.join(command)}`" in caplog.text
        assert jobgauge(*command, "--token-file=token").returncode == 0
        assert [record.device_id for record in server.get_device_stats()] == ["host"]


def test_the_old_protocol_runs_no_code_and_a_taken_port_raises(scratch):
    class Bomb:
        def __reduce__(self):
            return os.mkdir, (os.path.abspath("exploded"),)

    with serving() as server:
        with socket.create_connection(("127.0.0.1", server.port)) as link:
            link.sendall(pickle.dumps(Bomb()))
        second = MemoryMonitorServer("127.0.0.1", server.port)
        with pytest.raises(OSError, match="in use"):
            second.start()
        assert not second.running
        assert server.get_device_stats() == []
    assert os.listdir() == ["scratch"]
    assert not list(scratch.iterdir())


@pytest.mark.parametrize(("token", "host"), [("", "127.0.0.1"), ("secret", "0.0.0.0")])
def test_the_defaults_open_up_only_with_a_token(monkeypatch, token, host):
    monkeypatch.setenv("JOBGAUGE_TOKEN", token)
    done = alone(
        LOOPBACK_UP
        + """
from jobgauge.devices import start_client, start_server
server = start_server()
rows = [line.split() for line in open("/proc/net/tcp")]
(listening,) = [row[1].split(":") for row in rows if row[3] == "0A"]
start_client("localhost").stop_monitoring()
print(socket.inet_ntoa(bytes.fromhex(listening[0])[::-1]), int(listening[1], 16))
assert len(server.get_device_stats()) == 1
""",
        wrapper=unshared("--net"),
    )
    assert (done.returncode, done.stdout) == (0, f"{host} 5000\n"), done.stderr
    assert ("set $JOBGAUGE_TOKEN" in done.stderr) == (not token)


def test_the_examples_of_the_docs():
    text = (ROOT / "docs/migrating/easydel.md").read_text()
    examples = "".join(re.findall("```python\n(.*?)```", text, re.DOTALL))
    done = alone(LOOPBACK_UP + examples, wrapper=unshared("--net"))
    assert done.returncode == 0, done.stderr
    assert "Device: host" in done.stdout
    assert re.search(r" host \w+ \{'bytes_limit': \d+", done.stdout)


def test_stopping_leaves_no_child_and_exiting_no_files(scratch):
    stop = """
client.stop_monitoring(), server.stop()
try:
    sys.exit(f"left {os.waitpid(-1, os.WNOHANG)}")
except ChildProcessError:
    pass
"""
    for ending in (stop, "if os.fork():\n    os.wait()\n    assert server.get_device_stats()"):
        done = alone(BOTH + ending)
        assert (done.returncode, done.stderr) == (0, "")
        assert [state_of(pid) for pid in done.stdout.split()] == [None, None]
        assert not list(scratch.iterdir())


def test_a_fork_in_the_middle_of_a_fetch_can_read_the_records():
    done = alone("""
import signal, threading, warnings
from jobgauge.devices import *
warnings.simplefilter("ignore", DeprecationWarning)
is_fetching, has_forked = threading.Event(), threading.Event()
server = MemoryMonitorServer("127.0.0.1", 0)
take = server._add_record
def take_slowly(event):
    take(event)
    is_fetching.set()
    has_forked.wait()
server._add_record = take_slowly
server.start()
MemoryMonitorClient("127.0.0.1", server.port).start_monitoring()
is_fetching.wait()
child = os.fork()
if child == 0:
    signal.alarm(20)
    os._exit(0 if server.get_device_stats() else 1)
has_forked.set()
assert os.waitpid(child, 0)[1] == 0
""")
    assert done.returncode == 0, done.stderr


def test_a_fork_in_the_middle_of_a_stop_can_stop_too():
    done = alone("""
import signal, threading, warnings
from jobgauge.devices import *
warnings.simplefilter("ignore", DeprecationWarning)
is_stopping, has_forked = threading.Event(), threading.Event()
server = MemoryMonitorServer("127.0.0.1", 0)
release = server._release
def release_slowly():
    is_stopping.set()
    has_forked.wait()
    release()
server._release = release_slowly
server.start()
threading.Thread(target=server.stop).start()
is_stopping.wait()
child = os.fork()
if child == 0:
    signal.alarm(20)
    server.stop()
    os._exit(0)
has_forked.set()
assert os.waitpid(child, 0)[1] == 0
""")
    assert done.returncode == 0, done.stderr


def test_the_children_end_when_the_job_is_killed():
    with started(script(BOTH + "time.sleep(100)"), stderr=subprocess.DEVNULL) as job:
        first, second = job.stdout.readline().split()
    wait_until(lambda: {state_of(first), state_of(second)} <= {None, "Z"})


@pytest.mark.parametrize("wrong", [("", 5000), ("head:5000", 5000), ("head", 0), ("head", "x")])
def test_a_wrong_address_is_refused_at_once(wrong):
    with pytest.raises(ValueError, match="must be"):
        MemoryMonitorClient(*wrong)
