"""Tells a fork server's workers of the recorders, since the server keeps its first environment."""

import os
import sys

from . import _hooks, _native


class _Addresses:
    """Travels in each process object, and acts when a worker unpickles that."""

    def __reduce__(self) -> tuple[object, tuple[str, ...]]:
        starter = sys.modules["multiprocessing.context"].get_spawning_popen()
        addresses = os.environ.get("JOBGAUGE_MARKS")
        if addresses and getattr(starter, "method", None) == "forkserver":
            return _adopt, (addresses,)
        return str, ()


def _adopt(addresses: str) -> None:
    os.environ["JOBGAUGE_MARKS"] = addresses
    for address in addresses.split(","):
        _native.join(address)
    _hooks.install()


def prepare() -> None:
    if process := sys.modules.get("multiprocessing.process"):
        process.current_process()._config["jobgauge"] = _Addresses()


_hooks.on_multiprocessing_import.append(prepare)
