"""Reads the memory, descriptors and threads that this process holds, for a leak check."""

import _tracemalloc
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
_TRACE_OWNED, _TRACE_IN_HEAP = 32, 80
# glibc's tcache holds so many chunks of each of these sizes.
_CACHED_CHUNKS, _CACHED_SIZES = 7, range(24, 1033, 16)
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


@functools.cache
def _malloc_and_free() -> tuple[Callable[[int], int], Callable[[int], None]]:
    libc = ctypes.PyDLL(None)
    libc.malloc.restype, libc.malloc.argtypes = ctypes.c_void_p, (ctypes.c_size_t,)
    libc.free.restype, libc.free.argtypes = None, (ctypes.c_void_p,)
    return libc.malloc, libc.free


def fill_malloc_cache() -> None:
    """This thread's cache of freed chunks counts as in use, and would fill by KiB in each call."""
    malloc, free = _malloc_and_free()
    for size in _CACHED_SIZES:
        for chunk in [malloc(size) for _ in range(_CACHED_CHUNKS)]:
            free(chunk)


def descriptors() -> int:
    return len(os.listdir("/proc/self/fd"))


def table_bytes() -> int:
    """What tracemalloc owns beyond its traces. That takes no more from malloc than its size."""
    blocks = len(_tracemalloc._get_traces())
    return tracemalloc.get_tracemalloc_memory() - _TRACE_OWNED * blocks


def read(table: int = 0) -> Reading:
    """It makes few objects, since tracing each takes microseconds.

    Without `table_bytes`, the heap seems to fall whenever tracemalloc enlarges its table.
    """
    python, objects = tracemalloc.get_traced_memory()[0], sys.getallocatedblocks()
    traces = tracemalloc.get_tracemalloc_memory() - table
    tracing = table + traces * _TRACE_IN_HEAP // _TRACE_OWNED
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
