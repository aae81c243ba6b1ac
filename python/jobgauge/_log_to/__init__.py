"""Logs recordings to experiment trackers: MLflow, TensorBoard and Weights & Biases.

A thread sends the series as the job runs (`live`). A process of its own sends what the job cannot,
such as why it died (`logger`, `afterwards`). Each tracker's module knows its library and its names.
"""

import contextlib
import importlib
import importlib.util
import os
from collections.abc import Callable, Iterable
from typing import NamedTuple, Protocol, cast

from .job import Job, Note, Results, Row

CHOICES = "mlflow, wandb or tensorboard:DIR"


class TrackerRun(Protocol):
    """One run in a tracker. Its methods may block for long, and raise anything."""

    id: str
    is_active: bool  # False if the job has only made it, perhaps for another job

    def note(self) -> Note:
        """What it takes to find the run again. This goes into the recording, so has no secret."""

    def variables(self) -> dict[str, str]:
        """What another process needs in its environment, beyond this one's."""

    def add_rows(self, job: Job, rows: list[Row]) -> None: ...
    def add_results(self, job: Job, results: Results) -> None: ...


class Watcher(Protocol):
    """Is told of the job's runs, on the job's thread."""

    def on_open(self, run: TrackerRun) -> None: ...
    def on_close(self, run_id: str, has_failed: bool) -> None: ...


class Destination(NamedTuple):
    name: str
    folder: str = ""  # of TensorBoard

    def __str__(self) -> str:
        return f"{self.name}:{self.folder}" if self.folder else self.name

    @property
    def tracker(self) -> "Tracker":
        """Imports the tracker's library."""
        # First, since that may run a hook that needs our module whole.
        importlib.import_module(self.name)
        return cast(Tracker, importlib.import_module(f".{self.name}", __name__))


class Request(NamedTuple):
    """Which run a recording goes to afterwards."""

    destination: Destination
    note: Note  # of the run that the job logged to; or empty
    run_id: str | None  # of another run
    is_automatic: bool  # the job has just ended, so the note is our own
    results: Results


class Tracker(Protocol):
    """A tracker's module."""

    # Whether a run that is closed takes nothing more, unless it is resumed.
    CLOSES_RUNS: bool

    def watch(self, tell: Callable[[Callable[[Watcher], object]], None]) -> None:
        """Wraps the library's calls that open and close runs. It is called once."""

    def open_run(self, destination: Destination) -> TrackerRun | None:
        """The run that this process has open now."""

    def reopen(self, request: Request, job: Job, send: Callable[[TrackerRun], None]) -> str:
        """Opens a run, new if none is named, for the time of `send`. Returns where it is."""


def _parse(text: object) -> Destination:
    if not isinstance(text, str):
        raise TypeError(f"a tracker is a str, one of {CHOICES}, not {type(text).__name__}")
    word, colon, folder = (part.strip() for part in text.partition(":"))
    name = word.lower().replace("&", "and")
    if name == "tensorboard":
        if not folder:
            raise ValueError("tensorboard needs its folder, as in tensorboard:runs/first")
        if "://" in folder:
            raise ValueError(f"tensorboard needs a local folder, not {folder!r}")
        return Destination(name, os.path.abspath(os.path.expanduser(folder)))
    if name not in ("mlflow", "wandb") or colon:
        raise ValueError(f"the tracker must be {CHOICES}, not {text!r}")
    return Destination(name)


def _check_wandb_version() -> None:
    from importlib import metadata

    with contextlib.suppress(metadata.PackageNotFoundError):
        if version_of(found := metadata.version("wandb")) < (0, 19):
            raise ImportError(f"logging to wandb needs wandb 0.19 or newer, not {found}")


def version_of(text: str) -> tuple[int, ...]:
    return tuple(map(int, text.split(".")[:2]))


def parse(given: str | Iterable[str]) -> list[Destination]:
    """Raises TypeError or ValueError for a wrong one, and ImportError if its library is missing."""
    texts = given if isinstance(given, (list, tuple, set)) else [given]
    destinations = list(dict.fromkeys(map(_parse, texts)))
    for name, _ in destinations:
        spec = importlib.util.find_spec(name)
        # A folder of runs, such as ./wandb, passes for a package without a file.
        if not spec or not spec.origin:
            raise ImportError(f"logging to {name} needs its library: pip install {name}", name=name)
        if name == "wandb":
            _check_wandb_version()
    return destinations
