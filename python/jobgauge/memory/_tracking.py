"""One session of a tracker: runs its recorder, and turns samples and alerts into events."""

import contextlib
import time
from collections.abc import Callable, Sequence
from typing import Any

from .. import _background
from .._checks import MAX_INTERVAL_SECONDS, MIN_INTERVAL_SECONDS
from .._recorder import TIMEOUT_SECONDS, Alert, Listener, Recorder, Sample
from ._devices import HOST, Device, read_gpu, read_host
from ._events import UNHEALTHY, Health
from ._export import Origin
from ._history import History
from ._phases import Phases
from ._sessions import COMPLETED, INCOMPLETE, INTERRUPTED, SessionSummary, ended
from ._sink import Sink
from ._sink_config import TelemetrySinkConfig

# With no recording to keep them in, the precise counters are better left to a profiler.
UNSTORED = ("--no-file", "--no-gpu-counters")
# Samples that the job asks for may take this share of its time, and this much of it in a burst.
FRESH_SHARE = 0.02
FRESH_BURST_SECONDS = 0.02
FRESH_TIMEOUT_SECONDS = 0.05
# What one sample is charged at most, so that a slow one does not block others for seconds.
FRESH_MAX_COST_SECONDS = FRESH_BURST_SECONDS / 4

_LEVELS = ("memory-warning", "memory-critical")
_ALERTS = (*_LEVELS, "memory-forecast", "memory-jump", "memory-growth", "fragmentation")


def _percent(sample: Sample | None, device: str) -> float | None:
    used, limit = (sample.get(device, x) if sample else None for x in ("memory", "memory_limit"))
    return 100 * used / limit if used is not None and limit else None


def sample_once(requested: Device, history: History) -> None:
    """Gives the history one reading, outside any session."""
    recorder = Recorder([*UNSTORED, *requested.open(is_stored=False)])
    try:
        recorder.start()
        if sample := recorder.sample_now():
            history.device = requested.resolve(recorder.gpus)
            history.reading = history.device.read(sample, recorder.gpus)
    finally:
        recorder.stop()
        requested.close()


