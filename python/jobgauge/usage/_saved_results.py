"""Loads saved results without running anything that they name.

A pickle may name only what is listed here, and even that is not imported: each name stands for
an inert record of its arguments, from which the numbers are then taken. So gpu-tracker's pickles
load without pandas, whichever version of it wrote them.
"""

import io
import itertools
import pickle
import struct
from typing import Any

from ._columns import MEASUREMENTS
from ._reports import STATISTICS, SubTrackingResults, results_from_json, transpose
from ._text import decode, parse_object

_ALLOWED = {
    "jobgauge": {"results_from_json"},
    "gpu_tracker": {"SubTrackingResults", "CodeBlockResults"},
    "builtins": {"slice", "bytearray"},
    "__builtin__": {"slice", "bytearray"},
    "_codecs": {"encode"},
    "numpy": {"dtype", "ndarray", "_reconstruct", "_frombuffer", "scalar"},
    "pandas": {
        *("DataFrame", "Series", "Index", "_new_Index"),
        *("BlockManager", "SingleBlockManager", "_unpickle_block"),
        *("StringDtype", "StringArray", "ArrowStringArray", "__pyx_unpickle_NDArrayBacked"),
    },
    "pyarrow": {"_restore_array", "py_buffer", "type_for_alias"},
    "sqlalchemy": {"quoted_name"},
}
_CODES = {"f8": "d", "f4": "f", "i8": "q", "i4": "i"}


class _Record:
    arguments: tuple[Any, ...]
    state: Any = None

    def __new__(cls, *arguments: Any) -> "_Record":
        record = super().__new__(cls)
        record.arguments = arguments
        return record

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type[_Record]:
        if name not in _ALLOWED.get(module.partition(".")[0], ()):
            raise ValueError(f"it names {module}.{name}, which is not allowed")
        return type(name, (_Record,), {})


def _bytes(source: Any) -> bytes:
    while isinstance(source, _Record):  # a buffer, or text that stands for bytes
        source = source.arguments[0]
    return source.encode("latin-1") if isinstance(source, str) else bytes(memoryview(source))


def _unpack(source: Any, dtype: _Record) -> list[Any]:
    code = dtype.state[1] + _CODES[dtype.arguments[0]]
    return [value for (value,) in struct.iter_unpack(code, _bytes(source))]


def _cell(value: Any) -> Any:
    if type(value).__name__ == "scalar":
        return _unpack(value.arguments[1], value.arguments[0])[0]
    return value.arguments[0] if type(value).__name__ == "quoted_name" else value


def _arrow_texts(array: _Record) -> list[str]:
    kind, count, _, first, (_, ends, text), *_ = array.arguments[0]
    code = "<q" if kind.arguments[0] == "large_string" else "<i"
    at = [end for (end,) in struct.iter_unpack(code, _bytes(ends))]
    return [_bytes(text)[at[i] : at[i + 1]].decode() for i in range(first, first + count)]


def _items(array: Any) -> list[Any]:
    """The cells of an array or an index, row by row."""
    kind = type(array).__name__
    if kind == "_new_Index":
        return _items(array.arguments[1]["data"])
    if kind == "__pyx_unpickle_NDArrayBacked":
        return _items(array.state[1])
    if kind == "ArrowStringArray":
        return _arrow_texts(array.state["_pa_array"])
    if kind == "_frombuffer":
        content, dtype, shape, order = array.arguments
        by_column = order == "F"
    else:
        _, shape, dtype, by_column, content = array.state
    if isinstance(content, list):
        return [_cell(value) for value in content]
    cells = _unpack(content, dtype)
    if by_column and len(shape) == 2:
        return [cell for row in range(min(shape[0], len(cells))) for cell in cells[row :: shape[0]]]
    return cells


def _series(series: _Record) -> dict[str, Any]:
    (labels,), (values,), *_ = series.state["_mgr"].state
    return dict(zip(_items(labels), _items(values), strict=True))


def _frame(frame: _Record) -> dict[str, dict[str, Any]]:
    blocks, axes = frame.state["_mgr"].arguments
    names, labels = map(_items, axes)
    columns: dict[str, Any] = dict.fromkeys(names)
    for block in blocks:
        values, places, _ = block.arguments
        is_slice = type(places).__name__ == "slice"
        held = names[slice(*places.arguments)] if is_slice else [names[i] for i in _items(places)]
        cells = iter(_items(values))
        for name in held:
            columns[name] = {label: next(cells) for label in labels}
    return transpose(columns)


def _unpickle(content: bytes) -> Any:
    top = _Unpickler(io.BytesIO(content)).load()
    if type(top).__name__ == "results_from_json":
        return top.arguments[0]
    return {
        "overall": _frame(top.state["overall"]),
        "static_data": _series(top.state["static_data"]),
        "code_block_results": [
            block.state
            | {
                "compute_time": _series(block.state["compute_time"]),
                "resource_usage": _frame(block.state["resource_usage"]),
            }
            for block in top.state["code_block_results"]
        ],
    }


def _check_figures(tree: Any) -> None:
    """Raises KeyError for a figure that is missing, and ValueError for one that is wrong."""
    blocks = tree["code_block_results"]
    if not all(isinstance(block["name"], str) for block in blocks):
        raise ValueError("a code block's name is not a string")
    rows = [("compute_time", block["compute_time"]) for block in blocks]
    for frame in tree["overall"], *(block["resource_usage"] for block in blocks):
        if unknown := sorted({*frame} - {*MEASUREMENTS}):
            raise ValueError(f"{unknown[0]!r} is not a measurement")
        rows += [(name, frame[name]) for name in MEASUREMENTS]
    for (name, row), statistic in itertools.product(rows, STATISTICS):
        if not isinstance(row[statistic], (int, float, type(None))):
            raise ValueError(f"the {statistic} of {name} is {row[statistic]!r:.40}, not a number")


def load_results(path: str) -> SubTrackingResults:
    with open(path, "rb") as file:
        content = file.read()
    is_pickle = content.startswith(pickle.PROTO)
    try:
        tree = _unpickle(content) if is_pickle else parse_object(decode(content, path), path)
        _check_figures(tree)
        return results_from_json(tree)
    except ImportError:
        raise
    except Exception as error:  # A damaged pickle can raise nearly anything.
        cause = f"it has no key {error}" if isinstance(error, KeyError) else str(error)
        refusal = f"{path} holds no results of `sub-track analyze`, as JSON or as a pickle"
        raise ValueError(f"{refusal}: {cause.removeprefix(f'{path}, ')}") from error
