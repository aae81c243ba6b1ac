"""Reads the tables of tracking and sub-tracking files, also after a spreadsheet has saved them."""

import csv
import errno
import io
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from .. import _secrets
from .._recorder import log
from . import _storage
from ._columns import CALL, START, STATIC, STOP, TIMEPOINT, Columns, is_csv, unguard
from ._numbers import Numbers
from ._text import read_text

Table = dict[str, list[Any]]
_Line = tuple[int, list[str]]

# A timestamp as a spreadsheet shortens it, such as 1.74545E+09.
_ROUNDED = re.compile(r"\d[.,]?\d{0,9}[eE]\+?0?9")
# Titles and notes may stand above the header. It is looked for within these limits.
_HEAD_CHARACTERS, _HEAD_LINES = 20_000, 100
_YEAR_2001, _YEAR_5000 = 1e9, 1e11
# So many timestamps of this century, all without a fraction, have been rounded.
_MIN_WHOLE_TIMES = 4


def _key(cell: str) -> str:
    return re.sub(r"[-\s]+", "_", cell.strip('\u200b" \t\u00a0').lower())


def _separator(text: str) -> str:
    """The separator that splits the first lines into the most known column names."""
    head = text[:_HEAD_CHARACTERS]
    names = {*STATIC, *TIMEPOINT, *CALL}
    return max(",;\t|", key=lambda sign: len(names & {*map(_key, re.split(f"[{sign}\r\n]", head))}))


def _csv_lines(path: str) -> list[_Line]:
    text = read_text(path)
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=_separator(text), skipinitialspace=True
    )
    try:
        lines = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise ValueError(f"{path}, line {reader.line_num}: {error}") from None
    lines = [line for line in lines if any(line[1]) and not line[1][0].startswith("# ")]
    if len(lines) > 2 and text[-1] not in "\r\n":
        last, before = (sum(map(bool, cells)) for _, cells in (lines[-1], lines[-2]))
        if last < before and len(lines[-1][1]) <= len(lines[-2][1]):
            log.warning(
                "jobgauge.usage: %s, line %d is cut short, and is left out", path, lines[-1][0]
            )
            lines.pop()
    return lines


def _database_lines(path: str, table: str) -> list[_Line]:
    if not os.path.exists(path):
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), path)
    try:
        # A writer that was killed leaves a journal, which only another writer can roll back.
        with _storage.database(path, "rw" if os.path.exists(f"{path}-journal") else "ro") as base:
            found = base.execute(f"SELECT * FROM {table}")
            rows = [[column[0] for column in found.description], *found]
    except OSError as error:
        raise ValueError(f"cannot read {error}") from None
    return [
        (number, ["" if cell is None else str(cell) for cell in row])
        for number, row in enumerate(rows)
    ]


class TableFile:
    """What a file holds at the time when this is made."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._is_csv = is_csv(path)
        self._lines = _csv_lines(path) if self._is_csv else _database_lines(path, "data")
        self._numbers = Numbers(())

    def static(self) -> dict[str, Any]:
        lines = self._lines if self._is_csv else _database_lines(self._path, "static_data")
        if self._is_csv:
            self.timepoints()  # They tell the decimal mark, which one row might not.
        header, rows = self._find(lines, STATIC, "tracking")
        if not rows or "timestamp" in map(_key, rows[0][1]):
            raise ValueError(f"{self._path} has no row of units and capacities")
        self._numbers = Numbers(rows[0][1], self._numbers)
        table = self._convert(header, rows[:1], STATIC)
        return {name: cells[0] for name, cells in table.items()}

    def timepoints(self) -> Table:
        return self._table(TIMEPOINT, "tracking")

    def calls(self) -> Table:
        return self._table(CALL, "sub-tracking")

    def _table(self, columns: Columns, kind: str) -> Table:
        header, rows = self._find(self._lines, columns, kind)
        places = [header.index(name) for name, sort in columns.items() if sort is not str]
        self._numbers = Numbers(row[at] for _, row in rows for at in places if at < len(row))
        table = self._convert(header, rows, columns)
        is_whole = [time > _YEAR_2001 and time.is_integer() for time in table["timestamp"]]
        if len(is_whole) >= _MIN_WHOLE_TIMES and all(is_whole):
            log.warning("jobgauge.usage: the times in %s are rounded to seconds", self._path)
        return table

    def _find(
        self, lines: Sequence[_Line], columns: Columns, kind: str
    ) -> tuple[list[str], list[_Line]]:
        """The header, and the rows below it without its repeats, as of files that were joined."""
        if not lines:
            raise ValueError(f"{self._path} is empty")
        for index, (_, cells) in enumerate(lines[:_HEAD_LINES]):
            header = [_key(cell) for cell in cells]
            if 2 * len({*header} & {*columns}) < len(columns):
                continue
            for name in columns:
                if header.count(name) != 1:
                    fault = "more than one" if name in header else "no"
                    raise ValueError(f"{self._path} has {fault} column {name}")
            return header, [line for line in lines[index + 1 :] if line[1][1:] != cells[1:]]
        names = ", ".join(list(columns)[:4])
        raise ValueError(f"{self._path} is not a {kind} file: it has no header with {names}")

    def _convert(self, header: list[str], rows: Sequence[_Line], columns: Columns) -> Table:
        width = max(at for at, name in enumerate(header) if name) + 1
        for number, row in rows:
            if any(row[width:]):
                raise ValueError(
                    f"{self._place(number)} has more cells than the header has names: "
                    "a comma in a number or a name needs quotes around it"
                )
        return {
            name: list(self._column(name, kind, header.index(name), rows))
            for name, kind in columns.items()
        }

    def _column(self, name: str, kind: type, at: int, rows: Iterable[_Line]) -> Iterator[Any]:
        for number, row in rows:
            cell = row[at] if at < len(row) else ""
            try:
                yield self._text(cell) if kind is str else self._number(name, kind, cell)
            except ValueError as fault:
                raise ValueError(f"{self._place(number)}: {name} {cell[:40]!r} {fault}") from None

    def _text(self, cell: str) -> str:
        if self._is_csv and not cell:
            raise ValueError("is empty")
        return _secrets.mask(unguard(cell) if self._is_csv else cell)

    def _number(self, name: str, kind: type, cell: str) -> float:
        value = self._numbers.read(cell)
        if name == "timestamp" and _ROUNDED.fullmatch(cell):
            raise ValueError(
                "was rounded by a spreadsheet: show it with 6 decimals, and save again"
            )
        if name == "timestamp" and value > _YEAR_5000:
            raise ValueError("must be seconds since 1970, not a smaller unit such as milliseconds")
        if name == "position" and value not in (START, STOP):
            raise ValueError("must be 0 for a start or 1 for a stop")
        if kind is int and not value.is_integer():
            raise ValueError("is not a whole number")
        return int(value) if kind is int else value

    def _place(self, number: int) -> str:
        return f"{self._path}, {'line' if self._is_csv else 'row'} {number}"
