"""Converts events to stormlog's telemetry records, version 4, and exports them as CSV or JSON."""

import json
import os
import re
from collections.abc import Iterable
from typing import Any, NamedTuple, TextIO

from .. import _checks
from .._secrets import masked
from ._events import DeviceMemoryCapabilities, TrackingEvent

FORMATS = ("csv", "json")
Record = dict[str, Any]


class Origin(NamedTuple):
    """What the records of a session have in common."""

    capabilities: DeviceMemoryCapabilities
    interval: float
    host: str
    pid: int

    def record(self, event: TrackingEvent) -> Record:
        capabilities, used, free = self.capabilities, event.device_used, event.device_free
        if (total := event.device_total) is not None:
            # A job can go beyond a limit that nobody enforces, but stormlog's loader refuses that.
            used, free = used and min(used, total), free and min(free, total)
        return {
            "schema_version": 4,
            "session_id": event.session_id or f"no-session-{self.pid}",
            "timestamp_ns": round(event.timestamp * 1e6) * 1000,
            "event_type": event.event_type,
            "collector": capabilities.telemetry_collector,
            "sampling_interval_ms": round(1000 * self.interval),
            "pid": self.pid,
            "host": self.host,
            "job_id": event.job_id,
            "rank": event.rank,
            "local_rank": event.local_rank,
            "world_size": event.world_size,
            "device_id": event.device_id,
            "allocator_allocated_bytes": event.memory_allocated,
            "allocator_reserved_bytes": event.memory_reserved,
            "allocator_active_bytes": event.active_memory,
            "allocator_inactive_bytes": event.inactive_memory,
            "allocator_change_bytes": event.memory_change,
            "device_used_bytes": used,
            "device_free_bytes": free,
            "device_total_bytes": total,
            "context": masked(event.context),
            "metadata": {
                **masked(event.metadata or {}),
                "backend": event.backend,
                "supports_device_total": capabilities.supports_device_total,
                "supports_device_free": capabilities.supports_device_free,
                "sampling_source": capabilities.sampling_source,
                "memory_capabilities": capabilities.to_metadata(),
            },
        }


def write_array(file: TextIO, items: Iterable[object]) -> None:
    """One item at a time, since memory may be short."""
    file.write("[")
    for place, item in enumerate(items):
        file.write(f"{',' if place else ''}\n{json.dumps(item, default=str)}")
    file.write("\n]\n")


def _cell(value: object) -> object:
    """Text stays text in a spreadsheet, by the same rules as in `jobgauge export`."""
    if isinstance(value, dict):
        return json.dumps(value, default=str)
    if not isinstance(value, str):
        return value
    text = re.sub(r"[\x00-\x1f\x7f]", lambda found: f"\\x{ord(found[0]):02x}", value)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def export(
    path: str | os.PathLike[str], form: str, events: Iterable[TrackingEvent], origin: Origin
) -> None:
    _checks.choice("format", form, FORMATS)
    records = map(origin.record, events)
    with open(
        os.fspath(path), "w", encoding="utf-8", errors="backslashreplace", newline=""
    ) as file:
        if form == "json":
            return write_array(file, records)
        import csv

        table = csv.writer(file)
        table.writerow(origin.record(TrackingEvent(0, "", None, None, None, 0)))
        table.writerows(map(_cell, record.values()) for record in records)
