"""Reads the memory, descriptors and threads that this process holds, for a leak check."""

import ctypes
import functools
import os
import re
import sys
import threading
import tracemalloc
from collections.abc import Callable
from typing import NamedTuple

from .. import _allocators

# For each block, tracemalloc owns up to 32 bytes, and takes 80 from malloc.
_TRACING_COST = 2.5
_MEMORY = re.compile(rb"\nRssAnon:\s*(\d+).*?\nRssShmem:\s*(\d+).*?\nVmSwap:\s*(\d+)", re.DOTALL)
_THREADS = re.compile(rb"\nThreads:\s*(\d+)")


class Reading(NamedTuple):
    python: int  # bytes that tracemalloc has seen allocated and not freed; numpy's are among them
    objects: int  # blocks of Python's allocator, also those from before tracing
    heap: int  # bytes in use from malloc, touched or not; Python's larger objects are among them
    resident: int  # for memory from mmap, or from an allocator that reports no statistics
    gpu: int
    descriptors: int
    threads: int


class _Mallinfo(ctypes.Structure):
    _fields_ = tuple(
        (name, ctypes.c_size_t)
        for name in (
            *("arena", "ordblks", "smblks", "hblks", "hblkhd"),
            *("usmblks", "fsmblks", "uordblks", "fordblks", "keepcost"),
        )
    )


@functools.cache
def _mallinfo() -> Callable[[], _Mallinfo]:
    """glibc has it since 2.33. Elsewhere the heap reads as empty, and `resident` stands in."""
    function = getattr(ctypes.PyDLL(None), "mallinfo2", None)
    if function is None:
        return _Mallinfo
    function.restype, function.argtypes = _Mallinfo, ()
    found: Callable[[], _Mallinfo] = function
    return found


def descriptors() -> int:
    return len(os.listdir("/proc/self/fd"))


def read() -> Reading:
    """It makes few objects, since tracing each takes microseconds."""
    python, objects = tracemalloc.get_traced_memory()[0], sys.getallocatedblocks()
    tracing = int(_TRACING_COST * tracemalloc.get_tracemalloc_memory())
    heap = _mallinfo()()
    descriptor = os.open("/proc/self/status", os.O_RDONLY)
    try:
        status = os.read(descriptor, 1 << 14)
    finally:
        os.close(descriptor)
    memory, threads = _MEMORY.search(status), _THREADS.search(status)  # a sandbox may lack them
    return Reading(
        python=python,
        objects=objects,
        heap=heap.uordblks + heap.hblkhd - tracing,
        # Holes in the heap are fragmentation, not a leak.
        resident=1024 * sum(map(int, memory.groups())) - heap.fordblks - tracing if memory else 0,
        gpu=sum(max(figures.allocated, 0) for figures in _allocators.read()),
        descriptors=descriptors(),
        threads=int(threads[1]) if threads else threading.active_count(),
    )
