"""Lists the GPUs, and chooses those that a recorder is to watch."""

import contextlib
import json
import os
from collections.abc import Collection
from typing import Any

from . import _command

Gpu = dict[str, Any]

_LISTS = (
    b"CUDA_VISIBLE_DEVICES",
    b"ROCR_VISIBLE_DEVICES",
    b"HIP_VISIBLE_DEVICES",
    b"GPU_DEVICE_ORDINAL",
    b"ZE_AFFINITY_MASK",
)


def listed(*options: str) -> list[Gpu]:
    """As in `jobgauge info --json`."""
    text, _ = _command.run("info", "--json", *options)
    return list(json.loads(text)["gpus"]) if text else []


def given_or_all(pid: int | None = None) -> list[str]:
    """Options for the recorder, which by itself would leave out a workstation's unused GPUs."""
    names: Collection[bytes] = os.environb
    if pid not in (None, os.getpid()):
        with contextlib.suppress(OSError), open(f"/proc/{pid}/environ", "rb") as file:
            names = [entry.partition(b"=")[0] for entry in file.read().split(b"\0")]
    return [] if any(name in names for name in _LISTS) else ["--gpus=all"]
