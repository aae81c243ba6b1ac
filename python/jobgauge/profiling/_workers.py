"""Records the workers of a pool or a cluster as one job, each with a recorder of its own."""

import os
import uuid
from collections.abc import Callable
from typing import Any

from .. import _checks, _native
from .._lifecycle import ForkSafe
from .._recording import Recording
from .._run import Run, track
from ._callables import require_callable
from ._messages import log
from ._profilers import Folder

_guard = ForkSafe()
# By job id: the run of this process, and how many workers share it, as threaded ones do.
_runs: dict[str, tuple[Run, int]] = {}


class WorkerJob:
    """Is made where the job is driven from, and travels to each worker."""

    def __init__(self, folder: Folder | None = None) -> None:
        is_default = folder in (None, "")
        self.folder = _checks.folder("folder", _native.recording_folder() if is_default else folder)
        self.job_id = os.environ.get("JOBGAUGE_JOB_ID") or f"workers-{uuid.uuid4().hex[:12]}"

    def summary(self) -> dict[str, Any]:
        """The same as `jobgauge report --json FOLDER`: of the latest job there."""
        return Recording(self.folder).summary()

    def _track(self) -> Run:
        settings = {"JOBGAUGE_DIR": self.folder, "JOBGAUGE_JOB_ID": self.job_id}
        before = {name: os.environ[name] for name in settings if name in os.environ}
        os.environ.update(settings)
        try:
            return track()
        finally:
            for name in settings.keys() - before.keys():
                del os.environ[name]
            os.environ.update(before)

    def _join(self) -> None:
        """Never raises: a pool would start the worker again and again."""
        with _guard.lock:
            try:
                run, users = _runs.get(self.job_id) or (self._track(), 0)
            except (OSError, RuntimeError, ValueError) as error:
                log.warning("jobgauge cannot record this worker: %s", error)
            else:
                _runs[self.job_id] = run, users + 1

    def _leave(self) -> None:
        with _guard.lock:
            run, users = _runs.pop(self.job_id, (None, 0))
            if run and users > 1:
                _runs[self.job_id] = run, users - 1
            elif run:
                run.stop()


class PoolInitializer(WorkerJob):
    """The `initializer` of a pool of multiprocessing or concurrent.futures.

    `then` is the initializer that the pool would have had, and gets its `initargs`.
    """

    def __init__(
        self, folder: Folder | None = None, *, then: Callable[..., object] | None = None
    ) -> None:
        super().__init__(folder)
        if then is not None:
            require_callable(then, "then=")
        self._then = then

    def __call__(self, *initargs: object) -> None:
        from multiprocessing.util import Finalize

        self._join()
        Finalize(None, self._leave, exitpriority=0)  # a worker runs these, and not atexit's
        if self._then:
            self._then(*initargs)


os.register_at_fork(after_in_child=_runs.clear)
