"""Tells a fork server's workers of the recorders, since the server keeps its first environment.

Spawned workers have the right one, but may never import jobgauge, as they must under Yama.
"""

import os
import sys

from . import _hooks, _native


class _Addresses:
    """Travels in each process object, and acts when a worker unpickles that."""

    def __reduce__(self) -> tuple[object, tuple[str | None, ...]]:
        starter = sys.modules["multiprocessing.context"].get_spawning_popen()
        addresses, readers = os.environ.get("JOBGAUGE_MARKS"), os.environ.get("JOBGAUGE_STACKS")
        is_served = getattr(starter, "method", None) == "forkserver"
        if addresses and (is_served or (readers and starter)):
            return _adopt, (addresses, readers)
        return str, ()


def _adopt(addresses: str, readers: str | None) -> _Addresses:
    """What it returns goes on to the worker's own workers."""
    os.environ["JOBGAUGE_MARKS"] = addresses
    if readers:
        os.environ["JOBGAUGE_STACKS"] = readers
    for address in addresses.split(","):
        _native.join(address)
    _hooks.install()
    return _Addresses()


def prepare() -> None:
    if process := sys.modules.get("multiprocessing.process"):
        process.current_process()._config["jobgauge"] = _Addresses()


_hooks.on_multiprocessing_import.append(prepare)
