"""Training steps as people write them. A comment marks the line that keeps tensors, if one does."""

import inspect
import itertools
import sys

import torch
from torch import nn

from jobgauge.profiling import check_leaks

CASES = []
total = 0


def case(advice=None):
    """`advice` is a part of what the verdict must say. Without it, the step is correct."""

    def register(make):
        make.advice = advice
        CASES.append(make)
        return make

    return register


class Trainer:
    def __init__(self, width=4, depth=1):
        self.model = nn.Sequential(*(nn.Linear(width, width) for _ in range(depth)))
        self.optimizer = torch.optim.SGD(self.model.parameters(), lr=1e-4)
        self.batch = torch.ones(width, width)

    def loss(self):
        return self.model(self.batch.clone()).square().mean()

    def train(self):
        self.optimizer.zero_grad()
        loss = self.loss()
        loss.backward()
        self.optimizer.step()
        return loss


def check(make, run=check_leaks, **size):
    step = make(Trainer(**size))
    verdict = run(step)
    told = f"{make.__name__}: {verdict}"
    lines, first = inspect.getsourcelines(make)
    guilty = [f"{__file__}:{at}" for at, text in enumerate(lines, first) if "# keeps" in text]
    assert verdict.leaks is (make.advice is not None), told
    assert verdict.where[: len(guilty) or None] == guilty, told
    assert str(verdict).count("  Keeps ") == len(guilty), told
    assert (make.advice or "does not leak") in str(verdict), told
    return verdict


CHAIN, GRAPHS, TENSORS = "graphs of all earlier calls", "hold their graphs", "have no graphs"


@case(CHAIN)
def sum_in_a_global(trainer):
    sys.modules[__name__].total = 0

    def step():
        global total
        loss = trainer.train()
        total += loss  # keeps

    return step


@case(CHAIN)
def sum_in_a_closure_without_backward(trainer):
    total = 0.0

    def step():
        nonlocal total
        loss = trainer.loss()
        total += loss  # keeps
        return total

    return step


@case(CHAIN)
def sum_in_an_attribute_beside_the_last_loss(trainer):
    class Loop:
        total = 0

        def step(self):
            self.last = trainer.train()
            self.total += self.last  # keeps
            self.mean = self.total / 2

    return Loop().step


@case(CHAIN)
def sum_in_a_dict_beside_a_history(trainer):
    metrics = {"loss": 0, "history": []}

    def step():
        loss = trainer.train()
        metrics["history"].append({"loss": loss.item()})
        metrics["loss"] += loss  # keeps

    return step


@case(CHAIN)
def sum_made_anew(trainer):
    total = torch.zeros(())

    def step():
        nonlocal total
        loss = trainer.train()
        total = total + loss  # keeps
        loss.item()

    return step


@case(CHAIN)
def running_average(trainer):
    trainer.average = 0

    def step():
        loss = trainer.train()
        trainer.average = 0.9 * trainer.average + 0.1 * loss  # keeps

    return step


@case("called from")
def sum_in_a_helper(trainer):
    class Meter:
        sum = count = 0

        def update(self, value):
            self.value = value
            self.sum += value  # keeps
            self.count += 1
            self.average = self.sum / self.count

    meter = Meter()
    return lambda: meter.update(trainer.train())


@case(CHAIN)
def sum_in_a_generator(trainer):
    def steps():
        total = 0
        while True:
            loss = trainer.train()
            total = total + loss  # keeps
            yield

    running = steps()
    return lambda: next(running)


@case(CHAIN)
def hidden_state(trainer):
    cell, state = nn.LSTMCell(len(trainer.batch), 4), None

    def step():
        nonlocal state
        before = state
        hidden, memory = cell(trainer.batch, before)
        state = hidden, memory  # keeps
        return hidden.sum().item()

    return step


@case(GRAPHS)
def list_of_losses(trainer):
    losses = []

    def step():
        loss = trainer.train()
        trainer.last = loss
        losses.append(loss)  # keeps

    return step


@case(GRAPHS)
def list_of_outputs(trainer):
    outputs = []
    return lambda: outputs.append(trainer.model(trainer.batch))  # keeps


@case(GRAPHS)
def outputs_kept_by_a_hook(trainer):
    seen = {}

    def hook(module, inputs, output):
        seen[len(seen)] = {"output": output}  # keeps

    trainer.model.register_forward_hook(hook)
    return trainer.train


@case(TENSORS)
def detached_copies(trainer):
    outputs = []

    def step():
        output = trainer.model(trainer.batch)
        outputs.append(output.detach().clone())  # keeps

    return step


@case(TENSORS)
def detached_losses_in_records(trainer):
    history = []

    def step():
        loss = trainer.train()
        history.append({"step": len(history), "loss": loss.detach()})  # keeps

    return step


@case()
def sum_of_numbers(trainer):
    trainer.total = 0

    def step():
        trainer.last = trainer.train()
        trainer.total += trainer.last.item()

    return step


@case()
def sum_of_detached_losses(trainer):
    total = torch.zeros(())
    return lambda: total.add_(trainer.train().detach())


@case()
def sum_without_grad(trainer):
    trainer.total = 0

    @torch.no_grad()
    def step():
        trainer.total = trainer.total + trainer.loss()

    return step


@case()
def detached_hidden_state(trainer):
    cell, trainer.state = nn.GRUCell(len(trainer.batch), 4), torch.zeros(len(trainer.batch), 4)

    def step():
        trainer.state = cell(trainer.batch, trainer.state.detach())

    return step


@case()
def change_since_the_last_loss(trainer):
    trainer.last = 0

    def step():
        loss = trainer.train()
        trainer.change = loss - trainer.last
        trainer.last = loss

    return step


@case()
def view_of_a_weight(trainer):
    """Asking this view for its graph raises."""
    with torch.no_grad():
        trainer.row = trainer.model[0].weight[0]
    return trainer.train


@case()
def history_of_losses(trainer):
    history = []
    return lambda: history.append(trainer.train().item())


@case()
def history_of_records(trainer):
    history, lines, steps = [], [], itertools.count()

    def step():
        loss, number = trainer.train().item(), next(steps)
        history.append({"step": number, "loss": loss, "lr": trainer.optimizer.defaults["lr"]})
        lines.append(f"step {number}: loss {loss:.4f}")

    return step
