"""The base of both callbacks, which takes its framework's base class when one is made."""

import functools
import warnings
from typing import Any, ClassVar


class Callback:
    """A trainer that has one of these among its callbacks is marked."""

    # Hooks that are set to None, unless a subclass defines them.
    _unused_hooks: ClassVar[tuple[str, ...]] = ()
    _declared_class: ClassVar["type[Callback]"]

    @staticmethod
    def _prepare() -> tuple[tuple[type, ...], list[str]]:
        """Observes the framework. Returns its base classes, and the methods that it lacks."""
        raise NotImplementedError

    def __new__(cls, *arguments: object, **keywords: object) -> Any:
        bases, missing = cls._prepare()
        if missing:
            message = f"jobgauge cannot mark every phase: this version lacks {', '.join(missing)}"
            warnings.warn(message, RuntimeWarning, stacklevel=2)
        return object.__new__(_derive(vars(cls).get("_declared_class", cls), bases))

    def __init__(self) -> None:
        super().__init__()

    def __reduce__(self) -> tuple[object, ...]:
        """Pickle cannot find the derived class, and a spawned rank must observe its framework."""
        return Callback.__new__, (self._declared_class,), vars(self)


@functools.cache
def _derive(declared: type[Callback], bases: tuple[type, ...]) -> type[Callback]:
    members: dict[str, object] = {
        hook: None
        for hook in declared._unused_hooks
        if getattr(declared, hook, None) in (None, *(getattr(base, hook, None) for base in bases))
    }
    members.update(
        _declared_class=declared,
        __module__=declared.__module__,
        __qualname__=declared.__qualname__,
    )
    return type(declared.__name__, (declared, *bases), members)
