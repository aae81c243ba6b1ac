"""Threads that leave all signals to the job's own threads."""

import _signal  # type: ignore[import-not-found]  # `signal` takes 3 ms to make enums of it
import contextlib
import threading
from collections.abc import Callable, Iterable, Iterator


@contextlib.contextmanager
def signal_mask(blocked: Iterable[int]) -> Iterator[None]:
    """Block none around a user's function, since a process that it starts inherits the mask."""
    before = _signal.pthread_sigmask(_signal.SIG_SETMASK, blocked)
    try:
        yield
    finally:
        _signal.pthread_sigmask(_signal.SIG_SETMASK, before)


class DaemonThread(threading.Thread):
    """Starts with every signal blocked."""

    def __init__(self, name: str, target: Callable[..., object], *arguments: object) -> None:
        super().__init__(name=name, target=target, args=arguments, daemon=True)

    def start(self) -> None:
        with signal_mask(_signal.valid_signals()):
            super().start()
