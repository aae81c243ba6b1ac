"""Records every worker of a Dask cluster, with a measured phase for each task."""

from typing import Any

from .. import _native
from ._profile import is_profiled_as
from ._workers import WorkerJob

try:
    from dask.utils import key_split
    from distributed import WorkerPlugin
except ImportError as error:
    raise ImportError("DaskPlugin needs Dask: pip install distributed") from error


class _Task:
    """Stands in for a task, since Dask has no hook on the thread that runs it."""

    def __init__(self, task: Any, phase: _native.phase) -> None:
        self._task, self._phase = task, phase

    def __call__(self, *arguments: object) -> object:
        if self._task.is_coro:
            return self._awaited(*arguments)
        with self._phase:
            return self._task(*arguments)

    async def _awaited(self, *arguments: object) -> object:
        with self._phase:
            return await self._task(*arguments)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._task, name)

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return _Task, (self._task, self._phase)

    def __repr__(self) -> str:
        return repr(self._task)


class DaskPlugin(WorkerJob, WorkerPlugin):  # type: ignore[misc, unused-ignore]
    """`client.register_plugin(DaskPlugin(folder))`. Every worker must be able to write there.

    The scheduler hands it also to the workers that join later, or are restarted.
    """

    name = "jobgauge"

    def setup(self, worker: Any) -> None:
        self._tasks = worker.state.tasks
        self._join()

    def teardown(self, worker: Any) -> None:
        self._leave()

    def transition(self, key: Any, start: str, finish: str, **details: object) -> None:
        if finish != "executing":
            return
        state, name = self._tasks[key], key_split(key).strip() or "task"
        task = state.run_spec
        is_phase = isinstance(task, _Task) or is_profiled_as(getattr(task, "func", None), name)
        if hasattr(task, "is_coro") and not is_phase:
            state.run_spec = _Task(task, _native.measured(name, {"key": key}))
