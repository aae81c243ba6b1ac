"""Writes a sink's rollups.json: counts and peaks of each finished session and time window."""

import contextlib
import json
import time
from collections import Counter
from pathlib import Path
from typing import Any

from .. import _files
from . import _manifest, _segments
from ._events import ALERT_TYPES, HEALTHY
from ._export import Record
from ._sessions import RUNNING, SessionSummary

NAME = "rollups.json"

_FIGURES = ("allocator_allocated_bytes", "allocator_reserved_bytes", "device_used_bytes")
_PLACE = ("timestamp_ns", "rank", "device_id")


class _Tally:
    def __init__(self) -> None:
        self.kinds: Counter[str] = Counter()
        self.ooms = 0
        self.peaks = {figure: dict.fromkeys(("value", *_PLACE)) for figure in _FIGURES}

    def add(self, record: Record) -> None:
        self.kinds[record["event_type"]] += 1
        self.ooms += record["event_type"] == "error" and "oom_reason" in record["metadata"]
        for figure, peak in self.peaks.items():
            value = record[figure]
            if value is not None and (peak["value"] is None or value > peak["value"]):
                peak.update({key: record[key] for key in _PLACE}, value=value)

    def alerts(self) -> dict[str, int]:
        return {kind: self.kinds[kind] for kind in ALERT_TYPES if self.kinds[kind]}

    def transitions(self) -> int:
        return self.kinds["collector_degraded"] + self.kinds["collector_recovered"]

    def counts(self) -> dict[str, Any]:
        events, samples = self.kinds.total(), self.kinds["sample"]
        return {"event_count": events, "sample_count": samples, "counters": self.peaks}


class _Rollup:
    """Of one session, in one pass."""

    def __init__(self, session: SessionSummary, window_ns: int) -> None:
        self.session, self.window_ns = session, window_ns
        self.whole = _Tally()
        self.windows: dict[int, _Tally] = {}
        self.first_ns: int | None = None
        self.last_ns: int | None = None
        self.health: str | None = None
        self.degraded_ns = 0
        # Memory in use that the allocator does not hold: the first and latest, with their times.
        self.gaps: list[tuple[int, int]] = []
        self.largest_gap: int | None = None

    def add(self, record: Record) -> None:
        now = record["timestamp_ns"]
        self.whole.add(record)
        index = max(now - self.session.started_at_ns, 0) // self.window_ns
        self.windows.setdefault(index, _Tally()).add(record)
        if self.last_ns and self.health not in (None, HEALTHY):
            self.degraded_ns += max(now - self.last_ns, 0)
        self.first_ns, self.last_ns = self.first_ns or now, now
        self.health = record["metadata"].get("collector_health_status")
        used, reserved = record["device_used_bytes"], record["allocator_reserved_bytes"]
        if record["event_type"] == "sample" and used is not None and reserved is not None:
            gap = used - reserved
            self.gaps[1:] = [(now, gap)]
            self.largest_gap = gap if self.largest_gap is None else max(self.largest_gap, gap)

    def hidden_memory(self) -> dict[str, float | None]:
        first = latest = delta = drift = None
        if self.gaps:
            (first_ns, first), (latest_ns, latest) = self.gaps[0], self.gaps[-1]
            delta = latest - first
            drift = 1e9 * delta / (latest_ns - first_ns) if latest_ns > first_ns else None
        sizes = {"first": first, "latest": latest, "peak": self.largest_gap, "delta": delta}
        gaps = {f"hidden_gap_{key}_bytes": value for key, value in sizes.items()}
        return {**gaps, "hidden_gap_drift_bytes_per_second": drift}

    def window(self, index: int, tally: _Tally) -> dict[str, Any]:
        start_ns = self.session.started_at_ns + index * self.window_ns
        return {
            "index": index,
            "start_ns": start_ns,
            "end_ns": start_ns + self.window_ns,
            **tally.counts(),
            "rank_count": 1,
            "alert_count": sum(tally.alerts().values()),
            "collector_transition_count": tally.transitions(),
            "oom_count": tally.ooms,
        }

    def to_json(self, sources: list[str]) -> dict[str, Any]:
        kinds, alerts, ooms = self.whole.kinds, self.whole.alerts(), self.whole.ooms
        span = {"first_timestamp_ns": self.first_ns, "last_timestamp_ns": self.last_ns}
        rank = {key: getattr(self.session, key) for key in ("rank", "local_rank", "world_size")}
        severities = {"warning": kinds["warning"], "critical": kinds["critical"] + kinds["error"]}
        return {
            "session": vars(self.session),
            **self.whole.counts(),
            **span,
            "source_count": len(sources),
            "sources_loaded": sources,
            "warnings": [],
            "alerts": {
                "total_count": sum(alerts.values()),
                "severity_counts": {key: count for key, count in severities.items() if count},
                "event_type_counts": alerts,
            },
            "collector_health": {
                "transition_count": self.whole.transitions(),
                "degraded_count": kinds["collector_degraded"],
                "recovered_count": kinds["collector_recovered"],
                "degraded_time_ns": self.degraded_ns,
                "last_status": self.health,
            },
            "oom": {"marker_count": ooms, "event_count": ooms, "bundle_path_count": 0},
            "ranks": [{**rank, **self.whole.counts(), **span, **self.hidden_memory()}],
            "windows": [self.window(*item) for item in sorted(self.windows.items())],
        }


