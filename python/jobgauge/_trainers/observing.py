"""Puts observers on a framework's methods, and knows which trainers are to be marked."""

import sys
from collections.abc import Callable, Iterable, Mapping
from types import FunctionType

from .. import _native
from .callback import Callback

After = Callable[[BaseException | None], object]
# By a name such as "loops.fit_loop:_FitLoop.run". See `_native.observed`.
Observers = Mapping[str, Callable[..., After | None]]

marks_every_trainer = False
_observed: set[tuple[str, str]] = set()


def is_marked(callbacks: Iterable[object]) -> bool:
    return marks_every_trainer or any(isinstance(each, Callback) for each in callbacks)


def observe(package: str, observers: Observers) -> list[str]:
    """Returns the names that this version of the package lacks. It imports nothing."""
    missing = []
    for name, before in observers.items():
        module, _, path = name.partition(":")
        class_name, _, attribute = path.rpartition(".")
        owner: object = sys.modules.get(f"{package}.{module}")
        owner = getattr(owner, class_name, None) if class_name else owner
        function = getattr(owner, "__dict__", {}).get(attribute)
        if not isinstance(function, FunctionType):
            missing.append(path)
        elif (package, name) not in _observed:
            _observed.add((package, name))
            setattr(owner, attribute, _native.observed(function, before))
    return missing
