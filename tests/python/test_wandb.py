"""jobgauge.wandb, with a function in place of wandb's."""

import os
import queue
import sys
import threading

import pytest

from harness import jobgauge, wait_until
from jobgauge.wandb import monitor
from test_monitor_api import children


def test_one_dict_for_each_sample_with_the_keys_of_milalib():
    before = children(), threading.active_count()
    rows = queue.Queue()
    with monitor(interval=0.02, devices=["system", "cpu0"], log=rows.put) as watcher:
        for _ in range(3):
            assert set(rows.get()) == {"milalib/cpu0/cpu_util", "milalib/system/ram_util"}
        assert watcher.running
    assert not watcher.running
    assert children() == before[0]
    assert threading.active_count() <= before[1]


@pytest.mark.parametrize(
    ("prefix", "key"), [("job", "job/system/ram_util"), ("", "system/ram_util")]
)
def test_prefix_and_a_stop_that_does_not_wait_for_the_interval(prefix, key, caplog):
    rows = queue.Queue()
    watcher = monitor(interval=3600, metrics=["ram_util"], prefix=prefix, log=rows.put)
    assert list(rows.get()) == [key]
    watcher.stop(timeout=None)
    watcher.stop()
    assert caplog.text == ""
    with watcher:
        assert list(rows.get()) == [key]


def test_a_failing_log_is_reported_once_and_tried_again(caplog):
    calls = []

    def log(row):
        calls.append(row)
        raise SystemExit

    with monitor(interval=0.02, metrics=["ram_util"], log=log):
        wait_until(lambda: len(calls) >= 3)
    assert caplog.text.count("cannot log metrics") == 1


def test_log_may_stop_the_monitor():
    before, watchers = children(), queue.Queue()
    watchers.put(watcher := monitor(interval=0.02, log=lambda _: watchers.get().stop()))
    wait_until(lambda: children() == before)
    assert not watcher.running


def test_mistakes_raise_at_the_call_and_start_nothing(monkeypatch):
    before = children()
    monkeypatch.setitem(sys.modules, "wandb", None)
    with pytest.raises(ImportError, match="pip install wandb"):
        monitor()
    with pytest.raises(ValueError, match="sm_occupancy"):
        monitor(metrics=["occupancy"], log=print)
    with pytest.raises(TypeError, match="takes a dict"):
        monitor(log="wandb")
    assert children() == before


def test_a_child_that_exits_leaves_it_running_and_exit_stops_it():
    script = """
import os, queue, sys, jobgauge.wandb
rows = queue.Queue()
watcher = jobgauge.wandb.monitor(interval=0.02, log=rows.put)
if os.fork() == 0:
    sys.exit(watcher.running)
assert os.wait()[1] == 0
for _ in range(rows.qsize() + 3): rows.get()
print(open(f"/proc/self/task/{os.getpid()}/children").read())
"""
    done = jobgauge("-W", "ignore", "-c", script, program=sys.executable)
    assert (done.returncode, done.stderr) == (0, "")
    assert not os.path.exists(f"/proc/{int(done.stdout)}")