def _roll_up(session: SessionSummary, sources: list[str], window_ns: int) -> dict[str, Any]:
    rollup = _Rollup(session, window_ns)
    for source in sources:
        with contextlib.suppress(FileNotFoundError):
            for record in _segments.records_in(Path(source)):
                with contextlib.suppress(KeyError, TypeError, AttributeError):  # a damaged record
                    rollup.add(record)
    return rollup.to_json(sources)


def _earlier(root: Path, window_ns: int) -> list[dict[str, Any]]:
    with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
        content = json.loads((root / NAME).read_bytes())
        if content["window_duration_ns"] == window_ns:
            return [rollup for rollup in content["sessions"] if isinstance(rollup, dict)]
    return []


def _finished(manifest: _manifest.Manifest) -> list[tuple[SessionSummary, list[str]]]:
    sources: dict[str | None, list[str]] = {}
    for segment in manifest.in_order():
        sources.setdefault(segment.session_id, []).append(str(manifest.root / segment.filename))
    sessions = manifest.sessions.values()
    return [(x, sources.get(x.session_id, [])) for x in sessions if x.status != RUNNING]


def write(
    manifest: _manifest.Manifest, own: SessionSummary, seconds: float, pruned: Record
) -> None:
    """Reads our own segments outside the lock, and another session's only if nobody has."""
    root, window_ns = manifest.root, round(seconds * 1e9)
    known = [_roll_up(own, sources, window_ns) for x, sources in _finished(manifest) if x == own]
    with _manifest.locked(root):
        manifest = _manifest.Manifest(root)
        known += _earlier(root, window_ns)
        rollups = []
        for session, sources in _finished(manifest):
            key = vars(session), sources
            same = (x for x in known if (x.get("session"), x.get("sources_loaded")) == key)
            rollups.append(next(same, {}) or _roll_up(session, sources, window_ns))
        running = {key for key, x in manifest.sessions.items() if x.status == RUNNING}
        covered = [x for x in manifest.in_order() if x.session_id not in running]
        content = {
            "schema_version": 1,
            "format": "stormlog.telemetry_rollups",
            "generated_at_ns": time.time_ns(),
            "source_manifest": str(root / _manifest.NAME),
            "source_manifest_schema_version": _manifest.VERSION,
            "window_duration_ns": window_ns,
            "coverage": {
                "retained_segment_filenames": [segment.filename for segment in covered],
                "retained_segment_count": len(covered),
                "retained_event_count": sum(segment.event_count for segment in covered),
                "retained_bytes": sum(segment.size_bytes for segment in covered),
                **pruned,
            },
            "sessions": rollups,
        }
        _files.write_json(root / NAME, content)
