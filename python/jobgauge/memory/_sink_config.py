"""The settings of a telemetry sink, as stormlog names them."""

from dataclasses import dataclass, replace
from pathlib import Path

from .. import _checks


@dataclass
class TelemetrySinkConfig:
    """Where a tracker streams its events. The limits of retention count for each rank."""

    root_dir: Path
    flush_every_events: int = 50
    flush_every_seconds: float = 2.0
    rollover_max_bytes: int = 64 * 2**20
    rollover_max_events: int = 10000
    retention_max_files: int = 8
    retention_max_total_bytes: int = 512 * 2**20
    write_rollups: bool = True
    rollup_window_seconds: int = 60
    max_buffer_bytes: int | None = None  # With this, a failed write is tried again.
    failure_backoff_seconds: float = 1.0
    failure_backoff_max_seconds: float = 60.0

    def __post_init__(self) -> None:
        _checks.folder("root_dir", self.root_dir)
        self.root_dir = Path(self.root_dir)
        for name, value in vars(self).items():
            if name.endswith("_seconds"):
                _checks.seconds(name, value)
            elif name.endswith(("_events", "_files", "_bytes")) and not (
                name == "max_buffer_bytes" and value is None
            ):
                setattr(self, name, _checks.whole(name, value, 1))
        for larger, smaller in (
            ("retention_max_total_bytes", "rollover_max_bytes"),
            ("failure_backoff_max_seconds", "failure_backoff_seconds"),
        ):
            if getattr(self, larger) < getattr(self, smaller):
                raise ValueError(f"{larger} must be {smaller} ({getattr(self, smaller)}) or more")


def checked_copy(config: object) -> TelemetrySinkConfig:
    """Takes stormlog's own class too."""
    if not hasattr(config, "root_dir"):
        raise TypeError(f"telemetry_sink_config must be a TelemetrySinkConfig, not {config!r}")
    names = TelemetrySinkConfig.__dataclass_fields__
    copy = TelemetrySinkConfig(**{x: getattr(config, x) for x in names if hasattr(config, x)})
    return replace(copy, root_dir=Path(_checks.folder("root_dir", copy.root_dir)))
