"""Converts the recorder's samples to the rows of a tracking file."""

import math
import os
from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from .._recorder import Sample
from ._columns import BYTES_IN, GROUPS, TIMEPOINT, Cell

# For each group of columns, its device and its name for memory on a GPU.
_SOURCES = {
    "main": ("main", "gpu_main_memory"),
    "descendants": ("descendants", "gpu_descendants_memory"),
    "combined": ("tree", "gpu_job_memory"),
    "system": ("host", "memory"),
}
# CPU clocks lag by a tick of up to 10 ms, which over a shorter span would swamp the rate.
_MIN_SPAN_SECONDS = 0.08


class Units(NamedTuple):
    ram: str
    gpu_ram: str
    time: str


def _value(sample: Sample, device: str, name: str) -> float:
    return sample.get(device, name) or 0.0


class Rows:
    """Not thread-safe."""

    def __init__(self, units: Units, expected_cores: int | None, installed_gpus: int) -> None:
        self.units = units
        self.gpu_capacities: dict[str, float] = {}
        # In bytes and percent, for the figures that only gpu-tracker has, such as sums over GPUs.
        self.highest: defaultdict[str, float] = defaultdict(float)
        self._cores = os.cpu_count() or 1
        self._expected_cores = expected_cores
        self._installed_gpus = installed_gpus
        self._installed_bytes = 0.0
        self._allocation: Mapping[str, Any] = {}
        self._recent: deque[Sample] = deque()  # from the start of the span of the latest rates
        self._held: list[dict[str, float]] = []

    def add(
        self, sample: Sample, gpus: Sequence[str], allocation: Mapping[str, Any]
    ) -> list[list[Cell]]:
        """Returns the rows that are ready. The first waits for the rates of the second."""
        self._allocation = allocation
        self._installed_bytes = self._installed_bytes or _value(sample, "host", "memory_total")
        known = self.gpu_capacities
        self.gpu_capacities = {x: sample.get(x, "memory_total") or known.get(x, 0.0) for x in gpus}
        recent = self._recent
        recent.append(sample)
        while len(recent) > 2 and sample.seconds - recent[1].seconds >= _MIN_SPAN_SECONDS:
            recent.popleft()
        levels, rates = self._levels(sample, gpus), self._cpu_percents(recent[0], sample)
        is_too_short = sample.seconds - recent[0].seconds < _MIN_SPAN_SECONDS
        for key, value in (levels if is_too_short else levels | rates).items():
            self.highest[key] = max(self.highest[key], value)
        self._held.append({**levels, "timestamp": sample.timestamp})
        if len(recent) == 1:
            return []
        ready, self._held = self._held, []
        return [self._row(row | rates) for row in ready]

    def static(self) -> list[Cell]:
        gpus = len(self.gpu_capacities)
        return [
            *self.units,
            self._capacity() / BYTES_IN[self.units.ram],
            sum(self.gpu_capacities.values()) / BYTES_IN[self.units.gpu_ram],
            self._cores,
            self.divisor("cpu_combined"),
            max(self._installed_gpus, gpus),
            gpus,
        ]

    def divisor(self, key: str) -> int:
        """Turns a sum of percentages into a percentage of the hardware."""
        if key == "gpu":
            return len(self.gpu_capacities) or 1
        if key == "cpu_system":
            return self._cores
        return self._expected_cores or math.ceil(self._allocation.get("cpus") or self._cores)

    def _capacity(self) -> float:
        sizes = self._installed_bytes, self._allocation.get("memory_bytes")
        return min(filter(None, sizes), default=0.0)

    def _levels(self, sample: Sample, gpus: Sequence[str]) -> dict[str, float]:
        levels = {"gpu": round(100.0 * sum(_value(sample, x, "gpu_job_util") for x in gpus), 6)}
        for group, (device, on_gpu) in _SOURCES.items():
            levels[f"{group}_ram"] = _value(sample, device, "memory")
            levels[f"{group}_shared"] = _value(sample, device, "memory_shared")
            levels[f"{group}_n_threads"] = _value(sample, device, "threads")
            # Where the driver hides processes, the device's is the nearest figure there is.
            hidden = [x for x in gpus if group == "combined" and sample.get(x, on_gpu) is None]
            levels[f"{group}_gpu_ram"] = sum(
                _value(sample, x, "memory" if x in hidden else on_gpu) for x in gpus
            )
        levels["descendants_shared"] = levels["combined_shared"] - levels["main_shared"]
        for group in GROUPS:
            total = levels[f"{group}_ram"]
            shared = levels[f"{group}_shared"] = min(max(levels[f"{group}_shared"], 0), total)
            levels[f"{group}_private"] = total - shared
        if self._capacity() < self._installed_bytes:
            # The recorder follows whichever limit is nearest, and that can be the machine's.
            is_ours = _value(sample, "allocation", "memory_limit") <= self._capacity()
            levels["system_ram"] = _value(sample, "allocation" if is_ours else "cgroup", "memory")
        levels["system_ram"] = max(levels["system_ram"], levels["combined_ram"])
        return levels

    def _cpu_percents(self, start: Sample, end: Sample) -> dict[str, float]:
        span = end.seconds - start.seconds
        percents = {}
        for group, (device, _) in _SOURCES.items():
            used = max(_value(end, device, "cpu_time") - _value(start, device, "cpu_time"), 0)
            percents[f"cpu_{group}"] = 100.0 * min(used / span, self._cores) if span > 0 else 0.0
        # The machine's clock is the coarser of the two.
        percents["cpu_system"] = max(percents["cpu_system"], percents["cpu_combined"])
        return percents

    def _row(self, figures: dict[str, float]) -> list[Cell]:
        for group in _SOURCES:
            figures[f"{group}_ram"] /= BYTES_IN[self.units.ram]
            figures[f"{group}_gpu_ram"] /= BYTES_IN[self.units.gpu_ram]
        for key in ("gpu", *(f"cpu_{group}" for group in _SOURCES)):
            figures[f"{key}_sum_utilization_percent"] = figures[key]
            figures[f"{key}_hardware_utilization_percent"] = figures[key] / self.divisor(key)
        return [kind(figures[column]) for column, kind in TIMEPOINT.items()]
