"""The cases of the leak suite that need numpy and PyTorch."""

import numpy
import torch

from leak_suite import KIB, case, cases_in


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


@case("python", 4 * KIB)
def small_arrays_beside_a_history():
    kept, means = [], []

    def step():
        kept.append(numpy.ones(KIB, "float32"))  # leak
        means.append({"step": len(means), "mean": kept[-1].mean()})

    yield step


@case("native", 4 * KIB + 400)
def small_tensors_beside_a_history():
    kept, means = [], []

    def step():
        kept.append(torch.ones(KIB))
        means.append(kept[-1].mean().item())

    yield step


@case()
def history_of_numpy_numbers():
    means = []
    yield lambda: means.append((numpy.ones(9).mean(), numpy.ones(9, "float32").sum()))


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


FRAMEWORK_CASES = cases_in(globals())
