"""Converts the summary of `jobgauge report --json` to gpu-tracker's `ResourceUsage`."""

from collections.abc import Mapping
from typing import Any

from . import _results
from ._columns import BYTES_IN, GROUPS, SECONDS_IN, STATIC
from ._rows import Rows


def usage_of(summary: Mapping[str, Any], rows: Rows, own_threads: int) -> _results.ResourceUsage:
    """The rows give the peaks that the engine has no name for. `own_threads` are not the job's."""
    static: dict[str, Any] = dict(zip(STATIC, rows.static(), strict=True))
    units, highest = rows.units, rows.highest

    def figure(group: str, topic: str, name: str) -> float:
        return float(summary.get(group, summary).get(topic, {}).get(name) or 0)

    peaks = {group: figure(group, "memory", "peak_bytes") for group in GROUPS}
    shared = {group: highest[f"{group}_shared"] for group in GROUPS}
    shared["combined"] = figure("combined", "memory", "shared_peak_bytes")
    if figure("descendants", "cpu", "seconds") > 0:  # The engine has their spikes only in the sum.
        rest = peaks["combined"] - peaks["main"] - shared["combined"]
        peaks["descendants"] = max(peaks["descendants"], rest)

    def rss(group: str) -> _results.RSSValues:
        private = max(highest[f"{group}_private"], peaks[group] - shared[group])
        sizes = peaks[group], min(private, peaks[group]), min(shared[group], peaks[group])
        return _results.RSSValues(*(size / BYTES_IN[units.ram] for size in sizes))

    def percents(key: str, peak: float, mean: float) -> _results.ProcessingUnitPercentages:
        mean = mean if key == "gpu" else min(mean, 100.0 * static["system_core_count"])
        peak, count = max(peak, mean), rows.divisor(key)
        return _results.ProcessingUnitPercentages(peak, peak / count, mean, mean / count)

    seconds = summary.get("wall_seconds") or 0.0
    main, descendants, combined = (100 * figure(x, "cpu", "mean_cores") for x in GROUPS)
    busiest = 100.0 * min(figure("combined", "cpu", "peak_cores"), static["system_core_count"])
    host_mean = max(100 * figure("", "host", "cpu_seconds") / (seconds or 1), combined)
    gpus = [gpu for gpu in summary.get("gpus", ()) if gpu["device"] in rows.gpu_capacities]
    gpu_mean = round(sum((gpu["mean_util_percent"] or 0.0 for gpu in gpus), 0.0), 6)

    def threads(group: str) -> int:
        most = figure(group, "cpu", "peak_threads") - own_threads * (group != "descendants")
        return int(max(most, highest[f"{group}_n_threads"]))

    return _results.ResourceUsage(
        _results.MaxRAM(
            units.ram,
            static["ram_system_capacity"],
            max(highest["system_ram"], peaks["combined"]) / BYTES_IN[units.ram],
            *map(rss, GROUPS),
        ),
        _results.MaxGPURAM(
            units.gpu_ram,
            static["gpu_ram_system_capacity"],
            *(highest[f"{x}_gpu_ram"] / BYTES_IN[units.gpu_ram] for x in ("system", *GROUPS)),
        ),
        _results.CPUUtilization(
            static["system_core_count"],
            static["n_expected_cores"],
            percents("cpu_system", max(highest["cpu_system"], busiest), host_mean),
            percents("cpu_main", min(highest["cpu_main"], busiest), main),
            percents("cpu_descendants", min(highest["cpu_descendants"], busiest), descendants),
            percents("cpu_combined", busiest, combined),
            *map(threads, GROUPS),
        ),
        _results.GPUUtilization(
            static["system_gpu_count"],
            static["n_expected_gpus"],
            percents("gpu", highest["gpu"], gpu_mean),
        ),
        _results.ComputeTime(units.time, seconds / SECONDS_IN[units.time]),
    )
