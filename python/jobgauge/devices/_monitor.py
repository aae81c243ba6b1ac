"""`SMPMemoryMonitor`: checks the memory of this process's devices, and keeps a history."""

from collections.abc import Mapping
from typing import Any

from .. import _checks, _optional
from .._gpus import given_or_all
from .._recorder import Recorder
from ._periodic import PeriodicTask
from ._sources import Sources
from ._stats import Usage, now, scaled

MAX_ENTRIES = 1000
STATUSES = {"Low": "OK", "Moderate": "OK", "High": "WARNING", "Critical": "WARNING"}

Entry = dict[str, Any]


def _shown(value: object, unit: str = "") -> str:
    return "unknown" if value is None else f"{value}{unit}"


def _use(entry: Entry) -> str:
    return f"{_shown(entry['memory_used_gb'], ' GB')} ({_shown(entry['utilization_pct'], '%')})"


class SMPMemoryMonitor:
    def __init__(self, check_interval: float = 60, quiet: bool = False) -> None:
        _checks.seconds("check_interval", check_interval)
        self.check_interval = check_interval
        self.quiet = quiet
        self.history: list[Entry] = []
        self._sources = Sources()
        self._recorder = Recorder()  # inert until monitoring starts
        self._task = PeriodicTask(self._begin, self._tick, self._end)

    @property
    def running(self) -> bool:
        return self._task.is_running

    def analyze_device(self, device_stats: Mapping[str, Any] | None, dev: object) -> Entry:
        usage = Usage(device_stats)
        return {
            "timestamp": now(),
            "device_id": str(dev),
            "memory_used_gb": scaled(usage.used, 1e-9, 2),
            "memory_limit_gb": scaled(usage.limit, 1e-9, 2),
            "utilization_pct": usage.percent,
            "peak_usage_gb": scaled(usage.peak, 1e-9, 2),
            "peak_utilization_pct": usage.peak_percent,
            "num_allocations": None if usage.count is None else int(usage.count),
            "status": STATUSES.get(usage.pressure(), "UNKNOWN"),
        }

    def check_all_devices(self) -> list[Entry]:
        """Takes a reading of each, adds it to the history, and prints any warnings."""
        return self._check(may_start_jax=True)

    def start_monitoring(self) -> None:
        if self._task.start(lambda: self.check_interval):
            print(f"Started monitoring memory every {self.check_interval} seconds")

    def stop_monitoring(self) -> None:
        if self._task.stop():
            print("Stopped monitoring memory")

    def get_summary(self, format: str = "auto") -> Any:
        """The history, newest first: a "list", a DataFrame for "pandas", or either for "auto"."""
        _checks.choice("format", format, ("auto", "list", "pandas"))
        entries = self.get_device_history()[::-1]
        if format == "list" or (format == "auto" and not _optional.find("pandas")):
            return entries
        return _optional.require("pandas", 'format="pandas"').DataFrame(entries)

    def get_device_history(self, device_id: object = None) -> list[Entry]:
        """Copies, oldest first."""
        return [
            dict(entry)
            for entry in list(self.history)
            if device_id is None or entry["device_id"] == str(device_id)
        ]

    def print_current_status(self) -> None:
        self._print(self.check_all_devices())

    def print_history_summary(self, n_entries: int = 5) -> None:
        entries = self.get_summary("list")[: _checks.whole("n_entries", n_entries, 0)]
        print(f"Last {len(entries)} memory readings:" if self.history else "No history available")
        for entry in entries:
            time = f"{entry['timestamp']:%Y-%m-%d %H:%M:%S}"
            print(f"  {time}  {entry['device_id']}  {_use(entry)}  {entry['status']}")

    def _check(self, may_start_jax: bool) -> list[Entry]:
        readings = self._sources.read(self._recorder, may_start_jax=may_start_jax)
        entries = [self.analyze_device(stats, device) for device, stats in readings]
        self.history.extend([dict(entry) for entry in entries])
        del self.history[:-MAX_ENTRIES]
        for entry in entries:
            if entry["status"] == "WARNING":
                print(f"WARNING: {entry['device_id']} is short of memory: {_use(entry)} in use")
        return entries

    def _print(self, entries: list[Entry]) -> None:
        for entry in entries:
            shown = {key: _shown(value) for key, value in entry.items()}
            print(
                f"Device: {entry['device_id']}\n"
                f"  Status: {entry['status']}\n"
                f"  Memory used: {shown['memory_used_gb']} GB / {shown['memory_limit_gb']} GB\n"
                f"  Utilization: {_shown(entry['utilization_pct'], '%')}\n"
                f"  Peak usage: {shown['peak_usage_gb']} GB"
                f" ({_shown(entry['peak_utilization_pct'], '%')})\n"
                f"  Allocations: {shown['num_allocations']}"
            )

    def _begin(self) -> None:
        """The recorder sees the peaks between our checks."""
        self._recorder = Recorder(["--no-file", *given_or_all()])
        self._recorder.start()

    def _tick(self) -> None:
        entries = self._check(may_start_jax=False)
        if not self.quiet:
            self._print(entries)

    def _end(self) -> None:
        self._recorder.stop()
