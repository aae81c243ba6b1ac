"""The classes of EasyDeL's `easydel.utils.analyze_memory`, on jobgauge's recorder and collector."""

from ._client import MemoryMonitorClient, start_client
from ._monitor import SMPMemoryMonitor
from ._server import MemoryMonitorServer, start_server
from ._stats import DeviceStats

__all__ = [
    "DeviceStats",
    "MemoryMonitorClient",
    "MemoryMonitorServer",
    "SMPMemoryMonitor",
    "start_client",
    "start_server",
]
