"""Holds a cell's recording while the cell runs. One that stays is of a kernel that died.

It is in the user's cache: a cell does not see it there, and it outlasts a pod that is OOM-killed.
"""

import contextlib
import hashlib
import json
import os
import shlex
from collections.abc import Iterator
from pathlib import Path

from .._recording import load
from . import _brief
from ._cells import Cells


class Folder:
    def __init__(self) -> None:
        from IPython.paths import get_ipython_cache_dir

        self._path = Path(get_ipython_cache_dir(), "jobgauge").absolute()
        # Jupyter names the notebook. Elsewhere, those of one folder count as one.
        notebook = os.path.abspath(os.environ.get("JPY_SESSION_NAME", ""))
        self._notebook = hashlib.sha256(os.fsencode(notebook)).hexdigest()[:12]

    def begin(self, cells: Cells) -> str:
        """Returns a name to record to. The cells' numbers go beside it, to outlive the kernel."""
        recording = self._path / f"{self._notebook}-{os.urandom(6).hex()}.jg"
        with contextlib.suppress(OSError):  # A recorder gives its figures on a full disk too.
            self._path.mkdir(0o700, parents=True, exist_ok=True)
            recording.with_suffix(".json").write_text(json.dumps(cells.numbering))
        return str(recording)

    def discard(self, recording: str) -> None:
        for suffix in (".jg", ".json"):
            with contextlib.suppress(OSError):
                Path(recording).with_suffix(suffix).unlink()

    def deaths(self) -> Iterator[str]:
        """Describes each one once. The notebook's latest keeps its recording."""
        for recording in self._left_over():
            with contextlib.suppress(OSError, ValueError):
                summary = load(recording).summary()
                if summary["outcome"]["kind"] in ("running", "success"):
                    continue  # another kernel's
                cells = Cells({})
                with contextlib.suppress(OSError, ValueError):
                    cells = Cells(json.loads(recording.with_suffix(".json").read_text()))
                kept = recording.replace(self._path / f"{self._notebook}.jg")
                self.discard(str(recording))
                yield _brief.join(
                    [
                        _brief.headline_of_death(summary),
                        *_brief.figures(summary, load(kept), summary["wall_seconds"] or 0),
                        *_brief.explanations(summary, cells, has_died=True),
                        f"  More: jobgauge report {shlex.quote(str(kept))}",
                    ]
                )

    def _left_over(self) -> list[Path]:
        try:
            return sorted(self._path.glob(f"{self._notebook}-*.jg"), key=os.path.getmtime)
        except OSError:
            return []
