"""The `reason` of an OOM bundle, in stormlog's terms: what showed that memory ran out."""

import errno

from .. import _oom

KERNEL_KILL = "kernel.oom_kill"
NEAR_LIMIT = "kernel.oom_kill_expected"


def _reason_of_one(error: BaseException) -> str | None:
    names = [(str(kind.__module__), kind.__name__) for kind in type(error).__mro__]
    if any("torch" in module and name == "OutOfMemoryError" for module, name in names):
        return "torch.cuda.OutOfMemoryError"
    if any(name.lower().endswith("resourceexhaustederror") for _, name in names):
        return "tensorflow.ResourceExhaustedError"
    text = _oom.message_of(error).lower()
    for phrase, _, is_reason in _oom.PHRASES:
        if is_reason and phrase in text:
            return f"message_pattern:{phrase}"
    if isinstance(error, MemoryError):
        return "MemoryError"
    return "ENOMEM" if isinstance(error, OSError) and error.errno == errno.ENOMEM else None


def reason_of(error: BaseException) -> str | None:
    """None if neither the exception nor one of its causes is about memory."""
    reason = next(filter(None, map(_reason_of_one, _oom.chain(error))), None)
    found = _oom.find(error)
    return reason or (found[0] if found else None)
