"""The logger: a process that outlives the job, and so can tell a tracker how the job ended.

Its standard output goes to whoever waits for it. It closes that when it is done or slow.
"""

import argparse
import contextlib
import json
import os
import select
import signal
import socket
import sys
import threading
import time
from collections.abc import Sequence
from pathlib import Path

from .. import _command, _hooks, _native
from . import Destination, Request, afterwards, in_job, parse
from .job import Job, Results, report, results_of
from .live import LiveLogger
from .trouble import Warner, wait_seconds

SCRIPT = os.path.join(os.path.dirname(os.path.dirname(_command.PATH)), "_boot/jobgauge_logger.py")
WARNING_PREFIX = "jobgauge: warning: "
# For a tracker's library, from a busy shared filesystem.
IMPORT_SECONDS = 30
_BACKGROUND_SECONDS = 120
_OTHER_RANKS_SECONDS = 2
# MLflow's client takes 110 MiB, and wandb's with its service about as much.
_CLIENT_BYTES = 200 << 20
# Its own seven attempts would take four minutes to say that a server is down.
_MLFLOW_DEFAULTS = {
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
    "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "0",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
}
# These name a service or a sweep of the job's, which have ended.
_STALE_VARIABLES = ("WANDB_SERVICE", "WANDB_SWEEP_ID", "WANDB_SWEEP_PARAM_PATH", "WANDB_RESUME")
_SPARED_SIGNALS = {signal.SIGKILL, signal.SIGSTOP, signal.SIGCHLD}


class _Logger:
    """Of a job that runs, or has just ended."""

    def __init__(self, destinations: list[Destination], path: str) -> None:
        self._path = os.path.abspath(path)
        self._wait_seconds = wait_seconds()
        self._warners = {each: Warner(each, self._path, self._show) for each in destinations}
        self._variables: dict[str, dict[str, str]] = {}
        self._live: dict[Destination, LiveLogger] = {}
        self._is_beside = False
        # The job's pipes must close with the job, and a library may print.
        os.closerange(3, os.sysconf("SC_OPEN_MAX"))
        self._output = os.dup(1)
        os.dup2(2, 1)

    def _show(self, text: str) -> None:
        self._say(WARNING_PREFIX + text)

    def _say(self, line: str) -> None:
        with contextlib.suppress(OSError):
            os.write(self._output, f"{line}\n".encode(errors="replace"))

    def accompany(self, address: str) -> None:
        """Returns when the watcher and the recorder are done with the recording."""
        # A scheduler signals all of a job's processes, and the job's end is what we are here for.
        for number in signal.valid_signals() - _SPARED_SIGNALS:
            signal.signal(number, signal.SIG_IGN)
        self._is_beside = True
        server = socket.socket(socket.AF_UNIX)
        server.bind(in_job.logger_address(address))
        server.listen()
        for destination, warner in self._warners.items():
            if destination.folder:
                self._live[destination] = LiveLogger(destination, self._path, address, warner)
                self._live[destination].start()
        names = [each.name for each in self._warners if not each.folder]
        setting = in_job.setting(names, address, self._path)
        variable = f"{_hooks.LOGGING_VARIABLE}={setting}" if names else ""
        resident, shared = map(int, Path("/proc/self/statm").read_text().split()[1:3])
        size = (resident - shared) * os.sysconf("SC_PAGESIZE")
        patience = int(IMPORT_SECONDS + self._wait_seconds)
        os.write(self._output, f"ready {size} {patience} {variable}\n".encode())
        with server:
            while server.fileno() in select.select([server.fileno(), self._output], [], [])[0]:
                with contextlib.suppress(OSError, ValueError):
                    self._take_message(server.accept()[0])

    def _take_message(self, connection: socket.socket) -> None:
        with connection, connection.makefile("rb") as stream:
            connection.settimeout(in_job.TIMEOUT_SECONDS)
            message = json.load(stream) if in_job.is_own_user(connection) else {}
        if "variables" in message:
            self._variables[message["tracker"]] = message["variables"]
        warner = self._warners.get(Destination(message.get("tracker", "")))
        if "warning" in message and warner and not warner.has_warned:
            warner.has_warned = True
            self._show(message["warning"])

    def conclude(self) -> None:
        for number in (signal.SIGALRM, signal.SIGTERM):
            signal.signal(number, signal.SIG_DFL)
        signal.alarm(int(IMPORT_SECONDS + self._wait_seconds + _BACKGROUND_SECONDS))
        with contextlib.suppress(OSError):
            Path("/proc/self/oom_score_adj").write_text("1000")
        # Folders first, since they are the least likely to be slow.
        for destination in sorted(self._warners, key=lambda each: not each.folder):
            try:
                self._conclude(destination)
            except Exception as error:
                self._warners[destination].warn_of(error)
        self._release_caller()

    def _conclude(self, destination: Destination) -> None:
        if live := self._live.get(destination):
            live.stop().wait(self._wait_seconds)
        job = Job.of(self._path)
        notes = afterwards.notes_of(job, destination.name)
        # Of ranks that open no run, only the first makes one.
        if not notes and (destination.folder or not job.rank):
            notes = [{}]
        results = _results_of_all_ranks(job) if notes else None
        notes = [n for n in notes if results and not afterwards.is_complete(n, results.outcome)]
        if not notes or not results:
            return
        if not destination.folder:
            _check_room()
        _prepare_environment(self._variables.get(destination.name, {}))
        _ = destination.tracker
        timer = threading.Timer(self._wait_seconds, self._give_up, [destination])
        timer.start()
        try:
            for note in notes:
                request = Request(destination, note, None, is_automatic=True, results=results)
                place = afterwards.send(request, [job])
                if self._is_beside and not note and not destination.folder:
                    self._say(_printable(f"jobgauge: the job opened no run; logged to {place}"))
        finally:
            timer.cancel()

    def _give_up(self, destination: Destination) -> None:
        self._warners[destination].warn_of_delay()
        self._release_caller()

    def _release_caller(self) -> None:
        os.dup2(2, self._output)


