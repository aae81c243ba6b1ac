"""Sends a job that has been recorded, to the run that it logged to or to another."""

import math
import time
from collections.abc import Sequence

from . import Destination, Request, TrackerRun, parse
from .job import Follower, Job, Note, Results, results_of

# What the wandb of a killed job may have left unsent. Offline it loses more, so gets all again.
_LAST_SECONDS = 60


def notes_of(job: Job, name: str) -> list[Note]:
    """The last run of each of the job's processes in a tracker."""
    follower = Follower(job)
    while follower.read():
        follower.rows.clear()
    notes = [note for (tracker, _), note in follower.notes.items() if tracker == name]
    return list({note["run"]: note for note in notes}.values())


def is_complete(note: Note, outcome: str) -> bool:
    """Whether a run that the job closed has had results that still hold."""
    is_current = "closed" in note and outcome in (note["closed"]["outcome"], "unknown")
    return is_current or note.get("mode") == "disabled"


def send_rows(follower: Follower, run: TrackerRun, is_end: bool, since: float = -math.inf) -> None:
    """Sends what is new. After a failure, the same call goes on where this one stopped."""
    has_more = True
    while has_more:
        has_more = bool(follower.rows) or follower.read()
        if is_end and not has_more:
            follower.end_window()
        if rows := [row for row in follower.rows if row.timestamp > since]:
            run.add_rows(follower.job, rows)
        follower.rows.clear()


def send_to(run: TrackerRun, jobs: Sequence[Job], results: Results, since: float) -> None:
    for job in jobs:
        send_rows(Follower(job), run, is_end=True, since=since)
    run.add_results(jobs[0], results)


def send(request: Request, jobs: Sequence[Job]) -> str:
    """`jobs` are ranks of one job, the first of which gets the results. Returns where they went."""
    tracker, note, results = request.destination.tracker, request.note, request.results
    since = -math.inf
    if note and request.run_id in (None, note["run"]):
        since = note["since"]
        if "closed" in note:
            since = note["closed"]["at"]
        elif note.get("mode") == "online":
            since = max(since, results.ended_at - _LAST_SECONDS)
    if tracker.CLOSES_RUNS and results.outcome == "running" and (note or request.run_id):
        raise ValueError("the job still runs, and to send it now would close its run")
    return tracker.reopen(request, jobs[0], lambda run: send_to(run, jobs, results, since))


def _read(paths: Sequence[str]) -> tuple[list[Job], Results]:
    return sorted(map(Job.of, paths), key=lambda job: job.rank or 0), results_of(*paths)


def send_on_request(
    destination: Destination, paths: Sequence[str], run_id: str | None = None
) -> list[str]:
    """Returns where it went: to `run_id`, else to the job's own runs, else to a new one."""
    if run_id is not None and destination.folder:
        raise ValueError("tensorboard has folders, and no run ids")
    jobs, results = _read(paths)
    notes: list[Note] = next(filter(None, (notes_of(job, destination.name) for job in jobs)), [{}])
    return [
        send(Request(destination, note, run_id, is_automatic=False, results=results), jobs)
        for note in (notes[-1:] if run_id else notes)
    ]


def send_from_python(tracker: str, paths: Sequence[str], run_id: str | None) -> None:
    for destination in parse(tracker):
        if run_id is None and (run := destination.tracker.open_run(destination)):
            send_to(run, *_read(paths), since=-math.inf)
        else:
            send_on_request(destination, paths, run_id)


def wait_for_sample(follower: Follower, seconds: float) -> None:
    """Until the recording has one from after this call, so that it covers all the job did."""
    wanted = time.time() - follower.job.started_at
    deadline = time.monotonic() + seconds
    while follower.seconds < wanted and time.monotonic() < deadline:
        if not follower.read():
            time.sleep(0.02)
