"""Writes tables as CSV or SQLite. A failure is an OSError in both.

No file stays open, so a fork, a job that closes descriptors or a reader elsewhere is no trouble.
"""

import functools
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from .._lifecycle import ForkSafe
from ._columns import Cell, Columns, guard, is_csv

if TYPE_CHECKING:
    import sqlite3

_SQL_TYPES = {str: "TEXT", int: "BIGINT", float: "FLOAT"}
TIMEOUT_SECONDS = 5.0

# SQLite keeps the state of its file locks in memory, where a child would find them held for ever.
_connected = ForkSafe()
os.register_at_fork(
    before=lambda: _connected.lock.acquire(), after_in_parent=lambda: _connected.lock.release()
)


@contextmanager
def database(
    path: str, mode: str, timeout: float = TIMEOUT_SECONDS
) -> "Iterator[sqlite3.Connection]":
    """One transaction. `mode` is SQLite's: ro, rw, or rwc to create the file."""
    import sqlite3

    escaped = re.sub(r"[%?#]|(?<=^/)/", lambda sign: f"%{ord(sign[0]):x}", os.path.abspath(path))
    address = f"file:{escaped}?mode={mode}"
    try:
        with _connected.lock, closing(sqlite3.connect(address, timeout, uri=True)) as base:
            # As with CSV, rows outlive a crash of the job without a wait for the disk at each.
            base.execute("PRAGMA synchronous = OFF")
            with base:
                yield base
    except sqlite3.Error as error:
        raise OSError(f"{path}: {error}") from error


@functools.lru_cache(maxsize=1024)
def _text_cell(text: str) -> str:
    cell = guard(text)
    return '"{}"'.format(cell.replace('"', '""')) if re.search('[",;\t\r\n]', cell) else cell


def csv_lines(rows: Iterable[Iterable[Cell]]) -> bytes:
    lines = [
        ",".join([_text_cell(cell) if isinstance(cell, str) else repr(cell) for cell in row]) + "\n"
        for row in rows
    ]
    return "".join(lines).encode()


def define(base: "sqlite3.Connection", table: str, columns: Columns) -> None:
    fields = ", ".join(f"{name} {_SQL_TYPES[kind]}" for name, kind in columns.items())
    base.execute(f"CREATE TABLE IF NOT EXISTS {table} ({fields})")


def insert(base: "sqlite3.Connection", table: str, rows: Sequence[Sequence[Cell]]) -> None:
    if rows:
        base.executemany(f"INSERT INTO {table} VALUES ({','.join('?' * len(rows[0]))})", rows)


def begin(path: str, columns: Columns) -> None:
    """Gives an empty file its header."""
    if is_csv(path):
        append(path, [list(columns)])
    else:
        with database(path, "rw") as base:
            define(base, "data", columns)


def append(path: str, rows: Sequence[Sequence[Cell]], timeout: float = TIMEOUT_SECONDS) -> None:
    """Adds all of the rows or none, to a file that exists."""
    if not is_csv(path):
        with database(path, "rw", timeout) as base:
            insert(base, "data", rows)
        return
    lines = csv_lines(rows)
    descriptor = os.open(path, os.O_WRONLY | os.O_APPEND)
    try:
        written = os.write(descriptor, lines)
        if written < len(lines):
            # Half a row would spoil the next one, once there is room again.
            os.ftruncate(descriptor, os.lseek(descriptor, 0, os.SEEK_CUR) - written)
            raise OSError(f"{path}: the disk or the quota is full")
    finally:
        os.close(descriptor)
