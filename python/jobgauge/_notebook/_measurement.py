"""Records one cell or statement, and shows what it cost."""

import os
import sys
import time
from typing import Any

from .. import _native
from .._recording import load
from .._run import Run, track
from . import _brief, _cells, _faults
from ._folder import Folder
from ._options import Options


def _memory_now(run: Run) -> float | None:
    sample = run._recorder.latest
    return sample.get("tree", "memory") if sample else None


def _check_replaceable(path: str) -> None:
    """Cells are run again and again, so an earlier recording is replaced. Nothing else is."""
    if os.path.isdir(path):
        raise ValueError(f"-o needs a file's name, and {path!r} is a folder")
    try:
        if os.path.exists(path):
            load(path)
    except (OSError, ValueError):
        raise ValueError(f"{path!r} exists and is no recording: choose another name") from None


class Measurement:
    """Starts at once. A wrong option raises ValueError. After other trouble the code just runs."""

    def __init__(self, shell: Any, folder: Folder, options: Options, subject: str) -> None:
        self._shell, self._folder, self._options, self._subject = shell, folder, options, subject
        self._run: Run | None = None
        self._draft: str | None = None
        self._seconds: float | None = None
        self._error_type: type[BaseException] | None = None
        self._huge_before = self._huge_after = _faults.count_huge()
        if options.output:
            _check_replaceable(os.path.expanduser(options.output))
        try:
            self._draft = None if options.output else folder.begin(_cells.of_session(shell))
            name = f"In[{len(shell.history_manager.input_hist_raw) - 1}]"
            self._run = track(options.output or self._draft, overwrite=True, name=name)
        except (OSError, RuntimeError, ValueError) as error:
            self._discard()
            if options.output and isinstance(error, ValueError):
                raise
            print(f"jobgauge: {subject.lower()} is not measured: {error}", file=sys.stderr)
            return
        self._start_bytes = _memory_now(self._run)
        # A phase gets the quick probes that find a spike below the process's earlier peak.
        self._phase = _native.phase(_brief.PHASE)
        self._phase.__enter__()
        self._began = time.monotonic()

    def stop(self, error: BaseException | None) -> None:
        """Only the first call counts."""
        if not self._run or self._seconds is not None:
            return
        self._seconds = time.monotonic() - self._began
        self._error_type = None if error is None else type(error)
        traceback = None if error is None else error.__traceback__
        self._phase.__exit__(self._error_type, error, traceback)
        self._run.__exit__(self._error_type, error, traceback)
        self._huge_after = _faults.count_huge()

    def show(self) -> None:
        try:
            if self._run and self._seconds is not None:
                self._show(self._run, self._seconds)
        except (OSError, ValueError) as error:
            print(f"jobgauge: {self._subject.lower()} has no figures: {error}", file=sys.stderr)
        finally:
            self._discard()

    def _show(self, run: Run, seconds: float) -> None:
        from IPython.display import display

        summary: dict[str, Any] = run.summary()
        if not summary["recording"]["ended"]:
            raise OSError("its recorder died")
        room_bytes = _faults.most_bytes(summary, self._huge_before, self._huge_after)
        lines = [
            _brief.headline(self._subject, summary, seconds, self._error_type),
            *_brief.figures(summary, run, seconds, self._start_bytes, _memory_now(run), room_bytes),
            *_brief.explanations(summary, _cells.of_session(self._shell)),
        ]
        if self._options.output and os.path.exists(run.path):
            lines.append(f"  Recorded in {self._options.output}")
        print(_brief.join(lines))
        if self._options.shows_page:
            display({"text/html": run._repr_html_(), "text/plain": str(run)}, raw=True)

    def _discard(self) -> None:
        if self._draft:
            self._folder.discard(self._draft)
