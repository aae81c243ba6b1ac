"""Controls a recorder process, from which every tracker of this package gets its samples."""

import contextlib
import os
import threading
import time
from collections.abc import Sequence

from . import (
    _allocators,
    _background,
    _environment,
    _failures,
    _forkserver,
    _hooks,
    _log,
    _native,
    _yama,
)
from ._connection import Connection, Message
from ._lifecycle import Registry
from ._typing import Any, NamedTuple

TYPE_CHECKING = False
if TYPE_CHECKING:
    import logging

    log: logging.Logger
else:

    def __getattr__(name: str) -> object:
        """Only the modules that import `log` pay for `logging`."""
        if name != "log":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        import logging

        return logging.getLogger(_log.LOGGER)


TIMEOUT_SECONDS = 3.0
_LOCK_TIMEOUT_SECONDS = 0.02
_SIGKILL = 9
_SAMPLE_KEYS = ("timestamp", "seconds", "sample", "highest_bytes")


class Sample(NamedTuple):
    """One tick: for each device, the values that `jobgauge export` has. Unknown ones are absent."""

    timestamp: float
    seconds: float  # since the start, by the monotonic clock
    values: dict[str, dict[str, float]]
    highest_bytes: float = 0  # the job's memory, over the probes since the sample before

    def get(self, device: str, name: str) -> float | None:
        return self.values.get(device, {}).get(name)


class Alert(NamedTuple):
    timestamp: float
    name: str
    level: str
    device: str
    message: str


class Listener:
    """Receives samples and alerts in order, on any thread, with `Recorder.lock` held.

    So it must be quick. Users' callbacks and slow writes belong in `_background.run_later`.
    """

    def on_sample(self, sample: Sample) -> None:
        """Also for the first, which comes before `Recorder.start` returns, and for the last."""

    def on_alert(self, alert: Alert) -> None:
        """Follows the sample that raised it."""

    def on_loss(self) -> None:
        """The recorder ended without being asked: it was killed, or its process is gone."""


