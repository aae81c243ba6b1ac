"""Collectors: sources of samples that the user writes, for a device that jobgauge cannot read."""

import abc
import itertools
import operator
import os
import threading
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from typing import Any

from .. import _allocators, _background, _native, _oom
from .._recorder import Sample
from ._devices import Device, Gpus
from ._events import DEGRADED, UNHEALTHY, DeviceMemoryCapabilities, Health, Reading

# After a failure, the pause before the next try doubles from 1 s up to this.
MAX_RETRY_SECONDS = 30
# The background thread comes by about once an interval, as often early as late. A poll is due after
# this share of the interval, so that an early round does not skip it.
DUE_SHARE = 0.8
BUSY_TIMEOUT_SECONDS = 0.1

# A Reading's field, and what capabilities and exported records call it.
_FIGURES = {
    **{name: f"allocator_{name}" for name in ("allocated", "reserved", "active", "inactive")},
    **{name: f"device_{name}" for name in ("used", "free", "total")},
}
_FRAMEWORK = "collector"
_METHODS = ("name", "is_available", "sample", "capabilities")

_names_in_use: set[str] = set()


@dataclass(frozen=True)
class DeviceMemorySample:
    allocated_bytes: int | None
    reserved_bytes: int | None
    used_bytes: int | None
    free_bytes: int | None
    total_bytes: int | None
    active_bytes: int | None
    inactive_bytes: int | None
    device_id: int


class DeviceMemoryCollector(abc.ABC):
    """What `MemoryTracker(collector=...)` takes. Any object with these methods will do."""

    @abc.abstractmethod
    def name(self) -> str:
        """The `backend` of its events."""

    @abc.abstractmethod
    def is_available(self) -> bool:
        """Whether it can work on this machine."""

    @abc.abstractmethod
    def sample(self) -> DeviceMemorySample:
        """Is called on any thread, one call at a time. If it raises, it is tried again later."""

    @abc.abstractmethod
    def capabilities(self) -> DeviceMemoryCapabilities | Mapping[str, Any]:
        """Which figures its samples have."""


def _capabilities_of(collector: Any) -> DeviceMemoryCapabilities:
    given = collector.capabilities()
    name = str(collector.name()).strip() or "custom"
    values: dict[str, Any] = {}
    for field in fields(DeviceMemoryCapabilities):
        is_mapping = isinstance(given, Mapping)
        value = given.get(field.name) if is_mapping else getattr(given, field.name, None)
        if field.type is str:
            values[field.name] = str(value or name)
        else:
            is_usual = field.name.startswith(("supports_allocator_", "supports_device_used"))
            values[field.name] = is_usual if value is None else bool(value)
    # The history is PyTorch's, which knows nothing of this device.
    values.update(backend=name, supports_native_allocator_history=False)
    return DeviceMemoryCapabilities(**values)


class CollectorDevice(Device):
    """Its figures also go to the recorder, as an allocator's do, which raises the alerts."""

    is_polled = True

    def __init__(self, collector: Any, interval: float) -> None:
        if not all(callable(getattr(collector, method, None)) for method in _METHODS):
            raise TypeError(f"collector must have the methods {', '.join(_METHODS)}")
        if not collector.is_available():
            raise RuntimeError(f"the collector {collector.name()!r} says that it is not available")
        self.capabilities = _capabilities_of(collector)
        self.index = 0
        self._collector = collector
        self._interval = interval
        self._busy = threading.Lock()
        self._reading: Reading | None = None
        self._due = 0.0
        self._pid = 0

    def open(self, *, is_stored: bool) -> list[str]:
        names = (f"custom{number}" for number in itertools.count())
        self.name = next(name for name in names if name not in _names_in_use)
        _names_in_use.add(self.name)
        self._pid, self._due = os.getpid(), 0.0
        _allocators.sources.append(self._publish)
        _background.watch_allocators()
        return super().open(is_stored=is_stored)

    def close(self) -> None:
        _names_in_use.discard(self.name)
        _allocators.sources.remove(self._publish)
        # An enclosing recorder would take the last figures for the present ones.
        _native.publish_allocator(*_allocators.Figures(_FRAMEWORK, self.name))

    def expect_sample(self) -> None:
        if self._reading:
            self._due = 0.0

    def read(self, sample: Sample, gpus: Gpus) -> Reading | None:
        return self._reading

    def _publish(self) -> Iterator[_allocators.Figures]:
        if os.getpid() != self._pid:
            return
        if time.monotonic() >= self._due and self._busy.acquire(timeout=BUSY_TIMEOUT_SECONDS):
            try:
                self._poll()
            finally:
                self._busy.release()
        now = self._reading or Reading(self.index)
        used = now.allocated if now.used is None else now.used
        known = (now.allocated, now.reserved, now.active, now.inactive, None, used, now.total)
        figures = (_allocators.UNKNOWN if value is None else value for value in known)
        yield _allocators.Figures(_FRAMEWORK, self.name, "", *figures)

    def _poll(self) -> None:
        try:
            self._reading, missing = self._ask()
        except Exception as error:
            failures = self.health.collector_consecutive_failures + 1
            pause = min(1 << min(failures - 1, MAX_RETRY_SECONDS.bit_length()), MAX_RETRY_SECONDS)
            cause = _oom.message_of(error) or type(error).__name__
            self.health = Health(UNHEALTHY, True, (), cause, failures, time.time() + pause)
            self._reading, self._due = None, time.monotonic() + pause
            return
        self.index = self._reading.device_id
        cause = f"the collector gave no {', '.join(missing)}"
        self.health = Health(DEGRADED, True, missing, cause) if missing else Health()
        self._due = time.monotonic() + DUE_SHARE * self._interval

    def _ask(self) -> tuple[Reading, tuple[str, ...]]:
        """The figures that it says it has, and the names of those among them that it left out."""
        if hasattr(self._collector, "sample_with_diagnostics"):
            result = self._collector.sample_with_diagnostics()
            if (sample := result.sample) is None:
                raise ValueError(result.core_error or "the collector gave no sample")
        else:
            sample = self._collector.sample()
        values = {
            field: getattr(sample, f"{field}_bytes")
            for field, name in _FIGURES.items()
            if getattr(self.capabilities, f"supports_{name}")
        }
        known = {field: int(value) for field, value in values.items() if value is not None}
        if negative := [field for field, value in known.items() if value < 0]:
            raise ValueError(f"the collector gave a negative {negative[0]}_bytes")
        missing = tuple(f"{_FIGURES[field]}_bytes" for field in values if field not in known)
        return Reading(operator.index(sample.device_id), **known), missing
