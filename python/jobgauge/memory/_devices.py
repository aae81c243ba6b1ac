"""The device that a tracker follows, the host or a GPU, and how a sample gives its reading."""

import re
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from .. import _allocators, _gpus
from .._recorder import Sample
from ._events import DEGRADED, DeviceMemoryCapabilities, Health, Reading

HOST = "allocation"
Gpus = Sequence[Mapping[str, Any]]

_FRAMEWORKS = ("torch", "jax", "tensorflow")
_VALID = 'None, "cpu", "cuda", "cuda:N", a number from 0, or a torch.device of those'


def _bytes(sample: Sample, device: str, name: str) -> int | None:
    value = sample.get(device, name)
    return None if value is None else int(value)


def _with_device_totals(reading: Reading, sample: Sample, device: str) -> Reading:
    used, total = _bytes(sample, device, "memory"), _bytes(sample, device, "memory_limit")
    free = None if used is None or total is None else max(total - used, 0)
    return reading._replace(used=used, free=free, total=total)


def read_host(sample: Sample) -> Reading:
    memory, peak = _bytes(sample, "tree", "memory"), _bytes(sample, "tree", "memory_peak")
    return _with_device_totals(Reading(-1, memory, memory, peak=peak), sample, HOST)


def read_gpu(sample: Sample, name: str, device_id: int | None = None) -> Reading:
    allocated, reserved, active, split, peak = (
        _bytes(sample, name, f"allocator_{figure}")
        for figure in ("allocated", "reserved", "active", "split", "peak")
    )
    if allocated is None and any(framework in sys.modules for framework in _FRAMEWORKS):
        allocated = reserved = 0  # An allocator tells nothing until it has been used.
    elif allocated is None:
        allocated = reserved = _bytes(sample, name, "gpu_job_memory")
    number = int(re.sub(r"\D", "", name) or 0) if device_id is None else device_id
    reading = Reading(number, allocated, reserved, active, split, peak=peak)
    return _with_device_totals(reading, sample, name)


def _capabilities(backend: str, source: str, *more: str) -> DeviceMemoryCapabilities:
    usual = ("allocator_allocated", "allocator_reserved", "device_used", "device_free")
    supported = {f"supports_{name}": True for name in (*usual, "device_total", *more)}
    return DeviceMemoryCapabilities(backend, f"stormlog.{backend}_tracker", source, **supported)


class Device:
    """The host: the job's processes, against their allocation."""

    index = -1
    name = HOST  # in the recorder's samples and alerts
    capabilities = _capabilities("cpu", "jobgauge: the kernel")
    health = Health()
    alerts_on_all_gpus = False
    is_polled = False  # Its health is that of the present, and not of the sample at hand.

    def open(self, *, is_stored: bool) -> list[str]:
        """Comes before each recorder, and returns the options that this needs."""
        return ["--gpus=none"]

    def close(self) -> None:
        """Comes after each recorder."""

    def resolve(self, gpus: Gpus) -> "Device":
        """The device to track, now that the job's GPUs are known."""
        return self

    def expect_sample(self) -> None:
        """A sample is about to be asked for."""

    def read(self, sample: Sample, gpus: Gpus) -> Reading | None:
        return read_host(sample)

    def cuda(self) -> Any:
        """`torch.cuda`, if PyTorch has this device and has initialised it."""
        return None


