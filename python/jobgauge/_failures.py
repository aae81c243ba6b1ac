"""Reports a process's exceptions to the recorders, which name the cause of a job's death."""

from __future__ import annotations  # `--python` loads this in Python 3.9 too

import sys

from . import _native, _oom, _reserve, _unwinding, _workers

_MOST_PLAIN_FRAMES = 50


def _describe(cause: BaseException, error: BaseException) -> tuple[str, str]:
    """The traceback as Python prints it, and the frames of the cause."""
    try:
        import traceback

        from . import _frames

        text = "".join(traceback.format_exception(type(error), error, error.__traceback__))
        return text, _frames.describe(cause, error)
    except Exception:  # An import needs memory and a descriptor, and the job may have used up both.
        lines, link = [], cause.__traceback__
        while link:
            code = link.tb_frame.f_code
            lines.append(f'File "{code.co_filename}", line {link.tb_lineno}, in {code.co_name}\n')
            link = link.tb_next
        del lines[:-_MOST_PLAIN_FRAMES]
        last = f"{type(cause).__qualname__}: {_oom.message_of(cause)}\n"
        return "  ".join(["Traceback (most recent call last):\n", *lines]) + last, "".join(lines)


def report(error: BaseException, *, is_fatal: bool, only_to: str | None = None) -> bool:
    """Returns whether it is a failure. One that is not fatal is reported only if memory ran out."""
    if _unwinding.is_success(error):
        return False
    if isinstance(error, MemoryError):
        _reserve.release()
    try:
        kind, cause = _oom.find(error) or ("exception", error)
        for death in _workers.describe_deaths() if is_fatal else ():
            _native.report_failure("death", False, "", death, "", "", [], only_to)
        if is_fatal or kind != "exception":
            left = filter(None, map(_unwinding.phases_of, (cause, *_oom.chain(error))))
            phases = next(left, None) or _native.open_phases()
            name, message = type(cause).__qualname__, _oom.message_of(cause)
            text, frames = _describe(cause, error)
            _native.report_failure(kind, is_fatal, name, message, text, frames, phases, only_to)
    except MemoryError:
        _native.report_failure(_oom.HOST, is_fatal, "MemoryError", "", "", "", [], only_to)
    except Exception:
        pass
    return True


def report_gpu_oom(message: str) -> None:
    """A GPU's allocator refused a request. The job may have caught the exception, and gone on."""
    _native.report_failure(_oom.GPU, False, "", message, "", "", [], None)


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
    elif phases := _unwinding.exit_phases.get(_native.count_calls()):
        _native.report_failure("exit", True, "SystemExit", "", "", "", phases, None)
