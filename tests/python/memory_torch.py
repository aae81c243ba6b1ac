"""A stand-in for PyTorch with CUDA, with an H200's figures, and the fake driver beside it."""

import contextlib
import itertools
import json
import os
import sys
import types
from pathlib import Path

from harness import MIB
from jobgauge import _allocators, _native
from scenarios import H200, h200, install, uuid

CAPTURED = json.loads((H200 / "frameworks.json").read_text())["pytorch"]
TOTAL = CAPTURED["mem_get_info"]["value"][1]
CONTEXT = CAPTURED["mem_get_info"]["driver_bytes"]
OOM_MESSAGE = CAPTURED["oom"]["value"]["message"]
FIRST_ADDRESS = 0x7F00_0000_0000


class OutOfMemoryError(RuntimeError):
    __module__ = "torch"


class Tensor:
    dtype, requires_grad, is_leaf, grad = "torch.uint8", False, True, None

    def __init__(self, card, size):
        self.card, self.shape, self.device = card, (size,), f"cuda:{card.index}"
        self.block = card.allocate(size)

    def __del__(self):
        if hasattr(self, "block"):
            self.block["state"] = "inactive"

    def numel(self):
        return self.shape[0]

    def element_size(self):
        return 1

    def untyped_storage(self):
        return types.SimpleNamespace(data_ptr=lambda: self.block["address"])


class Module:
    def __init__(self, **parameters):
        self._modules, self.parameters = {}, parameters

    def named_parameters(self):
        return ((f"layer.{name}", tensor) for name, tensor in self.parameters.items())

    def named_buffers(self):
        return ()


class Card:
    """A caching allocator in which each block is a segment. It tells the driver what it holds."""

    def __init__(self, index, number):
        self.index, self.number = index, number
        self.blocks, self.peak, self.reserved_peak, self.others = [], 0, 0, 0
        self.captured = None

    def allocated(self):
        return sum(x["size"] for x in self.blocks if x["state"] == "active_allocated")

    def reserved(self):
        return sum(x["size"] for x in self.blocks)

    def allocate(self, size):
        if self.reserved() + size > TOTAL:
            raise OutOfMemoryError(OOM_MESSAGE)
        address = max((x["address"] + x["size"] for x in self.blocks), default=FIRST_ADDRESS)
        frames = [{"filename": "train.py", "line": 7, "name": "<module>"}]
        block = {"address": address, "size": size, "requested_size": size, "frames": frames}
        self.blocks.append(block | {"state": "active_allocated"})
        self.peak = max(self.peak, self.allocated())
        self.reserved_peak = max(self.reserved_peak, self.reserved())
        self.tell_driver()
        return self.blocks[-1]

    def empty_cache(self):
        self.blocks = [x for x in self.blocks if x["state"] == "active_allocated"]
        self.tell_driver()

    def tell_driver(self):
        own = (CONTEXT + self.reserved()) // MIB
        if Path("gpus").exists():
            with open("gpus", "a") as scenario:
                used, number = own + self.others // MIB, self.number
                scenario.write(f"{number}.used={used}\n{number}.compute={os.getpid()}:{own}\n")

    def stats(self):
        flat = self.captured or {
            "allocated_bytes.all.current": self.allocated(),
            "allocated_bytes.all.peak": self.peak,
            "reserved_bytes.all.current": self.reserved(),
            "reserved_bytes.all.peak": self.reserved_peak,
            "active_bytes.all.current": self.allocated(),
            "inactive_split_bytes.all.current": 0,
        }
        nested = {}
        for key, value in flat.items():
            *path, last = key.split(".")
            place = nested
            for part in path:
                place = place.setdefault(part, {})
            place[last] = value
        return nested

    def segments(self):
        common = {"device": self.index, "stream": 0, "segment_type": "large"}
        return [
            common | {"address": x["address"], "total_size": x["size"], "blocks": [dict(x)]}
            for x in self.blocks
        ]


class Cuda:
    """`numbers` are the driver's numbers of the cards, in CUDA's order."""

    def __init__(self, numbers):
        self.cards = [Card(index, number) for index, number in enumerate(numbers)]
        self.initialized, self.current = False, 0
        self.calls, self.history = [], None
        self.memory = self

    def init(self):
        self.initialized = True

    def is_initialized(self):
        return self.initialized

    def device_count(self):
        return len(self.cards)

    def current_device(self):
        self.init()
        return self.current

    @contextlib.contextmanager
    def device(self, index):
        before, self.current = self.current, index
        yield
        self.current = before

    def get_device_properties(self, index):
        self.init()
        name = uuid(self.cards[index].number).removeprefix("GPU-")
        return types.SimpleNamespace(uuid=name, name="NVIDIA H200", total_memory=TOTAL)

    def memory_stats_as_nested_dict(self, index):
        return self.cards[index].stats()

    def memory_reserved(self, index):
        return self.cards[index].reserved()

    def synchronize(self, index):
        self.calls.append(("synchronize", index))

    def empty_cache(self):
        self.calls.append(("empty_cache", self.current))
        self.cards[self.current].empty_cache()

    def _record_memory_history(self, enabled, **settings):
        assert set(settings) <= set(CAPTURED["snapshot"]["value"]["record_arguments"])
        self.history = settings if enabled else None

    def _snapshot(self):
        segments = [segment for card in self.cards for segment in card.segments()]
        return {"segments": segments, "device_traces": [[] for _ in self.cards]}


def install_driver(monkeypatch, count=1):
    environment = install([h200(minor=number) for number in range(count)])
    for name in ("LD_LIBRARY_PATH", "FAKE_GPUS"):
        monkeypatch.setenv(name, environment[name])


def install_torch(monkeypatch, numbers=(0,)):
    torch = types.ModuleType("torch")
    cuda = torch.cuda = Cuda(numbers)

    def empty(size, index=0):
        cuda.init()
        return Tensor(cuda.cards[index], size)

    torch.empty, torch.Tensor, torch.device = empty, Tensor, str
    torch.nn = types.SimpleNamespace(Module=Module)
    torch.version = types.SimpleNamespace(hip=None, cuda="13.0")
    torch._C = types.SimpleNamespace(_cuda_isHistoryEnabled=lambda: cuda.history is not None)
    monkeypatch.setitem(sys.modules, "torch", torch)
    return torch


def withdraw_figures():
    """What a process has published lasts as long as it does, and would reach later tests."""
    for index, number in itertools.product(range(2), repeat=2):
        _native.publish_allocator(*_allocators.Figures("pytorch", f"gpu{index}", uuid(number)))
