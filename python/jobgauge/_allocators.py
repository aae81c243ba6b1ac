"""Reads the GPU allocators of PyTorch, JAX and TensorFlow, without importing or starting any."""

import contextlib
import sys
from collections.abc import Callable, Iterator

from . import _failures, _native
from ._typing import Any, NamedTuple

UNKNOWN = -1


class Figures(NamedTuple):
    """Bytes. `used` and `limit` serve the alerts on a device whose driver tells us nothing."""

    framework: str
    device: str  # as this process counts them: gpu0, tpu1
    uuid: str = ""
    allocated: int = UNKNOWN
    reserved: int = UNKNOWN
    active: int = UNKNOWN
    split: int = UNKNOWN  # free, but inside blocks that are partly in use
    peak: int = UNKNOWN  # of `allocated`, as the allocator itself keeps it
    used: int = UNKNOWN
    limit: int = UNKNOWN


# Others may add to these. One that raises is left out of that round.
sources: list[Callable[[], Iterator[Figures]]] = []
_torch_failures: dict[int, int] = {}


def torch_uuid(torch: Any, index: int) -> str:
    """As the driver writes it, or empty. This initialises CUDA, so check before."""
    uuid = str(getattr(torch.cuda.get_device_properties(index), "uuid", ""))
    return uuid if not uuid or uuid.startswith(("GPU-", "MIG-")) else f"GPU-{uuid}"


def torch_stats() -> Iterator[tuple[Any, int, dict[str, Any]]]:
    """PyTorch, and the index and statistics of each GPU. Nothing until the job has started CUDA."""
    torch = sys.modules.get("torch")
    if torch and torch.cuda.is_initialized():
        for index in range(torch.cuda.device_count()):
            yield torch, index, torch.cuda.memory_stats_as_nested_dict(index)


def _from_torch() -> Iterator[Figures]:
    for torch, index, stats in torch_stats():
        if stats.get("num_ooms", 0) > _torch_failures.get(index, 0):
            _torch_failures[index] = stats["num_ooms"]
            _failures.report_gpu_oom(f"PyTorch could not allocate memory on cuda:{index}.")
        allocated, reserved, active, split = (
            stats.get(f"{name}_bytes", {}).get("all", {})
            for name in ("allocated", "reserved", "active", "inactive_split")
        )
        if reserved.get("peak"):
            yield Figures(
                "pytorch",
                f"gpu{index}",
                torch_uuid(torch, index),
                allocated=allocated.get("current", UNKNOWN),
                reserved=reserved.get("current", UNKNOWN),
                active=active.get("current", UNKNOWN),
                split=split.get("current", UNKNOWN),
                peak=allocated.get("peak", UNKNOWN),
                used=reserved.get("current", UNKNOWN),
                limit=torch.cuda.get_device_properties(index).total_memory,
            )


def _from_jax() -> Iterator[Figures]:
    bridge = sys.modules.get("jax._src.xla_bridge")
    # Asking through backends_are_initialized() would wait while another thread starts a device.
    backend = getattr(bridge, "_default_backend", None)
    if not backend or backend.platform == "cpu":
        return
    for device in sys.modules["jax"].local_devices():
        stats = device.memory_stats()
        if stats and stats.get("peak_bytes_in_use"):
            used = stats.get("bytes_in_use", UNKNOWN)
            free_block = stats.get("largest_free_block_bytes", UNKNOWN)
            pool = stats.get("pool_bytes", UNKNOWN)
            yield Figures(
                "jax",
                f"{device.platform}{device.local_hardware_id or 0}",
                allocated=used,
                reserved=pool,
                # Its pool is mostly idle by design, which must not pass for fragmentation.
                split=max(pool - used - free_block, 0) if free_block > 0 else 0,
                peak=stats["peak_bytes_in_use"],
                used=used,
                limit=stats.get("bytes_limit", UNKNOWN),
            )


def _from_tensorflow() -> Iterator[Figures]:
    eager = sys.modules.get("tensorflow.python.eager.context")
    context = eager.context_safe() if eager else None
    if not context or not context._initialized:
        return
    config = sys.modules["tensorflow"].config
    for kind in ("GPU", "TPU"):
        for index in range(len(config.list_logical_devices(kind))):
            info = config.experimental.get_memory_info(f"{kind}:{index}")
            if info["peak"]:
                device = f"{kind.lower()}{index}"
                yield Figures("tensorflow", device, allocated=info["current"], peak=info["peak"])


def in_use() -> tuple[int, int] | None:
    """The bytes handed out on this thread's GPU, and their peak so far. It must be quick."""
    torch = sys.modules.get("torch")
    if torch and torch.cuda.is_initialized():
        stats = torch.cuda.memory_stats_as_nested_dict(torch.cuda.current_device())
        return stats["allocated_bytes"]["all"]["current"], stats["allocated_bytes"]["all"]["peak"]
    devices = [*_from_jax(), *_from_tensorflow()]
    return (sum(x.allocated for x in devices), sum(x.peak for x in devices)) if devices else None


def read() -> Iterator[Figures]:
    for source in (_from_torch, _from_jax, _from_tensorflow, *sources):
        # A framework may be half imported, or of a version that lacks what we ask for.
        try:
            yield from source()
        except Exception:
            continue


def publish(*, even_unrecorded: bool = False) -> None:
    if even_unrecorded or _native.is_recorded():
        for figures in read():
            with contextlib.suppress(Exception):
                _native.publish_allocator(*figures)
