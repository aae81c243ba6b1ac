"""Weights & Biases: series are system metrics, and the results and page go into the summary."""

import functools
import io
import os
import sys
import time
from collections.abc import Callable
from typing import Any

import wandb

from .._wandb_stats import publish_stats
from . import Destination, Request, TrackerRun, Watcher, names, version_of
from .job import Job, Note, Results, Row

CLOSES_RUNS = True
# Syncing a resumed offline run of an older wandb replaces the run.
_RESUMES_OFFLINE_SINCE = (0, 32)


class _Run:
    is_active = True

    def __init__(self, run: Any) -> None:
        self.id: str = run.id
        self._run = run

    def note(self) -> Note:
        if self._run.disabled:
            return {"run": self.id, "mode": "disabled"}
        return {
            "run": self.id,
            "mode": "offline" if self._run.offline else "online",
            "entity": self._run.entity or None,
            "project": self._run.project or None,
            "dir": os.path.abspath(self._run.settings.root_dir),
        }

    def variables(self) -> dict[str, str]:
        return {} if self._run.disabled else {"WANDB_BASE_URL": self._run.settings.base_url}

    def add_rows(self, job: Job, rows: list[Row]) -> None:
        prefix = names.prefix(job.rank)
        for row in rows:
            figures = {f"{prefix}.{name}": value for name, value in names.of_row("wandb", row)}
            publish_stats(self._run, row.timestamp, figures)

    def add_results(self, job: Job, results: Results) -> None:
        if self._run.disabled:
            return
        prefix = names.prefix(job.rank)
        values = {
            **dict(names.of_figures("wandb", results.figures)),
            # A resumed run must not keep the cause of its last death.
            **{name: text for name, text in results.texts.items() if text or self._run.resumed},
            "report": wandb.Html(io.StringIO(results.page), inject=False),
        }
        self._run.summary.update({f"{prefix}/{name}": value for name, value in values.items()})


def watch(tell: Callable[[Callable[[Watcher], object]], None]) -> None:
    kind = wandb.sdk.wandb_run.Run
    init, finish = wandb.init, kind._finish

    @functools.wraps(init)
    def init_run(*arguments: Any, **keywords: Any) -> Any:
        run = init(*arguments, **keywords)
        tell(lambda watcher: watcher.on_open(_Run(run)))
        return run

    @functools.wraps(finish)
    def finish_run(self: Any, exit_code: int | None = None, *more: Any, **keywords: Any) -> Any:
        # In a `finally`, the exception is still on its way.
        has_failed = bool(exit_code) or isinstance(sys.exc_info()[1], Exception)
        tell(lambda watcher: watcher.on_close(self.id, has_failed))
        return finish(self, exit_code, *more, **keywords)

    wandb.init, kind._finish = init_run, finish_run


def open_run(destination: Destination) -> TrackerRun | None:
    return _Run(wandb.run) if wandb.run else None


def _where(request: Request, job: Job) -> dict[str, Any]:
    """The arguments of `wandb.init`. What they leave open, wandb takes from its variables."""
    note = request.note
    where = {key: note[key] for key in ("mode", "entity", "project") if note.get(key)}
    if os.path.isdir(note.get("dir", "")):
        where["dir"] = note["dir"]
    if path := request.run_id or note.get("run") or os.environ.get("WANDB_RUN_ID"):
        where |= zip(("id", "project", "entity"), reversed(path.split("/")), strict=False)
    else:
        return where | {"name": job.name}
    is_offline = where.get("mode", wandb.setup().settings.mode) in ("offline", "dryrun")
    if is_offline and version_of(wandb.__version__) < _RESUMES_OFFLINE_SINCE:
        return where | {"id": f"{where['id']}-jobgauge", "name": f"end of {where['id']}"}
    return where | {"resume": "must" if request.run_id and not is_offline else "allow"}


def _has_failed(note: Note, outcome: str) -> bool:
    """A run that the job closed keeps its state. One that it left open has died with it."""
    if "closed" in note:
        return bool(note["closed"]["has_failed"])
    return bool(note) if outcome == "unknown" else outcome not in ("success", "running")


def reopen(request: Request, job: Job, send: Callable[[TrackerRun], None]) -> str:
    # Nothing of this process may pass for the job's.
    settings = wandb.Settings(
        silent=True,
        symlink=False,
        console="off",
        disable_git=True,
        save_code=False,
        x_disable_meta=True,
        x_disable_stats=True,
        x_save_requirements=False,
    )
    # A run's folder is named by its id and the second in which it is opened.
    time.sleep(min(max(request.note.get("at", 0) + 1 - time.time(), 0), 1))
    run = wandb.init(**_where(request, job), settings=settings)
    place = os.path.dirname(run.dir) if run.offline else run.url
    try:
        send(_Run(run))
    finally:
        run.finish(exit_code=int(_has_failed(request.note, request.results.outcome)))
    return "nowhere, since wandb is disabled" if run.disabled else f"wandb's run {place}"
