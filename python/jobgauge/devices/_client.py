"""`MemoryMonitorClient`: records each device's readings, and sends them with `jobgauge push`."""

import os
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Mapping
from typing import Any

from .. import _checks
from .._gpus import given_or_all
from .._recorder import Recorder, log
from ._child import Child, address
from ._periodic import PeriodicTask
from ._sources import Sources
from ._stats import EVENT_NAME, DeviceStats, Usage, now

# A recording takes 2 MiB of events, so a new one is begun before that.
FULL_RECORDING_BYTES = 1_500_000
EVENT_FRAMING_BYTES = 80
MAX_UNSENT_RECORDINGS = 16


class MemoryMonitorClient:
    def __init__(self, server_host: str, server_port: int = 5000, interval: float = 60) -> None:
        _checks.seconds("interval", interval)
        self._url = address(server_host, server_port, least_port=1)
        self.server_host, self.server_port, self.interval = server_host, server_port, interval
        self.hostname = socket.gethostname()
        self._sources = Sources()
        self._task = PeriodicTask(self._begin, self._tick, self._end)
        self._folder = ""
        self._recorder = Recorder()
        self._pusher: Child | None = None
        self._paths: list[str] = []
        self._recorded_bytes = 0

    @property
    def running(self) -> bool:
        return self._task.is_running

    def analyze_memory(
        self, memory_stats: Mapping[str, Any] | None, device: object = None
    ) -> DeviceStats:
        """Without a `device`, the statistics are taken to be the first one's."""
        usage = Usage(memory_stats)
        if device is None:
            device = self._sources.read(self._recorder, may_start_jax=True)[0][0]
        return DeviceStats(
            device_id=str(device),
            hostname=self.hostname,
            timestamp=now(),
            utilization_percent=usage.percent,
            peak_utilization_percent=usage.peak_percent,
            fragmentation_ratio=usage.free_in_one_block(),
            allocation_efficiency=usage.mean_over_largest(),
            memory_pressure=usage.pressure(),
            raw_stats=usage.raw,
        )

    def start_monitoring(self) -> None:
        self._task.start(lambda: self.interval)

    def stop_monitoring(self) -> None:
        """Waits under 2 s for the server to accept the readings that are not yet sent."""
        self._task.stop()

    def _begin(self) -> None:
        self._folder, self._paths = tempfile.mkdtemp(prefix="jobgauge-client-"), []
        try:
            self._open()
        except BaseException:
            self._recorder.stop()
            shutil.rmtree(self._folder, ignore_errors=True)
            raise

    def _open(self) -> None:
        path = os.path.join(self._folder, f"{now():%Y%m%d-%H%M%S-%f}.jg")
        self._recorder = Recorder([f"--output={path}", *given_or_all()])
        self._recorder.start()
        self._paths.append(path)
        self._recorded_bytes = 0
        self._push()

    def _push(self) -> None:
        self._pusher = Child("push", f"--to={self._url}", *self._paths, stdout=subprocess.DEVNULL)

    def _close(self) -> None:
        self._recorder.stop()
        if self._pusher and self._pusher.stop():
            while self._paths:
                os.remove(self._paths.pop())
        self._pusher = None

    def _tick(self) -> None:
        if self._recorded_bytes > FULL_RECORDING_BYTES or not self._recorder.is_running:
            self._close()
            if len(self._paths) >= MAX_UNSENT_RECORDINGS:
                log.warning(
                    "jobgauge drops its oldest readings: it cannot send them to %s", self._url
                )
                os.remove(self._paths.pop(0))
            self._open()
        elif self._pusher and self._pusher.process.poll() is not None:
            self._pusher.stop()
            self._push()
        for device, stats in self._sources.read(self._recorder, may_start_jax=False):
            try:
                text = self.analyze_memory(stats, device).to_json(separators=(",", ":"))
                if not self._recorder.add_event(EVENT_NAME, text):
                    raise RuntimeError("the recorder does not answer")
                self._recorded_bytes += len(text) + EVENT_FRAMING_BYTES
            except (TypeError, ValueError, RuntimeError) as error:
                log.warning("jobgauge cannot send the reading of %s: %s", device, error)
        self._recorder.sample_now()

    def _end(self) -> None:
        self._close()
        if self._paths:
            log.warning(
                "jobgauge could not send every reading: send the rest with "
                "`jobgauge push %s --to %s`",
                self._folder,
                self._url,
            )
        else:
            shutil.rmtree(self._folder, ignore_errors=True)


def start_client(server_host: str) -> MemoryMonitorClient:
    client = MemoryMonitorClient(server_host)
    client.start_monitoring()
    return client
