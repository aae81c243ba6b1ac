"""The half of `MemoryTracker` that answers questions."""

import contextlib
import math
import os
from dataclasses import replace
from typing import Any

from .. import _checks
from . import _devices, _export, _sink
from ._collectors import DeviceMemoryCollector
from ._events import ALERT_TYPES, DeviceMemoryCapabilities, Reading, TrackingEvent
from ._flight import FlightRecorder, View
from ._history import History, timeline
from ._process import Locked
from ._sessions import COMPLETED, INCOMPLETE, RUNNING, SessionSummary
from ._tracking import Tracking, look_once


class Readout:
    session_source = SessionSummary.source
    is_tracking: bool
    sampling_interval: float
    collector: DeviceMemoryCollector | None
    _wanted: _devices.Device
    _history: History
    _flight: FlightRecorder | None
    _tracking: Tracking | None  # the latest, also once it has stopped
    _switch: Locked  # is held while a recorder starts or stops

    @property
    def backend(self) -> str:
        return self.collector_capabilities.backend

    @property
    def collector_capabilities(self) -> DeviceMemoryCapabilities:
        if isinstance(self._history.device, _devices.Undecided):
            self._look()
        return self._history.device.capabilities

    @property
    def device(self) -> Any:
        """A `torch.device` if the job has imported PyTorch, or else its name."""
        return None if self.collector else _devices.describe(self.backend, self._history.device)

    @property
    def total_memory(self) -> int:
        """0 if it is unknown."""
        reading = self._history.reading or self._look()
        return (reading.total if reading else None) or 0

    @property
    def gpu_info(self) -> dict[str, Any]:
        """Empty unless the device is a GPU."""
        total, device = self.total_memory, self._history.device
        if not isinstance(device, _devices.Gpu):
            return {}
        return {"device_id": device.index, "device_name": device.model, "total_memory": total}

    @property
    def last_oom_dump_path(self) -> str | None:
        return self._flight.last_path if self._flight else None

    def get_session_summary(self) -> SessionSummary | None:
        """Of the session that is running, or else of the latest."""
        session, tracking = self._history.session, self._tracking
        if session and tracking and tracking.has_gaps() and session.status in (RUNNING, COMPLETED):
            return replace(session, status=INCOMPLETE)
        return session

    def get_events(
        self, event_type: str | None = None, last_n: int | None = None, since: float | None = None
    ) -> list[TrackingEvent]:
        """Oldest first. `last_n` applies after the other two, and 0 is no filter."""
        if not isinstance(event_type, (str, type(None))):
            raise TypeError(f'event_type must be a text such as "peak" or None, not {event_type!r}')
        since = _checks.number("since", since or 0, "seconds since 1970", -math.inf, math.inf)
        events = [x for x in self._snapshot() if x.timestamp >= since]
        return _last([x for x in events if not event_type or x.event_type == event_type], last_n)

    def get_alerts(self, last_n: int | None = None) -> list[TrackingEvent]:
        """The `warning`, `critical` and `error` events."""
        return _last([x for x in self._snapshot() if x.event_type in ALERT_TYPES], last_n)

    def get_memory_timeline(self, interval: float = 1.0) -> dict[str, list[Any]]:
        """Parallel lists, with the fullest moment of each `interval` that has events."""
        return timeline(self._snapshot(), _checks.seconds("interval", interval))

    def get_statistics(self) -> dict[str, Any]:
        tracking = self._tracking
        if tracking and self.is_tracking:
            tracking.refresh_if_cheap()
        elif not self._history.reading:
            self._look()
        session = self.get_session_summary()
        return {
            **self._history.statistics(),
            "session_status": session.status if session else None,
            "oom_flight_recorder_enabled": self._flight is not None,
            "last_oom_dump_path": self.last_oom_dump_path,
            "devices": tracking.devices() if tracking else {},
            **(
                tracking.sink.counts
                if tracking and tracking.sink
                else dict.fromkeys(_sink.COUNTS, 0)
            ),
        }

    def export_events(self, filename: str | os.PathLike[str], format: str = "csv") -> None:
        """As `csv` or `json`, in the records that stormlog's loader reads."""
        _export.export(filename, format, self._snapshot(), self._origin())

    def clear_events(self) -> None:
        """Also zeroes peaks and counts. What a bundle would hold is kept."""
        self._history.clear()

    def _snapshot(self) -> list[TrackingEvent]:
        """With the samples that have queued up, as they do while a C call holds the GIL."""
        if self._tracking and self.is_tracking:
            self._tracking.recorder.pump()
        return self._history.snapshot()

    def _look(self) -> Reading | None:
        """Takes a sample now, also outside a session, and returns the reading."""
        tracking = self._tracking
        if tracking and not tracking.phases.is_over:
            tracking.refresh()
        else:
            with self._switch.lock, contextlib.suppress(RuntimeError):
                look_once(self._wanted, self._history)
        return self._history.reading

    def _origin(self) -> _export.Origin:
        if self._tracking:
            return self._tracking.origin._replace(pid=os.getpid())
        capabilities, host = self._history.device.capabilities, os.uname().nodename
        return _export.Origin(capabilities, self.sampling_interval, host, os.getpid())

    def _view(self) -> View:
        self._look()
        sample = self._tracking.recorder.latest if self._tracking else None
        return View(self.get_statistics(), self._origin(), sample)


def _last(events: list[TrackingEvent], count: int | None) -> list[TrackingEvent]:
    return events[-_checks.whole("last_n", count or 0, 0) :]
