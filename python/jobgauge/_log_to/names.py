"""What each tracker calls a figure, and in which unit it takes bytes."""

from collections.abc import Iterator, Mapping

from .job import Row

_COLUMNS = ("mlflow", "wandb", "tensorboard")
_MEGABYTES = (10**6, 2**20, 2**20)
# `#` stands for a GPU's number. Where a tracker has a name of its own for the host, this is it.
_TABLE = """
memory_bytes           system_memory_usage_megabytes   memory.usedMB            memory_mib
memory_limit_bytes     system_memory_limit_megabytes   memory.limitMB           memory_limit_mib
memory_percent         system_memory_usage_percentage  memory_percent           memory_percent
cores                  cpu_cores                       cpu.cores                cpu_cores
cpu_percent            cpu_utilization_percentage      cpu                      cpu_percent
disk_read_bytes        disk_read_megabytes             disk.in                  disk_read_mib
disk_written_bytes     disk_write_megabytes            disk.out                 disk_written_mib
io_read_bytes          io_read_megabytes               io.in                    io_read_mib
io_written_bytes       io_write_megabytes              io.out                   io_written_mib
gpu_percent            gpu_#_utilization_percentage    gpu.#.gpu                gpu#_percent
gpu_memory_bytes       gpu_#_memory_usage_megabytes    gpu.#.memoryAllocatedMB  gpu#_memory_mib
gpu_memory_percent     gpu_#_memory_usage_percentage   gpu.#.memoryAllocated    gpu#_memory_percent
gpu_watts              gpu_#_power_usage_watts         gpu.#.powerWatts         gpu#_watts
gpu_power_percent      gpu_#_power_usage_percentage    gpu.#.powerPercent       gpu#_power_percent
peak_memory_bytes      peak_memory_megabytes           peak_memory_mib          peak_memory_mib
mean_cores             mean_cpu_cores                  mean_cpu_cores           mean_cpu_cores
peak_cores             peak_cpu_cores                  peak_cpu_cores           peak_cpu_cores
peak_gpu_memory_bytes  peak_gpu_memory_megabytes       peak_gpu_memory_mib      peak_gpu_memory_mib
mean_gpu_percent       mean_gpu_utilization_percentage mean_gpu_percent         mean_gpu_percent
"""
NAMES = {figure: names for figure, *names in map(str.split, _TABLE.strip().splitlines())}


def of_figures(tracker: str, figures: Mapping[str, float | None]) -> Iterator[tuple[str, float]]:
    """Leaves out those that are unknown."""
    column = _COLUMNS.index(tracker)
    for figure, value in figures.items():
        if value is not None:
            unit = _MEGABYTES[column] if figure.endswith("_bytes") else 1
            yield NAMES[figure][column], value / unit


def of_row(tracker: str, row: Row) -> Iterator[tuple[str, float]]:
    for device, figures in row.devices.items():
        for name, value in of_figures(tracker, figures):
            yield name.replace("#", device.removeprefix("gpu")), value


def prefix(rank: int | None) -> str:
    """Ranks may share a run. The first has the plain name, so that its charts match other runs'."""
    return f"jobgauge-rank{rank}" if rank else "jobgauge"
