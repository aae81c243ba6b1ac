"""The part of `run --log-to` in the job's processes: it finds the run, and sends the series.

The job has the tracker's library loaded and logged in already, so this costs it no memory.
"""

import contextlib
import json
import os
import socket
import struct
import urllib.parse
from typing import Any

from . import Destination, TrackerRun
from .live import LiveLogger
from .trouble import Warner

TIMEOUT_SECONDS = 1.0


def setting(names: list[str], address: str, path: str) -> str:
    return f"{','.join(names)}:{os.getppid()}:{address}:{urllib.parse.quote(os.fsencode(path))}"


def logger_address(address: str) -> str:
    return f"\0jobgauge-logger-{address}"


def is_own_user(connection: socket.socket) -> bool:
    """Anyone can connect to such an address, or take it once it is free."""
    credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
    return bool(struct.unpack("iII", credentials)[1] == os.geteuid())


def _descends_from(watcher: int) -> bool:
    """The variable also reaches other jobs, through `sbatch` or a server that starts them."""
    pid = os.getppid()
    while pid > 0 and pid != watcher:
        with open(f"/proc/{pid}/stat", "rb") as stat:
            pid = int(stat.read().rpartition(b") ")[2].split()[1])
    return pid == watcher


def _tell_logger(address: str, message: dict[str, Any]) -> None:
    with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(TIMEOUT_SECONDS)
        connection.connect(logger_address(address))
        if is_own_user(connection):
            connection.sendall(json.dumps(message).encode(), socket.MSG_NOSIGNAL)


def start(name: str, text: str) -> None:
    """Call it when the job has imported the tracker. `text` is that of `setting`."""
    _, watcher, address, quoted = text.split(":")
    if not _descends_from(int(watcher)):
        return
    path, destination = os.fsdecode(urllib.parse.unquote_to_bytes(quoted)), Destination(name)

    def pass_on_login(run: TrackerRun) -> None:
        """A job may read its credentials from a file of its own. They are never stored."""
        _tell_logger(address, {"tracker": name, "variables": {**os.environ, **run.variables()}})

    warner = Warner(
        destination, path, lambda line: _tell_logger(address, {"tracker": name, "warning": line})
    )
    logger = LiveLogger(destination, path, address, warner)
    logger.on_switch, logger.is_of_whole_job = pass_on_login, True
    logger.start()
