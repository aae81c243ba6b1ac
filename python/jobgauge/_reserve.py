"""Address space that is held back, and freed so that a MemoryError can still be reported.

Its pages are never touched, so it counts only against `ulimit -v`.
"""

import sys

# The allocator of free-threaded builds would fill it with zeros.
BYTES = 0 if "t" in sys.abiflags else 8 << 20

_held = [bytes(BYTES)]
release = _held.clear
