"""`load` and `Recording`: read stored recordings as a summary, a page or a table."""

import json
import os
import tempfile
from collections.abc import Iterator
from typing import Any

from . import _native, _optional

COLUMNS = ("timestamp", "device", "name", "statistic", "value", "unit")
_FRAME_STYLE = "width: 100%; height: 760px; border: 1px solid #8884; resize: vertical"


class Recording:
    """A job's file, or those of its ranks. Each call reads them anew, so it follows a live job."""

    def __init__(self, path: str | os.PathLike[str], *others: str) -> None:
        self.path = os.fspath(path)
        self.paths = [self.path, *others]

    def __repr__(self) -> str:
        return f"jobgauge.load({self.path!r})"

    def __str__(self) -> str:
        """The text of `jobgauge report`, or why there is none: a `print` must not end a job."""
        try:
            return _native.report_text(self._joined_paths()).removesuffix("\n")
        except (OSError, ValueError) as error:
            return f"jobgauge: {getattr(error, 'strerror', error)}"

    def summary(self) -> dict[str, Any]:
        """The same as `jobgauge report --json`."""
        summary: dict[str, Any] = json.loads(_native.summarise(self._joined_paths()))
        return summary

    def to_html(self) -> str:
        """The page of `jobgauge report --html`."""
        return _native.page(self._joined_paths())

    def save_html(self, path: str | os.PathLike[str]) -> None:
        """Writes that page. Raises ValueError rather than replace a recording."""
        _native.save_page(self._joined_paths(), os.fsencode(os.path.expanduser(path)))

    def _repr_html_(self) -> str:
        """For notebooks. The frame has an origin of its own, so neither can reach the other."""
        import html

        return (
            f'<iframe title="jobgauge report" sandbox="allow-scripts" style="{_FRAME_STYLE}" '
            f'srcdoc="{html.escape(self.to_html())}"></iframe>'
        )

    def log_to(self, tracker: str, run_id: str | None = None) -> None:
        """As `jobgauge log`, but to the run that this process has open, if there is one."""
        from ._log_to.afterwards import send_from_python

        send_from_python(tracker, self.paths, run_id)

    def _joined_paths(self) -> bytes:
        return b"\0".join(map(os.fsencode, self.paths))

    def lines(self) -> Iterator[dict[str, Any]]:
        """The same as `jobgauge export`: one value of one sample at a time."""
        for path in self.paths:
            whose = {"recording": path} if len(self.paths) > 1 else {}
            with tempfile.TemporaryFile() as file:
                _native.export(os.fsencode(path), file.fileno())
                file.seek(0)
                yield from (json.loads(line) | whose for line in file)

    def to_pandas(self) -> Any:
        """A DataFrame of `lines`, whose timestamps are in UTC."""
        pandas = _optional.require("pandas", "to_pandas()")
        columns = [*COLUMNS, *(["recording"] if len(self.paths) > 1 else [])]
        rows = ([line[column] for column in columns] for line in self.lines())
        frame = pandas.DataFrame(rows, columns=columns).astype({"value": float})
        frame["timestamp"] = pandas.to_datetime(frame["timestamp"], unit="s", utc=True)
        return frame


def load(path: str | os.PathLike[str] | None = None) -> Recording:
    """Opens a recording, or a folder's latest job: by default, $JOBGAUGE_DIR or jobgauge-runs.

    Raises OSError if it cannot be read, and ValueError if it is no recording.
    """
    named = None if path is None else os.path.expanduser(path)
    ranks = json.loads(_native.summarise(None if named is None else os.fsencode(named)))["ranks"]
    if named is None or os.path.isdir(named):
        return Recording(*(rank["path"] for rank in ranks))
    return Recording(named)
