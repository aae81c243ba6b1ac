"""Finds bounded caches that are still filling, so that their growth is not called a leak."""

import functools
import gc
import itertools
import math
import sys
from collections import deque
from typing import Any

from . import _histories, _lines
from ._callables import name_of

_FLAT = (int, float, bool, str, bytes, type(None))
_SLOT_BYTES = 24
_SAMPLE = 100
# A cache explains growth if it gained this many entries, in all and for each call, and if those can
# hold this share of the bytes.
_MIN_ENTRIES, _MIN_ENTRIES_PER_CALL, _MIN_BYTES_SHARE = 3, 1 / 4, 1 / 2
_LRU_CACHE: type = type(functools.lru_cache(len))


def _fill_of(cache: Any) -> tuple[int, int | None]:
    if type(cache) is deque:
        return len(cache), cache.maxlen
    info = cache.cache_info()
    return info.currsize, info.maxsize


def _most_bytes(cache: Any, entries: int) -> float:
    """A history of losses or messages explains only its size. Other objects may hold anything."""
    if type(cache) is deque:
        # Of a copy, since another thread may change it.
        latest = list(itertools.islice(reversed(cache.copy()), _SAMPLE))
        if _lines.are_from_elsewhere(latest):
            return 0
        if all(type(one) in _FLAT for one in latest):
            return entries * (max(map(sys.getsizeof, latest), default=0) + _SLOT_BYTES)
        if (size := _histories.size_of(latest)) is not None:
            return entries * (size / len(latest) + _SLOT_BYTES)
    return math.inf


class Caches:
    """Each `lru_cache` and `deque` with a bound that exists now. Frozen objects are not found."""

    def __init__(self) -> None:
        kinds = (deque, _LRU_CACHE)
        found = [one for one in gc.get_objects() if type(one) in kinds]
        self._caches = [(one, _fill_of(one)[0]) for one in found if _fill_of(one)[1]]

    def filling(self, calls: int, bytes_per_call: float) -> str | None:
        """Names one that has room, and has gained entries that may account for such growth."""
        least_entries = max(_MIN_ENTRIES, _MIN_ENTRIES_PER_CALL * calls)
        least_bytes = _MIN_BYTES_SHARE * calls * bytes_per_call
        for cache, before in self._caches:
            size, bound = _fill_of(cache)
            is_filling = bound and size < bound and size - before >= least_entries
            if is_filling and _most_bytes(cache, size - before) >= least_bytes:
                what = "a deque" if type(cache) is deque else f"the cache of {name_of(cache)}"
                return f"{what} is still filling, with {size} of {bound} entries"
        return None
