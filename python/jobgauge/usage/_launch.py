"""Runs a command under a tracker.

Only a process's parent learns what it used in its last moments, and only a reaper keeps its
orphans. So `jobgauge run` starts the command and gives the totals, while the tracker follows it
live, for the tracking file and the GPUs.
"""

import contextlib
import os
import shutil
import signal
import socket
import tempfile
import time
from collections.abc import Sequence
from typing import Any

from .. import _command
from .._recording import Recording
from .tracker import Tracker

# Tells its pid, and becomes the command once the tracker is watching.
_WAIT_THEN_EXEC = 'echo $$ >&9 && read -r _ <&9 && exec "$@" 9>&-'
_PASSED_ON = {
    *(signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM),
    *(signal.SIGUSR1, signal.SIGUSR2),
}


def _spawn(command: Sequence[str], recording: str, gate: int) -> int:
    # Some shells drop variables whose names they cannot spell, such as bash's exported functions.
    # Those pass under other names, and not as arguments, which other users could read.
    odd = [f"{k}={v}" for k, v in os.environ.items() if not (k.isascii() and k.isidentifier())]
    carriers = {f"JOBGAUGE_CARRIED_{number}": entry for number, entry in enumerate(odd)}
    script = _WAIT_THEN_EXEC
    if carriers and "=" not in command[0]:
        entries = " ".join(f'"${name}"' for name in carriers)
        script = (
            f'set -- /usr/bin/env -- {entries} "$@"; unset {" ".join(carriers)}; {_WAIT_THEN_EXEC}'
        )
    run = ["jobgauge", "run", "--quiet", "--gpus=none", f"--output={recording}", "--"]
    return os.posix_spawn(
        _command.PATH,
        [*run, "/bin/sh", "-c", script, "jobgauge", *command],
        {**os.environ, **carriers},
        file_actions=[(os.POSIX_SPAWN_DUP2, gate, 9)],
        setsigdef=(signal.SIGPIPE, signal.SIGXFSZ),  # which Python ignores
    )


def _wait(child: int) -> int:
    """Takes the blocked signals until the child ends. Returns its status as `subprocess` would."""
    while True:
        ended, status = os.waitpid(child, os.WNOHANG)
        if ended:
            return os.waitstatus_to_exitcode(status)
        received = signal.sigwaitinfo({signal.SIGCHLD, *_PASSED_ON})
        # What the terminal sends has no sender, and reaches the command by itself.
        if received.si_signo != signal.SIGCHLD and received.si_code <= 0:
            os.kill(child, received.si_signo)


def _summary(recording: str) -> dict[str, Any]:
    try:
        return Recording(recording).summary()
    except (OSError, ValueError):  # `jobgauge run` has said why it could not record.
        return {}


def run(command: Sequence[str], tracker: Tracker) -> int:
    """Starts and stops the tracker. Signals that would end this process stay blocked."""
    if not shutil.which(command[0]):
        fault = "it is not executable" if os.path.exists(command[0]) else "there is no such command"
        raise ValueError(f"cannot run {command[0]!r}: {fault}")
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    session = tracker._session
    session.awaits_last_sample = True
    gate, far_end = socket.socketpair()
    with tempfile.TemporaryDirectory(prefix="jobgauge-") as folder, gate:
        recording = os.path.join(folder, "run.jg")
        with far_end:
            child = _spawn(command, recording, far_end.fileno())
        try:
            pid = gate.recv(32)
            if not pid:
                raise RuntimeError(f"cannot run {command[0]!r}")
            tracker._pid = int(pid)
            tracker.start()
        except BaseException:
            gate.close()
            os.waitpid(child, 0)
            raise
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGCHLD, *_PASSED_ON})
        with contextlib.suppress(OSError):
            gate.send(b"\n")
        status = _wait(child)
        now = time.time()
        session.add_run_summary(_summary(recording), now)
    tracker.stop()
    return status