class Gpu(Device):
    def __init__(self, index: int, backend: str, *, is_default: bool, uuid: str = "") -> None:
        self.index = index
        self.name = f"gpu{index}"
        self.alerts_on_all_gpus = is_default
        features = ["allocator_active", "allocator_inactive", "fragmentation_analysis"]
        features += ["native_allocator_history", "allocator_attribution"] * (backend == "cuda")
        self.capabilities = _capabilities(backend, "jobgauge: allocator and driver", *features)
        self.model: str | None = None
        self._uuid = uuid
        self._had_driver = False

    def cuda(self) -> Any:
        cuda = getattr(sys.modules.get("torch"), "cuda", None)
        # Another thread may be half way through importing it.
        return cuda if cuda and getattr(cuda, "is_initialized", bool)() else None

    def _find_uuid(self) -> str:
        """Asking sooner would initialise CUDA, after which the job could not fork workers."""
        if not self._uuid and self.capabilities.backend == "cuda" and self.cuda():
            self._uuid = _allocators.torch_uuid(sys.modules["torch"], self.index)
        return self._uuid

    def open(self, *, is_stored: bool) -> list[str]:
        cuda = None if self.alerts_on_all_gpus else self.cuda()
        # PyTorch may not spell the UUID of a MIG instance as the driver does.
        if cuda and self._find_uuid() and "MIG" not in cuda.get_device_properties(self.index).name:
            return [f"--gpus={self._uuid}"]
        # A recording that is kept must not call all of a shared machine's GPUs the job's.
        return [] if is_stored else _gpus.given_or_all()

    def read(self, sample: Sample, gpus: Gpus) -> Reading:
        uuid = self._find_uuid()
        self.name = next((gpu["device"] for gpu in gpus if uuid and gpu["uuid"] == uuid), self.name)
        self.model = next((gpu["name"] for gpu in gpus if gpu["device"] == self.name), None)
        reading = read_gpu(sample, self.name, self.index)
        self._had_driver |= reading.used is not None
        self.health = Health()
        if self._had_driver and reading.used is None:
            missing = ("device_used_bytes", "device_free_bytes", "device_total_bytes")
            self.health = Health(DEGRADED, True, missing, "the GPU's driver does not answer")
        return reading


class AutoDevice(Device):
    """The job's first GPU if the driver shows that it has one, or else the host."""

    def open(self, *, is_stored: bool) -> list[str]:
        return []

    def resolve(self, gpus: Gpus) -> Device:
        if not gpus:
            return Device()
        gpu = Gpu(0, _backend_of(gpus[0]), is_default=True, uuid=gpus[0]["uuid"] or "")
        gpu.name = gpus[0]["device"]
        return gpu


def _backend_of(gpu: Mapping[str, Any]) -> str:
    return {"nvidia": "cuda", "amd": "rocm"}.get(gpu["vendor"], "gpu")


def describe(backend: str, device: Device) -> Any:
    name = "cpu" if backend == "cpu" else f"cuda:{device.index}"
    return sys.modules["torch"].device(name) if "torch" in sys.modules else name


def _parse(device: object) -> tuple[str, int | None]:
    is_name = isinstance(device, str) or hasattr(device, "type")
    if not is_name and (isinstance(device, bool) or not hasattr(device, "__index__")):
        raise TypeError(f"device must be {_VALID}, not {device!r}")
    text = str(device).strip().lower() if is_name else f"cuda:{device}"
    found = re.fullmatch(r"(cpu|cuda)(?::([0-9]+))?", text)
    if not found:
        raise ValueError(f"device must be {_VALID}, not {device!r}")
    return found[1], int(found[2]) if found[2] else None


def choose(device: object) -> Device:
    kind, index = ("cuda", None) if device is None else _parse(device)
    if kind == "cpu":
        return Device()
    torch = sys.modules.get("torch")
    backends: list[str] = []
    if torch:
        # Unlike is_available(), counting leaves the job free to fork.
        backends = ["rocm" if torch.version.hip else "cuda"] * torch.cuda.device_count()
        if index is None and torch.cuda.is_initialized():
            index = torch.cuda.current_device()
    if device is None and not backends:
        return AutoDevice()
    backends = backends or [_backend_of(gpu) for gpu in _gpus.listed()]
    index = index or 0
    if not backends:
        raise RuntimeError(f'device is {device!r}, but the job has no GPU: give None or "cpu"')
    if index >= len(backends):
        raise ValueError(f"device must be a GPU from 0 to {len(backends) - 1}, not {device!r}")
    return Gpu(index, backends[index], is_default=device is None)
