"""A callback that marks the phases of Hugging Face's Trainer."""

from . import _optional
from ._trainers import callback, observing, transformers

__all__ = ["JobgaugeCallback"]


class JobgaugeCallback(callback.Callback):
    """Marks epochs, steps, evaluation and checkpoints, and sets the gauge `steps_per_second`.

    Use it as `Trainer(..., callbacks=[JobgaugeCallback()])`. `jobgauge run --python` needs none.
    """

    @staticmethod
    def _prepare() -> tuple[tuple[type, ...], list[str]]:
        base = _optional.require("transformers", "jobgauge.transformers").TrainerCallback
        _optional.require("transformers.trainer", "jobgauge.transformers", "transformers[torch]")
        return (base,), observing.observe("transformers", transformers.OBSERVERS)
