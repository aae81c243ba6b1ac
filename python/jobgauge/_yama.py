"""Lets a recorder that this process has started read stacks under Yama. It is no ancestor of ours.

Interpreters that import jobgauge hand over their own memory. Under scope 1 we can also open that of
our other Python descendants. PR_SET_PTRACER is left alone: Open MPI needs a process's only grant.
"""

import contextlib
import functools
import os
import time

from . import _handover, _native
from ._typing import Any

_ANCESTORS_ONLY = 1
_FORKED_WITHOUT_EXEC = 0x40  # among a process's flags
# posix_spawn returns a moment before the child has its new address space.
_EXEC_POLL_SECONDS = 0.0002
_MOST_EXEC_POLLS = 250

_latest: list[int] = []  # the child that was handed over last


def _read(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError:
        return b""


def scope() -> int:
    text = _read(os.environ.get("JOBGAUGE_SYSROOT", "") + "/proc/sys/kernel/yama/ptrace_scope")
    return int(text) if text.strip().isdigit() else 0


def _send_if_python(pid: int, addresses: list[str]) -> None:
    with contextlib.suppress(OSError):
        if os.path.basename(os.readlink(f"/proc/{pid}/exe")).startswith("python"):
            for address in addresses:
                _native.send_memory(address, pid)


def _children(pid: int) -> list[int]:
    try:
        threads = os.listdir(f"/proc/{pid}/task")
    except OSError:
        return []
    lists = (_read(f"/proc/{pid}/task/{thread}/children") for thread in threads)
    return [int(child) for children in lists for child in children.split()]


def _await_exec(pid: int) -> bool:
    for _ in range(_MOST_EXEC_POLLS):
        fields = _read(f"/proc/{pid}/stat").rpartition(b")")[2].split()
        if not fields or fields[0] == b"Z":
            break
        if not int(fields[6]) & _FORKED_WITHOUT_EXEC:
            return True
        time.sleep(_EXEC_POLL_SECONDS)
    return False


def _follow(owner: object, name: str) -> None:
    """Wraps a function that starts a program, and returns its pid or is a method of Popen."""
    start = getattr(owner, name)

    @functools.wraps(start)
    def start_and_hand_over(*arguments: Any, **keywords: object) -> object:
        try:
            result = start(*arguments, **keywords)
        except BaseException as error:
            error.with_traceback(error.__traceback__ and error.__traceback__.tb_next)
            raise
        pid = result or getattr(arguments[0], "pid", None)
        # Python 3.10 calls one of these from the other.
        if _handover.readers and isinstance(pid, int) and [pid] != _latest and _await_exec(pid):
            _latest[:] = [pid]
            _send_if_python(pid, list(_handover.readers))
        return result

    setattr(owner, name, start_and_hand_over)


@functools.cache
def _watch_subprocesses() -> None:
    import _posixsubprocess
    import subprocess

    _follow(_posixsubprocess, "fork_exec")  # as multiprocessing and joblib start their helpers
    _follow(subprocess.Popen, "_execute_child")


def admit(address: str) -> None:
    """Call it only if the scope is above 0."""
    _handover.add(address)
    if scope() == _ANCESTORS_ONLY:
        with contextlib.suppress(AttributeError):  # The job may have replaced Popen.
            _watch_subprocesses()
        descendants = _children(os.getpid())
        for pid in descendants:
            _send_if_python(pid, [address])
            descendants += _children(pid)


def dismiss(address: str) -> None:
    _handover.readers.pop(address, None)
