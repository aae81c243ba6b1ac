"""Names the sign by which an exception shows that memory ran out, in stormlog's terms."""

import errno

from .. import _failures

KERNEL_KILL = "kernel.oom_kill"
NEAR_LIMIT = "kernel.oom_kill_expected"

# The most telling first. Some are too vague for a job's outcome, but a spare bundle does no harm.
_PHRASES = (
    "cuda out of memory",
    "hip out of memory",
    "out of memory",
    "resource exhausted",
    "failed to allocate",
    "allocation failed",
    "memoryerror",
    "std::bad_alloc",
    "can't allocate memory",
    "not enough memory",
    "_status_alloc_failed",
)


def _reason_of_one(error: BaseException) -> str | None:
    names = [(str(kind.__module__), kind.__name__) for kind in type(error).__mro__]
    if any("torch" in module and name == "OutOfMemoryError" for module, name in names):
        return "torch.cuda.OutOfMemoryError"
    if any(name.lower().endswith("resourceexhaustederror") for _, name in names):
        return "tensorflow.ResourceExhaustedError"
    text = _failures.message_of(error).lower()
    if phrase := next((phrase for phrase in _PHRASES if phrase in text), None):
        return f"message_pattern:{phrase}"
    if isinstance(error, MemoryError):
        return "MemoryError"
    return "ENOMEM" if isinstance(error, OSError) and error.errno == errno.ENOMEM else None


def reason_of(error: BaseException) -> str | None:
    """None if neither it nor one of its causes is about memory."""
    reason = next(filter(None, map(_reason_of_one, _failures._chain(error))), None)
    found = _failures.find_oom(error)
    return reason or (found[0] if found else None)
