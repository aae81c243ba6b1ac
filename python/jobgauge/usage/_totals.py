"""Puts the recorder's samples in gpu-tracker's terms: a row for each, and the peaks and means."""

import math
import os
from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from .._recorder import Sample
from . import _results
from ._layout import BYTES_IN, GROUPS, SECONDS_IN, STATIC, TIMEPOINT, Cell

_DEVICES = {"main": "main", "descendants": "descendants", "combined": "tree", "system": "host"}
_GPU_MEMORY = {
    "main": "gpu_main_memory",
    "descendants": "gpu_descendants_memory",
    "combined": "gpu_job_memory",
    "system": "memory",
}
# CPU clocks lag by a tick of up to 10 ms, which over a shorter span would swamp the rate.
_SHORTEST_SPAN_SECONDS = 0.08


class Units(NamedTuple):
    ram: str
    gpu_ram: str
    time: str


def _value(sample: Sample, device: str, name: str) -> float:
    return sample.get(device, name) or 0.0


class Totals:
    """Holds bytes and seconds, and converts them on the way out. Not thread-safe."""

    def __init__(self, units: Units, expected_cores: int | None, installed_gpus: int) -> None:
        self._units = units
        self._cores = os.cpu_count() or 1
        self._expected_cores = expected_cores
        self._installed_gpus = installed_gpus
        self._allocation: Mapping[str, Any] = {}
        self._first: Sample | None = None
        self._recent: deque[Sample] = deque()  # from the start of the span of the latest rates
        self._held: list[dict[str, float]] = []
        self._peaks: defaultdict[str, float] = defaultdict(float)
        self._gpu_capacities: dict[str, float] = {}
        self._gpu_percent_seconds = 0.0
        self._gpu_seconds = 0.0

    def add(
        self, sample: Sample, gpus: Sequence[str], allocation: Mapping[str, Any]
    ) -> list[list[Cell]]:
        """Returns the rows that are ready. The first waits for the rates of the second."""
        before = self._recent[-1] if self._recent else sample
        self._allocation = allocation
        self._first = self._first or sample
        self._recent.append(sample)
        while self._has_spare_sample():
            self._recent.popleft()

        levels = {**self._memory(sample), **self._gpu(sample, before, gpus)}
        for group in GROUPS:
            levels[f"{group}_n_threads"] = _value(sample, _DEVICES[group], "threads")
        rates = self._cpu_percents(self._recent[0], sample)
        self._raise_peaks(levels)
        self._count_spikes(sample, before, levels)
        # The rates of a run's first moments are as rough as its span is short.
        if sample.seconds - self._recent[0].seconds >= _SHORTEST_SPAN_SECONDS:
            self._raise_peaks(rates)

        self._held.append({**levels, "timestamp": sample.timestamp})
        if sample is self._first:
            return []
        ready, self._held = self._held, []
        return [self._row({**row, **rates}) for row in ready]

    def static(self) -> list[Cell]:
        gpus = len(self._gpu_capacities)
        return [
            *self._units,
            self._capacity() / BYTES_IN[self._units.ram],
            sum(self._gpu_capacities.values()) / BYTES_IN[self._units.gpu_ram],
            self._cores,
            self._divisor("cpu_combined"),
            max(self._installed_gpus, gpus),
            gpus,
        ]

    def usage(self) -> _results.ResourceUsage:
        static: dict[str, Any] = dict(zip(STATIC, self.static(), strict=True))
        last = self._recent[-1] if self._recent else Sample(0.0, 0.0, {})
        first = self._first or last
        means = self._cpu_percents(first, last)
        means["gpu"] = round(self._gpu_percent_seconds / (self._gpu_seconds or 1), 6)

        def size(key: str) -> float:
            unit = self._units.gpu_ram if key.endswith("gpu_ram") else self._units.ram
            return self._peaks[key] / BYTES_IN[unit]

        def rss(group: str) -> _results.RSSValues:
            return _results.RSSValues(*(size(f"{group}_{n}") for n in ("ram", "private", "shared")))

        def percents(key: str) -> _results.ProcessingUnitPercentages:
            mean, count = means[key], self._divisor(key)
            peak = max(self._peaks[key], mean)
            return _results.ProcessingUnitPercentages(peak, peak / count, mean, mean / count)

        return _results.ResourceUsage(
            _results.MaxRAM(
                self._units.ram,
                static["ram_system_capacity"],
                size("system_ram"),
                *map(rss, GROUPS),
            ),
            _results.MaxGPURAM(
                self._units.gpu_ram,
                static["gpu_ram_system_capacity"],
                *(size(f"{group}_gpu_ram") for group in ("system", *GROUPS)),
            ),
            _results.CPUUtilization(
                self._cores,
                static["n_expected_cores"],
                percents("cpu_system"),
                percents("cpu_main"),
                percents("cpu_descendants"),
                percents("cpu_combined"),
                *(int(self._peaks[f"{group}_n_threads"]) for group in GROUPS),
            ),
            _results.GPUUtilization(
                static["system_gpu_count"], static["n_expected_gpus"], percents("gpu")
            ),
            _results.ComputeTime(
                self._units.time, (last.seconds - first.seconds) / SECONDS_IN[self._units.time]
            ),
        )

    def _has_spare_sample(self) -> bool:
        recent = self._recent
        return len(recent) > 2 and recent[-1].seconds - recent[1].seconds >= _SHORTEST_SPAN_SECONDS

    def _installed_bytes(self) -> float:
        return _value(self._first, "host", "memory_total") if self._first else 0.0

    def _capacity(self) -> float:
        sizes = self._installed_bytes(), self._allocation.get("memory_bytes")
        return min(filter(None, sizes), default=0.0)

    def _divisor(self, key: str) -> int:
        if key == "gpu":
            return len(self._gpu_capacities) or 1
        if key == "cpu_system":
            return self._cores
        return self._expected_cores or math.ceil(self._allocation.get("cpus") or self._cores)

    def _memory(self, sample: Sample) -> dict[str, float]:
        shared = {
            group: _value(sample, _DEVICES[group], "memory_shared")
            for group in ("main", "combined")
        }
        shared["descendants"] = max(shared["combined"] - shared["main"], 0)
        levels = {}
        for group in GROUPS:
            total = levels[f"{group}_ram"] = _value(sample, _DEVICES[group], "memory")
            levels[f"{group}_shared"] = min(shared[group], total)
            levels[f"{group}_private"] = total - levels[f"{group}_shared"]
        system = "host"
        if self._capacity() < self._installed_bytes():
            # The recorder follows whichever limit is nearest, and that can be the machine's.
            is_ours = _value(sample, "allocation", "memory_limit") <= self._capacity()
            system = "allocation" if is_ours else "cgroup"
        levels["system_ram"] = max(_value(sample, system, "memory"), levels["combined_ram"])
        return levels

    def _count_spikes(self, sample: Sample, before: Sample, levels: Mapping[str, float]) -> None:
        """A high-water mark that rose tells of memory that no sample need have seen."""
        risen = {
            group: peak
            for group in GROUPS
            if (peak := _value(sample, _DEVICES[group], "memory_peak"))
            > _value(before, _DEVICES[group], "memory_peak")
        }
        if "combined" in risen:
            main = max(risen.get("main", 0), levels["main_ram"], _value(before, "main", "memory"))
            if _value(sample, "descendants", "cpu_time") > 0:
                risen["descendants"] = max(risen.get("descendants", 0), risen["combined"] - main)
            self._raise_peaks({"system_ram": risen["combined"]})
        for group, peak in risen.items():
            private = peak - levels[f"{group}_shared"]
            self._raise_peaks({f"{group}_ram": peak, f"{group}_private": private})

    def _gpu(self, sample: Sample, before: Sample, gpus: Sequence[str]) -> dict[str, float]:
        self._gpu_capacities = {
            gpu: sample.get(gpu, "memory_total") or self._gpu_capacities.get(gpu, 0.0)
            for gpu in gpus
        }
        levels = {f"{group}_gpu_ram": 0.0 for group in _GPU_MEMORY}
        for gpu in gpus:
            for group, name in _GPU_MEMORY.items():
                # Where the driver hides processes, the device's is the nearest figure there is.
                is_hidden = group == "combined" and sample.get(gpu, name) is None
                levels[f"{group}_gpu_ram"] += _value(sample, gpu, "memory" if is_hidden else name)
        known = [busy for gpu in gpus if (busy := sample.get(gpu, "gpu_job_util")) is not None]
        levels["gpu"] = round(100.0 * sum(known), 6)
        if known:
            self._gpu_percent_seconds += levels["gpu"] * (sample.seconds - before.seconds)
            self._gpu_seconds += sample.seconds - before.seconds
        return levels

    def _cpu_percents(self, start: Sample, end: Sample) -> dict[str, float]:
        span = end.seconds - start.seconds
        percents = {}
        for group, device in _DEVICES.items():
            used = max(_value(end, device, "cpu_time") - _value(start, device, "cpu_time"), 0)
            percents[f"cpu_{group}"] = 100.0 * min(used / span, self._cores) if span > 0 else 0.0
        # The machine's clock is the coarser of the two.
        percents["cpu_system"] = max(percents["cpu_system"], percents["cpu_combined"])
        return percents

    def _raise_peaks(self, figures: Mapping[str, float]) -> None:
        for key, value in figures.items():
            self._peaks[key] = max(self._peaks[key], value)

    def _row(self, figures: dict[str, float]) -> list[Cell]:
        for group in _DEVICES:
            figures[f"{group}_ram"] /= BYTES_IN[self._units.ram]
            figures[f"{group}_gpu_ram"] /= BYTES_IN[self._units.gpu_ram]
        for key in ("gpu", *(f"cpu_{group}" for group in _DEVICES)):
            figures[f"{key}_sum_utilization_percent"] = figures[key]
            figures[f"{key}_hardware_utilization_percent"] = figures[key] / self._divisor(key)
        return [kind(figures[column]) for column, kind in TIMEPOINT.items()]
