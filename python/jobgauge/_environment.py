"""Sets the environment variables by which child processes find this process's recorders."""

import os

from ._lifecycle import ForkSafe

_NAMES = ("JOBGAUGE_MARKS", "JOBGAUGE_STACKS", "JOBGAUGE_RUN_ID", "JOBGAUGE_RECORDING")

_guard = ForkSafe()
_recorders: dict[str, tuple[str, str | None, bool]] = {}
_inherited: dict[str, str | None] = {}


def enter(run_id: str, address: str, path: str | None, needs_memory: bool) -> None:
    with _guard.lock:
        if not _recorders:
            _inherited.update({name: os.environ.get(name) for name in _NAMES})
        _recorders[run_id] = address, path, needs_memory
        _apply()


def leave(run_id: str) -> None:
    with _guard.lock:
        if _recorders.pop(run_id, None):
            _apply()


def _apply() -> None:
    values = dict(_inherited)
    for run_id, (address, path, needs_memory) in _recorders.items():
        for name in ["JOBGAUGE_MARKS"] + ["JOBGAUGE_STACKS"] * needs_memory:
            values[name] = ",".join(filter(None, [values[name], address]))
        if path:
            values.update(JOBGAUGE_RUN_ID=run_id, JOBGAUGE_RECORDING=path)
    for name, value in values.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
