"""Recognises out-of-memory exceptions, and tells the recorders what a process died of."""

import errno
import sys
from types import TracebackType

from . import _hooks, _native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

GPU, HOST = "gpu_oom", "memory_error"

# The first that a message holds decides. Launchers put prefixes and whole tracebacks around them.
_PHRASES = (
    ("can't allocate memory", HOST),
    ("defaultcpuallocator: not enough memory", HOST),
    ("cuda out of memory", GPU),
    ("hip out of memory", GPU),
    ("xpu out of memory", GPU),
    ("cuda error: out of memory", GPU),
    ("hip error: out of memory", GPU),
    ("cuda_error_out_of_memory", GPU),
    ("cudaerrormemoryallocation", GPU),
    ("_status_alloc_failed", GPU),
    ("ran out of memory in memory space", GPU),
    ("that was not possible. there are", GPU),
    ("out of memory while trying to allocate", GPU),
    ("out of memory allocating", HOST),
    ("std::bad_alloc", HOST),
    ("cannot allocate memory", HOST),
    ("\nmemoryerror", HOST),
)
# Of a library that the loader could not place, which has nothing to do with the amount of memory.
_FALSE_FRIEND = "in static tls block"
_LONGEST_CHAIN = 64
_LONGEST_MESSAGE = 100_000

# By the identities of exceptions and their tracebacks, since holding one would hold its tensors.
_unwound: dict[int, tuple[int, int, list[str]]] = {}
# The phases that sys.exit left, by how many had begun then. A later one means that it was caught.
_exited_in: dict[int, list[str]] = {}


def _chain(error: BaseException) -> "Iterator[BaseException]":
    """The exception, its causes, and the members of groups."""
    found = [error]
    for link in found:
        yield link
        members = getattr(link, "exceptions", ())
        before = link.__cause__ or (None if link.__suppress_context__ else link.__context__)
        for other in (before, *(members if isinstance(members, tuple) else ())):
            is_new = isinstance(other, BaseException) and all(other is not old for old in found)
            if other is not None and is_new and len(found) < _LONGEST_CHAIN:
                found.append(other)


def message_of(error: BaseException) -> str:
    try:
        return str(error)[:_LONGEST_MESSAGE]
    except Exception:
        return ""


def _kind_of(error: BaseException) -> str | None:
    kind, text = type(error), message_of(error).lower()
    library = str(kind.__module__).partition(".")[0]
    if kind.__name__ == "OutOfMemoryError" and library in ("torch", "cupy"):
        return HOST if "can't allocate memory" in text else GPU
    if "oom when allocating tensor" in text:
        return HOST if "device:cpu" in text else GPU
    if isinstance(error, MemoryError):
        return GPU if "cuda_error" in text or "cudaerror" in text or "cuda " in text else HOST
    if isinstance(error, OSError) and error.errno == errno.ENOMEM:
        return HOST
    if _FALSE_FRIEND in text:
        return None
    return next((kind for phrase, kind in _PHRASES if phrase in text), None)


def find_oom(error: BaseException) -> "tuple[str, BaseException] | None":
    """Whether memory ran out, on the GPU or the HOST, and the link of the chain that says so."""
    for link in _chain(error):
        if kind := _kind_of(link):
            return kind, link
    return None


def _is_success(error: BaseException) -> bool:
    return isinstance(error, GeneratorExit) or (isinstance(error, SystemExit) and not error.code)


def note_unwinding(
    error: BaseException, traceback: TracebackType | None, phases: list[str]
) -> None:
    """Called by each phase that an exception leaves, the innermost first."""
    if traceback is None or _is_success(error) or _phases_of(error):
        return
    if len(_unwound) >= _LONGEST_CHAIN:
        del _unwound[next(iter(_unwound))]
    _unwound.pop(id(error), None)
    _unwound[id(error)] = id(traceback), traceback.tb_lasti, phases
    if isinstance(error, SystemExit):
        _exited_in.clear()
        _exited_in[_native.count_calls()] = phases


def _phases_of(error: BaseException) -> list[str]:
    place, instruction, phases = _unwound.get(id(error), (0, 0, []))
    traceback = error.__traceback__
    while traceback and (id(traceback), traceback.tb_lasti) != (place, instruction):
        traceback = traceback.tb_next
    return phases if traceback else []


def report(error: BaseException, *, is_fatal: bool, only_to: str | None = None) -> bool:
    """Returns whether it is a failure. One that is not fatal is reported only if memory ran out."""
    if _is_success(error):
        return False
    if isinstance(error, MemoryError):
        _hooks.reserve.clear()
    try:
        import traceback

        kind, cause = find_oom(error) or ("exception", error)
        if is_fatal or kind != "exception":
            phases = next(filter(None, map(_phases_of, (cause, *_chain(error)))), None)
            text = "".join(traceback.format_exception(error))
            name = type(cause).__qualname__
            _native.report_failure(
                kind,
                is_fatal,
                name,
                message_of(cause),
                text,
                phases or _native.open_phases(),
                only_to,
            )
    except MemoryError:
        _native.report_failure(HOST, is_fatal, "MemoryError", "", "", [], only_to)
    except Exception:
        pass
    return True


def report_refusal(message: str) -> None:
    """An allocator refused a request. The job may have caught that, and gone on."""
    _native.report_failure(GPU, False, "", message, "", [], None)


def uncaught() -> BaseException | None:
    """The exception that ends the interpreter. Prompts and test runners leave old ones here."""
    error = getattr(sys, "last_value", None)
    if hasattr(sys, "ps1") or not isinstance(error, BaseException):
        return None
    outermost = error.__traceback__  # None if there was no memory even for that
    return error if outermost is None or outermost.tb_frame.f_back is None else None


def report_exit() -> None:
    if error := uncaught():
        report(error, is_fatal=True)
    elif phases := _exited_in.get(_native.count_calls()):
        _native.report_failure("exit", True, "SystemExit", "", "", phases, None)