def _results_of_all_ranks(job: Job) -> Results:
    """The first rank speaks for the job, whose other ranks end at about the same time."""
    deadline = time.monotonic() + _OTHER_RANKS_SECONDS
    while job.rank == 0:
        ranks = json.loads(report("--json", "--", os.path.dirname(job.path)))["ranks"]
        if job.path not in (rank["path"] for rank in ranks):
            break
        if all(rank["outcome"]["kind"] != "running" for rank in ranks):
            return results_of(*(rank["path"] for rank in ranks))
        if time.monotonic() > deadline:
            break
        time.sleep(0.2)
    return results_of(job.path)


def _check_room() -> None:
    """An OOM kill here would make the scheduler call the job failed."""
    info = json.loads(_command.run("info", "--json")[0])
    if info["allocation"]["memory_is_enforced"]:
        used = (info["cgroup"] or {}).get("anonymous_bytes") or 0
        if info["allocation"]["memory_bytes"] - used < _CLIENT_BYTES:
            size = _native.format_size(_CLIENT_BYTES)
            raise MemoryError(f"its client needs {size}, for which the limit leaves no room")


def _prepare_environment(variables: dict[str, str]) -> None:
    os.environ.update({**_MLFLOW_DEFAULTS, **os.environ, **variables})
    for name in (*_STALE_VARIABLES, _hooks.LOGGING_VARIABLE):
        os.environ.pop(name, None)


def _send_on_request(destinations: list[Destination], paths: list[str], run_id: str | None) -> int:
    exit_code = 0
    _prepare_environment({})
    for destination in destinations:
        try:
            for place in afterwards.send_on_request(destination, paths, run_id):
                print(_printable(f"Sent to {place}"))
        except Exception as error:
            print(
                _printable(f"jobgauge: cannot log to {destination.name}: {error}"), file=sys.stderr
            )
            exit_code = 1
    return exit_code


def _printable(text: str) -> str:
    return "".join(each if each.isprintable() else " " for each in text)


def main(words: Sequence[str]) -> int:
    parser = argparse.ArgumentParser()
    parser.add_argument("--check", action="store_true", help="only say whether it can run")
    parser.add_argument("--beside", metavar="ADDRESS:PATH", help="accompany a job")
    parser.add_argument("--ended", action="store_true", help="the job has just ended")
    parser.add_argument("--to", action="append", required=True)
    parser.add_argument("--run-id")
    parser.add_argument("paths", nargs="*")
    arguments = parser.parse_args(words)
    try:
        destinations = parse(arguments.to)
        if arguments.beside:
            os.environ["OPENBLAS_NUM_THREADS"] = "1"
            for destination in destinations:
                _ = destination.folder and destination.tracker
        wait_seconds()
    except (ValueError, ImportError) as error:
        python = f" (with {sys.executable})" if isinstance(error, ImportError) else ""
        print(_printable(f"{error}{python}"), flush=True)
        return 1
    if arguments.check:
        print("ready ", flush=True)
    elif arguments.beside:
        address, _, path = arguments.beside.partition(":")
        logger = _Logger(destinations, path)
        logger.accompany(address)
        logger.conclude()
    elif not arguments.ended:
        return _send_on_request(destinations, arguments.paths, arguments.run_id)
    elif os.fork() == 0:
        _Logger(destinations, arguments.paths[0]).conclude()
    return 0
