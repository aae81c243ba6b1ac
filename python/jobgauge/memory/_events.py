"""A tracker's event, and the readings and health of the device that it describes."""

from dataclasses import dataclass
from typing import Any, NamedTuple

ALERT_TYPES = ("warning", "critical", "error")
HEALTHY, DEGRADED, UNHEALTHY = "healthy", "degraded", "unhealthy"


@dataclass
class TrackingEvent:
    """Sizes are bytes, and None where they are unknown. `timestamp` is seconds since 1970."""

    timestamp: float
    event_type: str
    memory_allocated: int | None
    memory_reserved: int | None
    memory_change: int | None
    device_id: int
    session_id: str | None = None
    context: str | None = None
    job_id: str | None = None
    rank: int = 0
    local_rank: int = 0
    world_size: int = 1
    metadata: dict[str, Any] | None = None
    active_memory: int | None = None
    inactive_memory: int | None = None
    device_used: int | None = None
    device_free: int | None = None
    device_total: int | None = None
    backend: str = "cuda"


@dataclass(frozen=True)
class DeviceMemoryCapabilities:
    """Which figures a source of samples has."""

    backend: str
    telemetry_collector: str
    sampling_source: str
    supports_allocator_allocated: bool = False
    supports_allocator_reserved: bool = False
    supports_allocator_active: bool = False
    supports_allocator_inactive: bool = False
    supports_device_used: bool = False
    supports_device_free: bool = False
    supports_device_total: bool = False
    supports_native_allocator_history: bool = False
    supports_fragmentation_analysis: bool = False
    supports_allocator_attribution: bool = False
    supports_bounded_profiling: bool = False

    def to_metadata(self) -> dict[str, Any]:
        return dict(vars(self))


class Reading(NamedTuple):
    """One device at one moment, in bytes."""

    device_id: int
    allocated: int | None = None
    reserved: int | None = None
    active: int | None = None
    inactive: int | None = None
    used: int | None = None
    free: int | None = None
    total: int | None = None
    peak: int | None = None  # of `allocated` since the recorder began, with what samples missed

    @property
    def percent(self) -> float | None:
        used = self.allocated if self.used is None else self.used
        return 100 * used / self.total if self.total and used is not None else None


class Health(NamedTuple):
    """How the source of samples is doing. Every event's metadata has these keys."""

    collector_health_status: str = HEALTHY
    telemetry_partial: bool = False
    collector_partial_fields: tuple[str, ...] = ()
    collector_last_error: str | None = None
    collector_consecutive_failures: int = 0
    collector_next_retry_epoch_s: float | None = None

    def to_metadata(self) -> dict[str, Any]:
        return self._asdict() | {"collector_partial_fields": list(self.collector_partial_fields)}
