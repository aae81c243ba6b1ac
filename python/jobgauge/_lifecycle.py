"""What becomes of the package's locks, threads and helper processes at a fork and at exit."""

import atexit
import contextlib
import os
import threading
import weakref
from collections.abc import Callable

from ._typing import TypeVar

_Item = TypeVar("_Item")


class ForkSafe:
    """Has a lock, which a forked child gets anew: the thread that held it is not in the child."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        _lock_owners.add(self)


_lock_owners: weakref.WeakSet[ForkSafe] = weakref.WeakSet()


def _renew_locks() -> None:
    for owner in _lock_owners:
        owner.lock = threading.RLock()


os.register_at_fork(after_in_child=_renew_locks)


class Registry(list[_Item]):
    """The running objects of one kind. A forked child starts with none.

    `after_fork` is called in the child, and `at_exit` as the interpreter ends, with each object,
    the newest first.
    """

    def __init__(
        self,
        after_fork: Callable[[_Item], object] = lambda item: None,
        at_exit: Callable[[_Item], object] = lambda item: None,
    ) -> None:
        super().__init__()
        os.register_at_fork(after_in_child=lambda: self._empty(after_fork))
        atexit.register(self.for_each, at_exit)

    def discard(self, item: _Item) -> None:
        with contextlib.suppress(ValueError):
            self.remove(item)

    def for_each(self, action: Callable[[_Item], object]) -> None:
        for item in self[::-1]:
            action(item)

    def _empty(self, action: Callable[[_Item], object]) -> None:
        while self:
            action(self.pop())
