"""Lists the GPUs, and chooses those that a recorder is to watch."""

import contextlib
import json
import os
from collections.abc import Collection
from typing import Any

from . import _command, _native

Gpu = dict[str, Any]


def listed(*options: str) -> list[Gpu]:
    """As in `jobgauge info --json`."""
    text, _ = _command.run("info", "--json", *options)
    return list(json.loads(text)["gpus"]) if text else []


def given_or_all(pid: int | None = None) -> list[str]:
    """Options for the recorder, which by itself would leave out a workstation's unused GPUs."""
    names: Collection[bytes] = list(os.environb)
    if pid not in (None, os.getpid()):
        with contextlib.suppress(OSError), open(f"/proc/{pid}/environ", "rb") as file:
            names = [entry.partition(b"=")[0] for entry in file.read().split(b"\0")]
    return [] if any(map(_native.is_gpu_variable, names)) else ["--gpus=all"]
