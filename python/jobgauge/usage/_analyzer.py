"""Tells what each block of code used, from a tracking file and a sub-tracking file."""

import bisect
import functools
import itertools
import math
import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from . import _storage
from ._columns import CALL, MEASUREMENTS, START, Path, check_table_path, is_csv
from ._reports import (
    STATISTICS,
    Frame,
    Series,
    SubTrackingResults,
    as_frame,
    as_series,
    results_from_json,
    transpose,
)

if TYPE_CHECKING:
    from ._reading import Table, TableFile

Pair = tuple[float, float]


def _open(path: str) -> "TableFile":
    from ._reading import TableFile  # A job that only writes files need not load their readers.

    return TableFile(path)


def _statistics(values: Sequence[float]) -> dict[str, float]:
    if not values:
        return dict.fromkeys(STATISTICS, math.nan)
    low, high = float(min(values)), float(max(values))
    mean = min(max(math.fsum(values) / len(values), low), high)
    deviation = math.sqrt(
        math.fsum((value - mean) * (value - mean) for value in values) / len(values)
    )
    return dict(zip(STATISTICS, (low, high, mean, deviation), strict=True))


def _pair(marks: list[tuple[float, int]]) -> list[Pair]:
    """Matches each stop with the latest open start. One that has none is a LookupError."""
    pairs: list[Pair] = []
    starts: list[float] = []
    for time, tied in itertools.groupby(sorted(marks), key=lambda mark: mark[0]):
        positions = [position for _, position in tied]
        opening = positions.count(START)
        # Rounded times tie. A stop then ends a call that is open, before one that opens with it.
        for _ in range(len(positions) - opening):
            if not starts and not opening:
                raise LookupError(time)
            opening -= not starts
            pairs.append((starts.pop() if starts else time, time))
        starts += [time] * opening
    return sorted(pairs)


class SubTrackingAnalyzer:
    """Reads each file once, when it is first needed. Raises ValueError for one that is invalid."""

    def __init__(self, tracking_file: Path | None, sub_tracking_file: Path) -> None:
        self._tracking_path = None
        if tracking_file is not None:
            self._tracking_path = check_table_path("tracking_file", tracking_file)
        self._calls_path = check_table_path("sub_tracking_file", sub_tracking_file)

    def read_static_data(self) -> Series:
        """The units, capacities and counts of the run."""
        return as_series(self._tracking.static())

    def load_code_block_names(self) -> list[str]:
        return sorted(self._marks)

    def combine_sub_tracking_files(self, files: Iterable[Path]) -> None:
        """Makes this analyser's sub-tracking file, which must be new, of others of its format."""
        if isinstance(files, (str, os.PathLike)):
            raise TypeError("files must be a list of paths, not one path")
        target = self._calls_path
        paths = [check_table_path("each file", file) for file in files]
        if os.path.lexists(target):
            raise ValueError(f"{target} exists already: combine into a new file")
        if not paths:
            raise ValueError("there are no sub-tracking files to combine")
        for path in paths:
            if is_csv(path) != is_csv(target):
                raise ValueError(f"{path} must have the same extension as {target}")
        if len({os.path.realpath(path) for path in paths}) < len(paths):
            raise ValueError("a file is named twice, and its calls would count twice")
        open(target, "xb").close()
        try:
            _storage.begin(target, CALL)
            for path in paths:
                _storage.append(target, list(zip(*_open(path).calls().values(), strict=True)))
        except BaseException:
            os.remove(target)
            raise

    def load_timestamp_pairs(self, code_block_name: str) -> list[Pair]:
        """The start and stop of each call that ended, by process and then by time."""
        pairs = []
        for pid, marks in sorted(self._marks.get(code_block_name, {}).items()):
            try:
                pairs += _pair(marks)
            except LookupError as stop:
                raise ValueError(
                    f"{self._calls_path} is invalid: in process {pid}, {code_block_name!r} "
                    f"stops at {stop} with no start before it"
                ) from None
        return pairs

    def load_timepoints(self, timestamp_pairs: Iterable[Pair]) -> Frame:
        """The samples within any of the pairs, ends included, each once."""
        rows = self._rows_in(timestamp_pairs)
        columns = {name: [cells[row] for row in rows] for name, cells in self._samples.items()}
        return as_frame(columns, rows)

    def overall_timepoint_results(self) -> Frame:
        return as_frame(transpose(self._usage(range(len(self._samples["timestamp"])))))

    def sub_tracking_results(self) -> SubTrackingResults:
        return results_from_json(
            {
                "overall": self._usage(range(len(self._samples["timestamp"]))),
                "static_data": self._tracking.static(),
                "code_block_results": list(map(self._block, self.load_code_block_names())),
            }
        )

    @functools.cached_property
    def _tracking(self) -> "TableFile":
        if self._tracking_path is None:
            raise ValueError("this needs a tracking_file, and the analyser was given none")
        return _open(self._tracking_path)

    @functools.cached_property
    def _samples(self) -> "Table":
        table = self._tracking.timepoints()
        order = sorted(range(len(table["timestamp"])), key=table["timestamp"].__getitem__)
        return {name: [cells[row] for row in order] for name, cells in table.items()}

    @functools.cached_property
    def _marks(self) -> dict[str, dict[int, list[tuple[float, int]]]]:
        marks: dict[str, dict[int, list[tuple[float, int]]]]
        marks = defaultdict(lambda: defaultdict(list))
        calls = _open(self._calls_path).calls()
        for pid, name, position, time in zip(*calls.values(), strict=True):
            marks[name][pid].append((time, position))
        return dict(marks)

    def _span(self, pair: Pair) -> range:
        times = self._samples["timestamp"]
        return range(bisect.bisect_left(times, pair[0]), bisect.bisect_right(times, pair[1]))

    def _rows_in(self, pairs: Iterable[Pair]) -> list[int]:
        rows: list[int] = []
        for span in sorted(map(self._span, pairs), key=lambda span: span.start):
            rows += range(max(span.start, rows[-1] + 1 if rows else 0), span.stop)
        return rows

    def _usage(self, rows: Sequence[int]) -> dict[str, dict[str, float]]:
        return {
            name: _statistics([self._samples[name][row] for row in rows]) for name in MEASUREMENTS
        }

    def _block(self, name: str) -> dict[str, Any]:
        pairs = self.load_timestamp_pairs(name)
        rows = self._rows_in(pairs)
        seconds = [stop - start for start, stop in pairs]
        return {
            "name": name,
            "num_timepoints": len(rows),
            "num_calls": len(pairs),
            "num_non_empty_calls": sum(bool(self._span(pair)) for pair in pairs),
            "compute_time": {**_statistics(seconds), "total": math.fsum(seconds)},
            "resource_usage": self._usage(rows),
        }
