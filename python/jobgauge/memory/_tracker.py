"""`MemoryTracker`: stormlog's tracker, with its events, alerts, phases and OOM bundles."""

import contextlib
import math
import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from .. import _background, _checks, _unwinding
from .._lifecycle import ForkSafe
from . import _at_exit, _devices, _export, _oom_kill, _sink
from ._bundles import Bundles
from ._collectors import CollectorDevice, DeviceMemoryCollector
from ._events import ALERT_TYPES, DeviceMemoryCapabilities, Reading, TrackingEvent
from ._flight_recorder import FlightRecorder, TrackerState
from ._history import History, timeline
from ._phases import PhaseBlock, PhaseHandle
from ._sessions import COMPLETED, INCOMPLETE, RUNNING, SessionSummary, find_identity, new_session
from ._sink_config import TelemetrySinkConfig, checked_copy
from ._thresholds import Thresholds
from ._tracking import UNSTORED, Tracking, sample_once


class MemoryTracker:
    """Follows the memory of one GPU, or of the host, for this process and its descendants.

    With `device=None` that is the job's GPU if it has one. Sizes are bytes.
    """

    session_source = SessionSummary.source
    is_tracking: bool
    sampling_interval: float
    collector: DeviceMemoryCollector | None

    def __init__(
        self,
        device: object = None,
        sampling_interval: float = 0.1,
        max_events: int = 10000,
        enable_alerts: bool = True,
        enable_oom_flight_recorder: bool = False,
        oom_dump_dir: str | os.PathLike[str] = "oom_dumps",
        oom_buffer_size: int | None = None,
        oom_max_dumps: int = 5,
        oom_max_total_mb: float = 256,
        job_id: str | None = None,
        rank: int | None = None,
        local_rank: int | None = None,
        world_size: int | None = None,
        enable_native_cuda_history: bool = False,
        native_history_max_entries: int = 100000,
        telemetry_sink_config: TelemetrySinkConfig | None = None,
        collector: DeviceMemoryCollector | None = None,
    ) -> None:
        self.sampling_interval = _checks.seconds("sampling_interval", sampling_interval)
        self.max_events = _checks.whole("max_events", max_events, 1)
        self.enable_alerts = enable_alerts
        self.enable_native_cuda_history = enable_native_cuda_history
        entries = _checks.whole("native_history_max_entries", native_history_max_entries, 1)
        self.native_history_max_entries = entries
        size = _checks.whole("oom_buffer_size", oom_buffer_size or 0)
        self.oom_buffer_size = size if size > 0 else self.max_events
        self.distributed_identity = find_identity(
            job_id, rank=rank, local_rank=local_rank, world_size=world_size
        )
        bundles = Bundles(
            _checks.folder("oom_dump_dir", oom_dump_dir),
            _checks.whole("oom_max_dumps", oom_max_dumps),
            _checks.number("oom_max_total_mb", oom_max_total_mb, "a number", -math.inf, math.inf),
        )
        self._sink = None if telemetry_sink_config is None else checked_copy(telemetry_sink_config)
        if collector is not None and device is not None:
            raise ValueError("give either device or collector, not both")
        self.collector = collector
        self._requested = (
            _devices.choose(device)
            if collector is None
            else CollectorDevice(collector, sampling_interval)
        )
        capabilities = self._requested.capabilities
        if enable_native_cuda_history and not capabilities.supports_native_allocator_history:
            raise ValueError(
                f"enable_native_cuda_history needs a CUDA device, not {capabilities.backend!r}"
            )
        self.is_tracking = False
        self.thresholds = Thresholds(self._apply_threshold)
        self.alert_callbacks: list[Callable[[TrackingEvent], object]] = []
        sizes = self.max_events, self.oom_buffer_size if enable_oom_flight_recorder else 0
        self._history = History(self._requested, self.distributed_identity, sizes, self._deliver)
        self.events, self.stats = self._history.events, self._history.stats
        entries = entries if enable_native_cuda_history else 0
        flight = FlightRecorder(bundles, self._history, self._view, entries)
        self._flight = flight if enable_oom_flight_recorder else None
        self._tracking: Tracking | None = None  # the latest, also once it has stopped
        self._start_stop = ForkSafe()  # is held while a recorder starts or stops

    def start_tracking(self) -> None:
        """Begins a new session, with no events and no counts, unless one is running."""
        with self._start_stop.lock:
            if self.is_tracking:
                return
            session = new_session(self.distributed_identity)
            interval = _checks.seconds("sampling_interval", self.sampling_interval)
            tracking = Tracking(
                self._history,
                self._requested,
                session,
                interval,
                self._critical,
                self._write_provisional,
            )
            storage = list(UNSTORED)
            if flight := self._flight:
                flight.last_path = None
                flight.prepare()
                storage = _oom_kill.epilogue(
                    flight.bundles, session, interval, self.oom_buffer_size
                )
            before, self._tracking = self._tracking, tracking
            try:
                tracking.start([*storage, *self.thresholds.options()], self._sink)
            except BaseException:
                self._tracking = before
                raise
            self.is_tracking = True
            _at_exit.stop_at_exit(self._stop)

    def stop_tracking(self) -> None:
        """Returns once the sink is written and the callbacks have run."""
        self._stop(None)

    def __enter__(self) -> "MemoryTracker":
        self.start_tracking()
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._stop(error)

    def add_alert_callback(self, callback: Callable[[TrackingEvent], object]) -> None:
        """It gets each alert in turn, on a thread of ours. What it raises is logged."""
        if not callable(callback):
            raise TypeError(f"callback must be a function that takes an event, not {callback!r}")
        self.alert_callbacks.append(callback)

    def remove_alert_callback(self, callback: Callable[[TrackingEvent], object]) -> None:
        if callback in self.alert_callbacks:
            self.alert_callbacks.remove(callback)

    def set_threshold(self, threshold_name: str, value: float) -> None:
        """`thresholds` has the names. `math.inf` switches an alert off."""
        self.thresholds[threshold_name] = value

    def enter_phase(self, name: str, *, metadata: Mapping[str, Any] | None = None) -> PhaseHandle:
        handle = self._enter_phase(name, metadata)
        handle.is_explicit = True
        return handle

    def _enter_phase(self, name: str, metadata: Mapping[str, Any] | None) -> PhaseHandle:
        if not self._tracking or not self.is_tracking:
            raise RuntimeError("a phase needs a tracker that is running: call start_tracking()")
        return self._tracking.phases.enter(name, metadata)

    def phase(self, name: str, *, metadata: Mapping[str, Any] | None = None) -> PhaseBlock:
        """For a `with`, or as a decorator."""
        return PhaseBlock(lambda: self._enter_phase(name, metadata))

    def handle_exception(
        self,
        exc: BaseException,
        context: str | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> str | None:
        """The path of a new bundle, if memory ran out and the flight recorder could write one."""
        if not isinstance(exc, BaseException):
            raise TypeError(f"exc must be an exception, not {exc!r}")
        _checks.mapping(metadata)
        try:
            return self._flight.dump(exc, context, metadata) if self._flight else None
        except MemoryError:
            return None

    @contextlib.contextmanager
    def capture_oom(
        self, context: str = "runtime", metadata: Mapping[str, Any] | None = None
    ) -> Iterator[None]:
        """Gives an exception to `handle_exception`, and raises it again."""
        _checks.mapping(metadata)
        with self._flight.capture(context, metadata) if self._flight else contextlib.nullcontext():
            yield

    @property
    def backend(self) -> str:
        return self.collector_capabilities.backend

    @property
    def collector_capabilities(self) -> DeviceMemoryCapabilities:
        if isinstance(self._history.device, _devices.AutoDevice):
            self._sample_now()
        return self._history.device.capabilities

    @property
    def device(self) -> Any:
        """A `torch.device` if the job has imported PyTorch, or else its name."""
        return None if self.collector else _devices.describe(self.backend, self._history.device)

    @property
    def total_memory(self) -> int:
        """0 if it is unknown."""
        reading = self._history.reading or self._sample_now()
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
            raise TypeError(f'event_type must be a str such as "peak" or None, not {event_type!r}')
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
            self._sample_now()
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

    def _stop(self, error: BaseException | None) -> None:
        with self._start_stop.lock:
            tracking, flight = self._tracking, self._flight
            if not tracking or not self.is_tracking:
                return
            if error is not None and flight:
                with contextlib.suppress(Exception):  # The job's exception is the one to raise.
                    flight.dump_once(error)
            self.is_tracking = False
            _at_exit.forget(self._stop)
            tracking.stop_recorder(error)
            if flight and tracking.session.pid == os.getpid():
                flight.dump_kill(tracking.recorder)
                flight.discard_provisional()
            tracking.finish(has_failed=error is not None and not _unwinding.is_success(error))
        _background.drain()

    def _deliver(self, event: TrackingEvent) -> None:
        if self._tracking and self._tracking.sink:
            self._tracking.sink.add(event)
        for callback in self.alert_callbacks[:] if event.event_type in ALERT_TYPES else ():
            _background.run_callback(callback, event)

    def _critical(self) -> float | None:
        return self.thresholds["memory_critical_percent"] if self.enable_alerts else None

    def _apply_threshold(self, alert: str, value: str) -> None:
        if self._tracking and self.is_tracking:
            self._tracking.recorder.set_threshold(alert, value)

    def _write_provisional(self) -> None:
        if self._flight and self._tracking and not self._tracking.phases.is_over:
            self._flight.write_provisional()

    def _snapshot(self) -> list[TrackingEvent]:
        """With the samples that have queued up, as they do while a C call holds the GIL."""
        if self._tracking and self.is_tracking:
            self._tracking.recorder.read_messages()
        return self._history.snapshot()

    def _sample_now(self) -> Reading | None:
        """Takes a sample now, also outside a session, and returns the reading."""
        tracking = self._tracking
        if tracking and not tracking.phases.is_over:
            tracking.refresh()
        else:
            with self._start_stop.lock, contextlib.suppress(RuntimeError):
                sample_once(self._requested, self._history)
        return self._history.reading

    def _origin(self) -> _export.Origin:
        if self._tracking:
            return self._tracking.origin._replace(pid=os.getpid())
        capabilities, host = self._history.device.capabilities, os.uname().nodename
        return _export.Origin(capabilities, self.sampling_interval, host, os.getpid())

    def _view(self) -> TrackerState:
        self._sample_now()
        sample = self._tracking.recorder.latest if self._tracking else None
        return TrackerState(self.get_statistics(), self._origin(), sample)


def _last(events: list[TrackingEvent], count: int | None) -> list[TrackingEvent]:
    return events[-_checks.whole("last_n", count or 0, 0) :]
