"""`jobgauge run --python` puts this folder on the PYTHONPATH, so every interpreter runs this.

It imports jobgauge, and then the sitecustomize that it hides, if there is one.
"""

import os
import sys


def _import_jobgauge(package: str) -> None:
    try:
        __import__("jobgauge._native")
    except ImportError:
        # Only the package, not its neighbours, which may be built for another interpreter.
        from importlib import util

        sys.modules.pop("jobgauge", None)
        spec = util.spec_from_file_location("jobgauge", os.path.join(package, "__init__.py"))
        if spec and spec.loader:
            module = sys.modules["jobgauge"] = util.module_from_spec(spec)
            spec.loader.exec_module(module)


def _import_portable_part(package: str) -> None:
    """Python 3.9 and free-threaded builds get the hooks, without phases, as `_jobgauge`."""
    import _imp

    for name in ("_jobgauge", "_jobgauge._native"):
        sys.modules[name] = type(sys)(name)
    native = sys.modules["_jobgauge._native"]
    vars(native).update(open_phases=list, count_calls=int)
    vars(sys.modules["_jobgauge"]).update(__path__=[package], _native=native)
    # All that is needed of a module's spec.
    vars(native).update(name=native.__name__, origin=os.path.join(package, "_portable.any.so"))
    try:
        _imp.create_dynamic(native)  # type: ignore[arg-type]
    except ImportError:  # as it always does, once it has added its functions
        if not hasattr(native, "report_failure"):
            raise
    __import__("_jobgauge._hooks", fromlist=["install"]).install()


def _is_main_interpreter() -> bool:
    """Only that may set the descriptor. The others must not load a library that sets handlers."""
    signal = __import__("_signal")
    try:
        signal.set_wakeup_fd(signal.set_wakeup_fd(-1))
    except ValueError:
        return False
    return True


def _hook(package: str) -> None:
    if sys.hexversion < 0x03090000 or not _is_main_interpreter():
        return
    name = "jobgauge" if sys.hexversion >= 0x030A0000 and "t" not in sys.abiflags else "_jobgauge"
    try:
        (_import_jobgauge if name == "jobgauge" else _import_portable_part)(package)
    except Exception:
        sys.modules.pop(name, None)
        raise
    __import__(name + "._crashes", fromlist=["install"]).install()
    if name == "jobgauge":
        sys.modules["jobgauge._hooks"].watch_libraries()


def _main() -> None:
    here = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [folder for folder in sys.path if folder != here]
    try:  # noqa: SIM105 - importing contextlib would cost more than all of this
        _hook(os.path.dirname(here))
    except Exception:
        pass
    # If there is none, this raises what `site` expects when there is none.
    del sys.modules["sitecustomize"]
    __import__("sitecustomize")


_main()
