"""Weighs what a function adds to its histories, such as a list of losses, which are no leak."""

import datetime
import gc
import itertools
import numbers
import operator
import sys
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from types import SimpleNamespace
from typing import Any, NamedTuple

from . import _lines
from ._reach import DICTS, SEQUENCES, last_entries, reachable

# A history gains at most this many entries a call, and all histories together this many bytes.
_MAX_ENTRIES = 16
MAX_BYTES = 2048
_MAX_VALUE_BYTES = 512
_MAX_NAMED_FIELDS = 32
_MAX_DEPTH = 3
_CONTAINERS = frozenset({*SEQUENCES, *DICTS, array})
_VALUES = (str, numbers.Number, datetime.date, datetime.timedelta, type(None))
# `getsizeof` leaves out a little: a spare digit, or an instance's fields. So sizes are rounded up.
ROUNDING = 16
# For lists that appear later, as in a defaultdict. The room is taken before the first reading.
_SPARE_PLACES = 256
_GONE = ()


class Added(NamedTuple):
    """What one call added to the histories."""

    size: int = 0  # of the entries
    blocks: int = 0
    in_heap: int = 0  # the part of `size` that came from malloc
    tables: int = 0  # the whole size of the containers that had to grow


def _fields_of(thing: Any) -> list[Any] | None:
    """None if it is no record."""
    kind = type(thing)
    if kind in DICTS:
        return [*thing, *thing.values()] if len(thing) <= _MAX_NAMED_FIELDS else None
    if kind in (list, tuple):
        return list(thing) if len(thing) <= _MAX_ENTRIES else None
    is_named_tuple = issubclass(kind, tuple) and tuple.__len__(thing) <= _MAX_NAMED_FIELDS
    if is_named_tuple or kind is SimpleNamespace or hasattr(kind, "__dataclass_fields__"):
        return [one for one in gc.get_referents(thing) if one is not kind]
    return None


def _parts_of(entries: list[Any]) -> dict[int, Any] | None:
    """The objects that make up the entries, by id. None unless all are numbers and short texts."""
    parts = {}
    for _ in range(_MAX_DEPTH + 1):
        level, entries = entries, []
        for one in level:
            if issubclass(type(one), _VALUES):
                if sys.getsizeof(one) > _MAX_VALUE_BYTES:
                    return None
                if _lines.is_traced(one):  # or else it is a constant, such as the key "loss"
                    parts[id(one)] = one
            elif (fields := _fields_of(one)) is None:
                return None
            else:
                parts[id(one)] = one
                entries += fields
    return None if entries else parts


def _blocks_of(part: Any) -> Iterator[int]:
    kind, size = type(part), sys.getsizeof(part)
    if kind in DICTS or kind is list:
        head = sys.getsizeof(kind())
        yield from filter(None, (head, size - head))
    elif kind is tuple or issubclass(kind, _VALUES):
        yield size
    elif issubclass(kind, tuple):
        yield size + ROUNDING
    else:
        yield size + ROUNDING * (2 + len(gc.get_referents(part)))


def _weigh(parts: Iterable[Any]) -> Added:
    blocks = [size + -size % ROUNDING for part in parts for size in _blocks_of(part)]
    return Added(sum(blocks), len(blocks), sum(size for size in blocks if size > _lines.MAX_POOLED))


def size_of(entries: list[Any]) -> int | None:
    """None unless a history may hold such entries."""
    parts = _parts_of(entries)
    return None if parts is None else _weigh(parts.values()).size


def _newest(container: Any, count: int) -> list[Any]:
    if type(container) is array:
        return []
    keys = itertools.islice(reversed(container), count) if type(container) in DICTS else ()
    return [*keys, *last_entries(container, count)]


class Histories:
    """Follows each container that the function can reach, since any may turn out to be one."""

    def __init__(self, roots: Sequence[object]) -> None:
        found = [one.thing for one in reachable(roots) if type(one.thing) in _CONTAINERS]
        self._next_spare = len(found)
        self._containers: list[Any] = found + [_GONE] * _SPARE_PLACES
        self._lengths = array("q", map(len, self._containers))
        self._sizes = array("q", map(sys.getsizeof, self._containers))
        self._places = list(range(len(self._containers)))  # tracing new ints would be slow
        self._gains = array("q", [0]) * len(self._containers)

    def release(self) -> None:
        """Lets go of those that the program has dropped, which would otherwise look leaked."""
        alone = min(map(sys.getrefcount, [[]]))
        while min(map(sys.getrefcount, self._containers)) <= alone:
            for place, count in zip(
                self._places, map(sys.getrefcount, self._containers), strict=True
            ):
                if count <= alone:
                    self._follow(place, _GONE)

    def _follow(self, place: int, container: Any) -> None:
        self._containers[place], self._gains[place] = container, 0
        self._lengths[place], self._sizes[place] = len(container), sys.getsizeof(container)

    def read(self, calls: int) -> Added:
        """What was added since the last reading."""
        parts: dict[int, Any] = {}
        tables = 0
        # No list of the lengths is made, since its growth would stir malloc's heap.
        changes = map(operator.ne, map(len, self._containers), self._lengths)
        for place in itertools.compress(self._places, changes):
            container = self._containers[place]
            gain = len(container) - self._lengths[place]
            if gain < 0:  # a buffer, which the trend tells from a leak
                self._follow(place, _GONE)
                continue
            size = sys.getsizeof(container)
            is_resized = size != self._sizes[place]
            self._lengths[place] += gain
            self._sizes[place] = size
            if self._gains[place] + gain > _MAX_ENTRIES * calls:
                self._follow(place, _GONE)
            elif (new := _parts_of(entries := _newest(container, gain))) is not None:
                self._gains[place] += gain
                parts |= new
                tables += size * is_resized
                self._adopt(one for one in entries if type(one) is list)
        return _weigh(parts.values())._replace(tables=tables)

    def _adopt(self, lists: Iterable[list[Any]]) -> None:
        for place, one in zip(range(self._next_spare, len(self._containers)), lists, strict=False):
            self._follow(place, one)
            self._next_spare = place + 1

    def _growing(self) -> Iterator[tuple[Any, int]]:
        return (pair for pair in zip(self._containers, self._gains, strict=True) if pair[1])

    def table_sizes(self) -> Counter[int]:
        """The sizes of the blocks in which the histories list their entries."""
        return Counter(
            sys.getsizeof(one) - sys.getsizeof(kind())
            for one, _ in self._growing()
            if (kind := type(one)) is list or kind in DICTS
        )

    def by_line(self, share: float) -> Counter[_lines.Line]:
        """Where the newest entries were allocated: this share of all that were read."""
        parts: dict[int, Any] = {}
        for container, gain in self._growing():
            parts |= _parts_of(_newest(container, round(share * gain))) or {}
        lines: Counter[_lines.Line] = Counter()
        for part in parts.values():
            if line := _lines.origin(part):
                lines[line] += _weigh([part]).size
        return lines
