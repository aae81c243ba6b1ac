"""jobgauge.monitor: milalib's streams, and the process behind them."""

import asyncio
import contextlib
import os
import signal
import sys
import time
from pathlib import Path

import pytest

from harness import started, state_of, wait_until
from jobgauge.monitor.poll import MetricRequest, MetricValue
from jobgauge.monitor.stream import stream_metric_batches, stream_metrics
from scenarios import h200, install

STREAMING = """
import asyncio, os, time
from jobgauge.monitor import MetricRequest, stream_metrics
stream = stream_metrics(MetricRequest(metrics=["ram_util"]), interval=60)
asyncio.new_event_loop().run_until_complete(anext(stream))
print(open(f"/proc/self/task/{os.getpid()}/children").read(), flush=True)
"""


def children():
    return {int(pid) for pid in Path(f"/proc/self/task/{os.getpid()}/children").read_text().split()}


def ram(interval=0.02):
    return stream_metrics(MetricRequest(metrics=["ram_util"], runner=object()), interval=interval)


def first_batch(**request):
    async def take():
        async with contextlib.aclosing(stream_metric_batches(MetricRequest(**request))) as batches:
            return await anext(batches)

    return asyncio.run(take())


def test_values_come_in_order():
    began = time.time() - 1

    async def take():
        stream = ram()
        return [await anext(stream) for _ in range(3)]

    values = asyncio.run(take())
    assert {(type(v), v.device, v.name, v.statistic, v.unit) for v in values} == {
        (MetricValue, "system", "ram_util", "point", "fraction")
    }
    assert all(0 < value.value < 1 for value in values)
    assert began < values[0].timestamp < values[1].timestamp < values[2].timestamp


def test_the_usual_metrics_and_all_of_them():
    assert {"cpu_util", "ram_util"} <= (usual := {value.name for value in first_batch()})
    assert {value.name for value in first_batch(metrics=True, devices=True)} > usual


def test_gpus_by_pattern(monkeypatch):
    for name, value in install([h200(util=n) for n in (10, 20, 30)]).items():
        monkeypatch.setenv(name, value)
    batch = first_batch(metrics={"gpu_util", "cpu_util"}, devices=["gpu[02]"], frozen_time=5)
    assert [(v.device, v.value, v.timestamp) for v in batch] == [("gpu0", 0.1, 5), ("gpu2", 0.3, 5)]


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda: MetricRequest(metrics=["gpu_utl"]), ValueError, "'gpu_utl'.*gpu_util, mem_util"),
        (lambda: MetricRequest(metrics=[]), ValueError, "is empty"),
        (lambda: MetricRequest(metrics=5), TypeError, "list of names"),
        (lambda: MetricRequest(devices=["gpu("]), ValueError, "system, job, cpu0"),
        (lambda: MetricRequest(devices=["tpu0"]), ValueError, "matches no device"),
        (lambda: ram(-1), ValueError, "from 0 to"),
        (lambda: ram("5"), TypeError, "number of seconds"),
        (lambda: stream_metrics(["ram_util"]), TypeError, "MetricRequest"),
    ],
)
def test_wrong_arguments_raise_at_the_call(call, kind, message):
    with pytest.raises(kind, match=message):
        call()


@pytest.mark.parametrize("way", ["break", "exception", "cancel"])
def test_nothing_is_left_while_the_loop_runs_on(way):
    before = children(), os.listdir("/proc/self/fd")

    async def consume():
        async for _ in ram(60):
            assert children() > before[0]
            if way == "break":
                break
            if way == "exception":
                raise KeyError
            asyncio.current_task().cancel()

    async def watch():
        with contextlib.suppress(KeyError, asyncio.CancelledError):
            await asyncio.create_task(consume())
        while children() > before[0]:
            await asyncio.sleep(0.01)

    asyncio.run(asyncio.wait_for(watch(), 20))
    assert (children(), os.listdir("/proc/self/fd")) == before


def test_a_killed_monitor_ends_the_stream(caplog):
    before = children()

    async def consume():
        async for _ in ram(60):
            os.kill(*(children() - before), signal.SIGKILL)

    asyncio.run(consume())
    assert "monitor has died" in caplog.text
    assert children() == before


def test_it_is_reaped_at_exit():
    with started([sys.executable, "-c", STREAMING]) as job:
        output, errors = job.communicate()
    assert (state_of(int(output)), errors) == (None, "")


def test_it_ends_with_a_killed_job_whose_forked_child_lives_on():
    script = STREAMING + "print(os.fork() or '', flush=True); time.sleep(60)"
    with started([sys.executable, "-c", script]) as job:
        monitor = int(job.stdout.readline())
        child = int(job.stdout.readline() + job.stdout.readline())
        job.kill()
        try:
            wait_until(lambda: state_of(monitor) in (None, "Z"))
            assert state_of(child) not in (None, "Z")
        finally:
            os.kill(child, signal.SIGKILL)
