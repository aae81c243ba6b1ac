"""Compares the saved results of several runs, block by block."""

import math
import re
from collections.abc import Mapping
from typing import Any

from .. import _checks
from .._recorder import log
from ._columns import Path
from ._reports import STATISTICS, ComparisonResults, Series, SubTrackingResults, as_series


def _place(name: str) -> tuple[str, int]:
    """A block's name without its final line number, and that number or -1."""
    match = re.fullmatch(r"(.*:)([0-9]{1,18})", name, re.DOTALL)
    return (match[1], int(match[2])) if match else (name, -1)


def _ranked(values: Mapping[str, float]) -> Series:
    return as_series(dict(sorted(values.items(), key=lambda run: (math.isnan(run[1]), run[1]))))


class TrackingComparison:
    """`results_map` gives each run's `SubTrackingResults`.

    All runs must have the same blocks, except for the line numbers that end their names.
    """

    def __init__(self, file_path_map: Mapping[str, Path]) -> None:
        """Maps the name of each run to its results: pickled, by us or by gpu-tracker, or JSON."""
        from ._saved_results import load_results

        if not isinstance(file_path_map, Mapping):
            raise TypeError("file_path_map must map the name of each run to a file of results")
        if not file_path_map:
            raise ValueError("file_path_map is empty: name at least one run and its file")
        self.results_map: dict[str, SubTrackingResults] = {
            run: load_results(_checks.path(f"the file of {run!r}", path))
            for run, path in file_path_map.items()
        }
        for results in self.results_map.values():
            results.code_block_results.sort(key=lambda block: _place(block.name))
        first, *others = self.results_map
        for other in others:
            self._check_blocks(first, other)

    def compare(self, statistic: str = "mean") -> ComparisonResults:
        _checks.choice("statistic", statistic, STATISTICS)
        runs = {run: results.to_json() for run, results in self.results_map.items()}
        measurements = next(iter(runs.values()))["overall"]
        blocks = {}
        for matched in zip(*(tree["code_block_results"] for tree in runs.values()), strict=True):
            label = " -> ".join(sorted({block["name"] for block in matched}))
            blocks[label] = dict(zip(runs, matched, strict=True))

        def across(trees: Mapping[str, object], *keys: str) -> Series:
            values: dict[str, Any] = dict(trees)
            for key in (*keys, statistic):
                values = {run: value[key] for run, value in values.items()}
            return _ranked(values)

        return ComparisonResults(
            {name: across(runs, "overall", name) for name in measurements},
            {
                name: {
                    label: across(each, "resource_usage", name) for label, each in blocks.items()
                }
                for name in (measurements if blocks else ())
            },
            {label: across(each, "compute_time") for label, each in blocks.items()},
        )

    def _check_blocks(self, first: str, other: str) -> None:
        ours, theirs = (
            [block.name for block in self.results_map[run].code_block_results]
            for run in (first, other)
        )
        if len(ours) != len(theirs):
            raise ValueError(
                f"runs must have the same code blocks, but {first!r} has {len(ours)} and "
                f"{other!r} has {len(theirs)}; only one has {sorted({*ours} ^ {*theirs})}"
            )
        for one, another in zip(ours, theirs, strict=True):
            both = f"the block {one!r} of {first!r} and the block {another!r} of {other!r}"
            if _place(one)[0] != _place(another)[0]:
                raise ValueError(f"{both} do not match")
            if one != another:
                log.warning("jobgauge.usage: %s are compared as one that has moved", both)
