"""The decorator that makes each call of a function a measured phase."""

from collections.abc import Callable
from typing import Any, TypeVar, overload

from .. import _native
from ._callables import phase_name_of, require_callable

_Function = TypeVar("_Function", bound=Callable[..., Any])
_MARK = "_jobgauge_phase"


@overload
def profile(func: _Function, /, *, name: str | None = None) -> _Function: ...
@overload
def profile(
    func: str | None = None, /, *, name: str | None = None
) -> Callable[[_Function], _Function]: ...
def profile(func: Any = None, /, *, name: str | None = None) -> Any:
    """Records the time, CPU and memory of each call: `@profile`, or `@profile("name")`.

    Without a recorder it does nothing.
    """
    if isinstance(func, str) and name is None:
        func, name = None, func
    if func is None:
        if name is not None:
            _native.measured(name)  # raises for a wrong one
        return lambda function: profile(function, name=name)
    if isinstance(func, (staticmethod, classmethod)):
        return type(func)(profile(func.__func__, name=name))
    require_callable(func, "profile")
    phase = _native.measured(phase_name_of(func) if name is None else name)
    wrapper = phase(func)
    setattr(wrapper, _MARK, phase.name)
    return wrapper


def is_profiled_as(func: object, name: str) -> bool:
    """Then a second phase of that name around it would count each call twice."""
    return getattr(func, _MARK, None) == name
