"""Writes the bundle of a job that the kernel has killed. The recorder starts this afterwards."""

import heapq
import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .. import _command, _files, _native
from .._recorder import Sample
from . import _bundles
from ._bundles import Bundles, Incident
from ._devices import HOST, Device, read_host
from ._export import Origin
from ._history import History
from ._oom_reason import KERNEL_KILL
from ._sessions import INTERRUPTED, SessionSummary, ended

# The job's own folder comes off the path, since a file there could hide one of Python's.
_PROGRAM = (
    "import sys; sys.path[:] = [*filter(None, sys.path), sys.argv[1]]; "
    f"from {__name__} import main; main(*sys.argv[2:])"
)
_ALERT_ROUNDING_SECONDS = 0.001
_SERIES = {
    ("tree", "memory"),
    ("tree", "memory_peak"),
    (HOST, "memory"),
    (HOST, "memory_limit"),
    ("host", "memory"),
}


def epilogue(bundles: Bundles, session: SessionSummary, interval: float, size: int) -> list[str]:
    """The recorder's options that have it run `main`."""
    home = os.path.dirname(os.path.dirname(os.path.abspath(_native.__file__)))
    settings = json.dumps([bundles, vars(session), interval, size])
    words = [sys.executable, "-c", _PROGRAM, home, settings] if sys.executable else []
    return [f"--epilogue={word}" for word in words]


def incident_of(summary: dict[str, Any], recording: str | None, stats: dict[str, Any]) -> Incident:
    def add_report(bundle: Path) -> tuple[list[str], dict[str, Any]]:
        _files.write_json(bundle / "report.json", summary)
        return ["report.json"], {"recording": recording}

    outcome = summary["outcome"]
    metadata = {"tracker_stats": stats, "outcome": outcome}
    return Incident(KERNEL_KILL, " ".join(outcome["evidence"]), metadata, extra=add_report)


def _memory_lines(recording: str) -> Iterator[dict[str, Any]]:
    """Through a pipe, since the export of a long recording may not fit in /tmp."""
    import subprocess

    with subprocess.Popen([_command.PATH, "export", recording], stdout=subprocess.PIPE) as export:
        for text in export.stdout or ():
            line = json.loads(text) if b'"memory' in text else None
            if line and (line["device"], line["name"]) in _SERIES:
                yield line


def _last_samples(recording: str, count: int) -> list[Sample]:
    """The flight recorder's lines come out of order, and a value is stored only when it is new."""
    lines = (x for x in _memory_lines(recording) if x["statistic"] in ("point", "total"))
    latest = heapq.nlargest(len(_SERIES) * count, lines, key=lambda line: line["timestamp"])
    samples: dict[float, Sample] = {}
    values: dict[str, dict[str, float]] = {}
    for line in reversed(latest):
        device, at = line["device"], line["timestamp"]
        values = values | {device: values.get(device, {}) | {line["name"]: line["value"]}}
        samples[at] = Sample(at, 0, values)
    living = [sample for sample in samples.values() if sample.get("tree", "memory")]
    if living:  # The samples after the death show no memory, but have the kernel's last peak.
        last = living[-1].values
        tree = values["tree"] | {"memory": last["tree"]["memory"]}
        living[-1] = living[-1]._replace(values=last | {"tree": tree})
    return living


def _replay(history: History, samples: list[Sample], summary: dict[str, Any]) -> None:
    alerts = [x for x in summary["alerts"] if x["device"] == HOST and x["level"] != "info"]
    for sample in samples:
        history.observe(read_host(sample), sample.timestamp)
        history.emit("sample", None, at=sample.timestamp)
        now = sample.timestamp - summary["started_at"]
        while alerts and (
            alerts[0]["at_seconds"] <= now + _ALERT_ROUNDING_SECONDS or sample is samples[-1]
        ):
            alert = alerts.pop(0)
            details = {"alert": alert["name"], "device": HOST}
            history.emit(alert["level"], alert["message"], details, at=sample.timestamp)


def main(settings: str, recording: str) -> None:
    from .._recording import load

    where, session_fields, interval, size = json.loads(settings)
    bundles, session = Bundles(*where), SessionSummary(**session_fields)
    summary = load(recording).summary()
    for bundle in bundles.all():
        if _bundles.is_provisional_of(bundle, session.session_id):
            if summary["outcome"]["kind"] == "oom_kill":
                return  # The kernel is killing the whole group, and we may be next.
            _bundles.remove(bundle)
    if summary["outcome"]["kind"] == "oom_kill":
        identity = {x: session_fields[x] for x in ("job_id", "rank", "local_rank", "world_size")}
        history = History(Device(), identity, (size, size))
        samples = _last_samples(recording, size)
        died_at = summary["started_at"] + summary["wall_seconds"]
        session = ended(session, INTERRUPTED, round(1e9 * died_at))
        history.begin(session, read_host(samples[0]) if samples else None, summary["started_at"])
        _replay(history, samples, summary)
        incident = incident_of(summary, recording, history.statistics())
        history.emit("error", incident.context, {"oom_reason": KERNEL_KILL}, at=died_at)
        origin = Origin(Device.capabilities, interval, session.host, session.pid)
        bundles.write(incident, history, origin, samples[-1] if samples else None)
