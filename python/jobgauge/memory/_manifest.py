"""A sink's manifest. The ranks of a job may share one, and the segments can always rebuild it."""

import contextlib
import json
import time
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar

from .. import _files
from .._recorder import log
from . import _segments
from ._export import Record
from ._segments import Segment
from ._sessions import COMPLETED, INTERRUPTED, RUNNING, STATUSES, SessionSummary, ended

NAME = "manifest.json"
VERSION = 2
LOCK_TIMEOUT_SECONDS = 2.0

_Entry = TypeVar("_Entry", Segment, SessionSummary)


def locked(root: Path) -> contextlib.AbstractContextManager[None]:
    """If two writers go on without the lock, the next restores what one of them overwrote."""
    return _files.locked(root / ".manifest.lock", LOCK_TIMEOUT_SECONDS)


def _entry(kind: type[_Entry], given: object) -> _Entry:
    if not isinstance(given, dict):
        raise ValueError(f"an entry is {given!r:.40}, not a JSON object")
    types: dict[str, Any] = {field.name: field.type for field in fields(kind)}
    values = {key: value for key, value in given.items() if key in types}
    for key, value in values.items():
        if not isinstance(value, types[key]) or (key == "status" and value not in STATUSES):
            raise ValueError(f"{key} cannot be {value!r:.40}")
    try:
        return kind(**values)
    except TypeError:
        raise ValueError(f"an entry lacks keys: it has only {list(values)}") from None


class Manifest:
    """Read, change and save it inside one `locked`."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.sessions: dict[str, SessionSummary] = {}
        self.segments: dict[str, Segment] = {}
        try:
            self._load(json.loads((root / NAME).read_bytes()))
        except FileNotFoundError:
            pass
        except (ValueError, RecursionError) as cause:
            kept = (root / NAME).rename(root / f"{NAME}.damaged-{time.time_ns()}")
            log.warning(
                "jobgauge: %s is damaged (%s). It is kept as %s, and rebuilt from the segments.",
                *(root / NAME, cause, kept.name),
            )
            self.segments.clear()
        self._reconcile()

    def save(self) -> None:
        content = {
            "schema_version": VERSION,
            "format": "stormlog.append_only_telemetry_sink",
            "sessions": [vars(session) for session in self.sessions.values()],
            "segments": [vars(segment) for segment in self.in_order()],
        }
        _files.write_json(self.root / NAME, content)

    def in_order(self) -> list[Segment]:
        return sorted(self.segments.values(), key=lambda x: (len(x.filename), x.filename))

    def of_rank(self, rank: int) -> list[Segment]:
        """Oldest first. One whose session is unknown counts as rank 0's."""
        ranks = {key: session.rank for key, session in self.sessions.items()}
        return [x for x in self.in_order() if ranks.get(x.session_id or "", 0) == rank]

    def delete(self, segment: Segment) -> None:
        (self.root / segment.filename).unlink(missing_ok=True)
        del self.segments[segment.filename]
        if all(other.session_id != segment.session_id for other in self.segments.values()):
            self.sessions.pop(segment.session_id or "", None)

    def _load(self, content: object) -> None:
        if not isinstance(content, dict):
            raise ValueError("it is not a JSON object")
        sessions, segments = content.get("sessions", []), content.get("segments")
        if not isinstance(sessions, list) or not isinstance(segments, list):
            raise ValueError("its sessions and segments are not both lists")
        for session in (_entry(SessionSummary, given) for given in sessions):
            self.sessions[session.session_id] = session
        for segment in (_entry(Segment, given) for given in segments):
            self.segments[segment.filename] = segment

    def _reconcile(self) -> None:
        """Only the files that are there count, and only a writer that is gone is interrupted."""
        listed, self.segments = self.segments, {}
        last_records: dict[str | None, Record] = {}
        for name in _segments.numbers_in(self.root):
            segment = listed.get(name, Segment(name))
            with contextlib.suppress(FileNotFoundError):
                if segment.session_id not in self.sessions:
                    self._adopt(segment)
                if not segment.closed and (last := self._close_if_abandoned(segment)):
                    last_records[segment.session_id] = last
                self.segments[name] = segment
        alive = {segment.session_id for segment in self.segments.values() if not segment.closed}
        for key, session in self.sessions.items():
            if session.status == RUNNING and key not in alive:
                last = last_records.get(key, {})
                self.sessions[key] = ended(session, _status_of(last), last.get("timestamp_ns", 0))

    def _adopt(self, segment: Segment) -> None:
        first = next(_segments.records_in(self.root / segment.filename), {})
        known = {"status": RUNNING, "started_at_ns": first.get("timestamp_ns"), "ended_at_ns": None}
        with contextlib.suppress(ValueError):
            session = _entry(SessionSummary, first | known)
            self.sessions.setdefault(session.session_id, session)
            segment.session_id, segment.closed = session.session_id, False

    def _close_if_abandoned(self, segment: Segment) -> Record | None:
        """Returns the last record of a segment that it closes."""
        path, session = self.root / segment.filename, self.sessions.get(segment.session_id or "")
        if _segments.is_being_written(path, session.host if session else None):
            return None
        _segments.cut_torn_line(path)
        last, segment.event_count = None, 0
        for record in _segments.records_in(path):
            last, segment.event_count = record, segment.event_count + 1
        segment.size_bytes, segment.closed = path.stat().st_size, True
        return last


def _status_of(last: Record) -> str:
    if last.get("event_type") != "stop":
        return INTERRUPTED
    metadata = last.get("metadata")
    known = metadata.get("session_status") if isinstance(metadata, dict) else None
    return str(known) if known in STATUSES else COMPLETED
