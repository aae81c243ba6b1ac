"""Writes a session's segment files in a sink's folder, with rollover and retention."""

from .._recorder import log
from . import _manifest, _rollups
from ._segments import Writer
from ._sessions import RUNNING, SessionSummary
from ._sink_config import TelemetrySinkConfig


class Store:
    """For one thread. After an OSError, the same call may be made again."""

    def __init__(
        self, config: TelemetrySinkConfig, session: SessionSummary, counts: dict[str, int]
    ) -> None:
        self.is_finished = False
        self._config = config
        self._session = session
        self._counts = counts
        self._writer: Writer | None = None
        self._retained = (0, 0)  # the number and size of this rank's segments, at the last rollover

    def write(self, lines: list[bytes]) -> None:
        """Removes from `lines` those that it has written."""
        config = self._config
        while lines or not self._writer:
            if not self._writer or self._is_full(self._writer) or self._writer.is_lost():
                self._roll_over()
                continue
            segment = self._writer.segment
            count, size = 0, segment.size_bytes
            for line in lines[: config.rollover_max_events - segment.event_count]:
                if size < config.rollover_max_bytes:
                    count, size = count + 1, size + len(line)
            self._writer.append(lines[:count])
            del lines[:count]
            self._count_retained()

    def finish(self, session: SessionSummary) -> None:
        self._session = session
        try:
            manifest = self._roll_over()
        finally:
            if self._writer:
                self._writer.close()
        self.is_finished = True
        if self._config.write_rollups:
            pruned = {key: self._counts[key] for key in ("pruned_segment_count", "pruned_bytes")}
            try:
                _rollups.write(manifest, session, self._config.rollup_window_seconds, pruned)
            except OSError as error:
                log.warning("jobgauge cannot write the sink's %s: %s", _rollups.NAME, error)

    def _is_full(self, writer: Writer) -> bool:
        return (
            writer.segment.event_count >= self._config.rollover_max_events
            or writer.segment.size_bytes >= self._config.rollover_max_bytes
        )

    def _roll_over(self) -> _manifest.Manifest:
        """Closes the open segment and, while the session runs, opens the next."""
        root, old = self._config.root_dir, self._writer
        root.mkdir(parents=True, exist_ok=True)
        with _manifest.locked(root):
            manifest = _manifest.Manifest(root)
            manifest.sessions[self._session.session_id] = self._session
            if old and old.segment.filename in manifest.segments and not old.is_lost():
                old.segment.closed = True
                manifest.segments[old.segment.filename] = old.segment
            self._writer = None
            if old:
                old.close()
            if self._session.status == RUNNING:
                self._writer = Writer(root, self._session.session_id)
                manifest.segments[self._writer.segment.filename] = self._writer.segment
                self._counts["rollover_count"] += old is not None
            self._prune(manifest)
            manifest.save()
        return manifest

    def _prune(self, manifest: _manifest.Manifest) -> None:
        """The newest is kept, whatever its size."""
        config, kept = self._config, manifest.of_rank(self._session.rank)
        for segment in [segment for segment in kept[:-1] if segment.closed]:
            size = sum(segment.size_bytes for segment in kept)
            if len(kept) <= config.retention_max_files and size <= config.retention_max_total_bytes:
                break
            manifest.delete(segment)
            kept.remove(segment)
            self._counts["pruned_segment_count"] += 1
            self._counts["pruned_bytes"] += segment.size_bytes
        self._retained = len(kept), sum(segment.size_bytes for segment in kept)
        self._count_retained()

    def _count_retained(self) -> None:
        files, size = self._retained
        size += self._writer.segment.size_bytes if self._writer else 0
        self._counts.update(final_retained_files=files, final_retained_bytes=size)
