"""The OOM flight recorder: decides when a tracker writes a bundle, and why."""

import contextlib
import mmap
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from .. import _background, _checks, _failures, _oom, _reserve
from .._recorder import Recorder, Sample
from . import _bundles, _oom_kill
from ._bundles import Bundles, ExtraFiles, Incident
from ._export import Origin
from ._history import History
from ._oom_reason import NEAR_LIMIT, reason_of

_DUMPED = "_jobgauge_dumped_by"


class TrackerState(NamedTuple):
    """A tracker at this moment."""

    statistics: dict[str, Any]
    origin: Origin
    sample: Sample | None


class FlightRecorder:
    def __init__(
        self,
        bundles: Bundles,
        history: History,
        look: Callable[[], TrackerState],
        trace_entries: int,
    ) -> None:
        """`trace_entries` is the length of PyTorch's own history, or 0 to record none."""
        self.bundles = bundles
        self.last_path: str | None = None
        self._history = history
        self._sample_now = look
        self._trace_entries = trace_entries
        self._provisional: str | None = None
        self._spare: mmap.mmap | None = None

    def prepare(self) -> None:
        """Holds back address space, which is freed to write a bundle under `ulimit -v`."""
        with contextlib.suppress(OSError, MemoryError):
            self._spare = self._spare or mmap.mmap(-1, _reserve.BYTES, flags=mmap.MAP_PRIVATE)

    def dump(
        self,
        error: BaseException,
        context: str | None,
        metadata: Mapping[str, Any] | None = None,
        extra: ExtraFiles | None = None,
    ) -> str | None:
        self._spare = None
        if not (reason := reason_of(error)):
            self.prepare()
            return None
        _failures.report(error, is_fatal=False)
        # On the exception, since holding that would hold its tensors.
        vars(error)[_DUMPED] = (*vars(error).get(_DUMPED, ()), id(self))
        view = self._sample_now()
        place = f" in {context}" if context else ""
        text = f"Out of memory{place}: {_oom.message_of(error) or type(error).__name__}"
        details = _checks.metadata(metadata) | {"tracker_stats": view.statistics}
        return self._record(Incident(reason, context, details, error, extra), text, view)

    def dump_once(self, error: BaseException) -> None:
        """Unless a `capture_oom` that it came through has done so."""
        self._spare = None
        if all(id(self) not in vars(link).get(_DUMPED, ()) for link in _oom.chain(error)):
            self.dump(error, "runtime")

    def dump_kill(self, recorder: Recorder) -> None:
        """If the kernel killed a worker, which leaves us no exception that says why."""
        summary = recorder.summary()
        if summary and summary["outcome"]["kind"] == "oom_kill":
            view = self._sample_now()
            incident = _oom_kill.incident_of(summary, recorder.path, view.statistics)
            self._record(incident, incident.context, view)

    def _record(self, incident: Incident, text: str | None, view: TrackerState) -> str | None:
        self._history.emit("error", text, {"oom_reason": incident.reason})
        path = self.bundles.write(incident, self._history, view.origin, view.sample)
        self.last_path = path or self.last_path
        return path

    @contextlib.contextmanager
    def capture(self, context: str, metadata: Mapping[str, Any] | None) -> Iterator[None]:
        self.prepare()
        with contextlib.ExitStack() as stack:
            extra = None
            if self._trace_entries:
                from . import _cuda_history

                index = self._history.device.index
                extra = stack.enter_context(_cuda_history.recorded(index, self._trace_entries))
            try:
                yield
            except Exception as error:
                with contextlib.suppress(Exception):  # The job's exception is the one to raise.
                    self.dump(error, context, metadata, extra)
                raise

    def write_provisional(self) -> None:
        """Writes a bundle early, since an OOM kill would leave no process to write it."""
        view = self._sample_now()
        context = "Memory neared a limit at which the kernel kills all of the job's processes."
        metadata = {"tracker_stats": view.statistics}
        incident = Incident(NEAR_LIMIT, context, metadata, is_provisional=True)
        if path := self.bundles.write(incident, self._history, view.origin, view.sample):
            self._remove_provisional()
            self._provisional = path

    def discard_provisional(self) -> None:
        self._spare = None
        _background.run_later(self._remove_provisional)

    def _remove_provisional(self) -> None:
        if self._provisional:
            _bundles.remove(self._provisional)
        self._provisional = None
