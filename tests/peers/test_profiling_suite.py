"""`check_leaks` must be right every time, also beside numpy and PyTorch."""

import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor

import numpy
import pytest
import torch

from leak_suite import CASES, KIB, case, cases_in, check

# These run so many times in a row, twenty in `make soak`. The others run twice.
RUNS = int(os.environ.get("LEAK_RUNS", "4"))
CORE = {
    *("growing_list", "cycle_kept_alive", "four_kib_beside_a_temporary", "malloc_never_touched"),
    *("numpy_buffers", "tensors_holding_a_graph", "descriptors", "threads"),
    *("bounded_cache", "lazy_import", "large_temporary", "fragmentation", "first_call_table"),
    *("late_table", "cyclic_garbage", "flushed_batches"),
}


@case("python", 512 * KIB)
def numpy_buffers():
    kept = []

    def step():
        image = numpy.ones((256, 256))  # leak
        kept.append(image[0, :4])

    yield step


@case("native", 2 * 256 * 256 * 4)
def tensors_holding_a_graph():
    """The graph keeps the batch and the result of tanh."""
    weights, losses = torch.ones(256, requires_grad=True), []
    yield lambda: losses.append((torch.ones(256, 256) * weights).tanh().sum())


@case()
def numpy_temporaries():
    yield lambda: numpy.sort(numpy.random.default_rng().random(10_000)).mean()


@case()
def training_step():
    model = torch.nn.Linear(32, 32)
    optimizer = torch.optim.Adam(model.parameters())

    def step():
        optimizer.zero_grad()
        model(torch.ones(8, 32)).sum().backward()
        optimizer.step()

    yield step


BY_NAME = {one.__name__: one for one in CASES + cases_in(globals())}


def count_right_verdicts(name):
    return len([check(BY_NAME[name]) for _ in range(RUNS if name in CORE else 2)])


@pytest.mark.alone
def test_every_verdict_is_right_many_times_in_a_row():
    """Two at once, which also keeps the machine busy."""
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        counts = dict(zip(BY_NAME, pool.map(count_right_verdicts, BY_NAME), strict=True))
    assert {name for name, count in counts.items() if count == RUNS} == CORE
