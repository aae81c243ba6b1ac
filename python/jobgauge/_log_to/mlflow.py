"""MLflow: series and peaks are system metrics, texts are tags, and the page is an artifact."""

import functools
import os
from collections.abc import Callable
from typing import Any

import mlflow
from mlflow.entities import Metric, RunTag
from mlflow.tracking import fluent
from mlflow.utils.credentials import read_mlflow_creds

from .. import _native
from .._lifecycle import ForkSafe
from . import Destination, Request, TrackerRun, Watcher, names
from .job import Job, Note, Results, Row

CLOSES_RUNS = False
_MOST_METRICS = 1000  # in one batch
_LONGEST_TAG = 5000
_KILLS = ("oom_kill", "time_limit", "interrupted", "signal")
_CREDENTIALS = ("MLFLOW_TRACKING_TOKEN", "MLFLOW_TRACKING_AUTH", "MLFLOW_TRACKING_AWS_SIGV4")


def _absolute(uri: str) -> str:
    """A local store is found also from another folder."""
    for scheme in ("sqlite:///", "file://", "file:"):
        if uri.startswith(scheme):
            return scheme + os.path.abspath(uri.removeprefix(scheme))
    return uri if ":" in uri or uri.startswith("databricks") else os.path.abspath(uri)


class _Writing(ForkSafe):
    """After a slow spell, the threads of several blocks may have rows for one run."""

    run: object = None


_writing = _Writing()


class _Run:
    def __init__(self, uri: str, run_id: str, is_active: bool = True) -> None:
        self.id, self.is_active = run_id, is_active
        self._uri = uri
        self._absolute_uri = _absolute(uri)
        # By prefix, the steps of the rows that the run has, by their times.
        self._steps: dict[str, dict[int, int]] = {}

    @functools.cached_property
    def client(self) -> Any:
        return mlflow.MlflowClient(self._uri)

    def note(self) -> Note:
        uri = os.fsencode(self._absolute_uri)
        return {"run": self.id, "uri": self._absolute_uri if _native.mask(uri) == uri else None}

    def variables(self) -> dict[str, str]:
        return {"MLFLOW_TRACKING_URI": self._absolute_uri}

    def add_rows(self, job: Job, rows: list[Row]) -> None:
        """Leaves out those that the run has, and numbers the others after them."""
        with _writing.lock:
            if _writing.run is not self:
                self._steps.clear()
            _writing.run = self
            self._add_rows(job, rows)

    def _add_rows(self, job: Job, rows: list[Row]) -> None:
        prefix = f"system/{_node(job)}/"
        # If a batch fails, the run is asked again what it has.
        steps = self._steps.pop(prefix, None)
        if steps is None:
            key = prefix + names.NAMES["memory_bytes"][0]
            history = self.client.get_metric_history(self.id, key)
            steps = {metric.timestamp: metric.step for metric in history}
        step = max(steps.values(), default=-1)
        batch: list[Any] = []
        for row in rows:
            time_ms = round(row.timestamp * 1000)
            if time_ms in steps:
                continue
            step = steps[time_ms] = step + 1
            figures = list(names.of_row("mlflow", row))
            if len(batch) + len(figures) > _MOST_METRICS:
                self._log(batch)
                batch = []
            batch += [Metric(prefix + name, value, time_ms, step) for name, value in figures]
        self._log(batch)
        self._steps[prefix] = steps

    def add_results(self, job: Job, results: Results) -> None:
        node, time_ms = _node(job), round(results.ended_at * 1000)
        earlier = self.client.get_run(self.id).data.tags
        texts = {f"{node}.{name}": text for name, text in results.texts.items()}
        self._log(
            [
                Metric(f"system/{node}/{name}", value, time_ms, 0)
                for name, value in names.of_figures("mlflow", results.figures)
            ],
            # A resumed run must not keep the cause of its last death.
            [RunTag(k, text[:_LONGEST_TAG]) for k, text in texts.items() if text or k in earlier],
        )
        self.client.log_text(self.id, results.summary, f"{node}/summary.txt")
        self.client.log_text(self.id, results.page, f"{node}/report.html")

    def _log(self, metrics: list[Any], tags: list[Any] | None = None) -> None:
        if metrics or tags:
            self.client.log_batch(self.id, metrics, tags=tags or [], synchronous=True)


