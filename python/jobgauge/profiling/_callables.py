"""Finds the name and kind of any callable: a function, a lambda, a partial or an object."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

Function = Callable[..., Any]


def require_callable(func: object, who: str) -> None:
    if not callable(func):
        raise TypeError(f"{who} needs a function, not {type(func).__name__}")


def _innermost(func: object) -> object:
    while isinstance(func, functools.partial) and not hasattr(func, "__name__"):
        func = func.func
    return func


def _text(func: object, *attributes: str) -> str:
    func = _innermost(func)
    texts = (getattr(owner, name, None) for owner in (func, type(func)) for name in attributes)
    text = next((text for text in texts if isinstance(text, str) and text.strip()), "function")
    return "".join(letter if letter.isprintable() else "?" for letter in text)


def name_of(func: object) -> str:
    return _text(func, "__name__")


def phase_name_of(func: object) -> str:
    """With its class, since `forward` alone would add up the methods of every model."""
    return _text(func, "__qualname__", "__name__").rpartition("<locals>.")[2]


def module_of(func: object) -> str:
    return _text(func, "__module__")


def is_async(func: object) -> bool:
    func = _innermost(func)
    return inspect.iscoroutinefunction(func) or inspect.iscoroutinefunction(type(func).__call__)


def is_unstarted(result: object) -> bool:
    """Whether the call that gave this has all of its work still to do."""
    if inspect.isgenerator(result):
        return inspect.getgeneratorstate(result) == inspect.GEN_CREATED
    return inspect.iscoroutine(result) or inspect.isasyncgen(result)


def may_take(func: Function, keywords: set[str]) -> bool:
    try:
        parameters = inspect.signature(func).parameters.values()
    except (TypeError, ValueError):
        return True
    return any(one.name in keywords or one.kind is one.VAR_KEYWORD for one in parameters)
