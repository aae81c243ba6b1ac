"""What to measure, and one measurement, as in `milalib.monitor.poll`."""

import functools
import re
import time
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from .. import _command


@dataclass(kw_only=True)
class MetricValue:
    timestamp: float  # seconds since the epoch
    device: str  # system, job, cpu0..., gpu0...
    name: str
    statistic: str
    value: float
    unit: str


def _listing(*options: str) -> str:
    """The command checks its options before it lists."""
    listing, errors = _command.run("monitor", "--list", *options)
    if not listing:
        raise ValueError(errors.partition("\n")[0].removeprefix("jobgauge: "))
    return listing


@functools.cache
def _metric_names() -> tuple[str, ...]:
    return tuple(re.findall(r"^  (\w+)  ", _listing(), re.MULTILINE))


def known_metric_names() -> set[str]:
    return set(_metric_names())


def _texts(argument: str, given: object) -> list[str]:
    texts = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not all(isinstance(text, str) for text in texts):
        raise TypeError(f"{argument} must be a list of names, True for all, or None; not {given!r}")
    if not texts:
        raise ValueError(f"{argument} is empty: name some, or give True for all")
    return list(map(str, texts))


@dataclass(kw_only=True)
class MetricRequest:
    """Raises ValueError for an unknown metric, or a pattern that can match no device."""

    runner: object = None  # milalib's way to its sources; jobgauge reads them itself
    metrics: Collection[str] | bool | None = None  # True for all, None for the usual ones
    devices: Collection[str] | bool | None = None  # regular expressions for whole names
    frozen_time: float = 0  # if set, the timestamp of every value

    def __post_init__(self) -> None:
        if self.metrics is not None and self.metrics is not True:
            self.metrics = _texts("metrics", self.metrics)
            if unknown := [name for name in self.metrics if name not in (*_metric_names(), "all")]:
                raise ValueError(
                    f"there is no metric {', '.join(map(repr, unknown))}; "
                    f"the metrics are {', '.join(_metric_names())}"
                )
        if self.devices is not None and self.devices is not True:
            self.devices = _texts("devices", self.devices)
            _listing(*self._options())

    def timestamp(self) -> float:
        return self.frozen_time or time.time()

    def _options(self) -> list[str]:
        metrics = ["all"] if self.metrics is True else self.metrics or ()
        devices = () if self.devices is True else self.devices or ()
        return [*(f"--metrics={m}" for m in metrics), *(f"--devices={d}" for d in devices)]
