"""Hooks into a recorded interpreter, to notice imports of frameworks and uncaught exceptions."""

import atexit
import os
import sys

from . import _native, _reserve

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from importlib.machinery import ModuleSpec
    from typing import Any

_FRAMEWORKS = ("torch", "jax", "tensorflow")
# Is imported after `multiprocessing.process`, and before any process can be started.
_MULTIPROCESSING = "multiprocessing.reduction"
_NOTICED = (*_FRAMEWORKS, "torch.cuda.memory", _MULTIPROCESSING)
# The modules that define a Trainer: their packages, and our modules that know those.
_TRAINERS = {
    "transformers.trainer": ("transformers", "transformers"),
    "lightning.pytorch.trainer.trainer": ("lightning.pytorch", "lightning"),
    "pytorch_lightning.trainer.trainer": ("pytorch_lightning", "lightning"),
}
# TRACKER,...:WATCHER:ADDRESS:PATH, from `run --log-to`.
LOGGING_VARIABLE = "JOBGAUGE_LOGGING"

_done: set[str] = set()
on_multiprocessing_import: "list[Callable[[], None]]" = []
# By a module's name. Each may find that module itself, or return None.
finders: "dict[str, Callable[[str, Any], ModuleSpec | None]]" = {}


def _is_first(step: str) -> bool:
    is_first = step not in _done
    _done.add(step)
    return is_first


class _ImportWatcher:
    """An import finder that observes, so that a job without a framework gets no thread."""

    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> "ModuleSpec | None":
        if name in _NOTICED:
            _notice(name)
        return finders[name](name, path) if name in finders else None


def find_elsewhere(name: str, path: "Any") -> "ModuleSpec | None":
    """For one of `finders`: what the import would find without it."""
    own = finders.pop(name)
    try:
        others = [finder for finder in sys.meta_path if hasattr(finder, "find_spec")]
        return next(filter(None, (finder.find_spec(name, path) for finder in others)), None)
    finally:
        finders[name] = own


def _notice(name: str) -> None:
    try:
        if name == _MULTIPROCESSING:
            _watch_workers()
            return
        _watch_threads()
        # A second thread makes Python warn at every fork, so PyTorch tells us when CUDA starts.
        if when_cuda_starts := getattr(sys.modules.get("torch.cuda"), "_lazy_call", None):
            when_cuda_starts(_watch_allocators)
        if not name.startswith("torch") or not (when_cuda_starts or _will_import_cuda()):
            _watch_allocators()
    except Exception:
        pass


def _will_import_cuda() -> bool:
    from importlib.machinery import PathFinder

    spec = None if "torch" in sys.modules else PathFinder.find_spec("torch")
    folders = spec.submodule_search_locations if spec else None
    return any(os.path.exists(f"{folder}/cuda/memory.py") for folder in folders or ())


def _watch_allocators() -> None:
    if not hasattr(_native, "publish_allocator"):  # in Python 3.9, or without the GIL
        return
    try:
        from . import _background

        _background.watch_allocators()
    except Exception:
        return


def _watch_threads() -> None:
    import threading

    from . import _failures

    previous = threading.excepthook

    def hook(arguments: threading.ExceptHookArgs) -> None:
        if arguments.exc_value:
            _failures.report(arguments.exc_value, is_fatal=False)
        previous(arguments)

    if _is_first("threads"):
        threading.excepthook = hook


def _watch_workers() -> None:
    """A worker of multiprocessing prints its exception and leaves without running any exit hook."""
    base = sys.modules["multiprocessing.process"].BaseProcess
    bootstrap = base._bootstrap

    def watched_bootstrap(process: "Any", *arguments: object, **keywords: object) -> object:
        run = process.run
        own = {"run": run} if "run" in process.__dict__ else {}

        def watched_run() -> None:
            from . import _failures

            del process.__dict__["run"]  # The object may be pickled again.
            process.__dict__.update(own)
            _notice_imported()
            try:
                run()
            except BaseException as error:
                _failures.report(error, is_fatal=True)
                error.with_traceback(error.__traceback__ and error.__traceback__.tb_next)
                raise
            finally:
                _publish()

        process.__dict__["run"] = watched_run
        return bootstrap(process, *arguments, **keywords)

    if _is_first("workers"):
        from . import _workers

        base._bootstrap = watched_bootstrap
        _workers.watch(sys.modules["multiprocessing.process"])
        for callback in on_multiprocessing_import:
            callback()


def _mark_trainers(name: str) -> None:
    from importlib import import_module

    package, ours = _TRAINERS[name]
    try:
        from ._trainers import observing

        observing.marks_every_trainer = True
        observing.observe(package, import_module(f"._trainers.{ours}", __package__).OBSERVERS)
    except Exception:
        return


def _log_to(name: str) -> None:
    try:
        from ._log_to import in_job

        in_job.start(name, os.environ[LOGGING_VARIABLE])
    except Exception:
        return


def _find_and_follow(name: str, path: object) -> "ModuleSpec | None":
    """Acts once the module is loaded."""
    from importlib.machinery import SourceFileLoader, SourcelessFileLoader

    def before(module: object) -> "Callable[[BaseException | None], None]":
        del vars(loader)["exec_module"]
        act = _mark_trainers if name in _TRAINERS else _log_to
        return lambda error: act(name) if error is None else None

    spec = find_elsewhere(name, path)
    loader = spec and spec.loader
    # These serve one module each.
    if isinstance(loader, (SourceFileLoader, SourcelessFileLoader)):
        vars(loader)["exec_module"] = _native.observed(loader.exec_module, before)
    return spec


def watch_libraries() -> None:
    """Under `--python`, every Trainer that the job goes on to import marks its phases. With
    `--log-to`, the runs of those trackers get the job's series."""
    if _native.is_recorded():
        trackers = os.environ.get(LOGGING_VARIABLE, "").partition(":")[0].split(",")
        finders.update(dict.fromkeys([*_TRAINERS, *filter(None, trackers)], _find_and_follow))


def _notice_imported() -> None:
    for name in (*_FRAMEWORKS, _MULTIPROCESSING):
        if name in sys.modules:
            _notice(name)


def _publish() -> None:
    if allocators := sys.modules.get(f"{__package__}._allocators"):
        allocators.publish()


def _at_exit() -> None:
    _reserve.release()
    _publish()
    if hasattr(sys, "last_value") or f"{__package__}._unwinding" in sys.modules:
        from . import _failures

        _failures.report_exit()


def install() -> None:
    if _is_first("install"):
        sys.meta_path.insert(0, _ImportWatcher)
        atexit.register(_at_exit)
    if "JOBGAUGE_STACKS" in os.environ:
        from . import _handover

        _handover.add_inherited()
    _notice_imported()
