"""PyTorch's own trace of its CUDA allocator, and the files that it adds to a bundle."""

import contextlib
import functools
import importlib
import pickle
import sys
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from .._files import write_json
from .._recorder import log
from . import _attribution
from ._bundles import ExtraFiles

_PLOT = "cuda_allocator_state_history.html"
_PAGE = "cuda_allocator_state_history_annotated.html"


@contextlib.contextmanager
def recorded(index: int, entries: int) -> Iterator[ExtraFiles | None]:
    """A history that the job, or an enclosing block, records already is used and left on."""
    torch: Any = sys.modules.get("torch")
    extra: ExtraFiles | None = functools.partial(_write, torch, index)
    is_ours = False
    try:
        torch.cuda.init()  # The allocator must exist to be asked, and the block is about to use it.
        with torch.cuda.device(index):
            if not getattr(torch._C, "_cuda_isHistoryEnabled", bool)():
                # Python's stacks cost 2 microseconds; C++ stacks take seconds to put names to.
                record = torch.cuda.memory._record_memory_history
                record("all", context="all", stacks="python", max_entries=entries)
                is_ours = True
    except Exception as error:
        cause = repr(error) if torch else "the job has not imported torch"
        log.warning("jobgauge cannot record PyTorch's allocator history: %s", cause)
        extra = None
    try:
        yield extra
    finally:
        if is_ours:
            with contextlib.suppress(Exception):
                torch.cuda.memory._record_memory_history(None)


class _Folder:
    """One file that fails must not cost the others."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.names: list[str] = []
        self.problems: list[str] = []

    @contextlib.contextmanager
    def trying(self, what: str) -> Iterator[None]:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                yield
        except Exception as error:
            self.problems.append(f"{what}: {error!r}")

    def add(self, name: str, make: Callable[[], object]) -> None:
        with self.trying(name):
            content = make()
            if isinstance(content, str):
                content = content.encode(errors="backslashreplace")
            if isinstance(content, bytes):
                (self.path / name).write_bytes(content)
            else:
                write_json(self.path / name, content)
            self.names.append(name)


def _write(torch: Any, index: int, bundle: Path) -> tuple[list[str], dict[str, Any]]:
    folder = _Folder(bundle)
    storages: list[_attribution.Storage] = []
    blocks: list[_attribution.Storage] = []
    with folder.trying("tensors"):
        storages = _attribution.find_storages(torch, f"cuda:{index}")
    counts = {"device_index": index, "storage_pointer_count": len(storages)}
    tensors = {**counts, "attributed_storage_pointers": storages}
    folder.add("cuda_tensor_attribution.json", lambda: tensors)
    with folder.trying("snapshot"):
        snapshot = torch.cuda.memory._snapshot()
        folder.add("cuda_allocator_snapshot.pickle", lambda: pickle.dumps(snapshot))
        blocks = _attribution.live_blocks(snapshot, index, storages)
        folder.add(_PAGE, lambda: _attribution.page(blocks, index))
        views = importlib.import_module("torch.cuda._memory_viz")
        folder.add("cuda_allocator_segments.txt", lambda: views.segsum(snapshot))
        folder.add("cuda_allocator_trace.txt", lambda: views.trace(snapshot))
        folder.add(_PLOT, lambda: views.trace_plot(snapshot))
    attributed = [block for block in blocks if block["tensors"]]
    counts["attributed_allocation_count"] = len(attributed)
    allocations = {**counts, "attributed_allocations": attributed}
    folder.add("cuda_allocation_attribution.json", lambda: allocations)
    about = {
        "history_recorded": True,
        "warning_count": len(folder.problems),
        "warnings": folder.problems,
        "trace_html_written": _PLOT in folder.names,
        "annotated_trace_html_written": _PAGE in folder.names,
        **counts,
    }
    folder.add("cuda_native_debug_metadata.json", lambda: about)
    return folder.names, {"native_history_enabled": True, "native_history_files": folder.names}
