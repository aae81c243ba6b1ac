"""Threads that leave all signals to the job's own threads."""

import contextlib
import signal
import threading
from collections.abc import Callable, Iterable, Iterator


@contextlib.contextmanager
def signal_mask(blocked: Iterable[int]) -> Iterator[None]:
    """Block none around a user's function, since a process that it starts inherits the mask."""
    before = signal.pthread_sigmask(signal.SIG_SETMASK, blocked)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


class DaemonThread(threading.Thread):
    """Starts with every signal blocked."""

    def __init__(self, name: str, target: Callable[..., object], *arguments: object) -> None:
        super().__init__(name=name, target=target, args=arguments, daemon=True)

    def start(self) -> None:
        with signal_mask(signal.valid_signals()):
            super().start()
