"""Metrics as asynchronous streams, as in `milalib.monitor.stream`.

A stream measures from its first step until it is closed, cancelled or dropped.
"""

import contextlib
from collections.abc import AsyncGenerator

from ._feed import Feed, check_interval
from .poll import MetricRequest, MetricValue

__all__ = ["MetricRequest", "MetricValue", "stream_metric_batches", "stream_metrics"]


def stream_metrics(
    request: MetricRequest, interval: float = 0.1
) -> AsyncGenerator[MetricValue, None]:
    """Each value of a sample every `interval` seconds, of which the first comes at once."""
    return _values(stream_metric_batches(request, interval))


def stream_metric_batches(
    request: MetricRequest, interval: float = 0.1
) -> AsyncGenerator[list[MetricValue], None]:
    """The same, as one list for each sample."""
    if not isinstance(request, MetricRequest):
        raise TypeError(f"request must be jobgauge's MetricRequest, not {request!r}")
    return _batches(request, check_interval(interval))


async def _values(
    batches: AsyncGenerator[list[MetricValue], None],
) -> AsyncGenerator[MetricValue, None]:
    async with contextlib.aclosing(batches):
        async for batch in batches:
            for value in batch:
                yield value


async def _batches(
    request: MetricRequest, interval: float
) -> AsyncGenerator[list[MetricValue], None]:
    with contextlib.closing(Feed(request, interval)) as feed:
        while not feed.has_ended:
            await _until_readable(feed)
            for batch in feed.read():
                yield batch


async def _until_readable(feed: Feed) -> None:
    import asyncio  # It is loaded by now, and `jobgauge.wandb` does without.

    loop, is_readable, pipe = asyncio.get_running_loop(), asyncio.Event(), feed.fileno()
    loop.add_reader(pipe, is_readable.set)
    try:
        await is_readable.wait()
    finally:
        # A forked child shares the loop's epoll set, and would take its parent's entry out.
        if not feed.has_ended:
            loop.remove_reader(pipe)
