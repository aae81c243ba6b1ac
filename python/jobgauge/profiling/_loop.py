"""CARS's loop test: a few calls with fresh copies of the arguments, and then a verdict."""

import copy
import functools
import itertools
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from typing import Any

from .. import _native
from . import _tensors
from ._callables import Function, is_async, is_unstarted, name_of, phase_name_of, require_callable
from ._messages import log_profile
from ._verdict import undecided
from ._watch import watching

ITERATIONS = 5
Arguments = tuple[tuple[Any, ...], dict[str, Any]]


def _copy(func: Function, arguments: Arguments) -> Arguments:
    try:
        return copy.deepcopy(arguments)
    except Exception as error:
        culprit = "its arguments"
        for key, value in (*enumerate(arguments[0], 1), *arguments[1].items()):
            try:
                copy.deepcopy(value)
            except Exception:
                culprit = f"argument {key!r}, a {type(value).__name__}"
                break
        raise TypeError(
            f"loop testing gives each call of {name_of(func)} fresh arguments, and cannot copy "
            f"{culprit}: {error}. check_leaks needs no copies."
        ) from error


def refuse_async(func: Function) -> None:
    if is_async(func):
        raise TypeError(f"loop testing cannot await {name_of(func)}: use check_leaks")


def save(func: Function, arguments: Arguments) -> Arguments:
    """Raises whatever would stop the loop, so call it before anything runs."""
    refuse_async(func)
    return _copy(func, arguments)


def loop(
    func: Function, first: Callable[[], Any], pristine: Arguments, calls: int = ITERATIONS
) -> Any:
    """`first` makes the first call, the only one that runs at full speed and is worth timing."""
    result = first()
    if is_unstarted(result):
        reason = f"it returns a {type(result).__name__} that has not run yet. Use check_leaks"
        verdict = undecided(name_of(func), 1, reason)
        log_profile(func, str(verdict), verdict=verdict)
        return result
    phase = _native.phase(f"loop testing {phase_name_of(func)}")
    keepers: list[_tensors.Keeper] = []
    # Each reading holds one result, so results cancel out.
    with phase, watching([func], calls) as watch:
        for number in itertools.count(2):
            watch.read()
            if number > calls:
                break
            if number in (2, calls):  # the first mark takes memory that would sway the last call
                watch.mark_lines()
            del result
            args, kwargs = _copy(func, pristine)
            # The second call's growth is not judged, so it can afford what stepping takes.
            with _tensors.finding_keepers([func], keepers) if number == 2 else nullcontext():
                result = func(*args, **kwargs)
            del args, kwargs
        verdict = watch.verdict()
    verdict = _tensors.explain(verdict, [one for one in keepers if one.has_grown(calls - 1)], watch)
    # Only now, since a handler that keeps its records would pass for a leak.
    log_profile(func, "\n".join([*watch.iterations(), str(verdict)]), verdict=verdict)
    return result


def loop_function(
    argv: Sequence[Any], kwargs: Mapping[str, Any], func: Function, nb_iteration: int = ITERATIONS
) -> Any:
    """Calls `func` this many times in all, logs whether it leaks, and returns the last result.

    The first call gets the arguments themselves, and the others copies of how they were before it.
    """
    require_callable(func, "loop_function")
    if type(nb_iteration) is not int or nb_iteration < 1:
        raise ValueError(f"nb_iteration must be a whole number above 0, not {nb_iteration!r}")
    pristine = save(func, (tuple(argv), dict(kwargs)))
    return loop(func, functools.partial(func, *argv, **kwargs), pristine, nb_iteration)
