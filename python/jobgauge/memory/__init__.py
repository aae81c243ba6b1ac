"""The API of stormlog's tracker, for a GPU or for the host's memory.

    with MemoryTracker(enable_oom_flight_recorder=True) as tracker:
        with tracker.phase("train"):
            ...
    print(tracker.get_statistics()["peak_memory"])

docs/migrating/stormlog.md lists what differs from stormlog.
"""

from ._collectors import DeviceMemoryCollector, DeviceMemorySample
from ._events import DeviceMemoryCapabilities, TrackingEvent
from ._phases import PhaseHandle, PhaseProtocolError
from ._sessions import SessionSummary
from ._sink_config import TelemetrySinkConfig
from ._tracker import MemoryTracker
from ._watchdog import MemoryWatchdog

__all__ = [
    "DeviceMemoryCapabilities",
    "DeviceMemoryCollector",
    "DeviceMemorySample",
    "MemoryTracker",
    "MemoryWatchdog",
    "PhaseHandle",
    "PhaseProtocolError",
    "SessionSummary",
    "TelemetrySinkConfig",
    "TrackingEvent",
]
