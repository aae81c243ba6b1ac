"""Context managers that leave the function's exception alone.

`contextlib.contextmanager` assigns to its `__traceback__`, which a frozen dataclass refuses.
"""

import contextlib
import functools
from collections.abc import Callable, Generator
from typing import Generic, ParamSpec, TypeVar

_Given = TypeVar("_Given")
_Arguments = ParamSpec("_Arguments")

Steps = Generator[_Given, BaseException | None, None]


class _Manager(Generic[_Given]):
    def __init__(self, steps: Steps[_Given]) -> None:
        self._steps = steps

    def __enter__(self) -> _Given:
        return next(self._steps)

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        with contextlib.suppress(StopIteration):
            self._steps.send(error)


def context_manager(
    steps: Callable[_Arguments, Steps[_Given]],
) -> Callable[_Arguments, _Manager[_Given]]:
    """As `contextmanager`, but `yield` never raises: it gives the block's exception, or None."""

    @functools.wraps(steps)
    def make(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Manager[_Given]:
        return _Manager(steps(*args, **kwargs))

    return make
