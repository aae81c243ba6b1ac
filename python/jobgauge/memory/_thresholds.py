"""Maps stormlog's thresholds to those of the recorder's alerts."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from .. import _checks, _native

# The recorder's own default is a share of the limit, and stormlog's is a size.
_JUMP_BYTES = 100.0 * 2**20


class _Threshold(NamedTuple):
    alert: str
    valid: str
    most: float

    def default(self) -> float:
        if self.alert == "memory-jump":
            return _JUMP_BYTES
        return _native.default_threshold(self.alert) * self.most / 100


_THRESHOLDS = {
    "memory_warning_percent": _Threshold("memory-warning", "from 0 to 100", 100),
    "memory_critical_percent": _Threshold("memory-critical", "from 0 to 100", 100),
    "memory_leak_threshold": _Threshold("memory-jump", "bytes, from 0", 2**60),
    "fragmentation_threshold": _Threshold("fragmentation", "from 0 to 1", 1),
}


def _setting(name: str, value: float) -> tuple[str, str]:
    """The recorder takes no 0, so that becomes the least that it does take."""
    threshold = _THRESHOLDS[name]
    if value == math.inf:
        return threshold.alert, "off"
    if threshold.alert == "memory-jump":
        return threshold.alert, f"{max(int(value), 1)}B"
    return threshold.alert, f"{max(100 * value / threshold.most, 1e-9):.9f}%"


class Thresholds(dict[str, float]):
    """A dict whose changes are checked, and reach the recorder that is running."""

    def __init__(self, apply: Callable[[str, str], None]) -> None:
        super().__init__({name: threshold.default() for name, threshold in _THRESHOLDS.items()})
        self._apply = apply

    def __setitem__(self, name: str, value: float) -> None:
        if name not in _THRESHOLDS:
            raise ValueError(f"there is no threshold {name!r}; there are {', '.join(_THRESHOLDS)}")
        threshold = _THRESHOLDS[name]
        if value != math.inf:
            valid = f"{threshold.valid}, or math.inf for no alert"
            value = _checks.number(name, value, valid, 0, threshold.most)
        super().__setitem__(name, value)
        self._apply(*_setting(name, value))

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy is plain data, with no hold on the tracker."""
        return dict, (dict(self),)

    def update(self, *given: Any, **named: float) -> None:
        for name, value in dict(*given, **named).items():
            self[name] = value

    def options(self) -> list[str]:
        return ["--threshold={}={}".format(*_setting(*item)) for item in self.items()]
