"""Tells the processes that we start about the recorders that we have started."""

import os
import threading

_NAMES = ("JOBGAUGE_MARKS", "JOBGAUGE_RUN_ID", "JOBGAUGE_RECORDING")

_lock = threading.RLock()
_recorders: dict[str, tuple[str, str | None]] = {}
_inherited: dict[str, str | None] = {}


def enter(run_id: str, address: str, path: str | None) -> None:
    with _lock:
        if not _recorders:
            _inherited.update({name: os.environ.get(name) for name in _NAMES})
        _recorders[run_id] = address, path
        _apply()


def leave(run_id: str) -> None:
    with _lock:
        if _recorders.pop(run_id, None):
            _apply()


def _apply() -> None:
    values = dict(_inherited)
    for run_id, (address, path) in _recorders.items():
        values["JOBGAUGE_MARKS"] = ",".join(filter(None, [values["JOBGAUGE_MARKS"], address]))
        if path:
            values.update(JOBGAUGE_RUN_ID=run_id, JOBGAUGE_RECORDING=path)
    for name, value in values.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value


def _renew_lock() -> None:
    global _lock
    _lock = threading.RLock()


os.register_at_fork(after_in_child=_renew_lock)
