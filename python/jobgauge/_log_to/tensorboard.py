"""TensorBoard: an event file of our own beside the job's, and the page as a file."""

import os
import textwrap
from collections.abc import Callable, Iterable
from typing import Any

# Its other writers start a thread, and import TensorFlow if that is installed.
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.summary.writer.record_writer import RecordWriter

from . import Destination, Request, TrackerRun, Watcher, names
from .job import Job, Note, Results, Row

CLOSES_RUNS = False
# TensorBoard's older loader follows only the file that sorts last, and that must be the job's own.
_FILE_PREFIX = "events.out.tfevents.0000000000.jobgauge."


class _File:
    """A recording's events. They are written anew if it is sent again."""

    def __init__(self, folder: str, job: Job) -> None:
        os.makedirs(folder, exist_ok=True)
        self._path = os.path.join(folder, f"{_FILE_PREFIX}{int(job.started_at)}.{job.id}")
        self.write([Event(wall_time=job.started_at, file_version="brain.Event:2")], "wb")
        # A step is a second. A job that is requeued goes on from its first attempt's start, since
        # TensorBoard drops the points that a lower step comes after.
        ours = (name for name in os.listdir(folder) if name.startswith(_FILE_PREFIX))
        self._origin = min(int(name.removeprefix(_FILE_PREFIX).split(".")[0]) for name in ours)
        self._prefix = names.prefix(job.rank)
        self._step = -1
        self._figures: dict[str, float] = {}

    def event(self, timestamp: float, figures: Iterable[tuple[str, float]]) -> Any:
        step = max(self._step, int(timestamp - self._origin))
        # Of two points with one step it keeps the later, which must then have the other's peak.
        before = self._figures if step == self._step else {}
        self._step = step
        self._figures = {
            name: max(value, before.get(name, 0)) if "memory" in name else value
            for name, value in figures
        }
        event = Event(wall_time=timestamp, step=step)
        for name, value in self._figures.items():
            event.summary.value.add(tag=f"{self._prefix}/{name}", simple_value=value)
        return event

    def add_text(self, event: Any, name: str, text: str) -> None:
        value = event.summary.value.add(tag=f"{self._prefix}/{name}")
        value.metadata.plugin_data.plugin_name = "text"
        value.tensor.dtype = "DT_STRING"
        # It is read as Markdown, in which only a block of code is sure to stay text.
        value.tensor.string_val.append(textwrap.indent(text, "    ").encode(errors="replace"))

    def write(self, events: list[Any], mode: str = "ab") -> None:
        with open(self._path, mode) as file:
            writer = RecordWriter(file)
            for event in events:
                writer.write(event.SerializeToString())


class _Run:
    is_active = True

    def __init__(self, folder: str) -> None:
        self.id = folder
        self._files: dict[str, _File] = {}

    def note(self) -> Note:
        return {}

    def variables(self) -> dict[str, str]:
        return {}

    def add_rows(self, job: Job, rows: list[Row]) -> None:
        file = self._file(job)
        file.write([file.event(row.timestamp, names.of_row("tensorboard", row)) for row in rows])

    def add_results(self, job: Job, results: Results) -> None:
        file = self._file(job)
        event = file.event(results.ended_at, names.of_figures("tensorboard", results.figures))
        for name, text in {**results.texts, "summary": results.summary}.items():
            if text:
                file.add_text(event, name, text)
        file.write([event])
        with open(os.path.join(self.id, f"jobgauge-{job.id}.html"), "wb") as page:
            page.write(results.page.encode())

    def _file(self, job: Job) -> _File:
        if job.id not in self._files:
            if not job.id.isalnum():
                raise ValueError(f"{job.path} is damaged: it has no id")
            self._files[job.id] = _File(self.id, job)
        return self._files[job.id]


def watch(tell: Callable[[Callable[[Watcher], object]], None]) -> None:
    """A folder is always open."""


def open_run(destination: Destination) -> TrackerRun | None:
    return _Run(destination.folder)


def reopen(request: Request, job: Job, send: Callable[[TrackerRun], None]) -> str:
    send(_Run(request.destination.folder))
    return request.destination.folder
