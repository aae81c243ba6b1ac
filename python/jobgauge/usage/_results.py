"""The result of a `Tracker`. Sizes and times are in the unit that stands beside them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass
class RSSValues:
    """Peaks of anonymous and shared memory, each page once. They need not coincide."""

    total_rss: float = 0.0
    private_rss: float = 0.0
    shared_rss: float = 0.0


@dataclass
class MaxRAM:
    """The system is the job's allocation where that is limited, and else the machine."""

    unit: str
    system_capacity: float
    system: float = 0.0
    main: RSSValues = field(default_factory=RSSValues)
    descendants: RSSValues = field(default_factory=RSSValues)
    combined: RSSValues = field(default_factory=RSSValues)


@dataclass
class MaxGPURAM:
    """Peaks over the tracked GPUs together. The system includes other jobs."""

    unit: str
    system_capacity: float
    system: float = 0.0
    main: float = 0.0
    descendants: float = 0.0
    combined: float = 0.0


@dataclass
class ProcessingUnitPercentages:
    """In a sum, 100 is one core or GPU; in a hardware percentage, all that were expected."""

    max_sum_percent: float = 0.0
    max_hardware_percent: float = 0.0
    mean_sum_percent: float = 0.0
    mean_hardware_percent: float = 0.0


@dataclass
class CPUUtilization:
    system_core_count: int
    n_expected_cores: int
    system: ProcessingUnitPercentages = field(default_factory=ProcessingUnitPercentages)
    main: ProcessingUnitPercentages = field(default_factory=ProcessingUnitPercentages)
    descendants: ProcessingUnitPercentages = field(default_factory=ProcessingUnitPercentages)
    combined: ProcessingUnitPercentages = field(default_factory=ProcessingUnitPercentages)
    main_n_threads: int = 0
    descendants_n_threads: int = 0
    combined_n_threads: int = 0


@dataclass
class GPUUtilization:
    system_gpu_count: int
    n_expected_gpus: int
    gpu_percentages: ProcessingUnitPercentages = field(default_factory=ProcessingUnitPercentages)


@dataclass
class ComputeTime:
    unit: str
    time: float = 0.0


@dataclass
class ResourceUsage:
    max_ram: MaxRAM
    max_gpu_ram: MaxGPURAM
    cpu_utilization: CPUUtilization
    gpu_utilization: GPUUtilization
    compute_time: ComputeTime


_WORDS = {"ram": "RAM", "rss": "RSS", "cpu": "CPU", "gpu": "GPU", "gpus": "GPUs", "n": "number of"}


def outline(tree: Mapping[str, Any], depth: int = 0) -> Iterator[str]:
    """The lines of the text form."""
    for key, value in tree.items():
        words = " ".join(_WORDS.get(word, word) for word in key.split("_"))
        label = f"{'   ' * depth}{words[0].upper()}{words[1:]}:"
        if isinstance(value, Mapping):
            yield label
            yield from outline(value, depth + 1)
        else:
            yield f"{label} {round(value, 3) if isinstance(value, float) else value}"
