"""Functions that leak, and functions that only seem to. Each case makes one anew, and cleans up."""

import contextlib
import ctypes
import functools
import importlib
import inspect
import itertools
import mmap
import os
import random
import sys
import threading
from collections import OrderedDict, deque
from concurrent.futures import ThreadPoolExecutor

import pytest

from jobgauge.profiling import check_leaks

KIB = 1024
SEEDS = itertools.count()
libc = ctypes.CDLL(None)
libc.malloc.restype, libc.malloc.argtypes = ctypes.c_void_p, [ctypes.c_size_t]
libc.free.restype, libc.free.argtypes = None, [ctypes.c_void_p]


def case(kind=None, size=None):
    """`size` is bytes a call, or for descriptors and threads a count. A comment marks the line."""

    def register(make):
        make = contextlib.contextmanager(make)
        make.kind, make.size = kind, size
        return make

    return register


def cases_in(names):
    return [one for one in names.values() if inspect.isfunction(one) and hasattr(one, "kind")]


def check(one, run=check_leaks):
    with one() as function:
        verdict = run(function)
    told = f"{one.__name__}: {verdict}"
    assert (verdict.leaks, verdict.kind) == (one.kind is not None, one.kind), told
    if one.kind is None:
        assert (verdict.bytes_per_call, verdict.where) == (0, [])
    elif one.kind in ("descriptors", "threads"):
        assert verdict.count_per_call == pytest.approx(one.size, rel=0.2), told
    else:
        assert verdict.bytes_per_call == pytest.approx(one.size, rel=0.2), told
    if one.kind == "python":
        lines, first = inspect.getsourcelines(one)
        (guilty,) = (number for number, text in enumerate(lines, first) if "# leak" in text)
        assert verdict.where[0] == f"{inspect.getsourcefile(one.__wrapped__)}:{guilty}", told
    return verdict


@case("python", 20 * (24 + 8))
def growing_list():
    losses = []

    def step():
        losses.extend(random.random() for _ in range(20))  # leak

    yield step


@case("python", 20 * KIB)
def cycle_kept_alive():
    registry = []

    def step():
        parent = {"payload": bytearray(20 * KIB)}  # leak
        parent["child"] = {"parent": parent}
        registry.append(parent["child"])

    yield step


@case("python", 4 * KIB)
def four_kib_beside_a_temporary():
    kept = []

    def step():
        scratch = [str(number) for number in range(20)], bytes(1 << 20)
        kept.append(bytes(4 * KIB))  # leak
        return scratch

    yield step


@case("python", 8 + 33 + 8)
def a_few_bytes():
    kept = []
    yield lambda: kept.append(bytes(8))  # leak


@case("python", 8 + 33 + 200)
def small_leak_beside_a_history():
    history, kept = [], []

    def step():
        history.append({"step": len(history), "loss": random.random(), "lr": random.random()})
        kept.append(bytes(200))  # leak

    yield step


@case("python", 3000)
def too_much_text_for_a_history():
    lines = []
    yield lambda: lines.extend(str(random.random()).ljust(245) for _ in range(10))  # leak


@case()
def cache_of_lists_that_is_full():
    """The check must not itself keep the lists that the cache drops."""
    cache = deque(([bytes(8 * KIB)] for _ in range(90)), maxlen=90)
    yield lambda: cache.append([bytes(8 * KIB)])


@case()
def losses_of_each_epoch():
    losses, means = [], []

    def step():
        losses.append(random.random())
        if len(losses) == 50:
            means.append(sum(losses) / len(losses))
            losses.clear()

    yield step


@case("python", 10 * KIB)
def every_tenth_call():
    kept, calls = [], itertools.count()

    def step():
        if next(calls) % 10 == 0:
            kept.append(bytes(100 * KIB))  # leak

    yield step


@case("python", 2 * KIB)
def beside_a_larger_cache():
    kept, cache = [], deque(maxlen=300)

    def step():
        cache.append(bytes(50 * KIB))
        kept.append(bytes(2 * KIB))  # leak

    yield step


@contextlib.contextmanager
def mallocs(size):
    blocks, places = (ctypes.c_void_p * 20_000)(), itertools.count()

    def step():
        blocks[next(places)] = libc.malloc(size)

    yield step
    for block in blocks:
        libc.free(block)


@case("native", 256 * KIB)
def malloc_never_touched():
    with mallocs(256 * KIB) as step:
        yield step


@case("native", 4 * KIB)
def malloc_of_four_kib():
    with mallocs(4 * KIB) as step:
        yield step


@case("native", 64 * KIB)
def mapped_pages():
    kept = []

    def step():
        kept.append(mmap.mmap(-1, 64 * KIB))
        kept[-1].write(b"x" * (64 * KIB))

    yield step


@case("descriptors", 1)
def descriptors():
    opened = []
    yield lambda: opened.append(os.open(os.devnull, os.O_RDONLY))
    for descriptor in opened:
        os.close(descriptor)


@case("threads", 1)
def threads():
    end, started = threading.Event(), []

    def step():
        started.append(threading.Thread(target=end.wait, daemon=True))
        started[-1].start()

    yield step
    end.set()
    for thread in started:
        thread.join()


@case()
def bounded_cache():
    square, keys = functools.lru_cache(128)(lambda key: bytes(10 * KIB)), itertools.count()
    yield lambda: square(next(keys))


@case()
def cache_made_by_hand():
    cache, keys = OrderedDict(), itertools.count()

    def step():
        cache[next(keys)] = bytes(4 * KIB)
        if len(cache) > 1024:
            cache.popitem(last=False)

    yield step


@case()
def large_cache_that_is_full():
    cache = {key: bytes(KIB) for key in range(4000)}
    keys = itertools.cycle(list(cache))

    def step():
        cache[next(keys)] = bytes(KIB)

    yield step


@case()
def lazy_import():
    sys.modules.pop("_pydecimal", None)
    yield lambda: importlib.import_module("_pydecimal").Decimal(1)


@case()
def large_temporary():
    yield lambda: len(b"x" * (8 << 20))


@case()
def fragmentation():
    chance = random.Random(next(SEEDS))
    pool = [bytes(chance.randrange(20 * KIB)) for _ in range(100)]

    def step():
        scratch = []
        for _ in range(10):
            scratch.append(bytes(chance.randrange(50 * KIB)))
            pool[chance.randrange(len(pool))] = bytes(chance.randrange(20 * KIB))

    yield step


@case()
def first_call_table():
    table = functools.cache(lambda: {number: str(number) for number in range(50_000)})
    yield lambda: table()[7]


@case()
def late_table():
    calls, table = itertools.count(), []

    def step():
        if next(calls) == 150:
            table.append(bytes(5 << 20))

    yield step


@case()
def cyclic_garbage():
    def step():
        node = {"payload": bytearray(100 * KIB)}
        node["self"] = node

    yield step


@case()
def flushed_batches():
    batch = []

    def step():
        batch.append(bytes(10 * KIB))
        if len(batch) == 100:
            batch.clear()

    yield step


@case()
def pool_of_threads():
    with ThreadPoolExecutor(8) as pool:
        yield lambda: list(pool.map(abs, range(3)))


CASES = cases_in(globals())
