"""A callback that marks the phases of Lightning's Trainer, under either name of its package."""

import sys
from typing import TYPE_CHECKING

from . import _optional
from ._trainers import callback, lightning, observing

__all__ = ["JobgaugeCallback"]


def _imported() -> dict[str, type]:
    """The class `Callback` of each package that the job has imported."""
    names = ("lightning.pytorch", "pytorch_lightning")
    modules = {name: sys.modules.get(name) for name in names}
    return {name: module.Callback for name, module in modules.items() if module}


class JobgaugeCallback(callback.Callback):
    """Marks epochs, steps, evaluation and checkpoints, and sets the gauge `steps_per_second`.

    Use it as `Trainer(callbacks=[JobgaugeCallback()])`. `jobgauge run --python` needs none.
    """

    # Lightning spends microseconds on each hook, even an empty one, but skips one that is None.
    _unused_hooks = (
        "on_train_batch_start",
        "on_before_zero_grad",
        "on_before_backward",
        "on_after_backward",
        "on_before_optimizer_step",
        "on_train_batch_end",
    )

    @staticmethod
    def _prepare() -> tuple[tuple[type, ...], list[str]]:
        if not (_imported() or _optional.find("lightning.pytorch")):
            _optional.require("pytorch_lightning", "jobgauge.lightning", "lightning")
        bases = _imported()
        missing = [name for each in bases for name in observing.observe(each, lightning.OBSERVERS)]
        return tuple(bases.values()), missing


# LightningCLI checks the class that a configuration names, before it makes an instance. This module
# may be imported before Lightning, so the class takes its bases whenever it is looked up.
if not TYPE_CHECKING:
    _class = globals().pop("JobgaugeCallback")

    def __getattr__(name: str) -> type:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        _class.__bases__ = (callback.Callback, *_imported().values())
        return _class

    def __dir__() -> list[str]:
        return [*globals(), *__all__]
