"""Address space that is held back, and freed so that a MemoryError can still be reported.

Its pages are never touched, so it counts only against `ulimit -v`.
"""

BYTES = 8 << 20

_held = [bytes(BYTES)]
release = _held.clear
