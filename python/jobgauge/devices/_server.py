"""`MemoryMonitorServer`: gathers its clients' readings through a `jobgauge serve` of its own."""

import copy
import http.client
import json
import os
import shutil
import subprocess
import tempfile
from collections import deque
from typing import Any

from .._lifecycle import ForkSafe
from .._recorder import log
from ._child import Child, address
from ._periodic import PeriodicTask
from ._stats import CRITICAL_PERCENT, EVENT_NAME, DeviceStats

EVERY_ADDRESS = "0.0.0.0"
MAX_HOST_RECORDS = 1000
MAX_RECORDS = 100_000
# A device is fragmented if its largest free block is less than this share of its free memory.
FRAGMENTED_BELOW = 0.5
POLL_SECONDS = 1.0
TIMEOUT_SECONDS = 10.0


def _token() -> str:
    """`jobgauge serve` reads the same token, and refuses to start if it is invalid."""
    if path := os.environ.get("JOBGAUGE_TOKEN_FILE"):
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            return file.read().strip()
    return os.environ.get("JOBGAUGE_TOKEN", "").strip("\ufeff \t\r\n")


class MemoryMonitorServer:
    """After `start`, `host` and `port` are where it listens. Port 0 is any free one."""

    def __init__(self, host: str = EVERY_ADDRESS, port: int = 5000) -> None:
        address(host, port, least_port=0)
        self.host, self.port = host, port
        self._task = PeriodicTask(self._begin, self._fetch, self._end)
        self._guard = ForkSafe()
        self._records: dict[str, deque[tuple[int, DeviceStats]]] = {}  # with their serials, by host
        self._serial = self._count = 0
        self._read_up_to: dict[str, int] = {}
        self._folder = ""
        self._headers: dict[str, str] = {}
        self._collector: Child | None = None

    @property
    def running(self) -> bool:
        return self._task.is_running

    def start(self) -> None:
        """Returns once it listens. Raises OSError if it cannot."""
        self._task.start(lambda: POLL_SECONDS)

    def stop(self) -> None:
        """The records stay."""
        self._task.stop()

    def get_device_stats(
        self, device_id: object = None, hostname: str | None = None
    ) -> list[DeviceStats]:
        """Copies, in the order of their arrival."""
        if self.running:
            self._try_to_fetch()
        with self._guard.lock:
            chosen = [
                (serial, record)
                for host, records in self._records.items()
                if hostname in (None, host)
                for serial, record in records
                if device_id is None or record.device_id == str(device_id)
            ]
        return [copy.deepcopy(record) for _, record in sorted(chosen)]

    def _begin(self) -> None:
        token = _token()
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}
        if self.host == EVERY_ADDRESS and not token:
            self.host = "127.0.0.1"
            log.warning(
                "jobgauge's server listens on 127.0.0.1 only, for this user. To let other users or "
                "hosts in, set $JOBGAUGE_TOKEN to the same secret here and on each client"
            )
        self._folder, self._read_up_to = tempfile.mkdtemp(prefix="jobgauge-server-"), {}
        listen = address(self.host, self.port, least_port=0)
        with tempfile.TemporaryFile() as errors:
            self._collector = Child(
                "serve",
                *(f"--listen={listen}", f"--dir={self._folder}", "--max-size=1G"),
                stdout=subprocess.PIPE,
                stderr=errors,
            )
            assert self._collector.process.stdout
            if url := self._collector.process.stdout.readline():
                self.port = int(url.rpartition(b":")[2])
                return
            self._release()
            errors.seek(0)
            raise OSError(errors.readline().decode(errors="replace").strip())

    def _get(self, connection: http.client.HTTPConnection, path: str) -> Any:
        connection.request("GET", f"/api/v1/{path}", headers=self._headers)
        reply = connection.getresponse()
        answer = json.loads(reply.read())
        if reply.status != http.client.OK:
            raise OSError(answer["error"])
        return answer

    def _fetch(self) -> None:
        host = self.host.strip(" []")
        host = {EVERY_ADDRESS: "127.0.0.1", "::": "::1"}.get(host, host)
        connection = http.client.HTTPConnection(host, self.port, timeout=TIMEOUT_SECONDS)
        try:
            with self._guard.lock:
                listed = self._get(connection, f"recordings?limit={MAX_RECORDS}")["recordings"]
                places = {x["id"]: self._read_up_to.get(x["id"], 0) for x in listed}
                self._read_up_to = places
                for recording in reversed(listed):
                    name = recording["id"]
                    has_more = places[name] < recording["size"]
                    while has_more:
                        path = f"recordings/{name}/events?kind=event&after={places[name]}"
                        page = self._get(connection, path)
                        places[name], has_more = page["next"], page["more"]
                        for event in page["events"]:
                            self._add_record(event)
        finally:
            connection.close()

    def _try_to_fetch(self) -> None:
        try:
            self._fetch()
        except (OSError, ValueError, http.client.HTTPException) as error:
            log.warning("jobgauge's server does not answer: %s", error)

    def _add_record(self, event: dict[str, Any]) -> None:
        if event["name"] != EVENT_NAME:
            return
        try:
            record = DeviceStats.from_json(event["text"] or "")
        except (ValueError, RecursionError) as error:
            log.warning("jobgauge's server leaves out a record from %r: %s", event["host"], error)
            return
        records = self._records.setdefault(record.hostname, deque())
        records.append((self._serial, record))
        self._serial += 1
        self._count += 1
        if len(records) > MAX_HOST_RECORDS or self._count > MAX_RECORDS:
            self._drop_one(record.hostname if len(records) > MAX_HOST_RECORDS else None)

        where, share = (record.device_id, record.hostname), record.fragmentation_ratio
        if (percent := record.utilization_percent or 0) > CRITICAL_PERCENT:
            log.warning("%r on %r is short of memory: %s%% in use", *where, percent)
        elif share is not None and share < FRAGMENTED_BELOW:
            text = "%r on %r is fragmented: its largest free block is %.0f%% of its free memory"
            log.warning(text, *where, 100 * share)

    def _drop_one(self, host: str | None) -> None:
        """By default, the oldest of the host that has the most."""
        if host is None:
            host = max(self._records, key=lambda name: len(self._records[name]))
        self._records[host].popleft()
        self._count -= 1
        if not self._records[host]:
            del self._records[host]

    def _end(self) -> None:
        self._try_to_fetch()
        self._release()

    def _release(self) -> None:
        if self._collector:
            self._collector.stop()
        shutil.rmtree(self._folder, ignore_errors=True)


def start_server() -> MemoryMonitorServer:
    server = MemoryMonitorServer()
    server.start()
    return server