class Tracking(Listener):
    def __init__(
        self,
        history: History,
        requested: Device,
        session: SessionSummary,
        interval: float,
        critical_percent: Callable[[], float | None],
        on_kill_risk: Callable[[], None],
    ) -> None:
        """`critical_percent` gives that threshold, or None while alerts are switched off.

        `on_kill_risk` is queued when the host nears a limit that would kill the recorder too.
        """
        self.session = session
        self.interval = min(max(interval, MIN_INTERVAL_SECONDS), MAX_INTERVAL_SECONDS)
        self.phases = Phases(history, session.session_id, self.refresh_if_cheap)
        self.sink: Sink | None = None
        self.recorder = Recorder()  # inert, for other threads to find until `start` has replaced it
        self.origin = Origin(requested.capabilities, self.interval, session.host, session.pid)
        self._history = history
        self._requested = requested
        self._critical_percent = critical_percent
        self._on_kill_risk = on_kill_risk
        self._early: list[Alert] | None = []  # until the session begins
        self._is_lost = False
        self._sampled_at = 0.0
        self._credit, self._credited_at = FRESH_BURST_SECONDS, time.monotonic()

    def start(self, options: Sequence[str], sink: TelemetrySinkConfig | None) -> None:
        history, session, requested = self._history, self.session, self._requested
        options = [*requested.open(is_stored=UNSTORED[0] not in options), *options]
        self.recorder = Recorder(options, interval=self.interval, listener=self, streams=True)
        # With two locks, a signal handler could take them in the wrong order.
        self.recorder.lock = history.lock
        try:
            self.recorder.start()
        except BaseException:
            requested.close()
            raise
        self.recorder.sample_now()  # The first sample came before the allocators had reported.
        with self.recorder.lock:
            sample, gpus = self.recorder.latest, self.recorder.gpus
            device = history.device = requested.resolve(gpus)
            self.origin = self.origin._replace(capabilities=device.capabilities)
            self.sink = Sink(sink, session, self.origin) if sink else None
            history.begin(session, device.read(sample, gpus) if sample else None)
            history.set_health(device.health)
            early, self._early = self._early or [], None
            for alert in early:
                self.on_alert(alert)
            if self._is_lost:
                self.on_loss()

    def stop_recorder(self, error: BaseException | None) -> None:
        self._requested.expect_sample()
        self.recorder.stop(error)
        self._requested.close()

    def finish(self, has_failed: bool) -> None:
        history = self._history
        status = INTERRUPTED if has_failed else INCOMPLETE if self.has_gaps() else COMPLETED
        with history.lock:
            self.phases.is_over = True
            event = history.emit("stop", "Tracking ended.", {"session_status": status})
            self.session = history.session = ended(self.session, status, int(event.timestamp * 1e9))
        if self.sink:
            self.sink.close(self.session)

    def has_gaps(self) -> bool:
        return self._is_lost or (self.sink is not None and self.sink.has_lost_events)

    def refresh(self, timeout: float = TIMEOUT_SECONDS) -> None:
        self._requested.expect_sample()
        with contextlib.suppress(MemoryError):  # A phase may be ending because of one.
            self.recorder.sample_now(timeout)

    def refresh_if_cheap(self) -> None:
        """In a tight loop, most calls make do with the latest sample."""
        now = time.monotonic()
        earned = FRESH_SHARE * (now - self._credited_at)
        self._credit, self._credited_at = min(self._credit + earned, FRESH_BURST_SECONDS), now
        if self._credit > 0:
            self.refresh(FRESH_TIMEOUT_SECONDS)
            self._credit -= min(time.monotonic() - now, FRESH_MAX_COST_SECONDS)

    def devices(self) -> dict[str, dict[str, Any]]:
        """The latest figures of the host, and of each GPU that the recorder knows of."""
        sample = self.recorder.latest
        if not sample or self._is_lost:
            return {}
        gpus = {name: read_gpu(sample, name) for name in sample.values if name.startswith("gpu")}
        return {name: x._asdict() for name, x in {"cpu": read_host(sample), **gpus}.items()}

    def on_sample(self, sample: Sample) -> None:
        if self._early is not None:
            return
        history = self._history
        reading = history.device.read(sample, self.recorder.gpus)
        with history.lock:
            if reading:
                probed = int(sample.highest_bytes) if history.device.name == HOST else 0
                history.observe(reading, sample.timestamp, probed)
            device = history.device
            history.set_health(device.health, None if device.is_polled else sample.timestamp)
            # Samples that the job asks for must not push the periodic ones out of the history.
            if reading and sample.seconds - self._sampled_at >= self.interval / 2:
                self._sampled_at = sample.seconds
                history.emit("sample", None, at=sample.timestamp)

    def on_alert(self, alert: Alert) -> None:
        if self._early is not None:
            return self._early.append(alert)
        is_kill_risk = alert.device == HOST and alert.name in (*_LEVELS, "memory-forecast")
        self._emit_alert(alert)
        if is_kill_risk and self.recorder.kills_whole_group:
            _background.run_later(self._on_kill_risk)

    def on_loss(self) -> None:
        self._is_lost = True
        if self._early is None:
            self._history.set_health(Health(UNHEALTHY, True, (), "the recorder has died", 1))

    def _emit_alert(self, alert: Alert) -> None:
        device, sample = self._history.device, self.recorder.latest
        is_own = alert.device == device.name
        is_other_gpu = not is_own and device.alerts_on_all_gpus and alert.device.startswith("gpu")
        is_wanted = alert.name == "thrashing" or (
            alert.name in _ALERTS and (is_own or is_other_gpu)
        )
        critical, percent = self._critical_percent(), _percent(sample, alert.device)
        if critical is None or not is_wanted:
            return
        if alert.name == "memory-warning" and (percent or 0) >= critical:
            return  # The same sample raises memory-critical.
        reading = read_gpu(sample, alert.device) if sample and is_other_gpu else None
        details: dict[str, Any] = {"alert": alert.name, "device": alert.device}
        if alert.name in _LEVELS:
            details["usage_percent"] = percent
        elif alert.name == "memory-jump":
            details["large_allocation"] = True
        elif alert.name == "fragmentation" and (now := reading or self._history.reading):
            idle = (now.reserved or 0) - (now.allocated or 0)
            stranded = idle if now.inactive is None else now.inactive
            details["fragmentation"] = stranded / now.reserved if now.reserved else None
        kind = "critical" if alert.level == "critical" else "warning"
        self._history.emit(kind, alert.message, details, at=alert.timestamp, reading=reading)
