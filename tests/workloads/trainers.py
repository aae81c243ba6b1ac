"""Plays scenes with the real trainers, each in a fork, so that the frameworks are imported once.

    trainers.py callback|none SCENE...

A scene is a function below, and a framework: `fit:transformers`. It records itself into a folder of
that name, and leaves its output there. `unrecorded` imports no jobgauge.
"""

import contextlib
import gc
import hashlib
import importlib
import inspect
import os
import pickle
import re
import signal
import sys
import threading
import time
import traceback
import warnings
from pathlib import Path

import torch

SPIKE_BYTES = 100 << 20
HAS_CALLBACK = sys.argv[1] == "callback"
# What happens at a "step", "evaluation", "checkpoint" or "load", given how many came before.
events = {}
counts = {}


def happen(event):
    counts[event] = counts.get(event, -1) + 1
    events.get(event, int)(counts[event])


class Samples(torch.utils.data.Dataset):
    def __init__(self, count):
        self.count = count

    def __len__(self):
        return self.count

    def __getitem__(self, index):
        happen("load")
        return {"input_ids": torch.arange(4) + index % 4, "labels": torch.arange(4)}


class Stream(torch.utils.data.IterableDataset):
    def __iter__(self):
        return map(Samples(8).__getitem__, range(8))


class Optimizer(torch.optim.SGD):
    def state_dict(self):
        stack = traceback.walk_stack(sys._getframe())
        if any(frame.f_code.co_name.endswith("save_checkpoint") for frame, _ in stack):
            happen("checkpoint")
        return super().state_dict()


class HuggingFace:
    """An epoch has 4 batches. Both evaluate and save after each epoch, or after `every` steps."""

    def __init__(self, package):
        self.library = importlib.import_module(package)
        self.library.logging.disable_progress_bar()
        self.module = "jobgauge.transformers"

    def make(self, callbacks, epochs=2, steps=-1, accumulate=1, every=0, data=None, **more):
        library = self.library
        torch.manual_seed(0)
        config = library.GPT2Config(
            vocab_size=8, n_embd=4, n_layer=1, n_head=1, bos_token_id=0, eos_token_id=0
        )
        model = library.GPT2LMHeadModel(config)
        model.register_forward_pre_hook(lambda m, _: happen("step" if m.training else "evaluation"))
        strategy = "steps" if every else "epoch"
        arguments = library.Seq2SeqTrainingArguments(
            "out",
            num_train_epochs=epochs,
            max_steps=steps,
            gradient_accumulation_steps=accumulate,
            per_device_train_batch_size=2,
            eval_strategy=strategy,
            save_strategy=strategy,
            eval_steps=every or None,
            save_steps=every or 500,
            report_to="none",
            disable_tqdm=True,
            use_cpu=True,
            **more,
        )
        self.trainer = library.Seq2SeqTrainer(
            model,
            arguments,
            train_dataset=data or Samples(8),
            eval_dataset=Samples(2),
            callbacks=callbacks,
            optimizers=(Optimizer(model.parameters(), lr=0.1), None),
        )
        # It prints speeds.
        self.trainer.remove_callback(library.PrinterCallback)
        self.model = model
        return self

    def fit(self, resume_at=None):
        self.trainer.train(resume_at and f"out/checkpoint-{resume_at}")

    def evaluate_and_predict(self):
        self.trainer.evaluate({"first": Samples(2), "second": Samples(2)})
        self.trainer.predict(Samples(2))

    def stop(self):
        self.trainer.control.should_training_stop = True

    def callbacks(self):
        return self.trainer.callback_handler.callbacks

    def around_steps(self, begin, end):
        hooks = {"on_step_begin": lambda *_, **__: begin(), "on_step_end": lambda *_, **__: end()}
        return type("Own", (self.library.TrainerCallback,), hooks)()


