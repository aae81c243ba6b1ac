"""Logs the job's metrics to Weights & Biases from a thread, as `milalib.wandb` does."""

import atexit
import contextlib
import select
import threading
from collections.abc import Callable, Collection
from dataclasses import dataclass

from . import _optional
from ._threads import DaemonThread, signal_mask
from ._wandb_stats import publish_stats
from .monitor._feed import Feed, check_interval
from .monitor._feed import log as logger
from .monitor.poll import MetricRequest, MetricValue

# milalib's, so that existing dashboards go on working.
DEFAULT_PREFIX = "milalib"

Log = Callable[[dict[str, float]], object]


def metric_key(value: MetricValue, prefix: str = DEFAULT_PREFIX) -> str:
    """Such as `milalib/gpu0/gpu_util`."""
    name = value.name if value.statistic == "point" else f"{value.name}.{value.statistic}"
    return "/".join(filter(None, (prefix, value.device, name)))


class _SystemMetrics:
    """Sends samples to the current run's system metrics."""

    def __init__(self, prefix: str) -> None:
        self._wandb = _optional.require("wandb", "monitor() without log=")
        self._prefix = prefix
        self._has_been_called = False

    def __call__(self, batch: list[MetricValue]) -> None:
        run = self._wandb.run
        if run is None and not self._has_been_called:
            logger.warning("jobgauge logs no metrics until wandb.init() has started a run")
        self._has_been_called = True
        if run is not None and not run.disabled:
            publish_stats(run, batch[0].timestamp, _row(batch, self._prefix))


def _row(batch: list[MetricValue], prefix: str) -> dict[str, float]:
    return {metric_key(value, prefix): value.value for value in batch}


@dataclass(kw_only=True, eq=False)
class WandbMonitor:
    """What `monitor` returns. It can be started again once it has stopped."""

    interval: float = 5
    metrics: Collection[str] | bool | None = None
    devices: Collection[str] | bool | None = None
    prefix: str = DEFAULT_PREFIX
    runner: object = None
    log: Log | None = None

    def __post_init__(self) -> None:
        self._feed: Feed | None = None
        self._thread: threading.Thread | None = None

    def __enter__(self) -> "WandbMonitor":
        return self if self.running else self.start()

    def __exit__(self, *exception: object) -> None:
        self.stop()

    @property
    def running(self) -> bool:
        return self._feed is not None and not self._feed.has_ended

    def start(self) -> "WandbMonitor":
        if self.running:
            raise RuntimeError("this monitor is running already")
        interval = check_interval(self.interval)
        request = MetricRequest(metrics=self.metrics, devices=self.devices)
        if not isinstance(self.prefix, (str, type(None))):
            raise TypeError(f"prefix must be a str, not {self.prefix!r}")
        if self.log is not None and not callable(self.log):
            raise TypeError(f"log must be a function that takes a dict, not {self.log!r}")
        log, prefix = self.log, self.prefix
        send = _SystemMetrics(prefix) if log is None else lambda batch: log(_row(batch, prefix))
        feed = self._feed = Feed(request, interval)
        self._thread = DaemonThread("jobgauge-wandb", self._forward, feed, feed.fileno(), send)
        self._thread.start()
        # Exit hooks run last first, so this one comes before wandb's closes the run.
        atexit.register(self.stop)
        return self

    def stop(self, timeout: float | None = 10) -> None:
        """Waits this long at most for a `log` that is under way. A second call does nothing."""
        feed, self._feed = self._feed, None
        thread, self._thread = self._thread, None
        atexit.unregister(self.stop)
        if feed:
            feed.end()
        if thread and thread is not threading.current_thread():
            thread.join(timeout)

    def _forward(self, feed: Feed, pipe: int, send: Callable[[list[MetricValue]], object]) -> None:
        has_failed = False
        waiting = select.poll()
        waiting.register(pipe, select.POLLIN)
        with contextlib.closing(feed):
            while feed is self._feed and not feed.has_ended:
                waiting.poll()
                batches = feed.read()
                # `log` gets no timestamp, so samples that have queued up would pass for new ones.
                for batch in batches if isinstance(send, _SystemMetrics) else batches[-1:]:
                    try:
                        with signal_mask(()):
                            send(batch)
                    except BaseException:
                        if not has_failed:
                            logger.exception("jobgauge cannot log metrics, and will keep trying")
                        has_failed = True


def monitor(
    *,
    interval: float = 5,
    metrics: Collection[str] | bool | None = None,
    devices: Collection[str] | bool | None = None,
    prefix: str = DEFAULT_PREFIX,
    runner: object = None,
    log: Log | None = None,
) -> WandbMonitor:
    """Starts adding a row to the run's system metrics every `interval` seconds.

    With `log`, that is called with each row's dict instead.
    `metrics`, `devices` and `runner` are as in `MetricRequest`.
    """
    return WandbMonitor(
        interval=interval, metrics=metrics, devices=devices, prefix=prefix, runner=runner, log=log
    ).start()
