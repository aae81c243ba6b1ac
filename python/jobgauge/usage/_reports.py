"""The results of an analysis and of a comparison, and their text and JSON.

A series is a `pandas.Series` and a frame a `pandas.DataFrame` if pandas is installed. Otherwise
they are dicts, indexed in the same way: `series[label]` and `frame[column][row]`.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from .. import _optional

Series = Any
Frame = Any

STATISTICS = ("min", "max", "mean", "std")


def as_series(values: Mapping[str, Any]) -> Series:
    pandas = _optional.find("pandas")
    return pandas.Series(values) if pandas else values


def as_frame(columns: Mapping[str, Any], index: list[int] | None = None) -> Frame:
    pandas = _optional.find("pandas")
    return pandas.DataFrame(columns, index=index) if pandas else columns


def plain(table: Series | Frame) -> dict[str, Any]:
    return dict(table.to_dict() if hasattr(table, "to_dict") else table)


def transpose(frame: Frame) -> dict[str, dict[str, Any]]:
    turned: dict[str, dict[str, Any]] = {}
    for outer, cells in plain(frame).items():
        for inner, value in cells.items():
            turned.setdefault(inner, {})[outer] = math.nan if value is None else value
    return turned


def _title(key: str) -> str:
    return key.replace("_", " ").title()


def _cell(value: object) -> str:
    if isinstance(value, float):
        return "NaN" if math.isnan(value) else str(round(value, 8))
    return f" {value}" if isinstance(value, str) else str(value)


def _grid(title: str, rows: Mapping[str, Mapping[str, Any]], depth: int) -> Iterator[str]:
    """A title and a table, laid out as pandas does it."""
    first = next(iter(rows.values()), {})
    is_numeric = not any(isinstance(value, str) for value in first.values())
    lines = [["", *(f" {name}" if is_numeric else name for name in first)]]
    lines += [[label, *map(_cell, cells.values())] for label, cells in rows.items()]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    yield "\t" * depth + f"{title}:"
    for label, *cells in lines:
        aligned = [label.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]
        yield "\t" * (depth + 1) + " ".join(aligned)


@dataclass
class CodeBlockResults:
    """`compute_time` is in seconds. A call is non-empty if a sample fell within it."""

    name: str
    num_timepoints: int
    num_calls: int
    num_non_empty_calls: int
    compute_time: Series
    resource_usage: Frame


@dataclass
class SubTrackingResults:
    """Each frame has a row for each measurement and a column for each statistic."""

    overall: Frame
    static_data: Series
    code_block_results: list[CodeBlockResults]

    def to_json(self) -> dict[str, Any]:
        blocks = [
            vars(block)
            | {
                "compute_time": plain(block.compute_time),
                "resource_usage": transpose(block.resource_usage),
            }
            for block in self.code_block_results
        ]
        return {
            "overall": transpose(self.overall),
            "static_data": plain(self.static_data),
            "code_block_results": blocks,
        }

    def __str__(self) -> str:
        tree = self.to_json()
        lines = [
            *_grid("Overall", tree["overall"], 0),
            *_grid("Static Data", {"": tree["static_data"]}, 0),
            "Code Block Results:",
        ]
        for block in tree["code_block_results"]:
            for key in ("name", "num_timepoints", "num_calls", "num_non_empty_calls"):
                lines.append(f"\t{_title(key) + ':':20} {block[key]}")
            lines += _grid("Compute Time", {"": block["compute_time"]}, 1)
            lines += [*_grid("Resource Usage", block["resource_usage"], 1), ""]
        return "\n".join(lines) + "\n"

    def __reduce__(self) -> tuple[Any, ...]:
        """As plain data, so that a pickle is tied to no version of pandas."""
        return results_from_json, (self.to_json(),)


def results_from_json(tree: Mapping[str, Any]) -> SubTrackingResults:
    blocks = [
        CodeBlockResults(
            str(block["name"]),
            int(block["num_timepoints"]),
            int(block["num_calls"]),
            int(block["num_non_empty_calls"]),
            as_series({k: math.nan if v is None else v for k, v in block["compute_time"].items()}),
            as_frame(transpose(block["resource_usage"])),
        )
        for block in tree["code_block_results"]
    ]
    overall = as_frame(transpose(tree["overall"]))
    return SubTrackingResults(overall, as_series(tree["static_data"]), blocks)


@dataclass
class ComparisonResults:
    """Each series gives a value for each run, the smallest first."""

    overall_resource_usage: dict[str, Series]
    code_block_resource_usage: dict[str, dict[str, Series]]
    code_block_compute_time: dict[str, Series]

    def to_json(self) -> dict[str, Any]:
        def each(many: Mapping[str, Series]) -> dict[str, Any]:
            return {name: plain(series) for name, series in many.items()}

        return {
            "overall_resource_usage": each(self.overall_resource_usage),
            "code_block_resource_usage": {
                name: each(blocks) for name, blocks in self.code_block_resource_usage.items()
            },
            "code_block_compute_time": each(self.code_block_compute_time),
        }

    def __str__(self) -> str:
        tree = self.to_json()
        lines = ["Overall Resource Usage:"]
        for measurement, runs in tree["overall_resource_usage"].items():
            lines += _grid(_title(measurement), {"": runs}, 1)
        lines.append("Code Block Resource Usage:")
        for measurement, blocks in tree["code_block_resource_usage"].items():
            lines.append(f"\t{_title(measurement)}:")
            for block, runs in blocks.items():
                lines += _grid(block, {"": runs}, 2)
        lines.append("Code Block Compute Time:")
        for block, runs in tree["code_block_compute_time"].items():
            lines += _grid(block, {"": runs}, 1)
        return "\n".join(lines) + "\n"
