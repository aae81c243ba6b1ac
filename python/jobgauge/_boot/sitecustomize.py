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


def _main() -> None:
    here = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [folder for folder in sys.path if folder != here]
    try:
        if sys.hexversion >= 0x030A0000 and "t" not in sys.abiflags:
            _import_jobgauge(os.path.dirname(here))
    except Exception:
        sys.modules.pop("jobgauge", None)
    # If there is none, this raises what `site` expects when there is none.
    del sys.modules["sitecustomize"]
    __import__("sitecustomize")


_main()