class Recorder:
    """Thread-safe. After `start`, no method raises because of the recorder or waits long for it.

    In a forked child it is inert: not running, and `stop` does nothing.
    """

    def __init__(
        self,
        options: Sequence[str] = (),
        *,
        pid: int | None = None,
        interval: float | None = None,
        listener: Listener | None = None,
        streams: bool = False,
    ) -> None:
        """`options` are those of `jobgauge attach`, and two more.

        `--no-file` stores nothing. Each `--epilogue=WORD` adds to a command that the recorder
        starts, with the recording's path as its last word, if the process dies before `stop`.
        With `streams`, the listener gets every sample, not only those that are asked for.
        """
        self.lock = threading.RLock()
        self.is_running = False
        self.id = ""
        self.path: str | None = None  # None if nothing is stored
        self.allocation: dict[str, Any] = {}  # as in `jobgauge info --json`
        self.kills_whole_group = False  # an OOM kill would take the recorder too
        self.gpus: list[dict[str, Any]] = []  # device, uuid, name and vendor of the job's
        self.latest: Sample | None = None
        self.interval = interval
        self._pid = pid
        self._arguments = [
            *options,
            *([f"--interval={interval:f}"] if interval else []),
            *(["--stream"] if streams else []),
        ]
        self._listener = listener or Listener()
        self._wants_thread = listener is not None
        self._connection: Connection | None = None
        self.address = ""  # where marks and events go
        self._recorder_pid = 0
        self._asked = 0
        self._reply: Message = {}
        self._summary: dict[str, Any] | None = None

    def start(self) -> None:
        """Raises ValueError for a wrong option, and RuntimeError if no recorder can run."""
        with self.lock:
            arguments = [*self._arguments, str(self._pid or os.getpid())]
            try:
                connection = self._connection = Connection(arguments)
            except OSError as error:
                raise RuntimeError(f"jobgauge cannot start its recorder: {error}") from error
            _started.append(self)
            try:
                greeting = self._await(0)
            except BaseException:
                self._release()
                raise
            if greeting is None:
                self._release()
                if connection.error_message:
                    raise ValueError(_with_keywords(connection.error_message))
                raise RuntimeError("jobgauge's recorder did not start")
            self.is_running = True
            if self._pid in (None, os.getpid()):
                reads_stacks = self.path is not None and "--no-stacks" not in self._arguments
                needs_memory = reads_stacks and _yama.scope() > 0
                _environment.enter(self.id, self.address, self.path, needs_memory)
                if needs_memory:
                    _yama.admit(self.address)
                _allocators.publish(even_unrecorded=True)  # so that older peaks are known as such
                _native.join(self.address)
                _hooks.install()
                _forkserver.prepare()
                self._ask("join")
            if self._wants_thread:
                _background.add_source(self)

    def sample_now(self, timeout: float = TIMEOUT_SECONDS) -> Sample | None:
        """Asks for a sample, and returns once the listener has had it."""
        _allocators.publish()
        if timeout < TIMEOUT_SECONDS and self._reply.get("reply") != self._asked:
            return None  # The recorder has not yet answered the last request.
        return self.latest if self._ask("sample", timeout) else None

    def store(self) -> None:
        """Asks for a sample, and returns once the file has it."""
        _allocators.publish()
        self._ask("store")

    def summary(self) -> dict[str, Any] | None:
        """As `report --json`: so far, or of the whole once stopped. None if it was lost."""
        _allocators.publish()
        reply = self._ask("summary")
        return reply["so_far"] if reply else self._summary

    def last_summary(self, timeout: float = TIMEOUT_SECONDS) -> dict[str, Any] | None:
        """As `summary`, but takes no sample for it."""
        reply = self._ask("recap", timeout)
        return reply["so_far"] if reply else self._summary

    def set_threshold(self, alert: str, value: str) -> None:
        """As `--threshold`. A condition that holds already is raised anew."""
        reply = self._ask(f"threshold {' '.join(f'{alert}={value}'.split())}")
        if reply and reply.get("error"):
            raise ValueError(reply["error"])

    def add_event(self, name: str, text: str) -> bool:
        """Stores an event with the next sample. Returns whether the recorder received it."""
        return self.is_running and _native.send_event(self.address, name, text)

    def stop(self, error: BaseException | None = None) -> None:
        """`error` is what ended the tracked block, if anything did."""
        self._stop(error, "success")

    def stop_at_exit(self) -> None:
        self._stop(_failures.uncaught(), "unknown")

    def _stop(self, error: BaseException | None, otherwise: str) -> None:
        if self.is_running:
            _allocators.publish()
        with self.lock:
            if not self.is_running or not self._connection:
                return
            # The error is fatal to this block. An enclosing recorder may yet see the job catch it.
            failed = error is not None and _failures.report(error, is_fatal=False)
            if failed and error is not None:
                _failures.report(error, is_fatal=True, only_to=self.address)
            self.is_running = False
            self._connection.send(f"0 stop {'failure' if failed else otherwise}")
            self._await(None)
            self._release()

    def fileno(self) -> int:
        return self._connection.fileno() if self._connection else -1

    def read_if_unlocked(self) -> None:
        """Whoever holds the lock may be waiting, in a signal handler, for our thread's tasks."""
        lock = self.lock
        if lock.acquire(timeout=_LOCK_TIMEOUT_SECONDS):
            try:
                self.read_messages()
            finally:
                lock.release()

    def read_messages(self, timeout: float = 0) -> None:
        """Passes every message that has arrived to the listener."""
        with self.lock:
            connection = self._connection
            for message in connection.receive(timeout) if connection else ():
                try:
                    self._on_message(message)
                except Exception as error:
                    _log.warn("jobgauge could not handle a message of its recorder", error)
            if connection and not connection.is_open and self.is_running:
                self.is_running = False
                self._release()
                if self._summary is None:
                    _log.warn("jobgauge's recorder has died; the job is not affected")
                self._listener.on_loss()

    def _ask(self, request: str, timeout: float = TIMEOUT_SECONDS) -> Message | None:
        with self.lock:
            if not self.is_running or not self._connection:
                return None
            self._asked += 1
            self._connection.send(f"{self._asked} {request}")
            return self._await(self._asked, timeout)

    def _await(self, serial: int | None, timeout: float = TIMEOUT_SECONDS) -> Message | None:
        deadline = time.monotonic() + timeout
        while self._connection and self._connection.is_open and time.monotonic() < deadline:
            self.read_messages(deadline - time.monotonic())
            if self._reply.get("reply", -1) == serial:
                return self._reply
            if serial is not None and self._reply.get("reply", -1) > serial:
                break  # a signal handler has asked meanwhile, and had our answer too
        return None

    def _on_message(self, message: Message) -> None:
        if "sample" in message:
            self.gpus = message["gpus"]
            self.latest = Sample(*map(message.__getitem__, _SAMPLE_KEYS))
            self._listener.on_sample(self.latest)
        elif "alert" in message:
            self._listener.on_alert(Alert(**message["alert"]))
        elif "reply" in message:
            self._reply = message
        elif "summary" in message:
            self._summary = message["summary"]
        elif "refusal" in message and self._connection:
            self._connection.error_message = message["refusal"]
        elif "warning" in message:
            _log.warn("jobgauge: " + message["warning"].removeprefix("warning: "))
        elif "recorder" in message:
            self._recorder_pid, self.address = message["recorder"], message["marks"]
            self.id, self.path = message["id"], message["path"]
            self.allocation = message["allocation"]
            self.kills_whole_group = message["kills_whole_group"]

    def _release(self) -> None:
        connection, self._connection = self._connection, None
        _started.remove(self)
        _background.remove_source(self)
        _native.leave(self.address)
        _environment.leave(self.id)
        _yama.dismiss(self.address)
        if connection and self._recorder_pid:
            with contextlib.suppress(OSError):
                if connection.is_open:
                    os.kill(self._recorder_pid, _SIGKILL)
                # It is our child after all if we adopt orphans, as a container's PID 1 does.
                os.waitpid(self._recorder_pid, os.WNOHANG if connection.is_open else 0)
        if connection:
            connection.close()

    def _disown(self) -> None:
        self.lock = threading.RLock()
        self.is_running = False
        if self._connection:
            self._connection.close()
        self._connection = None


_started: Registry[Recorder] = Registry(Recorder._disown, Recorder.stop_at_exit)


def _with_keywords(message: str) -> str:
    """`--memory-limit` in the recorder's message is `memory_limit` to the caller."""
    import re

    return re.sub(r"--([a-z-]+)", lambda flag: flag[1].replace("-", "_"), message)