def _node(job: Job) -> str:
    """MLflow's own figures, which are the host's, have no node or another."""
    given = os.environ.get("MLFLOW_SYSTEM_METRICS_NODE_ID")
    return f"jobgauge-{given}" if given and job.rank is None else names.prefix(job.rank)


def watch(tell: Callable[[Callable[[Watcher], object]], None]) -> None:
    """Lightning's logger only calls the client, and a run that is resumed is not created."""
    client, active = mlflow.MlflowClient, fluent.ActiveRun
    create, activate, terminate = client.create_run, active.__init__, client.set_terminated

    @functools.wraps(create)
    def create_run(self: Any, *arguments: Any, **keywords: Any) -> Any:
        run = create(self, *arguments, **keywords)
        tell(
            lambda watcher: watcher.on_open(
                _Run(self.tracking_uri, run.info.run_id, is_active=False)
            )
        )
        return run

    @functools.wraps(activate)
    def activate_run(self: Any, *arguments: Any, **keywords: Any) -> None:
        activate(self, *arguments, **keywords)
        tell(lambda watcher: watcher.on_open(_Run(mlflow.get_tracking_uri(), self.info.run_id)))

    @functools.wraps(terminate)
    def set_terminated(self: Any, run_id: str, *arguments: Any, **keywords: Any) -> Any:
        tell(lambda watcher: watcher.on_close(run_id, False))
        return terminate(self, run_id, *arguments, **keywords)

    client.create_run, client.set_terminated = create_run, set_terminated
    active.__init__ = activate_run


def open_run(destination: Destination) -> TrackerRun | None:
    run = mlflow.active_run()
    return _Run(mlflow.get_tracking_uri(), run.info.run_id) if run else None


def _uri_for(request: Request) -> str:
    configured: str = mlflow.get_tracking_uri()
    noted: str = request.note.get("uri") or configured
    if request.is_automatic:
        return noted
    if mlflow.is_tracking_uri_set():
        return configured
    # The recording may be a stranger's.
    has_credentials = any(read_mlflow_creds()) or any(map(os.environ.get, _CREDENTIALS))
    if has_credentials and noted.startswith("http"):
        raise ValueError(
            f"the job logged to {noted}; to send your credentials there, set MLFLOW_TRACKING_URI"
        )
    return noted


def _status(outcome: str, if_unknown: str) -> str:
    others = "KILLED" if outcome in _KILLS else "FAILED"
    return {"success": "FINISHED", "unknown": if_unknown}.get(outcome, others)


def reopen(request: Request, job: Job, send: Callable[[TrackerRun], None]) -> str:
    uri = _uri_for(request)
    run_id = request.run_id or request.note.get("run") or os.environ.get("MLFLOW_RUN_ID")
    run = _Run(uri, run_id or "")
    if run_id:
        info = run.client.get_run(run_id).info
    else:
        started_ms = round(job.started_at * 1000)
        experiment = fluent._get_experiment_id()
        info = run.client.create_run(experiment, started_ms, run_name=job.name).info
        run.id = info.run_id
    send(run)
    results, status = request.results, None
    if not run_id:
        status = _status(results.outcome, "FINISHED")
    elif run_id == request.note.get("run") and info.status == "RUNNING":
        # A job that is killed leaves its run running for ever.
        status = None if results.outcome == "success" else _status(results.outcome, "KILLED")
    if status and results.outcome != "running":
        run.client.set_terminated(run.id, status, round(results.ended_at * 1000))
    return f"MLflow's run {info.run_name} ({run.id})"
