"""One reading of one device, and the figures that follow from an allocator's statistics."""

import dataclasses
import json
import math
import numbers
from collections.abc import Mapping
from datetime import datetime
from typing import Any

EVENT_NAME = "device_stats"
HIGH_PERCENT = 75
CRITICAL_PERCENT = 90


def now() -> datetime:
    return datetime.now().astimezone()


def ratio(part: float | None, whole: float | None) -> float | None:
    return None if part is None or not whole else part / whole


def scaled(value: float | None, factor: float, places: int) -> float | None:
    return None if value is None else round(value * factor, places)


class Usage:
    """JAX's statistics. One that is missing, negative or no number is None."""

    def __init__(self, stats: Mapping[str, Any] | None) -> None:
        if not isinstance(stats, (Mapping, type(None))):
            raise TypeError(f"memory statistics must be a mapping, not {type(stats).__name__}")
        self.raw = dict(stats or {})
        self.limit = self._get("bytes_limit") or None
        self.used = self._get("bytes_in_use")
        self.peak = self._get("peak_bytes_in_use")
        self.count = self._get("num_allocs")
        self.largest = self._get("largest_alloc_size")
        self.free_block = self._get("largest_free_block_bytes")
        self.percent = scaled(ratio(self.used, self.limit), 100, 2)
        self.peak_percent = scaled(ratio(self.peak, self.limit), 100, 2)

    def _get(self, key: str) -> float | None:
        value = self.raw.get(key)
        is_good = isinstance(value, numbers.Real) and 0 <= float(value) < math.inf
        return float(self.raw[key]) if is_good else None

    def pressure(self) -> str:
        if self.used is None or self.limit is None:
            return "Unknown"
        if 100 * self.used > CRITICAL_PERCENT * self.limit:
            return "Critical"
        if 100 * self.used >= HIGH_PERCENT * self.limit:
            return "High"
        return "Moderate" if 2 * self.used > self.limit else "Low"

    def free_in_one_block(self) -> float | None:
        if self.used is None or self.limit is None:
            return None
        if self.used >= self.limit:
            return 1.0
        # An allocator that does not keep this figure gives 0.
        return scaled(ratio(self.free_block or None, self.limit - self.used), 1, 4)

    def mean_over_largest(self) -> float | None:
        if self.count == 0 or self.largest == 0:
            return 0.0
        return scaled(ratio(ratio(self.used, self.count), self.largest), 1, 4)


def _plain(value: Any) -> Any:
    if isinstance(value, datetime):
        return value.isoformat()
    return value.tolist() if hasattr(value, "tolist") else str(value)  # NumPy's and JAX's numbers


@dataclasses.dataclass
class DeviceStats:
    """A figure that the device does not give is None."""

    device_id: str
    hostname: str
    timestamp: datetime
    utilization_percent: float | None
    peak_utilization_percent: float | None
    fragmentation_ratio: float | None  # the largest free block over all that is free
    allocation_efficiency: float | None  # the mean allocation over the largest
    memory_pressure: str
    raw_stats: dict[str, Any] = dataclasses.field(default_factory=dict)

    @property
    def fragmentation(self) -> float | None:
        """The share of free memory that is outside the largest free block: 0 is best."""
        share = self.fragmentation_ratio
        return None if share is None else round(max(1 - share, 0), 4)

    @property
    def stranded_bytes(self) -> int | None:
        """Memory that is free, but that one large allocation cannot have."""
        usage = Usage(self.raw_stats)
        if usage.limit is None or usage.used is None or usage.free_in_one_block() is None:
            return None
        return int(max(usage.limit - usage.used - (usage.free_block or 0), 0))

    def replace(self, **kwargs: Any) -> "DeviceStats":
        return dataclasses.replace(self, **kwargs)

    def to_dict(self) -> dict[str, Any]:
        return dataclasses.asdict(self)

    def to_json(self, **kwargs: Any) -> str:
        """Takes the keywords of `json.dumps`."""
        options: dict[str, Any] = {"default": _plain, **kwargs}
        return json.dumps(self.to_dict(), **options)

    @classmethod
    def from_json(cls, json_str: str | bytes) -> "DeviceStats":
        return cls.from_dict(json.loads(json_str))

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> "DeviceStats":
        """Ignores other keys. Raises ValueError if a field is missing or of the wrong type."""
        if not isinstance(data, Mapping):
            raise ValueError(f"DeviceStats needs a mapping, not {type(data).__name__}")
        given = {"raw_stats": {}, **data}
        for name, kinds in _KINDS.items():
            if name not in given:
                raise ValueError(f"DeviceStats needs a {name}")
            if not isinstance(given[name], kinds):
                raise ValueError(f"the {name} of DeviceStats cannot be {given[name]!r:.60}")
        if isinstance(given["timestamp"], str):
            given["timestamp"] = datetime.fromisoformat(given["timestamp"].replace("Z", "+00:00"))
        given["raw_stats"] = dict(given["raw_stats"])
        return cls(**{name: given[name] for name in _KINDS})


_FIGURE = (numbers.Real, type(None))
_KINDS: dict[str, tuple[type, ...]] = {
    "device_id": (str,),
    "hostname": (str,),
    "timestamp": (datetime, str),
    "utilization_percent": _FIGURE,
    "peak_utilization_percent": _FIGURE,
    "fragmentation_ratio": _FIGURE,
    "allocation_efficiency": _FIGURE,
    "memory_pressure": (str,),
    "raw_stats": (Mapping,),
}
