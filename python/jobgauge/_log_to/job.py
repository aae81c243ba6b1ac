"""What a tracker gets of a recording: rows as it grows, and results at its end."""

import json
import os
import tempfile
from typing import Any, NamedTuple

from .. import _command, _native

# Where the job logged to. It is stored as an event, under the tracker's name after this prefix.
Note = dict[str, Any]
EVENT_PREFIX = "log_to."
_PIECE_BYTES = 1 << 18


class Row(NamedTuple):
    timestamp: float
    devices: dict[str, dict[str, float | None]]  # `tree`, `gpu0` and so on


class Job(NamedTuple):
    """One recording."""

    path: str
    id: str
    name: str
    started_at: float
    rank: int | None  # None unless there are several

    @staticmethod
    def of(path: str) -> "Job":
        if not os.path.isfile(path):
            raise FileNotFoundError(f"the recording {path} is not there")
        summary = json.loads(_native.summarise(os.fsencode(path)))
        allocation = summary["allocation"]
        return Job(
            path,
            summary["recording"]["id"],
            summary["name"] or " ".join(map(os.path.basename, summary["command"][:2])),
            summary["started_at"] or 0,
            allocation["rank"] if (allocation["ranks"] or 1) > 1 else None,
        )


class Follower:
    """Reads a recording piece by piece. It keeps no descriptor, since the job may close those."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.rows: list[Row] = []  # that the caller has yet to take
        self.notes: dict[tuple[str, int], Note] = {}  # the latest, by tracker and process
        self.seconds = 0.0  # of the latest sample
        self._windows = _native.new_windows()
        self._offset = 0

    def read(self) -> bool:
        """Returns False if there was nothing new."""
        with open(self.job.path, "rb") as file:
            file.seek(self._offset)
            piece = file.read(_PIECE_BYTES)
        self._offset += len(piece)
        self._feed(piece, ends_window=False)
        return bool(piece)

    def end_window(self) -> None:
        self._feed(b"", ends_window=True)

    def _feed(self, piece: bytes, ends_window: bool) -> None:
        lines, self.seconds = _native.feed_windows(self._windows, piece, ends_window)
        for line in map(json.loads, lines.splitlines()):
            if "event" not in line:
                self.rows.append(Row(**line))
            elif line["event"].startswith(EVENT_PREFIX):
                key = line["event"].removeprefix(EVENT_PREFIX), line["pid"]
                self.notes[key] = json.loads(line["text"])


class Results(NamedTuple):
    outcome: str  # its kind
    ended_at: float
    figures: dict[str, float | None]  # named in `names`
    texts: dict[str, str]  # empty where there is nothing to say
    summary: str
    page: str


def report(*arguments: str) -> str:
    """Through the command, whose advice covers all steps of the job's script."""
    text, complaint = _command.run("report", *arguments)
    if not text:
        raise ValueError(complaint.strip().removeprefix("jobgauge: "))
    return text


def _place(place: dict[str, Any] | None) -> str:
    return f"{place['file']}:{place['line']} in {place['function']}" if place else ""


def _known(gpus: list[dict[str, Any]], key: str) -> list[float]:
    return [gpu[key] for gpu in gpus if gpu[key] is not None]


def results_of(*paths: str) -> Results:
    summary = json.loads(report("--json", "--", *paths))
    outcome, gpus = summary["outcome"], summary["gpus"]
    busy = _known(gpus, "mean_util_percent")
    return Results(
        outcome["kind"],
        (summary["started_at"] or 0) + (summary["wall_seconds"] or 0),
        {
            "peak_memory_bytes": summary["memory"]["peak_bytes"],
            "mean_cores": summary["cpu"]["mean_cores"],
            "peak_cores": summary["cpu"]["peak_cores"],
            "peak_gpu_memory_bytes": max(_known(gpus, "peak_memory_bytes"), default=None),
            "mean_gpu_percent": sum(busy) / len(busy) if busy else None,
        },
        {
            "outcome": outcome["kind"],
            "cause": "" if outcome["kind"] == "success" else " ".join(outcome["evidence"]),
            "died_at": _place(outcome["where"]),
            "peak_line": _place(summary["code"]["peak"]),
            "findings": "\n".join(
                f"{each['name']}: {each['message']} {each['suggestion']}"
                for each in summary["findings"]
            ),
            "advice": (summary["advice"] or {}).get("line") or "",
        },
        report("--", *paths),
        report("--html", "-", "--", *paths),
    )


def results_so_far(follower: Follower, has_failed: bool) -> Results:
    """Of a job that goes on, as if it had been a tracked block that ends now."""
    import shutil

    with tempfile.TemporaryDirectory(prefix="jobgauge-") as folder:
        copy = os.path.join(folder, os.path.basename(follower.job.path))
        shutil.copyfile(follower.job.path, copy)
        while follower.read():
            continue
        with open(copy, "ab") as file:
            file.write(_native.end_record(follower.seconds, has_failed))
        return results_of(copy)
