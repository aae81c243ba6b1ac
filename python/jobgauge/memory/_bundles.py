"""Writes and prunes OOM bundles: folders with what a tracker knew when memory ran out."""

import contextlib
import itertools
import json
import os
import re
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from .. import _oom
from .._files import write_json
from .._recorder import Sample, log
from .._secrets import masked
from ._events import Reading, TrackingEvent
from ._export import Origin, write_array
from ._history import History

PREFIX = "oom_dump_"
# A bundle without a manifest is still being written, unless it is older than this.
ABANDONED_SECONDS = 3600

# Writes more files into the bundle. Returns their names, and keys for its manifest and metadata.
ExtraFiles = Callable[[Path], tuple[Sequence[str], dict[str, Any]]]


class Incident(NamedTuple):
    reason: str
    context: str | None
    metadata: dict[str, Any]
    error: BaseException | None = None
    extra: ExtraFiles | None = None
    is_provisional: bool = False


def remove(bundle: str | Path) -> None:
    import shutil

    shutil.rmtree(bundle, ignore_errors=True)


def _manifest_of(bundle: Path) -> dict[str, Any]:
    with contextlib.suppress(OSError, ValueError):
        manifest = json.loads((bundle / "manifest.json").read_bytes())
        if isinstance(manifest, dict):
            return manifest
    return {}


def is_provisional_of(bundle: Path, session_id: str) -> bool:
    manifest = _manifest_of(bundle)
    return bool(manifest.get("provisional")) and manifest.get("session_id") == session_id


def _exception(error: BaseException | None) -> dict[str, str | None]:
    import traceback

    keys = ("exception_type", "exception_module", "exception_message", "traceback")
    if error is None:
        return dict.fromkeys(keys)
    text = "".join(traceback.format_exception(error))
    values = type(error).__name__, type(error).__module__, _oom.message_of(error), text
    return dict(zip(keys, values, strict=True))


def _physical_cores() -> int | None:
    with contextlib.suppress(OSError):
        lists = Path("/sys/devices/system/cpu").glob("cpu[0-9]*/topology/thread_siblings_list")
        return len({path.read_text() for path in lists}) or None
    return None


def _frameworks() -> dict[str, Any]:
    """Of what the job has imported and initialised, and no more."""
    torch = sys.modules.get("torch")
    hip = torch.version.hip if torch else None
    count = torch.cuda.device_count() if torch else 0
    found = {
        "torch_available": torch is not None,
        "cuda_available": count > 0,
        "rocm_available": count > 0 and bool(hip),
        "rocm_version": hip,
        "mps_available": False,
        "mps_built": False,
    }
    if torch and count:
        found.update(cuda_device_count=count, cuda_version=torch.version.cuda)
        found.update(cudnn_version=None, current_device=None)
        with contextlib.suppress(Exception):  # The context may be beyond use by now.
            if torch.cuda.is_initialized():
                found["current_device"] = torch.cuda.current_device()
                found["cudnn_version"] = torch.backends.cudnn.version()
    return found


def _environment(pid: int, backend: str, sample: Sample | None) -> dict[str, Any]:
    total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    used = sample.get("host", "memory") if sample else None
    system = {
        "platform": os.uname().sysname,
        "architecture": os.uname().machine,
        "python_version": sys.version,
        **_frameworks(),
        "detected_backend": backend,
        "cpu_count": _physical_cores(),
        "cpu_count_logical": os.cpu_count(),
        "memory_total": total,
        "memory_available": None if used is None else total - int(used),
        "memory_percent": None if used is None else round(100 * used / total, 1),
    }
    folder = None
    with contextlib.suppress(OSError):
        folder = os.getcwd()
    return {"pid": pid, "cwd": folder, "system": system}


