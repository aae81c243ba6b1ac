"""Runs a job of the model under jobgauge on this machine, and removes whatever it made."""

import contextlib
import ctypes
import json
import os
import secrets
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from fixed_jobs import neighbour_script
from page_model import Job
from random_jobs import LASTING_MS, NAMES

ROOT = Path(__file__).resolve().parents[2]
JOBGAUGE = ROOT / "build/jobgauge"
PLAY = ROOT / "build/tests/play"
NOBODY = 65534
IPC_RMID = 0
# For `after_move`: the state lasts, however late the recorder is.
IN_STEP = [("samples", 2), ("hold", LASTING_MS), ("samples", 1)]


def remove_leftovers(tag: int) -> None:
    libc = ctypes.CDLL(None)
    for name in range(NAMES):
        Path(f"/dev/shm/play-{tag}-{name}").unlink(missing_ok=True)
        if (segment := libc.shmget(tag + name, 0, 0)) >= 0:
            libc.shmctl(segment, IPC_RMID, None)


@contextlib.contextmanager
def started(
    script: str,
    folder: Path,
    jobgauge: Path | None,
    options: Sequence[str] = (),
    as_user: bool = True,
) -> Iterator["subprocess.Popen[str]"]:
    """Without `jobgauge` the job runs bare. Root runs it as nobody, unless told otherwise."""
    tag = (1 << 30) + secrets.randbelow(1 << 21) * NAMES
    (folder / "script").write_text(script)
    folder.chmod(0o777)
    with contextlib.ExitStack() as stack:
        stack.callback(remove_leftovers, tag)
        # Through descriptors, since that user may not be let into the checkout.
        fds = [stack.enter_context(open(path, "rb")).fileno() for path in (PLAY, jobgauge or PLAY)]
        command = [f"/proc/self/fd/{fds[0]}", "script", str(tag)]
        if jobgauge:
            command = [f"/proc/self/fd/{fds[1]}", "run", "-q", *options, "--", *command]
        user: dict[str, Any] = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
        process = subprocess.Popen(
            command,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            text=True,
            pass_fds=fds,
            start_new_session=True,
            **(user if as_user and os.getuid() == 0 else {}),
        )
        try:
            yield process
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()


@contextlib.contextmanager
def beside_neighbour() -> Iterator[None]:
    """Of the same user as the jobs, and in the same cgroup."""
    with (
        tempfile.TemporaryDirectory(dir=ROOT / "build") as folder,
        started(neighbour_script(64), Path(folder), None) as neighbour,
    ):
        yield
        assert neighbour.poll() is None, "the neighbour ended too soon"


def report_of(recording: Path, jobgauge: Path = JOBGAUGE) -> dict[str, Any]:
    return dict(json.loads(subprocess.check_output([jobgauge, "report", "--json", recording])))


def play(
    job: Job,
    *,
    jobgauge: Path = JOBGAUGE,
    options: Sequence[str] = (),
    as_user: bool = True,
    keep_in: Path | None = None,
) -> dict[str, Any]:
    """Returns the report. The job has a folder of its own: on disk, since /tmp may be memory."""
    with tempfile.TemporaryDirectory(dir=ROOT / "build") as temporary:
        folder = keep_in or Path(temporary)
        folder.mkdir(parents=True, exist_ok=True)
        with started(job.script, folder, jobgauge, options, as_user) as process:
            if status := process.wait(timeout=900):
                raise RuntimeError(f"the job ended with {status}:\n{job}")
        recordings = (folder / "jobgauge-runs").glob("*.jg")
        return report_of(max(recordings, key=lambda path: path.stat().st_mtime), jobgauge)
