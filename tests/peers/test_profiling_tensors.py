"""`check_leaks` names the line that keeps PyTorch's tensors, and not only those that make them."""

import linecache
import math
import sys

import pytest
import torch

from jobgauge.profiling import LeakCheck
from leak_suite import check
from leak_suite_frameworks import numpy_buffers, tensors_holding_a_graph

WEIGHTS = torch.ones(256, requires_grad=True)
QUICK = LeakCheck(max_calls=48, max_seconds=math.inf)


def forward():
    return (torch.ones(256, 256) * WEIGHTS).tanh().sum()


def first_line(verdict):
    path, _, number = verdict.where[0].rpartition(":")
    return linecache.getline(path, int(number)).strip()


@pytest.mark.parametrize("case", [numpy_buffers, tensors_holding_a_graph])
def test_the_meters_see_what_the_frameworks_hold(case):
    check(case, QUICK.run)


def test_losses_kept_with_their_graphs():
    history, numbers, tracer = [], [], sys.gettrace()

    def step():
        loss = forward()
        numbers.append(loss.item())
        history.append({"loss": loss})
        return loss

    verdict = QUICK.run(step)
    assert first_line(verdict) == 'history.append({"loss": loss})'
    assert str(verdict).count("Keeps tensors") == 1
    assert "They hold their graphs" in str(verdict)
    assert sys.gettrace() is tracer


def test_tensors_without_graphs_kept_after_a_call_returns():
    outputs = {}

    def predict():
        return torch.ones(256, 256)

    def step():
        outputs[len(outputs)] = predict()

    verdict = QUICK.run(step)
    assert first_line(verdict) == "outputs[len(outputs)] = predict()"
    assert "their graphs" not in str(verdict)


def test_a_sum_of_losses():
    total = torch.zeros(())
    text = str(QUICK.run(lambda: total.add_(forward())))
    assert "Graphs pile up" in text
    assert "Keeps tensors" not in text
