"""Finds the objects that a function can reach, and the way to each, without running their code."""

import gc
import itertools
import sys
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Iterator, Sequence
from types import CodeType, FrameType, GeneratorType, ModuleType
from typing import Any, NamedTuple

from ._callables import module_of
from ._lines import is_in_library

SEQUENCES = (list, deque)
DICTS = (dict, defaultdict, OrderedDict, Counter)
_DEAD_ENDS = frozenset({int, float, bool, str, bytes, type(None), CodeType, FrameType})
# A data set must not use up the search, so only a container's last entries count. A dict may be a
# notebook's variables.
_LAST_OF_SEQUENCE, _LAST_OF_DICT = 100, 2000
_MAX_OBJECTS = 50_000


class Found(NamedTuple):
    thing: Any
    holder: "Found | None"

    def links(self) -> Iterator[tuple[object, object]]:
        """Each holder and what it holds, from this back to where the search began."""
        while self.holder:
            yield self.holder.thing, self.thing
            self = self.holder


def last_entries(container: Any, count: int) -> list[Any]:
    """The newest first. In one step, since another thread may change the container."""
    entries = container.values() if type(container) in DICTS else container
    return list(itertools.islice(reversed(entries), count))


def held_by(thing: Any) -> list[Any]:
    kind = type(thing)
    if kind in DICTS:
        return last_entries(thing, _LAST_OF_DICT)
    if kind in SEQUENCES or kind is tuple:
        return last_entries(thing, _LAST_OF_SEQUENCE)
    if kind is GeneratorType and thing.gi_running:
        # The collector does not list its variables then.
        return list(thing.gi_frame.f_locals.values())
    return gc.get_referents(thing)[-_LAST_OF_DICT:]


def _modules(func: object) -> tuple[list[dict[str, Any]], dict[str, object]]:
    """The variables of the user's modules, and those of the others. `func` may be installed too."""
    package, users, libraries = module_of(func).partition(".")[0], [], {}
    for name, module in sys.modules.copy().items():
        if issubclass(type(module), ModuleType):
            # Asking a lazy module for an attribute would import it.
            variables = object.__getattribute__(module, "__dict__")
            path = variables.get("__file__")
            is_users = type(path) is str and not is_in_library((path, 0))
            top = name.partition(".")[0]
            if top in ("__main__", package) or (is_users and top != "jobgauge"):
                users.append(variables)
            else:
                libraries[name] = variables
    return users, libraries


def reachable(roots: Sequence[object]) -> Iterator[Found]:
    """The nearest first, and then what the user's modules hold. The first root is the function.

    It enters a library's objects, such as a trainer, but not its modules and classes.
    """
    users, libraries = _modules(roots[0])
    # A module's loader may be pytest's, which leads to all its tests.
    seen = {*map(id, libraries.values()), *(id(one.get("__loader__")) for one in users)}
    waiting: deque[Found] = deque()

    def add(things: Sequence[object], holder: Found | None) -> None:
        for thing in things:
            kind = type(thing)
            if kind in _DEAD_ENDS or id(thing) in seen or len(seen) >= _MAX_OBJECTS:
                continue
            seen.add(id(thing))
            if not (issubclass(kind, type) and module_of(thing) in libraries):
                waiting.append(Found(thing, holder))

    for start in (roots, users):
        add(start, None)
        while waiting:
            yield (found := waiting.popleft())
            add(held_by(found.thing), found)
