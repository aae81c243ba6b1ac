"""jobgauge.wandb with the real wandb, offline, and beside the real milalib."""

import asyncio
import inspect
import json
import os
import queue
import subprocess
import sys

import milalib.monitor.poll
import milalib.wandb

import jobgauge.monitor
import jobgauge.wandb
from tracker_jobs import private  # noqa: F401
from wandb_files import history, records

# The same runs with a monitor or without. `pause` lets rows of ours come between two of the user's.
TRAINING = """
import json, sys, threading, wandb, jobgauge.wandb
from wandb.sdk.interface.interface_sock import InterfaceSock

sent, publish = {}, InterfaceSock._publish
arrived = threading.Condition()

def counting(self, record, **more):
    publish(self, record, **more)
    if record.HasField("stats"):
        with arrived:
            sent[self._stream_id] = sent.get(self._stream_id, 0) + 1
            arrived.notify_all()

InterfaceSock._publish = counting

def pause():
    with arrived:
        wanted = sent.get(run.id, 0) + 2
        arrived.wait_for(lambda: not watcher or sent.get(run.id, 0) >= wanted)
    steps.append(run.step)

def explicit():
    for step in (0, 1, 2, 5, 6, 100):
        wandb.log({"loss": step / 2}, step=step)
        pause()
        wandb.log({"accuracy": step}, step=step)

def implicit():
    for number in range(4):
        run.log({"loss": number}, commit=False)
        pause()
        run.log({"accuracy": number})
        pause()
        run.log({"again": number}, step=run.step, commit=True)

def defined():
    run.define_metric("*", step_metric="epoch", summary="min")
    for epoch in range(3):
        run.log({"epoch": epoch, "loss": 3 - epoch})
        pause()
    run.summary["best"] = 1

def threaded():
    def work():
        for step in range(300):
            run.log({"loss": step}, step=step)
            if step % 100 == 0:
                pause()
    thread = threading.Thread(target=work)
    thread.start()
    thread.join()

def silent():
    pause()
    pause()

def start(name):
    settings = wandb.Settings(x_disable_stats=True, x_disable_meta=True, console="off")
    return wandb.init(id=name, dir=sys.argv[1], settings=settings)

watcher, seen = None, {}
for scene in (explicit, implicit, defined, threaded, silent):
    run, steps = start(scene.__name__), []
    if sys.argv[1] == "watched":
        watcher = watcher or jobgauge.wandb.monitor(interval=0.02, devices=["system", "cpu0"])
    scene()
    summary = {key: value for key, value in run.summary._as_dict().items() if key[0] != "_"}
    with arrived:
        seen[run.id] = {"steps": steps, "summary": summary, "sent": sent.get(run.id, 0)}
    if scene is not silent:  # The last one is ended by the exit, with the monitor running.
        run.finish()
print(json.dumps(seen))
"""
USER_ROWS = {"explicit": 6, "implicit": 8, "defined": 3, "threaded": 300, "silent": 0}


def python(*arguments):
    done = subprocess.run([sys.executable, "-c", *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "Traceback" not in done.stderr
    return done


def test_a_run_holds_the_same_rows_as_without_us_and_ours_beside_them():
    seen = {}
    for folder in ("bare", "watched"):
        os.mkdir(folder)
        seen[folder] = json.loads(python(TRAINING, folder).stdout.splitlines()[0])
    for name, count in USER_ROWS.items():
        bare, watched = seen["bare"][name], seen["watched"][name]
        assert (watched["steps"], watched["summary"]) == (bare["steps"], bare["summary"])
        rows = list(history("watched", name))
        assert rows == list(history("bare", name))
        assert len(rows) == count

        ours = [record.stats for record in records("watched", name) if record.HasField("stats")]
        assert len(ours) >= watched["sent"] >= 2 * len(watched["steps"]) > 0
        times = [stats.timestamp.ToMicroseconds() for stats in ours]
        assert times == sorted(set(times))
        last = {item.key: json.loads(item.value_json) for item in ours[-1].item}
        assert 0 < last["milalib/system/ram_util"] < 1


def test_with_no_run_it_says_so_once_and_a_disabled_run_takes_nothing():
    done = python("""
import wandb
from jobgauge.wandb import _SystemMetrics
send, batch = _SystemMetrics("p"), []
send(batch), send(batch)
with wandb.init(mode="disabled"):
    send(batch)
""")
    assert done.stderr.count("until wandb.init()") == 1


def test_the_keys_are_those_that_milalib_logs():
    class NoSources:
        """In place of milalib's runner, which would look for exporters on the network."""

        def slurm_job_id(self):
            return None

    request = milalib.monitor.poll.MetricRequest(runner=NoSources(), metrics=["ram_util"])
    (theirs,) = asyncio.run(milalib.monitor.poll.poll_system(request))
    rows = queue.Queue()
    with jobgauge.wandb.monitor(metrics=["ram_util"], log=rows.put):
        assert list(rows.get()) == [milalib.wandb.metric_key(theirs)]


def test_the_names_and_arguments_are_those_of_milalib():
    theirs, ours = milalib.monitor.poll, jobgauge.monitor.poll
    assert theirs.known_metric_names() <= ours.known_metric_names()
    for pair in [
        (theirs.MetricRequest, ours.MetricRequest),
        (theirs.MetricValue, ours.MetricValue),
        (milalib.monitor.stream.stream_metrics, jobgauge.monitor.stream.stream_metrics),
        (milalib.wandb.monitor, jobgauge.wandb.monitor),
        (milalib.wandb.WandbMonitor, jobgauge.wandb.WandbMonitor),
    ]:
        expected, found = (
            [(p.name, p.kind, p.default) for p in inspect.signature(thing).parameters.values()]
            for thing in pair
        )
        assert found == expected
