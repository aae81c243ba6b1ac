"""Turns readings into events, and keeps the latest events and the counts of all."""

import time
from collections import deque
from collections.abc import Callable, Iterable
from typing import Any

from .._lifecycle import ForkSafe
from .._native import format_size
from ._devices import Device
from ._events import ALERT_TYPES, HEALTHY, UNHEALTHY, Health, Reading, TrackingEvent
from ._sessions import SessionSummary

_HOUR_SECONDS = 3600
_COUNTS = (
    "total_allocations",
    "total_deallocations",
    "total_allocation_bytes",
    "total_deallocation_bytes",
)


class History(ForkSafe):
    """Thread-safe. A session's recorder shares its `lock`."""

    def __init__(
        self,
        device: Device,
        identity: dict[str, Any],
        sizes: tuple[int, int],
        on_event: Callable[[TrackingEvent], None] = lambda event: None,
    ) -> None:
        """`sizes` bound `events` and `oom_events`. `on_event` gets each event, with `lock` held."""
        super().__init__()
        self.device = device
        self.session: SessionSummary | None = None
        self.events: deque[TrackingEvent] = deque(maxlen=sizes[0])
        self.oom_events: deque[TrackingEvent] = deque(maxlen=sizes[1])
        self.reading: Reading | None = None  # the latest that was valid
        self.health = Health()
        self.stats: dict[str, Any] = {"tracking_start_time": None, "last_memory_check": 0}
        self.identity = identity
        self._on_event = on_event
        self.watchers: list[Callable[[Reading], None]] = []  # are called with `lock` held
        self._health_keys = self.health.to_metadata()
        self._epoch = time.time() - time.monotonic()
        self._newest = 0.0
        self.clear()

    def now(self) -> float:
        """Seconds since 1970, on a clock that nobody can set during a session."""
        return self._epoch + time.monotonic()

    def clear(self) -> None:
        with self.lock:
            self.events.clear()
            self.dropped = 0
            self.stats.update(dict.fromkeys(("peak_memory", "peak_device_used", *_COUNTS), 0))
            self.stats["alert_count"] = 0

    def begin(
        self, session: SessionSummary, reading: Reading | None, at: float | None = None
    ) -> None:
        """What is in use already is where the session starts from, not an allocation."""
        with self.lock:
            self.clear()
            self.oom_events.clear()
            self.session, self.reading = session, reading
            self.health, self._health_keys = Health(), Health().to_metadata()
            self._epoch, self._newest = time.time() - time.monotonic(), 0.0
            self.stats["tracking_start_time"] = session.started_at_ns / 1e9
            if reading:
                self.stats["peak_memory"] = reading.allocated or 0
                self.stats["peak_device_used"] = reading.used or 0
            self.emit("start", "Tracking began.", at=at)

    def emit(
        self,
        kind: str,
        context: str | None,
        metadata: dict[str, Any] | None = None,
        *,
        at: float | None = None,
        change: int = 0,
        reading: Reading | None = None,
    ) -> TrackingEvent:
        with self.lock:
            is_known = self.health.collector_health_status != UNHEALTHY
            now = reading or (self.reading if is_known else None) or Reading(self.device.index)
            # A sample may arrive just after an event that it was taken just before.
            self._newest = max(self._newest, self.now() if at is None else at)
            event = TrackingEvent(
                self._newest,
                kind,
                now.allocated,
                now.reserved,
                None if now.allocated is None else change,
                now.device_id,
                self.session.session_id if self.session else None,
                context,
                **self.identity,
                metadata=self._health_keys | (metadata or {}),
                active_memory=now.active,
                inactive_memory=now.inactive,
                device_used=now.used,
                device_free=now.free,
                device_total=now.total,
                backend=self.device.capabilities.backend,
            )
            self.dropped += len(self.events) == self.events.maxlen
            self.stats["alert_count"] += kind in ALERT_TYPES
            self.events.append(event)
            self.oom_events.append(event)
            self._on_event(event)
            return event

    def observe(self, reading: Reading, at: float, probed: int = 0) -> None:
        with self.lock:
            before, self.reading = self.reading or reading, reading
            self.stats["last_memory_check"] = at
            self.stats["peak_device_used"] = max(self.stats["peak_device_used"], reading.used or 0)
            for watcher in self.watchers:
                watcher(reading)
            if reading.allocated is None:
                return
            change = 0 if before.allocated is None else reading.allocated - before.allocated
            # The recorder's peak is that of the whole session, so it counts only when it rises.
            high = max(reading.allocated, reading.peak or 0)
            high = high if high > (before.peak or 0) else max(reading.allocated, probed)
            if high > self.stats["peak_memory"]:
                # What a spike took was reserved and used too.
                reserved, used = (x and max(x, high) for x in (reading.reserved, reading.used))
                free = reading.free and max(reading.free + (reading.used or 0) - (used or 0), 0)
                at_peak = reading._replace(allocated=high, reserved=reserved, used=used, free=free)
                self.stats["peak_memory"] = high
                self.stats["peak_device_used"] = max(self.stats["peak_device_used"], used or 0)
                text = f"A new peak: {format_size(high)}."
                self.emit("peak", text, at=at, change=change, reading=at_peak)
            if change:
                kind, verb = ("allocation", "rose") if change > 0 else ("deallocation", "fell")
                self.stats[f"total_{kind}s"] += 1
                self.stats[f"total_{kind}_bytes"] += abs(change)
                self.emit(
                    kind, f"Memory {verb} by {format_size(abs(change))}.", at=at, change=change
                )

    def set_health(self, health: Health, at: float | None = None) -> None:
        with self.lock:
            before = self.health
            if health == before:
                return
            self.health, self._health_keys = health, health.to_metadata()
            cause, retry_at = health.collector_last_error, health.collector_next_retry_epoch_s
            details: dict[str, Any]
            if health.collector_health_status == HEALTHY:
                details = {
                    "collector_transition": "recovered",
                    "collector_recovered_from": before.collector_health_status,
                    "collector_previous_error": before.collector_last_error,
                    "collector_previous_failure_count": before.collector_consecutive_failures,
                }
                self.emit("collector_recovered", "Samples are complete again.", details, at=at)
            elif health.collector_health_status != before.collector_health_status:
                details = {
                    "collector_transition": "degraded",
                    "collector_degraded_from": before.collector_health_status,
                    "collector_degradation_reason": cause,
                }
                if retry_at:
                    details["collector_retry_delay_s"] = max(retry_at - time.time(), 0)
                self.emit("collector_degraded", f"Figures are missing: {cause}.", details, at=at)

    def snapshot(self) -> list[TrackingEvent]:
        with self.lock:
            return list(self.events)

    def statistics(self) -> dict[str, Any]:
        with self.lock:
            stats, events, session = dict(self.stats), list(self.events), self.session
            is_known = self.health.collector_health_status != UNHEALTHY
            now = (self.reading if is_known else None) or Reading(self.device.index)
        capabilities, hour_ago = self.device.capabilities, self.now() - _HOUR_SECONDS
        of_allocator = {
            f"average_{kind}_size": stats[f"total_{kind}_bytes"] / max(stats[f"total_{kind}s"], 1)
            for kind in ("allocation", "deallocation")
        }
        if session:
            end = session.ended_at_ns / 1e9 if session.ended_at_ns else self.now()
            seconds = stats["tracking_duration_seconds"] = end - session.started_at_ns / 1e9
            of_allocator.update(
                allocations_per_second=stats["total_allocations"] / max(seconds, 1),
                bytes_allocated_per_second=stats["total_allocation_bytes"] / max(seconds, 1),
            )
        stats.update(of_allocator)
        if not capabilities.supports_allocator_allocated:
            stats.update(dict.fromkeys(("peak_memory", *_COUNTS, *of_allocator)))
        return {
            **stats,
            "total_events": len(events),
            "events_last_hour": sum(event.timestamp > hour_ago for event in events),
            "history_window_limit_events": self.events.maxlen,
            "history_retained_events": len(events),
            "history_dropped_events": self.dropped,
            "current_memory_allocated": now.allocated,
            "current_memory_reserved": now.reserved,
            "current_device_used": now.used,
            "current_device_free": now.free,
            "device_total": now.total,
            "memory_utilization_percent": now.percent,
            "backend": capabilities.backend,
            "memory_capabilities": capabilities.to_metadata(),
            "session_id": session.session_id if session else None,
            "session_status": session.status if session else None,
            **self.health.to_metadata(),
        }


_TIMELINE: dict[str, tuple[str, Callable[..., Any]]] = {
    "allocated": ("memory_allocated", max),
    "reserved": ("memory_reserved", max),
    "device_used": ("device_used", max),
    "device_free": ("device_free", min),
    "device_total": ("device_total", max),
}


def timeline(events: Iterable[TrackingEvent], interval: float) -> dict[str, list[Any]]:
    """Each bucket has its fullest moment, so that no peak is lost to a coarse interval."""
    buckets: dict[int, list[TrackingEvent]] = {}
    first = 0.0
    for event in events:
        first = first or event.timestamp
        buckets.setdefault(int((event.timestamp - first) // interval), []).append(event)
    lists = {"timestamps": [first + number * interval for number in buckets]}
    for key, (field, pick) in _TIMELINE.items():
        columns = ([getattr(event, field) for event in bucket] for bucket in buckets.values())
        lists[key] = [
            pick((x for x in column if x is not None), default=None) for column in columns
        ]
    return lists
