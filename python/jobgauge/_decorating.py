"""Makes a decorator of a phase, for functions, coroutines and generators."""

import functools
import inspect
from collections.abc import AsyncGenerator, Callable, Generator
from contextlib import AbstractContextManager
from typing import Any


def decorate(
    phase: AbstractContextManager[Any], function: Callable[..., Any]
) -> Callable[..., Any]:
    """The phase of a coroutine or a generator lasts until it is done, not until it is made."""
    if isinstance(function, (staticmethod, classmethod)):
        return type(function)(decorate(phase, function.__func__))
    if not callable(function):
        raise TypeError(f"a phase decorates a function, not {type(function).__name__}")

    def plain(*arguments: object, **keywords: object) -> object:
        with phase:
            return function(*arguments, **keywords)

    async def coroutine(*arguments: object, **keywords: object) -> object:
        with phase:
            return await function(*arguments, **keywords)

    def generator(*arguments: object, **keywords: object) -> Generator[object, object, object]:
        with phase:
            return (yield from function(*arguments, **keywords))

    async def stream(*arguments: object, **keywords: object) -> AsyncGenerator[object, object]:
        with phase:
            inner = function(*arguments, **keywords)
            step = inner.asend(None)
            while True:
                try:
                    item = await step
                except StopAsyncIteration:
                    return
                try:
                    step = inner.asend((yield item))
                except GeneratorExit:
                    await inner.aclose()
                    raise
                except BaseException as error:
                    step = inner.athrow(error)

    wrapper: Callable[..., Any] = plain
    if inspect.iscoroutinefunction(function):
        wrapper = coroutine
    elif inspect.isgeneratorfunction(function):
        wrapper = generator
    elif inspect.isasyncgenfunction(function):
        wrapper = stream
    return functools.wraps(function)(wrapper)
