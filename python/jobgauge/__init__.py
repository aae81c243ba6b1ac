"""What a job used, why it died, and what to request next time.

    with jobgauge.track() as run:
        with jobgauge.phase("load"):
            ...
    print(run.summary()["memory"]["peak_bytes"])

`jobgauge.memory`, `.usage`, `.monitor`, `.wandb` and `.devices` offer other trackers' classes.
`jobgauge.profiling` measures functions, on a cluster too, and finds leaks.
"""

from . import _native
from ._native import gauge, phase

# Everything else is imported on use, and so is `typing`, which costs more than all of this.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._recording import Recording, load
    from ._run import Run, track
else:

    def _import(name: str) -> object:
        return __import__(f"{__name__}.{name}", fromlist=["__name__"])

    def __getattr__(name: str) -> object:
        homes = {"Recording": "_recording", "load": "_recording", "Run": "_run", "track": "_run"}
        if name in homes:
            return getattr(_import(homes[name]), name)
        if name in ("memory", "usage", "monitor", "profiling", "wandb", "devices"):
            return _import(name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


__all__ = ["Recording", "Run", "gauge", "load", "phase", "track"]
__version__: str = _native.VERSION

if _native.is_recorded():
    from . import _hooks

    _hooks.install()
