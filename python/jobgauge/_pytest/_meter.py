"""Measures one test at a time, through a recorder that stores nothing.

Unlike `track()`, it leaves the tests no thread, descriptor, import hook or recorder of marks.
"""

import contextlib
import sys

# By name, since a test's mocks of these are still in place when its call ends.
from json import JSONDecoder
from os import environ, getpid
from typing import Any, TypedDict

from .. import _native, _yama
from .._connection import Connection
from ._leftovers import Leftovers

_OPTIONS = ("--sections", "--no-file", "--gpus=none", "--threshold=stalled=off")
_START_SECONDS = 10
_UNTIDY_BYTES = 8 << 20
_decode = JSONDecoder().decode


class Place(TypedDict):
    file: str
    line: int
    function: str
    bytes: int


class Usage(TypedDict):
    """Plain values, so that xdist can pass it on."""

    added_bytes: int
    peak_bytes: int
    cpu_seconds: float
    lines: list[Place]  # that added most, the largest first
    waiting: Place | None  # where the test slept while other processes grew


class Meter:
    """For each test: `disown`, `begin` and `end`. After an error the rest do nothing."""

    def __init__(self) -> None:
        self.error = ""  # why this test has no figures
        self.leftovers = Leftovers()
        self._address = ""
        self._pid = 0
        self._variable = ""
        self._serial = 0
        self._boundary = ""  # for the recorder, which has not yet had it
        self._parts: list[dict[str, Any]] = []
        self._has_asked = False  # for this test
        self._tidy_bytes = 0

    def prepare(self) -> None:
        """Call before a test's fixtures, whose mocks would keep a recorder from starting."""
        self.error = ""
        self._parts = []
        self._has_asked = False
        if not self._address or self._pid != getpid():
            self._start()
        self.disown()

    def disown(self) -> None:
        """The processes so far are not the test's. That takes effect with `admit` or `begin`."""
        if not self._address:
            return
        self._serial += 1
        environ[self._variable] = str(self._serial)  # by which the recorder knows a daemon
        self._boundary = f"{self._variable}={self._serial}"

    def admit(self) -> None:
        """The processes from now on are the test's."""
        if self._boundary:
            self._ask_any_recorder("disown")

    def begin(self) -> None:
        start = self._ask_any_recorder("begin")
        if start and start["start_bytes"] > self._tidy_bytes + _UNTIDY_BYTES and not self._parts:
            self.leftovers.free()
            start = self._ask("begin")
            self._tidy_bytes = start["start_bytes"] if start else 0
        elif start:
            self._tidy_bytes = min(self._tidy_bytes, start["start_bytes"])

    def end(self) -> None:
        """Another `begin` may follow, and then what came between is left out."""
        if part := self._ask("end"):
            self._parts.append(part)

    def usage(self) -> Usage | None:
        if self.error or not self._parts:
            return None
        kept, tops = 0, []
        for part in self._parts:
            tops.append(kept + part["peak_bytes"] - part["start_bytes"])
            kept += part["end_bytes"] - part["start_bytes"]
        highest = self._parts[tops.index(max(tops))]
        return Usage(
            added_bytes=max(tops),
            peak_bytes=max(part["peak_bytes"] for part in self._parts),
            cpu_seconds=sum(part["cpu_us"] for part in self._parts) / 1e6,
            lines=highest["lines"],
            waiting=highest["waiting"],
        )

    def finish(self) -> None:
        """Call after a test's fixtures are gone."""
        environ.pop(self._variable, None)

    def stop(self) -> None:
        self._ask("stop")
        self._forget()

    def _start(self) -> None:
        self._forget()
        self._pid = getpid()
        try:
            with self.leftovers.holding_reports():
                greeting = _start_recorder(self._pid)
        except Exception as error:  # A session's mocks can raise anything.
            self.error = f"jobgauge's recorder did not start ({error})"
            return
        self._address, self._variable = greeting["marks"], f"JOBGAUGE_TEST_{greeting['recorder']}"
        if _yama.scope() > 0:
            _yama.admit(self._address)

    def _ask_any_recorder(self, verb: str) -> dict[str, Any] | None:
        """One that was lost before the test, or is a parent's, is replaced."""
        may_replace = bool(self._address) and (not self._has_asked or self._pid != getpid())
        reply = self._ask(verb)
        if reply is None and may_replace:
            self.prepare()
            reply = self._ask(verb)
        self._has_asked = True
        return reply

    def _ask(self, verb: str) -> dict[str, Any] | None:
        if not self._address or self._pid != getpid():
            return None
        boundary, self._boundary = self._boundary, ""
        request = f"{verb} {boundary} {_fork_server_pid()}" if boundary else verb
        try:
            reply: dict[str, Any] = _decode(
                _native.ask_about_section(self._address, request).decode()
            )
        except OSError as error:
            has_died = isinstance(error, ConnectionRefusedError)
            fate = "has died" if has_died else f"cannot be reached ({error})"
            self.error = f"jobgauge's recorder {fate}"
            self._forget()
            return None
        return reply

    def _forget(self) -> None:
        self.finish()
        _yama.dismiss(self._address)
        self._address = self._boundary = ""


def _start_recorder(pid: int) -> dict[str, Any]:
    with contextlib.closing(Connection([*_OPTIONS, str(pid)])) as connection:
        for _ in range(_START_SECONDS):
            for message in connection.receive(1):
                if "recorder" in message:
                    return message
                connection.error_message = message.get("refusal", connection.error_message)
            if not connection.is_open:
                raise RuntimeError(connection.error_message or "it ended at once")
    raise RuntimeError(f"no answer in {_START_SECONDS} s")


def _fork_server_pid() -> int:
    """An earlier test may have started the server, but its new workers are this test's."""
    server = getattr(sys.modules.get("multiprocessing.forkserver"), "_forkserver", None)
    return getattr(server, "_forkserver_pid", None) or 0
