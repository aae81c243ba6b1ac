"""The tracking file and the backup of totals, which a `Tracker` updates. Methods raise OSError."""

import contextlib
import dataclasses
import json
import os
import pathlib
from collections.abc import Sequence

from .. import _files
from . import _storage
from ._columns import STATIC, TIMEPOINT, Cell, is_csv
from ._results import ResourceUsage


def check_place(argument: str, path: str) -> None:
    if os.path.isdir(path):
        raise IsADirectoryError(f"{argument} must be a file, but {path} is a folder")
    if not os.path.isdir(folder := os.path.dirname(os.path.abspath(path))):
        raise FileNotFoundError(f"{argument}: there is no folder {folder}")


def exists_error(path: str) -> FileExistsError:
    return FileExistsError(f"{path} exists already: choose another name, or set overwrite")


class TrackingFile:
    def __init__(self, path: str, overwrite: bool) -> None:
        check_place("tracking_file", path)
        if os.path.exists(path) and not overwrite:
            raise exists_error(path)
        self.path = os.path.abspath(path)
        self._overwrite = overwrite
        self._static: list[Cell] | None = None

    def reserve(self) -> None:
        """Of several ranks that were given one name, all but the first are refused."""
        try:
            open(self.path, "wb" if self._overwrite else "xb").close()
        except FileExistsError:
            raise exists_error(self.path) from None

    def write(self, static: list[Cell], rows: Sequence[Sequence[Cell]]) -> None:
        # A GPU's driver may answer only after the first rows.
        if static != self._static or not os.path.exists(self.path):
            self._write_head(static)
            self._static = static
        if rows:
            _storage.append(self.path, rows)

    def _write_head(self, static: list[Cell]) -> None:
        if is_csv(self.path):
            with open(os.open(self.path, os.O_RDWR | os.O_CREAT, 0o666), "r+b") as file:
                rows = file.read(os.fstat(file.fileno()).st_size).split(b"\n", 3)[3:]
                file.seek(0)
                file.write(b"".join([_storage.csv_lines([STATIC, static, TIMEPOINT]), *rows]))
                file.truncate()
            return
        with _storage.database(self.path, "rwc") as base:
            _storage.define(base, "static_data", STATIC)
            _storage.define(base, "data", TIMEPOINT)
            base.execute("DELETE FROM static_data")
            _storage.insert(base, "static_data", [static])


class Backup:
    """The totals so far, which outlive a job that is killed. Always a whole file."""

    def __init__(self, path: str | None) -> None:
        if path is not None:
            check_place("resource_usage_file", path)
        self.path = path or f".gpu-tracker_{os.urandom(8).hex()}.json"
        with contextlib.suppress(FileNotFoundError):  # the working folder has been removed
            self.path = os.path.abspath(self.path)
        # Such as /dev/null, which must be neither replaced nor removed.
        self._is_special = os.path.exists(self.path) and not os.path.isfile(self.path)

    def write(self, usage: ResourceUsage) -> None:
        if self._is_special:
            return
        if self.path.lower().endswith(".json"):
            content = json.dumps(dataclasses.asdict(usage)).encode()
        else:
            import pickle

            content = pickle.dumps(usage)
        _files.replace(pathlib.Path(self.path), content)

    def remove(self) -> None:
        if not self._is_special:
            with contextlib.suppress(OSError):
                os.remove(self.path)
