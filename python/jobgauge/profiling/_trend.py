"""Classifies a series of readings: still growing, grown and stopped, or only noise.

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
MIN_READINGS = 5
# Below this many readings, a fall may be a single event, and tells nothing about the noise.
_READINGS_FOR_NOISE = 64
_MIN_PLATEAU = 16
# Growth counts from this many times the noise.
SIGNIFICANT = 4
# Up to this many times the noise, growth counts only if it is steady: allocators warm up in bursts.
_SMALL = 32
_SMALLEST_ALLOCATION = 16
# A plateau is this many times as long as any pause during the growth.
_PLATEAU_PAUSES = 4

# A step is the growth from one stretch to the next.
_JUMP_RATIO = 3  # a jump is a step of this many times the median
_REGULAR_RATIO = 0.7  # in regular growth, the smallest step over the largest
_OVER_FALL_RATIO = 2  # irregular growth must be this many times its largest fall
_MIN_RISE_RATIO = 1 / 4  # a step rises if it is this share of the median, and of the noise
_MIN_RISING_STEPS = 3
_SLOWED_RATIO = 0.6  # in slowing growth, the last step over the first
_SLOWING_RATIO = 0.95  # and each step over the one before
_FADING_RATIO = 0.9  # or, in a long run, each step over the second before


class Shape(enum.Enum):
    FLAT = enum.auto()
    SETTLED = enum.auto()  # it grew and stopped, or it wanders; more calls would make that surer
    RISING = enum.auto()
    SLOWING = enum.auto()
    UNEVEN = enum.auto()


class Trend(NamedTuple):
    shape: Shape
    per_call: float
    resolution_per_call: float  # growth below this would have passed for none

    @property
    def has_stopped(self) -> bool:
        return self.shape in (Shape.FLAT, Shape.SETTLED)

    @property
    def is_conclusive(self) -> bool:
        """Then more calls would tell nothing new."""
        is_tiny = self.per_call < _SMALLEST_ALLOCATION
        return self.shape is Shape.FLAT or (self.shape is Shape.SETTLED and is_tiny)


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
    if len(rises) > _MIN_PLATEAU and rises[-1] - rises[-2] >= _MIN_PLATEAU:
        rises.pop()  # a full cache still resizes its table once
    longest_pause = max((b - a for a, b in itertools.pairwise(rises)), default=len(values))
    return len(values) - 1 - rises[-1] >= max(_MIN_PLATEAU, _PLATEAU_PAUSES * longest_pause)


def _is_fading(values: Sequence[int]) -> bool:
    """A cache of random keys slows all along, but too raggedly for the later half to show it."""
    width = len(values) // STRETCHES
    if len(values) < _READINGS_FOR_NOISE:
        return False
    lows = [min(values[start : start + width]) for start in range(0, width * STRETCHES, width)]
    steps = [after - before for before, after in itertools.pairwise(lows)]
    return all(_FADING_RATIO * early > late for early, late in zip(steps, steps[2:], strict=False))


def _width(values: Sequence[int]) -> int:
    return len(values) // min(STRETCHES, len(values))


def after_warm_up(values: Sequence[int]) -> Sequence[int]:
    """From the end, so that the stretches are equal and the remainder goes to the warm-up."""
    return values[-_width(values) * min(len(values) - 1, STRETCHES // 2 + 1) :]


def trend_of(values: Sequence[int], noise: int) -> Trend:
    """`noise` is what the meter may drift by for no reason. Needs MIN_READINGS values."""
    width, later = _width(values), after_warm_up(values)
    lows = [min(later[start : start + width]) for start in range(0, len(later), width)]
    steps = [after - before for before, after in itertools.pairwise(lows)]
    growth, calls, usual = sum(steps), width * len(steps), statistics.median(steps)
    has_jump = max(steps) > _JUMP_RATIO * usual > 0

    def found(shape: Shape, unseen: float = SIGNIFICANT * noise) -> Trend:
        # A table that is resized once must not pass for the size of the leak.
        return Trend(shape, usual / width if has_jump else growth / calls, unseen / calls)

    if max(growth, *steps) <= noise:
        return found(Shape.FLAT, noise)
    if growth <= max(SIGNIFICANT * noise, 1) or _has_plateau(values, noise):
        return found(Shape.SETTLED)
    fall = _largest_fall(later)
    is_regular = min(steps) >= _REGULAR_RATIO * max(steps)
    if not is_regular and growth <= _SMALL * noise and min(steps) <= noise:
        return found(Shape.SETTLED, growth)
    if not is_regular and growth <= _OVER_FALL_RATIO * fall:
        is_noise = len(values) >= _READINGS_FOR_NOISE and growth <= fall
        return found(Shape.SETTLED if is_noise else Shape.UNEVEN, fall)
    rising = sum(step > _MIN_RISE_RATIO * max(noise, usual) for step in steps)
    if rising < _MIN_RISING_STEPS or sum(steps[-2:]) < usual:
        return found(Shape.UNEVEN)
    # One jump, such as the last of a cache's filling, does not make the allocator's bursts a leak.
    if has_jump and growth - max(steps) <= _SMALL * noise and min(steps) <= noise:
        return found(Shape.UNEVEN)
    always_slows = all(_SLOWING_RATIO * a > b for a, b in itertools.pairwise(steps))
    if (always_slows and steps[-1] < _SLOWED_RATIO * steps[0]) or _is_fading(values):
        return found(Shape.SLOWING)
    if _has_plateau(values, max(noise, int(usual / width))):  # all but stopped, near the end
        return found(Shape.SLOWING)
    return found(Shape.RISING)
