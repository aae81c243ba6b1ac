"""`track(log_to=...)`: logs from this process, and starts a logger for what that cannot do."""

import contextlib
import os
import select
import subprocess
import sys
import threading
import time
from collections.abc import Iterable

from .. import _log
from .._lifecycle import Registry
from .._recorder import Recorder
from . import Destination, afterwards, parse
from .live import LiveLogger
from .logger import IMPORT_SECONDS, SCRIPT, WARNING_PREFIX
from .trouble import Warner, wait_seconds

# Of the blocks whose tracker still hangs at exit, so many of the last get a process.
_MOST_HANDED_OVER = 3
_handed_over: list[LiveLogger] = []


def _command(destinations: Iterable[Destination]) -> list[str]:
    """It takes the recording's path as its last word."""
    return [sys.executable, SCRIPT, "--ended", *(f"--to={each}" for each in destinations), "--"]


def _show(text: str) -> None:
    _log.warn(f"jobgauge: {text}")


class Logging:
    """Make it before the recorder, so that importing the libraries is no part of the block."""

    def __init__(self, log_to: str | Iterable[str]) -> None:
        self._destinations = parse(log_to)
        self._wait_seconds = wait_seconds()
        for destination in self._destinations:
            _ = destination.tracker
        self._loggers: list[LiveLogger] = []
        self._unfinished: dict[LiveLogger, threading.Event] = {}

    def recorder_options(self) -> list[str]:
        """If this process is killed, the recorder starts the logger."""
        words = _command(self._destinations) if self._destinations else []
        return [f"--epilogue={word}" for word in words]

    def start(self, recorder: Recorder) -> None:
        self._recorder, self._path = recorder, recorder.path or ""
        self._loggers = [
            LiveLogger(each, self._path, recorder.address, Warner(each, self._path, _show))
            for each in self._destinations
        ]
        _running.append(self)
        for logger in self._loggers:
            logger.start()

    def finish(self) -> None:
        """Call it once the recorder has stopped. A second call does nothing."""
        loggers, self._loggers = self._loggers, []
        began = time.monotonic()
        self._unfinished |= {logger: logger.finish() for logger in loggers}
        for logger in loggers:
            logger.wait(self._unfinished[logger], began)
        for logger in filter(self._needs_process, loggers):
            self._await_process(logger)
        if all(done.is_set() for done in self._unfinished.values()):
            _running.discard(self)

    def _needs_process(self, logger: LiveLogger) -> bool:
        """To make or resume a run here would change the job's current run, and its output."""
        if not logger.has_seen_run:
            return not self._recorder.allocation.get("rank")
        outcome = (self._recorder.summary() or {}).get("outcome", {}).get("kind", "unknown")
        return "closed" in logger.note and not afterwards.is_complete(logger.note, outcome)

    def _start_process(self, logger: LiveLogger) -> int:
        """Returns the pipe that brings its warning, and closes when it need not be waited for."""
        reader, writer = os.pipe()
        try:
            # It forks and ends at once, so that the job has no child that it does not know of.
            subprocess.run(
                [*_command([logger.destination]), self._path],
                stdin=subprocess.DEVNULL,
                stdout=writer,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
                timeout=IMPORT_SECONDS,
                check=False,
            )
        except (OSError, subprocess.SubprocessError) as error:
            logger.warner.warn_of(error)
        finally:
            os.close(writer)
        return reader

    def _await_process(self, logger: LiveLogger) -> None:
        with open(self._start_process(logger), "rb", buffering=0) as pipe:
            waiting = select.poll()
            waiting.register(pipe, select.POLLIN)
            if not waiting.poll(1000 * (IMPORT_SECONDS + self._wait_seconds)):
                logger.warner.warn_of_delay()
            elif (
                text := pipe.read(4096).decode(errors="replace")
            ) and not logger.warner.has_warned:
                _show(text.strip().removeprefix(WARNING_PREFIX))

    def _at_exit(self) -> None:
        self._recorder.stop_at_exit()
        self.finish()
        for logger, done in self._unfinished.items():
            if not done.is_set() and len(_handed_over) < _MOST_HANDED_OVER:
                _handed_over.append(logger)
                with contextlib.suppress(OSError):
                    os.close(self._start_process(logger))

    def _disown(self) -> None:
        self._loggers, self._unfinished = [], {}


_running: Registry[Logging] = Registry(Logging._disown, Logging._at_exit)
