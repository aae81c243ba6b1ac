"""Remembers the phases that an exception has left, so that a report can say where it was raised."""

from types import TracebackType

_MAX_REMEMBERED = 64

# By the identities of exceptions and their tracebacks, since holding one would hold its tensors.
_unwound: dict[int, tuple[int, int, list[str]]] = {}
# The phases that sys.exit left, by the count of phases begun until then. If another phase has begun
# since, the job caught the SystemExit.
exit_phases: dict[int, list[str]] = {}


def is_success(error: BaseException) -> bool:
    return isinstance(error, GeneratorExit) or (isinstance(error, SystemExit) and not error.code)


def on_phase_exit(
    error: BaseException, traceback: "TracebackType | None", phases: list[str], phases_begun: int
) -> None:
    """The extension calls this for each phase that an exception leaves, the innermost first."""
    if traceback is None or is_success(error) or phases_of(error):
        return
    if len(_unwound) >= _MAX_REMEMBERED:
        del _unwound[next(iter(_unwound))]
    _unwound.pop(id(error), None)
    _unwound[id(error)] = id(traceback), traceback.tb_lasti, phases
    if isinstance(error, SystemExit):
        exit_phases.clear()
        exit_phases[phases_begun] = phases


def phases_of(error: BaseException) -> list[str]:
    place, instruction, phases = _unwound.get(id(error), (0, 0, []))
    traceback = error.__traceback__
    while traceback and (id(traceback), traceback.tb_lasti) != (place, instruction):
        traceback = traceback.tb_next
    return phases if traceback else []
