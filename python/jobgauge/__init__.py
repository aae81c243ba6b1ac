"""What a job used, why it died, and what to request next time.

    with jobgauge.track() as run:
        with jobgauge.phase("load"):
            ...
    print(run)
    print(run.summary()["memory"]["peak_bytes"])

In a notebook, `%load_ext jobgauge`, and then `%%jobgauge` at the top of a cell.

`jobgauge.memory`, `.usage`, `.monitor`, `.wandb` and `.devices` offer other trackers' classes.
`jobgauge.profiling` measures functions, on a cluster too, and finds leaks.
`jobgauge.transformers` and `.lightning` have callbacks for those trainers.

PYTEST_DONT_REWRITE: pytest would warn that it cannot, where this was imported before its plugin.
"""

from . import _native
from ._native import gauge, phase

# None of these imports a framework. `snakemake` is left out, since importing it has an effect.
_SUBMODULES = (
    "devices",
    "lightning",
    "memory",
    "monitor",
    "profiling",
    "transformers",
    "usage",
    "wandb",
)
_HOMES = {
    "Recording": "_recording",
    "load": "_recording",
    "Run": "_run",
    "track": "_run",
    "load_ipython_extension": "_notebook",
    "unload_ipython_extension": "_notebook",
}

# Everything else is imported on use, and so is `typing`, which costs more than all of this.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._recording import Recording, load
    from ._run import Run, track
else:

    def __getattr__(name: str) -> object:
        if name not in _HOMES and name not in _SUBMODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        module = __import__(f"{__name__}.{_HOMES.get(name, name)}", fromlist=["__name__"])
        return getattr(module, name) if name in _HOMES else module


def __dir__() -> list[str]:
    special = [name for name in globals() if name.startswith("__")]
    return [*__all__, *_SUBMODULES, *special]


__all__ = ["Recording", "Run", "gauge", "load", "phase", "track"]
__version__: str = _native.VERSION

if _native.is_recorded():
    from . import _hooks

    _hooks.install()
