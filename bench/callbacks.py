"""What marking a trainer's phases adds to each step, with all that the framework spends on it.

A real step varies by more than that. So inside a real training run, this repeats the calls of a
step that the marking touches, without the model's work, and subtracts their cost with no jobgauge.
"""

import functools
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from typing import Any

import table
from trackers import BUILD, JOBGAUGE, Tracker

MOST_MICROSECONDS = 5
STEPS, ROUNDS = 1000, 40
LIGHTNING_HOOKS = {
    "on_train_batch_start": 2,
    "on_before_zero_grad": 1,
    "on_before_backward": 1,
    "on_after_backward": 0,
    "on_before_optimizer_step": 1,
    "on_train_batch_end": 3,
}

Step = Callable[[], object]


def microseconds(steps: dict[str, Step]) -> dict[str, float]:
    """The least of each. They take turns, so that all meet the same machine."""
    least = dict.fromkeys(steps, float("inf"))
    for _ in range(ROUNDS):
        for name, step in steps.items():
            began = time.thread_time()
            for _ in range(STEPS):
                step()
            least[name] = min(least[name], (time.thread_time() - began) / STEPS * 1e6)
    return least


def time_transformers(figures: dict[str, float]) -> None:
    import torch
    import transformers

    from jobgauge._trainers.training import current
    from jobgauge.transformers import JobgaugeCallback

    handler_class, ours = transformers.trainer_callback.CallbackHandler, JobgaugeCallback()
    observed = handler_class.on_step_begin, handler_class.on_step_end
    plain = tuple(method.__wrapped__ for method in observed)

    def step(methods: Sequence[Any], callbacks: Sequence[object]) -> None:
        handler, arguments = trainer.callback_handler, (trainer.args, trainer.state, control)
        handler.callbacks = callbacks
        methods[0](handler, *arguments)
        handler.on_pre_optimizer_step(*arguments)
        handler.on_optimizer_step(*arguments)
        methods[1](handler, *arguments)

    def run(*_: object, **__: object) -> None:
        if training := current():
            training.end_step()  # the real one
        steps = {"plain": (plain, []), "python": (observed, []), "callback": (observed, [ours])}
        figures.update(microseconds({k: functools.partial(step, *v) for k, v in steps.items()}))

    config = transformers.GPT2Config(vocab_size=8, n_embd=4, n_layer=1, n_head=1)
    control = transformers.TrainerControl()
    trainer = transformers.Trainer(
        transformers.GPT2LMHeadModel(config),
        transformers.TrainingArguments(
            "out", num_train_epochs=1, save_strategy="no", report_to="none", use_cpu=True
        ),
        train_dataset=[{"input_ids": torch.arange(4), "labels": torch.arange(4)}],
        callbacks=[ours, type("Timer", (transformers.TrainerCallback,), {"on_step_end": run})()],
    )
    trainer.train()


def time_lightning(figures: dict[str, float]) -> None:
    import torch
    from lightning import pytorch
    from lightning.pytorch.demos.boring_classes import BoringModel

    from jobgauge import _native
    from jobgauge._trainers.lightning import OBSERVERS
    from jobgauge.lightning import JobgaugeCallback

    def plain(*_: object, **__: object) -> None:
        """In place of the model's work."""

    ends = ("._on_before_batch_transfer", "_AutomaticOptimization.run", ".on_batch_end")
    befores = [OBSERVERS[name] for name in OBSERVERS if name.endswith(ends)]
    observed, ours = [_native.observed(plain, before) for before in befores], JobgaugeCallback()
    hooks = [(hook, *[None] * count) for hook, count in LIGHTNING_HOOKS.items()]

    def step(methods: Sequence[Any], callbacks: Sequence[object]) -> None:
        trainer.callbacks = callbacks
        methods[0](model, 0, dataloader_idx=0)
        methods[1](loop, None, 0, None)
        for hook in hooks:
            pytorch.trainer.call._call_callback_hooks(trainer, *hook)
        methods[2](None)

    def run(*_: object) -> None:
        observed[2](None)  # ends the real step
        bare = [plain] * len(observed)
        steps = {"plain": (bare, []), "python": (observed, []), "callback": (observed, [ours])}
        figures.update(microseconds({k: functools.partial(step, *v) for k, v in steps.items()}))

    trainer = pytorch.Trainer(
        callbacks=[ours, pytorch.callbacks.LambdaCallback(on_train_batch_end=run)],
        max_steps=1,
        limit_val_batches=0,
        accelerator="cpu",
        logger=False,
        enable_checkpointing=False,
    )
    loop, model = trainer.fit_loop.epoch_loop.automatic_optimization, BoringModel()
    trainer.fit(model, torch.utils.data.DataLoader(torch.zeros(1, 32)))


FRAMEWORKS = {"Hugging Face": time_transformers, "Lightning": time_lightning}


def measure(peers: Sequence[Tracker]) -> None:
    table.begin("Marking a trainer", "Added to a step, µs", "`run --python`", "`JobgaugeCallback`")
    variables = {"PYTHONPATH": str(BUILD / "python"), "HF_HUB_OFFLINE": "1"}
    for name in FRAMEWORKS:
        command = JOBGAUGE.command([str(BUILD / "peers/bin/python"), __file__, name])
        done = subprocess.run(command, env=os.environ | variables, capture_output=True, check=True)
        figures = json.loads(done.stdout.splitlines()[-1])
        # Two of the three ways mark their steps, and so does the one real step.
        marked = json.loads(subprocess.check_output([JOBGAUGE.program, "report", "--json"]))
        assert [row["count"] for row in marked["phases"]] == [1, 2 * STEPS * ROUNDS + 1]
        added = (figures[way] - figures["plain"] for way in ("python", "callback"))
        cells = (table.judge(name, f"{each:.1f}", each <= MOST_MICROSECONDS) for each in added)
        table.row(name, *cells)


if __name__ == "__main__":
    measured: dict[str, float] = {}
    FRAMEWORKS[sys.argv[1]](measured)
    print("\n" + json.dumps(measured))