class Bundles(NamedTuple):
    """Where bundles go, and how many of a rank's are kept. A limit of 0 or less is none."""

    folder: str
    most: int
    most_mib: float

    def write(
        self, incident: Incident, history: History, origin: Origin, sample: Sample | None
    ) -> str | None:
        """Returns its path, or logs why there is none."""
        bundle = None
        try:
            bundle = self._claim(origin)
            _fill(bundle, incident, history, origin, sample)
        except Exception as error:
            log.warning("jobgauge cannot write an OOM bundle in %s: %r", self.folder, error)
            if bundle:
                remove(bundle)
            return None
        with contextlib.suppress(OSError):
            self._prune(bundle, history, incident.is_provisional)
        return str(bundle)

    def all(self) -> list[Path]:
        return [path for path in Path(self.folder).glob(f"{PREFIX}*") if path.is_dir()]

    def _claim(self, origin: Origin) -> Path:
        os.makedirs(self.folder, exist_ok=True)
        backend = re.sub(r"[^A-Za-z0-9-]", "_", origin.capabilities.backend)[:40]
        stem = f"{PREFIX}{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}_{origin.pid}_{backend}"
        while True:
            with contextlib.suppress(FileExistsError):
                bundle = Path(self.folder, f"{stem}_{next(_numbers)}")
                bundle.mkdir()
                return bundle

    def _prune(self, newest: Path, history: History, is_provisional: bool) -> None:
        """This session's provisional bundles may be false alarms, so they take no other's place."""
        rank, older = history.identity["rank"], []
        for bundle in self.all():
            if history.session and is_provisional_of(bundle, history.session.session_id):
                continue
            with contextlib.suppress(OSError):  # Another process may be pruning too.
                if bundle != newest and _rank_of(bundle, rank) == rank:
                    # Bundles of one process may share a tick of the file system's clock.
                    age = bundle.stat().st_mtime_ns, len(bundle.name), bundle.name
                    older.append((age, bundle, _size_of(bundle)))
        count = len(older) + (not is_provisional)
        total = sum(size for *_, size in older) + (0 if is_provisional else _size_of(newest))
        for _, bundle, size in sorted(older):
            if 0 < self.most < count or 0 < self.most_mib * 2**20 < total:
                remove(bundle)
                count, total = count - 1, total - size


_numbers = itertools.count(1)


def _size_of(bundle: Path) -> int:
    return sum(path.lstat().st_size for path in bundle.iterdir())


def _rank_of(bundle: Path, own: int) -> object:
    if not (manifest := _manifest_of(bundle)):
        return own if time.time() - bundle.stat().st_mtime > ABANDONED_SECONDS else None
    session = manifest.get("session")
    return manifest.get("rank", session.get("rank") if isinstance(session, dict) else 0)


def _figures(history: History, origin: Origin) -> dict[str, Any]:
    now = history.reading or Reading(history.device.index)
    sizes = ("allocated", "reserved", "used", "free", "total")
    return {
        "collector_capabilities": origin.capabilities.to_metadata(),
        "total_memory_bytes": now.total,
        "sampling_interval_s": origin.interval,
        "session_id": history.session.session_id if history.session else None,
        **history.identity,
        **{f"sample_{size}_bytes": getattr(now, size) for size in sizes},
        "sample_device_id": now.device_id,
    }


def _write_events(bundle: Path, events: list[TrackingEvent], origin: Origin) -> None:
    with open(bundle / "events.json", "w", encoding="utf-8") as file:
        write_array(file, (masked(vars(event)) for event in events))
    with open(bundle / "telemetry.json", "w", encoding="utf-8") as file:
        write_array(file, map(origin.record, events))


def _fill(
    bundle: Path, incident: Incident, history: History, origin: Origin, sample: Sample | None
) -> None:
    with history.lock:
        events, session = list(history.oom_events), history.session
        figures = _figures(history, origin)
    backend = origin.capabilities.backend
    common = {
        "reason": incident.reason,
        "backend": backend,
        "provisional": incident.is_provisional,
        "session_id": session.session_id if session else None,
        "session_status": session.status if session else None,
        "session": vars(session) if session else None,
    }
    _write_events(bundle, events, origin)
    write_json(bundle / "environment.json", masked(_environment(origin.pid, backend, sample)))
    more_files, more_keys = incident.extra(bundle) if incident.extra else ((), {})
    metadata = {
        **common,
        **_exception(incident.error),
        "context": incident.context,
        "captured_event_count": len(events),
        "custom_metadata": figures | incident.metadata | more_keys,
    }
    write_json(bundle / "metadata.json", masked(metadata))
    names = ("manifest", "events", "metadata", "environment", "telemetry")
    manifest = {
        "schema_version": 2,
        "bundle_name": bundle.name,
        "created_at_utc": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
        **common,
        "rank": history.identity["rank"],
        "event_count": len(events),
        "files": [*(f"{name}.json" for name in names), *more_files],
        **more_keys,
    }
    # Last, since its presence says that the bundle is complete.
    write_json(bundle / "manifest.json", manifest)
