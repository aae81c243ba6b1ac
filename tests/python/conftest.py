import os
import signal

import built_package  # noqa: F401
from isolation import empty_folder  # noqa: F401

# The models are tiny, and threads that spin between their operations would take the tests' cores.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
# A shell starts its background jobs with this ignored, and ours would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
