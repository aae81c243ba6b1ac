"""Tells growth that goes on from growth that has ended, and both from noise.

The readings, one after each call, are cut into eight stretches, and only the lowest of each counts:
what is held for a while and then given back, by any thread, does not move that. The later half
decides; the earlier is the warm-up. No clock comes into it, so neither does a busy machine.
"""

import enum
import itertools
import statistics
from collections.abc import Sequence
from typing import NamedTuple

STRETCHES = 8
FEWEST_READINGS = 5
# Below this many readings, a fall may be a single event, and tells nothing about the noise.
_READINGS_FOR_NOISE = 64
_SHORTEST_PLATEAU = 16
# Up to this many times the noise, growth counts only if it is steady: allocators warm up in fits.
_SMALL = 32


class Shape(enum.Enum):
    FLAT = enum.auto()
    SETTLED = enum.auto()  # it grew and stopped, or it wanders; more calls would make that surer
    RISING = enum.auto()
    SLOWING = enum.auto()
    UNEVEN = enum.auto()


class Trend(NamedTuple):
    shape: Shape
    per_call: float
    unseen_per_call: float  # growth below this would have passed for none

    @property
    def is_still(self) -> bool:
        return self.shape in (Shape.FLAT, Shape.SETTLED)

    @property
    def is_calm(self) -> bool:
        """Then more calls would tell nothing new. No allocation is smaller than 16 bytes."""
        return self.shape is Shape.FLAT or (self.shape is Shape.SETTLED and self.per_call < 16)


def _largest_fall(values: Sequence[int]) -> int:
    highs = itertools.accumulate(values, max)
    return max(high - value for high, value in zip(highs, values, strict=True))


def _has_plateau(values: Sequence[int], noise: int) -> bool:
    """Whether it has been still for far longer than it ever was while it grew."""
    never_returned = list(itertools.accumulate(reversed(values), min))[::-1]
    rises, level = [0], never_returned[0]
    for call, value in enumerate(never_returned):
        if value > level + noise:
            rises.append(call)
            level = value
    if len(rises) > _SHORTEST_PLATEAU and rises[-1] - rises[-2] >= _SHORTEST_PLATEAU:
        rises.pop()  # a full cache still resizes its table once
    longest_pause = max((b - a for a, b in itertools.pairwise(rises)), default=len(values))
    return len(values) - 1 - rises[-1] >= max(_SHORTEST_PLATEAU, 4 * longest_pause)


def _is_fading(values: Sequence[int]) -> bool:
    """A cache of random keys slows all along, but too raggedly for the later half to show it."""
    width = len(values) // STRETCHES
    if len(values) < _READINGS_FOR_NOISE:
        return False
    lows = [min(values[start : start + width]) for start in range(0, width * STRETCHES, width)]
    steps = [after - before for before, after in itertools.pairwise(lows)]
    return all(0.9 * early > late for early, late in zip(steps, steps[2:], strict=False))


def _width(values: Sequence[int]) -> int:
    return len(values) // min(STRETCHES, len(values))


def after_warm_up(values: Sequence[int]) -> Sequence[int]:
    """From the end, so that the stretches are equal and the remainder goes to the warm-up."""
    return values[-_width(values) * min(len(values) - 1, STRETCHES // 2 + 1) :]


def trend_of(values: Sequence[int], noise: int) -> Trend:
    """`noise` is what the meter may drift by for no reason. Needs FEWEST_READINGS values."""
    width, later = _width(values), after_warm_up(values)
    lows = [min(later[start : start + width]) for start in range(0, len(later), width)]
    steps = [after - before for before, after in itertools.pairwise(lows)]
    growth, calls, usual = sum(steps), width * len(steps), statistics.median(steps)
    has_jump = max(steps) > 3 * usual > 0

    def found(shape: Shape, unseen: float = 4 * noise) -> Trend:
        # A table that is resized once must not pass for the size of the leak.
        return Trend(shape, usual / width if has_jump else growth / calls, unseen / calls)

    if max(growth, *steps) <= noise:
        return found(Shape.FLAT, noise)
    if growth <= max(4 * noise, 1) or _has_plateau(values, noise):
        return found(Shape.SETTLED)
    fall = _largest_fall(later)
    is_regular = min(steps) >= 0.7 * max(steps)
    if not is_regular and growth <= _SMALL * noise and min(steps) <= noise:
        return found(Shape.SETTLED, growth)
    if not is_regular and growth <= 2 * fall:
        is_noise = len(values) >= _READINGS_FOR_NOISE and growth <= fall
        return found(Shape.SETTLED if is_noise else Shape.UNEVEN, fall)
    rising = sum(step > max(noise, usual) / 4 for step in steps)
    if rising < 3 or sum(steps[-2:]) < usual:
        return found(Shape.UNEVEN)
    # One jump, such as the last of a cache's filling, does not make the allocator's fits a leak.
    if has_jump and growth - max(steps) <= _SMALL * noise and min(steps) <= noise:
        return found(Shape.UNEVEN)
    if steps[-1] < 0.6 * steps[0] and all(0.95 * a > b for a, b in itertools.pairwise(steps)):
        return found(Shape.SLOWING)
    if _is_fading(values):
        return found(Shape.SLOWING)
    if _has_plateau(values, max(noise, int(usual / width))):  # all but stopped, near the end
        return found(Shape.SLOWING)
    return found(Shape.RISING)
