"""Reads memory statistics under JAX's names: from JAX, or else PyTorch, the driver or the host."""

import sys
from collections.abc import Iterator, Mapping
from typing import Any

from .._allocators import torch_stats
from .._gpus import given_or_all
from .._recorder import Recorder, log

Readings = list[tuple[str, Mapping[str, Any]]]


def _known(**stats: float | None) -> dict[str, int]:
    return {name: int(value) for name, value in stats.items() if value is not None}


def _from_jax(may_start: bool) -> Iterator[tuple[str, Mapping[str, Any]]]:
    bridge = sys.modules.get("jax._src.xla_bridge")
    # Starting it behind the job's back would make jax.distributed.initialize() fail.
    if "jax" not in sys.modules or not (may_start or getattr(bridge, "_default_backend", True)):
        return
    for device in sys.modules["jax"].local_devices():
        try:
            stats = device.memory_stats()
        except Exception as error:
            log.warning("jobgauge cannot read the memory of %s: %s", device, error)
            continue
        if stats:  # A CPU has none.
            yield str(device), stats


def _from_torch() -> Iterator[tuple[str, Mapping[str, Any]]]:
    for torch, index, stats in torch_stats():
        used, reserved, count = (
            stats.get(name, {}).get("all", {})
            for name in ("allocated_bytes", "reserved_bytes", "allocation")
        )
        if reserved.get("peak"):  # The others belong to other ranks.
            found = _known(
                bytes_limit=torch.cuda.get_device_properties(index).total_memory,
                bytes_in_use=used.get("current"),
                peak_bytes_in_use=used.get("peak"),
                bytes_reserved=reserved.get("current"),
                num_allocs=count.get("current"),
            )
            yield f"cuda:{index}", found


class Sources:
    def __init__(self) -> None:
        self._peaks: dict[str, float] = {}

    def read(self, recorder: Recorder, *, may_start_jax: bool) -> Readings:
        """Without a running recorder, one is started if no framework has a device."""
        for source in (_from_jax(may_start_jax), _from_torch()):
            # A framework may be half imported, or unable to start its device.
            try:
                if readings := list(source):
                    return readings
            except Exception as error:
                log.warning("jobgauge cannot list a framework's devices: %s", error)
        if recorder.is_running:
            return self._from_recorder(recorder)
        recorder = Recorder(["--no-file", *given_or_all()])
        recorder.start()
        try:
            return self._from_recorder(recorder)
        finally:
            recorder.stop()

    def _from_recorder(self, recorder: Recorder) -> Readings:
        sample, summary = recorder.sample_now(), recorder.summary()
        if not sample or not summary:
            raise RuntimeError("jobgauge's recorder does not answer")
        peaks = {gpu["device"]: gpu["device_peak_memory_bytes"] for gpu in summary["gpus"]}
        peaks["allocation"] = summary["memory"]["peak_bytes"]
        gpus = [gpu["device"] for gpu in recorder.gpus]
        readings: Readings = []
        gpus = [gpu for gpu in gpus if sample.get(gpu, "memory") is not None]
        for name in gpus or ["allocation"]:
            used = sample.get(name, "memory")
            peak = max(self._peaks.get(name, 0), peaks.get(name) or 0, used or 0)
            self._peaks[name] = peak
            limit = sample.get(name, "memory_limit") or sample.get(name, "memory_total")
            stats = _known(bytes_limit=limit, bytes_in_use=used, peak_bytes_in_use=peak or None)
            readings.append(("host" if name == "allocation" else name, stats))
        return readings
