"""`DaskPlugin` and the wrappers, on a real cluster of worker processes."""

import asyncio
import os
import signal
import time
from pathlib import Path

import dask
import pytest
from distributed import Client, KilledWorker

from dask_cluster import cluster_of
from harness import MIB, jobgauge, phases_of, report, wait_until
from jobgauge.profiling import DaskPlugin, LogWrapper, profile


def counts(summary):
    return {function["name"]: function["count"] for function in summary["functions"]}


def test_one_report_names_the_heaviest_task_and_the_one_that_was_killed():
    def heavy(number):
        block, end = b"x" * (200 * MIB), time.thread_time() + 0.3
        while time.thread_time() < end:
            pass
        return len(block)

    def light(number):
        return number

    def doomed():
        os.kill(os.getpid(), signal.SIGKILL)

    def after(number):
        return number

    with (
        dask.config.set({"distributed.scheduler.allowed-failures": 0}),
        cluster_of(1, threads_per_worker=2) as cluster,
        Client(cluster) as client,
    ):
        client.register_plugin(DaskPlugin("runs"))
        cluster.scale(2)
        client.wait_for_workers(2)
        for number, worker in enumerate(client.nthreads()):
            assert client.submit(heavy, number, workers=[worker]).result() == 200 * MIB
        assert client.gather(client.map(light, range(30))) == list(range(30))
        with pytest.raises(KilledWorker):
            client.submit(doomed, key="doomed-17").result()
        client.wait_for_workers(2)
        for number, worker in enumerate(client.nthreads()):
            client.submit(after, number, workers=[worker]).result()

    found = report("runs")
    assert counts(found).items() >= {"heavy": 2, "light": 30, "after": 2}.items()
    assert len(found["ranks"]) == 3
    for figure in ("cpu_seconds", "peak_memory_bytes"):
        assert max(found["functions"], key=lambda one: one[figure] or 0)["name"] == "heavy"
    assert phases_of(found)["heavy"]["cpu_seconds"] >= 0.6
    outcome = found["outcome"]
    assert (outcome["phase"], outcome["phase_metadata"]) == ("doomed", {"key": "doomed-17"})
    text = jobgauge("report", "runs").stdout
    assert ("heavy" in text, "doomed" in text) == (True, True)


def test_threaded_workers_share_a_recorder_and_tasks_of_any_sort_count_once():
    @profile("decorated")
    def decorated():
        return 1

    async def awaited():
        return await asyncio.sleep(0.05, 2)

    def failing():
        raise KeyError("mine")

    plugin, before = DaskPlugin("runs"), set(os.environ)
    runner, keywords = LogWrapper(lambda: 3).func_args_plus()
    with cluster_of(2, processes=False) as cluster, Client(cluster) as client:
        client.register_plugin(plugin)
        tasks = client.submit(decorated), client.submit(awaited), client.submit(runner, **keywords)
        assert client.gather(list(tasks)) == [1, 2, 3]
        with pytest.raises(KeyError, match="mine"):
            client.submit(failing).result()
    wait_until(lambda: plugin.summary()["outcome"]["kind"] == "success")
    names = ["decorated", "awaited", "failing", "log_function", "<lambda>"]
    assert counts(plugin.summary()) == dict.fromkeys(names, 1)
    assert len(list(Path("runs").iterdir())) == 1
    assert not [name for name in set(os.environ) - before if name.startswith("JOBGAUGE")]
