"""A tracking session's summary, and the job id and rank that identify it."""

import os
import socket
import time
from dataclasses import dataclass, replace
from typing import Any

from .. import _checks

RUNNING, COMPLETED, INTERRUPTED, INCOMPLETE = "running", "completed", "interrupted", "incomplete"
STATUSES = (RUNNING, COMPLETED, INTERRUPTED, INCOMPLETE)

_RANK_FIELDS = ("rank", "local_rank", "world_size")
_LAUNCHERS = (
    ("RANK", "LOCAL_RANK", "WORLD_SIZE"),
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("SLURM_PROCID", "SLURM_LOCALID", "SLURM_NTASKS"),
)


@dataclass(frozen=True)
class SessionSummary:
    """From one `start_tracking` to its `stop_tracking`.

    `status` is `running`; `completed`; `interrupted`, if an exception or a kill ended it; or
    `incomplete`, if events were lost.
    """

    session_id: str
    status: str
    started_at_ns: int
    ended_at_ns: int | None
    host: str
    pid: int
    job_id: str | None = None
    rank: int = 0
    local_rank: int = 0
    world_size: int = 1
    source: str = "stormlog.tracker"


def new_session(identity: dict[str, Any]) -> SessionSummary:
    import uuid

    host = socket.gethostname() or "unknown"
    return SessionSummary(
        str(uuid.uuid4()), RUNNING, time.time_ns(), None, host, os.getpid(), **identity
    )


def ended(session: SessionSummary, status: str, at_ns: int) -> SessionSummary:
    return replace(session, status=status, ended_at_ns=max(at_ns, session.started_at_ns))


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip()


def _rank_from_launcher(field: str) -> int | None:
    names = next((row for row in _LAUNCHERS if _variable(row[0]) and _variable(row[2])), None)
    name = names[_RANK_FIELDS.index(field)] if names else ""
    if not _variable(name):
        return None
    if not _variable(name).isdecimal():
        raise ValueError(f"${name} must be a whole number of 0 or more, not {_variable(name)!r}")
    return int(_variable(name))


def find_identity(job_id: object, **given: int | None) -> dict[str, Any]:
    """`job_id` and the rank's fields: each as it is given, or else as the launcher has set it."""
    found = {
        field: _rank_from_launcher(field) if value is None else _checks.whole(field, value, 0)
        for field, value in given.items()
    }
    size = _checks.whole("world_size", 1 if found["world_size"] is None else found["world_size"], 1)
    rank = found["rank"] or 0
    ranks = {
        "rank": rank,
        "local_rank": rank if found["local_rank"] is None else found["local_rank"],
    }
    for field, value in ranks.items():
        if value >= size:
            raise ValueError(f"{field} must be below world_size, which is {size}, not {value}")
    if job_id is None:
        job_id = _variable("TORCHELASTIC_RUN_ID") or _variable("SLURM_JOB_ID")
    return {"job_id": str(job_id).strip() or None, **ranks, "world_size": size}