class Lightning:
    def __init__(self, package):
        self.library = importlib.import_module(package)
        self.module = "jobgauge.lightning"

    def make(self, callbacks, epochs=2, steps=-1, accumulate=1, every=0, data=None, **more):
        class Model(self.library.LightningModule):
            def __init__(self):
                super().__init__()
                self.layer = torch.nn.Linear(4, 1)

            def forward(self, batch, *_):
                happen("step" if self.training else "evaluation")
                return self.layer(batch["input_ids"].float()).abs().mean()

            def training_step(self, batch, index):
                return self(batch)

            def on_before_batch_transfer(self, batch, _):
                happen("transfer" if self.training else "other transfer")
                return batch

            def on_train_batch_end(self, *_):
                happen("batch end")

            validation_step = test_step = training_step

            def configure_optimizers(self):
                return Optimizer(self.parameters(), lr=0.1)

        torch.manual_seed(0)
        self.model, self.data = Model(), data or Samples(8)
        saving = self.library.callbacks.ModelCheckpoint("out", "{step}", save_top_k=-1)
        self.trainer = self.library.Trainer(
            callbacks=[*callbacks, saving],
            max_epochs=epochs if steps < 0 else -1,
            max_steps=steps,
            accumulate_grad_batches=accumulate,
            val_check_interval=every * accumulate or None,
            accelerator="cpu",
            logger=False,
            enable_progress_bar=False,
            enable_model_summary=False,
            **{"num_sanity_val_steps": 0, **more},
        )
        return self

    def fit(self, resume_at=None):
        loaders = (torch.utils.data.DataLoader(data, 2) for data in (self.data, Samples(2)))
        self.trainer.fit(self.model, *loaders, ckpt_path=resume_at and f"out/step={resume_at}.ckpt")

    def evaluate_and_predict(self):
        for method in (self.trainer.validate, self.trainer.test, self.trainer.predict):
            method(self.model, torch.utils.data.DataLoader(Samples(2), 2))

    def stop(self):
        self.trainer.should_stop = True

    def callbacks(self):
        return self.trainer.callbacks

    def around_steps(self, begin, end):
        hooks = {"on_train_batch_start": lambda *_: begin(), "on_train_batch_end": lambda *_: end()}
        return type("Own", (self.library.Callback,), hooks)()


def ours(framework, is_wanted=HAS_CALLBACK):
    return [importlib.import_module(framework.module).JobgaugeCallback()] if is_wanted else []


def make(framework, **options):
    return framework.make(ours(framework), **options)


def at(event, count, action):
    events[event] = lambda number: number == count and action()


def fail(error):
    raise error


def phase(name):
    return sys.modules["jobgauge"].phase(name)


def fit(framework):
    at("checkpoint", 0, lambda: (b"x" * SPIKE_BYTES, time.sleep(0.1)))
    make(framework, every=2).fit()


def accumulate(framework):
    make(framework, accumulate=3).fit()


def stream(framework):
    make(framework, steps=6, data=Stream()).fit()


def stop_early(framework):
    at("step", 5, framework.stop)
    make(framework, epochs=9).fit()


def resume(framework):
    make(framework, steps=2, every=2).fit()
    make(framework).fit(resume_at=2)


def resume_after_epoch(framework):
    make(framework, epochs=1).fit()
    make(framework).fit(resume_at=4)


def standalone(framework):
    make(framework).evaluate_and_predict()


def sanity_check(framework):
    make(framework, num_sanity_val_steps=2).fit()


def retry(framework):
    at("step", 1, lambda: fail(ValueError()))
    with phase("search"), contextlib.suppress(ValueError):
        make(framework).fit()
    with phase("search"):
        make(framework).fit()
    with phase("after"):
        fail(KeyError())


def find_batch_size(framework):
    at("step", 1, lambda: fail(RuntimeError("CUDA out of memory.")))
    make(framework, epochs=1, auto_find_batch_size=True).fit()


def own_marks(framework):
    own = phase("step")
    callback = framework.around_steps(
        lambda: own.__enter__() and None, lambda: own.__exit__(None, None, None)
    )
    events["step"] = phase("forward")(int)
    framework.make([*ours(framework), callback]).fit()


def hooks(framework):
    """Each hook marks a phase that says whether it runs in a step."""

    def note(name):
        is_inside = "step" in sys.modules["jobgauge"]._native.open_phases()
        with phase(name if is_inside else f"{name} outside"):
            pass

    for event in ("transfer", "batch end", "load", "checkpoint"):
        events[event] = lambda _, event=event: note(event)
    callback = framework.around_steps(lambda: note("begin"), lambda: note("end"))
    framework.make([*ours(framework), callback], epochs=1).fit()


