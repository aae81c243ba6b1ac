"""Starts the logger of this package, in an interpreter that need not have it installed."""

import os
import sys
from importlib import import_module, util

# Under an enclosing `run --log-to`, the runs that we open are not the job's.
os.environ.pop("JOBGAUGE_LOGGING", None)
if "jobgauge" not in sys.modules:
    package = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    spec = util.spec_from_file_location("jobgauge", os.path.join(package, "__init__.py"))
    assert spec
    assert spec.loader
    sys.modules["jobgauge"] = util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["jobgauge"])
sys.exit(import_module("jobgauge._log_to.logger").main(sys.argv[1:]))
