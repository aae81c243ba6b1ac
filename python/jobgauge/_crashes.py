"""Under `--python`, has a fatal signal reported with its line, whoever else handles that signal."""

import _thread
import sys

from . import _hooks, _native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from importlib.machinery import ModuleSpec
    from typing import Any


def _beneath_ours(install_handlers: "Callable[..., object]") -> "Callable[..., object]":
    def call(*arguments: object, **keywords: object) -> object:
        _native.step_aside()
        try:
            return install_handlers(*arguments, **keywords)
        except BaseException as error:
            error.with_traceback(error.__traceback__ and error.__traceback__.tb_next)
            raise
        finally:
            _native.step_in()

    return call


def _watch_data_loader(name: str, path: object) -> None:
    """Its workers replace every handler with one that prints a line and dies."""
    del _hooks.finders[name]
    torch: Any = sys.modules.get("torch._C")
    if hasattr(torch, "_set_worker_signal_handlers"):
        torch._set_worker_signal_handlers = _beneath_ours(torch._set_worker_signal_handlers)


def _find_mpi(name: str, path: "Any") -> "ModuleSpec | None":
    """Open MPI prints a backtrace at a crash, but only if it found no handler when it started."""
    from importlib.machinery import ExtensionFileLoader, SourceFileLoader

    spec = _hooks.find_elsewhere(name, path)
    # These serve one module each.
    if spec and isinstance(spec.loader, (ExtensionFileLoader, SourceFileLoader)):
        for step in ("create_module", "exec_module"):
            setattr(spec.loader, step, _beneath_ours(getattr(spec.loader, step)))
    return spec


def install() -> None:
    # Each thread of `threading` calls this as it starts, and so gets a stack for our handler.
    get_native_id = _native.catch_crashes()
    for module in (_thread, sys.modules.get("threading")):
        if module and hasattr(module, "get_native_id"):
            vars(module)["get_native_id"] = get_native_id
    _hooks.finders["torch.utils.data._utils.signal_handling"] = _watch_data_loader
    _hooks.finders["mpi4py.MPI"] = _find_mpi
