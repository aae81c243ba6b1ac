"""`Tracker` and the classes of its result, as in `gpu_tracker.tracker`."""

import dataclasses
import enum
import os
import threading
from collections.abc import Collection
from typing import Any

from .. import _checks
from ._columns import BYTES_IN, SECONDS_IN, Path, check_table_path
from ._gpus import GpuChoice
from ._outputs import Backup, TrackingFile
from ._results import (
    ComputeTime,
    CPUUtilization,
    GPUUtilization,
    MaxGPURAM,
    MaxRAM,
    ProcessingUnitPercentages,
    ResourceUsage,
    RSSValues,
    outline,
)
from ._rows import Rows, Units
from ._session import Session

__all__ = [
    "CPUUtilization",
    "ComputeTime",
    "GPUUtilization",
    "MaxGPURAM",
    "MaxRAM",
    "ProcessingUnitPercentages",
    "RSSValues",
    "ResourceUsage",
    "Tracker",
]


# gpu-tracker's own minimum.
_MIN_SLEEP_SECONDS = 0.1


class Tracker:
    """Measures a process and its descendants, in a `with` block or from `start` to `stop`.

    Afterwards `resource_usage`, `to_json()` and `str()` give the result.
    """

    class State(enum.Enum):
        NEW = 0
        STARTED = 1
        STOPPED = 2

    def __init__(
        self,
        sleep_time: float = 1.0,
        ram_unit: str = "gigabytes",
        gpu_ram_unit: str = "gigabytes",
        time_unit: str = "hours",
        n_expected_cores: int | None = None,
        gpu_uuids: Collection[str] | None = None,
        disable_logs: bool = False,
        process_id: int | None = None,
        resource_usage_file: Path | None = None,
        n_join_attempts: int = 5,
        join_timeout: float = 10.0,
        gpu_brand: str | None = None,
        tracking_file: Path | None = None,
        overwrite: bool = False,
    ) -> None:
        """A sample is taken every `sleep_time` seconds, and is a row of `tracking_file`.

        `resource_usage_file` holds the totals until a clean stop: as JSON if its name ends in
        .json, and else pickled. `stop` waits `n_join_attempts` times `join_timeout` for the files.
        """
        longest = _checks.MAX_INTERVAL_SECONDS
        interval = _checks.seconds_between("sleep_time", sleep_time, _MIN_SLEEP_SECONDS, longest)
        units = Units(
            _checks.choice("ram_unit", ram_unit, BYTES_IN),
            _checks.choice("gpu_ram_unit", gpu_ram_unit, BYTES_IN),
            _checks.choice("time_unit", time_unit, SECONDS_IN),
        )
        if n_expected_cores is not None:
            n_expected_cores = _checks.whole("n_expected_cores", n_expected_cores, 1)
        self._pid = None if process_id is None else _checks.whole("process_id", process_id, 1)
        self.n_join_attempts = _checks.whole("n_join_attempts", n_join_attempts, 0)
        self.join_timeout = _checks.seconds_between("join_timeout", join_timeout, 0, float("inf"))
        table = backup_path = None
        if tracking_file is not None:
            table = TrackingFile(check_table_path("tracking_file", tracking_file), overwrite)
        if resource_usage_file is not None:
            backup_path = _checks.path("resource_usage_file", resource_usage_file)
        backup = Backup(backup_path)
        if table and table.path == backup.path:
            raise ValueError("tracking_file and resource_usage_file must be different files")
        gpus = GpuChoice(gpu_uuids, gpu_brand)
        rows = Rows(units, n_expected_cores, gpus.installed_count)
        self._session = Session(interval, gpus, rows, table, backup, disable_logs)
        self.resource_usage: ResourceUsage | None = None
        self.state = Tracker.State.NEW

    def __repr__(self) -> str:
        return f"State: {self.state.name}"

    def __str__(self) -> str:
        return "\n".join(outline(self.to_json()))

    def __getstate__(self) -> dict[str, Any]:
        self.to_json()  # Only a result can be carried elsewhere.
        return {name: value for name, value in vars(self).items() if name != "_session"}

    def __enter__(self) -> "Tracker":
        self.start()
        return self

    def __exit__(
        self, kind: object = None, error: BaseException | None = None, traceback: object = None
    ) -> None:
        if self.state is not Tracker.State.STARTED:
            how = "not started" if self.state is Tracker.State.NEW else "already stopped"
            raise RuntimeError(f"this tracker cannot stop: it has {how}")
        self.state = Tracker.State.STOPPED
        timeout = min(max(self.n_join_attempts, 1) * self.join_timeout, threading.TIMEOUT_MAX)
        self.resource_usage = self._session.stop(error, timeout)

    def start(self) -> None:
        if self.state is not Tracker.State.NEW:
            raise RuntimeError(
                f"this tracker cannot start: it has already {self.state.name.lower()}"
            )
        self._session.start(self._pid or os.getpid())
        self.state = Tracker.State.STARTED

    def stop(self) -> None:
        self.__exit__()

    def to_json(self) -> dict[str, dict[str, Any]]:
        if self.resource_usage is None:
            raise RuntimeError("there is no result yet: leave the with block, or call stop()")
        return dataclasses.asdict(self.resource_usage)
