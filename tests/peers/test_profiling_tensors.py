"""`check_leaks` names the line that keeps PyTorch's tensors, and not only those that make them."""

import itertools
import linecache
import math
import sys

import pytest
import torch

import leak_suite_training as training
from jobgauge.profiling import LeakCheck
from leak_readings import looped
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


def test_a_sum_of_losses_made_in_place():
    total = torch.zeros(())
    verdict = QUICK.run(lambda: total.add_(forward()))
    assert first_line(verdict) == "verdict = QUICK.run(lambda: total.add_(forward()))"
    assert "Keeps tensors" not in str(verdict)


def test_a_tensor_that_grows():
    state = {"all": torch.zeros(0, 256)}

    def step():
        state["last"] = torch.ones(16, 256)
        state["all"] = torch.cat([state["all"], state["last"]])

    verdict = QUICK.run(step)
    assert first_line(verdict) == 'state["all"] = torch.cat([state["all"], state["last"]])'
    assert str(verdict).count("Keeps tensors") == 1


def test_tensors_kept_only_now_and_then():
    outputs, calls = [], itertools.count()

    def step():
        if next(calls) % 2:
            outputs.append(forward())

    assert first_line(QUICK.run(step)) == "outputs.append(forward())"


@pytest.mark.parametrize("make", training.CASES, ids=lambda make: make.__name__)
def test_a_loop_test_of_a_training_step(make):
    training.check(make, looped)


@pytest.mark.parametrize("make", [training.sum_in_a_global, training.history_of_losses])
def test_a_check_of_a_training_step(make):
    training.check(make, QUICK.run)
