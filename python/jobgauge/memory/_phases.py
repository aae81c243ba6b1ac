"""A tracker's phases: events of its own, and a `jobgauge.phase` for recordings and reports."""

import sys
import threading
from collections.abc import Callable, Mapping
from types import TracebackType
from typing import Any

from .. import _checks, _native
from .._decorating import decorate
from ._history import History

# A thread, and the asyncio task that it runs, if any.
_Owner = tuple[int, object]


class PhaseProtocolError(RuntimeError):
    """A phase was closed before one inside it, on another thread, or after tracking stopped."""


class PhaseHandle:
    """An open phase. `close` ends it, and so does the end of a `with`."""

    def __init__(self, phases: "Phases", owner: _Owner, scope: dict[str, Any]) -> None:
        self.scope_id: str = scope["scope_id"]
        self.name: str = scope["name"]
        self.path: tuple[str, ...] = tuple(scope["path"])
        self.closed = False
        self.is_explicit = False  # from `enter_phase`, and so for its caller to close
        self._phases = phases
        self._owner = owner
        self._scope = scope
        self._mark: _native.phase | None = _native.phase(self.name, scope.get("attributes"))
        self._mark.__enter__()

    @property
    def phase_path(self) -> str:
        return " / ".join(self.path)

    def close(self) -> None:
        self.__exit__(None, None, None)

    def __enter__(self) -> "PhaseHandle":
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        """An exception on its way out closes the phases inside too, and is never replaced."""
        if self.closed:
            return
        inner = self._phases.inside(self._owner, self)
        if error is None and self._owner[0] != threading.get_ident():
            raise PhaseProtocolError(
                f"{self.phase_path!r} must be closed by the thread it began on"
            )
        # An interrupt can keep a `with` from closing its phase.
        if error is None and any(handle.is_explicit and not handle.closed for handle in inner):
            raise PhaseProtocolError(
                f"{inner[-1].phase_path!r} must be closed before {self.name!r}"
            )
        for handle in reversed(inner):
            handle.__exit__(kind, error, traceback)
        if mark := self._mark:
            self._mark = None
            mark.__exit__(kind, error, traceback)
        try:
            is_in_time = self._phases.leave(self._owner, self)
        finally:
            self.closed = True
        if not is_in_time and error is None:
            raise PhaseProtocolError(f"{self.phase_path!r} was still open when tracking stopped")


class PhaseBlock:
    """What `MemoryTracker.phase` returns. The phase begins with the `with`, or with each call."""

    def __init__(self, enter: Callable[[], PhaseHandle]) -> None:
        self._enter = enter
        self._open: dict[_Owner, list[PhaseHandle]] = {}

    def __call__(self, function: Any) -> Any:
        return decorate(self, function)

    def __enter__(self) -> PhaseHandle:
        handle = self._enter()
        self._open.setdefault(_owner(), []).append(handle)
        return handle

    def __exit__(self, *exception: Any) -> None:
        # A generator that was left unfinished is closed by whoever collects it.
        owner = _owner() if _owner() in self._open else next(iter(self._open))
        handle = self._open[owner].pop()
        if not self._open[owner]:
            del self._open[owner]
        handle.__exit__(*exception)


def _owner() -> _Owner:
    asyncio = sys.modules.get("asyncio")
    loop = asyncio._get_running_loop() if hasattr(asyncio, "current_task") and asyncio else None
    return threading.get_ident(), asyncio.current_task(loop) if asyncio and loop else None


class Phases:
    """The open phases of one session."""

    def __init__(self, history: History, session_id: str, refresh: Callable[[], None]) -> None:
        self.is_over = False
        self._history = history
        self._session_id = session_id
        self._refresh = refresh
        self._stacks: dict[_Owner, list[PhaseHandle]] = {}
        self._sequence = 0

    def enter(self, name: str, metadata: Mapping[str, Any] | None) -> PhaseHandle:
        if not isinstance(name, str):
            raise TypeError(f"a phase's name must be a str, not {type(name).__name__}")
        if not (name := name.strip()):
            raise ValueError("a phase's name must not be blank")
        attributes, owner = _checks.metadata(metadata), _owner()
        self._refresh()
        with self._history.lock:
            outer = self._stacks.get(owner) or self._stacks.get((owner[0], None))
            path = [*outer[-1].path, name] if outer else [name]
            scope = {
                "name": name,
                "path": path,
                "depth": len(path),
                "scope_id": f"{self._session_id}:{self._sequence + 1}",
                "parent_scope_id": outer[-1].scope_id if outer else None,
                "thread_id": owner[0],
                "thread_name": threading.current_thread().name,
                **({"attributes": attributes} if attributes else {}),
            }
            handle = PhaseHandle(self, owner, scope)
            self._stacks.setdefault(owner, []).append(handle)
            self._emit("enter", "began", scope)
        return handle

    def inside(self, owner: _Owner, handle: PhaseHandle) -> list[PhaseHandle]:
        stack = self._stacks[owner]
        return stack[stack.index(handle) + 1 :]

    def leave(self, owner: _Owner, handle: PhaseHandle) -> bool:
        """Returns whether the session still runs."""
        del self._stacks[owner][self._stacks[owner].index(handle) :]
        if not self._stacks[owner]:
            del self._stacks[owner]
        self._refresh()
        with self._history.lock:
            if not self.is_over:
                self._emit("exit", "ended", handle._scope)
            return not self.is_over

    def _emit(self, action: str, verb: str, scope: dict[str, Any]) -> None:
        self._sequence += 1
        details = {"phase_scope": {"action": action, **scope, "sequence": self._sequence}}
        self._history.emit(f"phase_{action}", f"Phase {verb}: {' / '.join(scope['path'])}", details)