def save_in_hook(framework):
    save = getattr(framework.library.Trainer, "save_model", None)
    save = save or framework.library.Trainer.save_checkpoint
    callback = framework.around_steps(lambda: None, lambda: save(framework.trainer, "saved"))
    framework.make([*ours(framework), callback], epochs=1).fit()


def raise_in_hook(framework):
    at("hook", 5, lambda: fail(ValueError()))
    framework.make([framework.around_steps(lambda: None, lambda: happen("hook"))]).fit()


def both(framework):
    framework.make(ours(framework, is_wanted=True)).fit()


def unmarked(framework):
    ours(framework)
    framework.make([]).fit()


def pickled(framework):
    """As a spawned rank gets it: in a process that has made no callback."""
    if (child := os.fork()) == 0:
        Path("pickle").write_bytes(pickle.dumps(ours(framework)))
        os._exit(0)
    os.waitpid(child, 0)
    framework.make(pickle.loads(Path("pickle").read_bytes())).fit()


def rate(framework):
    """On a clock that only these events move: a step takes 0.2 s, and its two samples 0.05 s."""
    now = [0.0]

    def wait(seconds):
        now[0] += seconds

    importlib.import_module("jobgauge._trainers.training").perf_counter = lambda: now[0]
    events["step"] = lambda number: wait(0.2 if number else 30)
    events["load"] = lambda _: wait(0.025)
    events["evaluation"] = events["checkpoint"] = lambda _: wait(7)
    make(framework, epochs=3, every=2).fit()


def raise_in_step(framework):
    at("step", 5, lambda: fail(ValueError()))
    make(framework).fit()


def raise_in_evaluation(framework):
    at("evaluation", 0, lambda: fail(ValueError()))
    make(framework, every=2).fit()


def interrupt(framework):
    at("step", 5, lambda: signal.raise_signal(signal.SIGINT))
    with phase("outer"):
        make(framework).fit()


def kill_in_checkpoint(framework):
    at("checkpoint", 0, lambda: signal.raise_signal(signal.SIGKILL))
    make(framework, every=2).fit()


def unrecorded(framework):
    """Prints all that `run --python` might change."""
    warnings.simplefilter("always")
    events["step"] = lambda _: [warnings.warn("up", stacklevel=up) for up in range(1, 30)]
    framework.make([], epochs=1).fit()
    print([type(callback) for callback in framework.callbacks()])
    print([parameter.tolist() for parameter in framework.model.parameters()])
    for file in sorted(Path("out").rglob("*.*")):
        without_speeds = re.sub(rb'(runtime|per_second)": .*', b"", file.read_bytes())
        print(file, hashlib.sha256(without_speeds).hexdigest())
    for method in (framework.trainer.predict, getattr(framework.trainer, "train", make)):
        source = inspect.getsource(method).encode()
        print(method.__name__, inspect.signature(method), hashlib.sha256(source).hexdigest())
    print(pickle.dumps(framework.library.Trainer.predict))
    print(threading.active_count())
    print(sorted(name for name in sys.modules if "lightning" in name and "." not in name))
    events["step"] = lambda _: fail(ValueError())
    framework.make([]).fit()


def play(scene):
    name, package = scene.split(":")
    os.mkdir(scene)
    os.chdir(scene)
    output = os.open("output", os.O_WRONLY | os.O_CREAT)
    for descriptor in (1, 2):
        os.dup2(output, descriptor)
    framework = (HuggingFace if package == "transformers" else Lightning)(package)
    if name == "unrecorded":
        return unrecorded(framework)
    with importlib.import_module("jobgauge").track("job.jg"):
        return globals()[name](framework)


def main():
    scenes, sys.argv[1:] = sys.argv[2:], []  # Lightning may print the command
    for scene in scenes:
        library = importlib.import_module(scene.split(":")[1])
        for name in ("Seq2SeqTrainer", "GPT2LMHeadModel"):  # loaded on use
            getattr(library, name, None)
        importlib.import_module("torch._dynamo")  # as the first optimizer would, in each fork
        gc.freeze()  # or each fork would copy the heap to collect it
        if (child := os.fork()) == 0:
            try:
                play(scene)
            except BaseException:
                traceback.print_exc()
            sys.stdout.flush()
            os._exit(0)
        os.waitpid(child, 0)


if __name__ == "__main__":
    main()
