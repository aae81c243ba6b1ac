"""`jobgauge push` or `jobgauge serve` as a child that never outlives this process."""

import subprocess
from typing import IO

from .. import _command
from .._lifecycle import Registry

TIMEOUT_SECONDS = 3.0


class Child:
    def __init__(
        self, command: str, *arguments: str, stdout: int, stderr: IO[bytes] | None = None
    ) -> None:
        # It ends when the pipe does, so also when we are killed. Ctrl-C is the job's to handle.
        self.process = subprocess.Popen(
            [_command.PATH, command, "--until-eof", *arguments],
            stdin=subprocess.PIPE,
            stdout=stdout,
            stderr=stderr,
            start_new_session=True,
        )
        _children.append(self)

    def stop(self) -> bool:
        """Returns whether the child exited with status 0."""
        _children.discard(self)
        self._close_pipes()
        try:
            return self.process.wait(TIMEOUT_SECONDS) == 0
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
            return False

    def _close_pipes(self) -> None:
        for pipe in (self.process.stdin, self.process.stdout):
            if pipe:
                pipe.close()


# A forked worker must not hold the pipes open.
_children: Registry[Child] = Registry(Child._close_pipes)


def address(host: object, port: object, least_port: int) -> str:
    if not isinstance(host, str) or not host.strip():
        raise ValueError(f"the host must be a name or an address, not {host!r}")
    text = str(port).strip()
    if not (text.isascii() and text.isdigit() and least_port <= int(text) <= 65535):
        raise ValueError(f"the port must be a number from {least_port} to 65535, not {port!r}")
    scheme, mark, name = host.strip().rstrip("/").rpartition("://")
    if name.count(":") == 1 or any(c.isspace() or c in "/@#?" for c in name):
        raise ValueError(f"the host must be a name or an address with no port, not {host!r}")
    name = f"[{name.strip('[]')}]" if ":" in name else name
    return f"{scheme}{mark}{name}:{int(text)}"
