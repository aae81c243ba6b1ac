"""Starts a recorder process, and exchanges lines with it over a socket. Not thread-safe."""

# `json` and `socket` would add 10 ms to the first `track()`. These are their parts in C.
import _json
import _socket
import contextlib
import os
import select
from collections.abc import Sequence

from . import _command
from ._descriptor import Descriptor
from ._typing import Any

Message = dict[str, Any]


class _JsonRules:
    strict = True
    object_hook = object_pairs_hook = None
    parse_int = int
    parse_float = parse_constant = float


_scan_json = _json.make_scanner(_JsonRules)  # type: ignore[arg-type]


def _parse(line: bytes) -> Message:
    message: Message = _scan_json(line.decode(errors="surrogatepass"), 0)[0]
    return message


class Connection:
    def __init__(self, arguments: Sequence[str]) -> None:
        near_end, far_end = _socket.socketpair()
        near_end.setblocking(False)
        self._descriptor = Descriptor(near_end.detach())
        self.is_open = True
        self.error_message = ""  # why the command refused to start
        with contextlib.closing(far_end):
            far_end.setblocking(True)
            try:
                launcher = os.posix_spawn(
                    _command.PATH,
                    ["jobgauge", "record", *arguments],
                    os.environ,
                    file_actions=[(os.POSIX_SPAWN_DUP2, far_end.fileno(), fd) for fd in (0, 2)],
                )
            except BaseException:
                self.close()
                raise
        # It forks the recorder and ends at once. A job that ignores SIGCHLD cannot wait for it.
        with contextlib.suppress(ChildProcessError):
            os.waitpid(launcher, 0)

    def fileno(self) -> int:
        return self._descriptor.fileno()

    def send(self, line: str) -> None:
        """A recorder that is gone shows in `receive`."""
        with contextlib.suppress(OSError, ValueError):
            borrowed = _socket.socket(fileno=self.fileno())
            try:
                flags = _socket.MSG_NOSIGNAL | _socket.MSG_DONTWAIT
                borrowed.send(line.encode(errors="replace") + b"\n", flags)
            finally:
                borrowed.detach()

    def receive(self, timeout: float) -> list[Message]:
        """All that has come, after waiting this long at most for anything."""
        if self.is_open and timeout > 0 and self.fileno() >= 0:
            waiting = select.poll()
            waiting.register(self, select.POLLIN)
            waiting.poll(1000 * timeout)
        if self.is_open:
            self.is_open = self._descriptor.read_available()
        *lines, self._descriptor.unread = self._descriptor.unread.split(b"\n")
        for line in lines:
            if line.startswith(b"jobgauge: "):
                self.error_message = line.decode(errors="replace").removeprefix("jobgauge: ")
        return [_parse(line) for line in lines if line.startswith(b"{")]

    def close(self) -> None:
        self.is_open = False
        self._descriptor.close()
