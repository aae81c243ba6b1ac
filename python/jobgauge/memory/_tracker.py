"""`MemoryTracker`: its arguments, and what starts, stops and steers it."""

import contextlib
import math
import os
from collections.abc import Callable, Iterator, Mapping
from types import TracebackType
from typing import Any

from .. import _agent, _checks, _unwinding
from . import _devices, _killed, _process
from ._bundles import Bundles
from ._collectors import Custom, DeviceMemoryCollector
from ._events import ALERT_TYPES, TrackingEvent
from ._flight import FlightRecorder
from ._history import History
from ._phases import PhaseBlock, PhaseHandle
from ._readout import Readout
from ._sessions import find_identity, new_session
from ._sink_config import TelemetrySinkConfig, checked_copy
from ._thresholds import Thresholds
from ._tracking import UNSTORED, Tracking


class MemoryTracker(Readout):
    """Follows the memory of one GPU, or of the host, for this process and its descendants.

    With `device=None` that is the job's GPU if it has one. Sizes are bytes.
    """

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
        self._wanted = (
            _devices.choose(device) if collector is None else Custom(collector, sampling_interval)
        )
        capabilities = self._wanted.capabilities
        if enable_native_cuda_history and not capabilities.supports_native_allocator_history:
            raise ValueError(
                f"enable_native_cuda_history needs a CUDA device, not {capabilities.backend!r}"
            )
        self.is_tracking = False
        self.thresholds = Thresholds(self._apply_threshold)
        self.alert_callbacks: list[Callable[[TrackingEvent], object]] = []
        sizes = self.max_events, self.oom_buffer_size if enable_oom_flight_recorder else 0
        self._history = History(self._wanted, self.distributed_identity, sizes, self._deliver)
        self.events, self.stats = self._history.events, self._history.stats
        entries = entries if enable_native_cuda_history else 0
        flight = FlightRecorder(bundles, self._history, self._view, entries)
        self._flight = flight if enable_oom_flight_recorder else None
        self._tracking = None
        self._switch = _process.Locked()

    def start_tracking(self) -> None:
        """Begins a new session, with no events and no counts, unless one is running."""
        with self._switch.lock:
            if self.is_tracking:
                return
            session = new_session(self.distributed_identity)
            interval = _checks.seconds("sampling_interval", self.sampling_interval)
            tracking = Tracking(
                self._history, self._wanted, session, interval, self._critical, self._foresee_kill
            )
            storage = list(UNSTORED)
            if flight := self._flight:
                flight.last_path = None
                flight.prepare()
                storage = _killed.epilogue(flight.bundles, session, interval, self.oom_buffer_size)
            before, self._tracking = self._tracking, tracking
            try:
                tracking.start([*storage, *self.thresholds.options()], self._sink)
            except BaseException:
                self._tracking = before
                raise
            self.is_tracking = True
            _process.stop_at_exit(self._stop)

    def stop_tracking(self) -> None:
        """Returns once the sink is written and the callbacks have run."""
        self._stop(None)

    def __enter__(self) -> "MemoryTracker":
        self.start_tracking()
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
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

    def _stop(self, error: BaseException | None) -> None:
        with self._switch.lock:
            tracking, flight = self._tracking, self._flight
            if not tracking or not self.is_tracking:
                return
            if error is not None and flight:
                with contextlib.suppress(Exception):  # The job's exception is the one to raise.
                    flight.dump_once(error)
            self.is_tracking = False
            _process.forget(self._stop)
            tracking.stop_recorder(error)
            if flight and tracking.session.pid == os.getpid():
                flight.dump_kill(tracking.recorder)
                flight.survive()
            tracking.finish(has_failed=error is not None and not _unwinding.is_success(error))
        _agent.drain()

    def _deliver(self, event: TrackingEvent) -> None:
        if self._tracking and self._tracking.sink:
            self._tracking.sink.add(event)
        for callback in self.alert_callbacks[:] if event.event_type in ALERT_TYPES else ():
            _agent.call_back(callback, event)

    def _critical(self) -> float | None:
        return self.thresholds["memory_critical_percent"] if self.enable_alerts else None

    def _apply_threshold(self, alert: str, value: str) -> None:
        if self._tracking and self.is_tracking:
            self._tracking.recorder.set_threshold(alert, value)

    def _foresee_kill(self) -> None:
        if self._flight and self._tracking and not self._tracking.phases.is_over:
            self._flight.foresee_kill()
