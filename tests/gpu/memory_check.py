"""Holds jobgauge.memory against PyTorch's own counters on a real GPU. It needs 4 GiB there."""

import gc
import json
import pickle
import tempfile
import time
import traceback
from pathlib import Path

MIB, GIB = 1 << 20, 1 << 30


def wait_until(condition, seconds=4):
    deadline = time.monotonic() + seconds
    while not (result := condition()) and time.monotonic() < deadline:
        time.sleep(0.05)
    return result


def block(torch, size):
    return torch.empty(size, dtype=torch.uint8, device="cuda:0")


def equal(what, ours, expected):
    return what, ours, str(expected), ours == expected


def percent_after(torch, more):
    free, total = torch.cuda.mem_get_info(0)
    return 100 * (total - free + more) / total


def check_no_initialisation(torch, memory):
    before = torch.cuda.is_initialized()
    with memory.MemoryTracker() as tracker:
        yield equal("a tracker leaves CUDA as it was", torch.cuda.is_initialized(), before)
        yield equal(
            "the default device", (tracker.backend, str(tracker.device)), ("cuda", "cuda:0")
        )
        tensor = block(torch, 256 * MIB)
        wait_until(lambda: tracker.stats["peak_memory"] >= tensor.numel())
        ours = tracker.get_statistics()["current_memory_allocated"]
        yield equal("allocated, after a late start of CUDA", ours, torch.cuda.memory_allocated(0))


def check_figures(torch, memory):
    earlier = block(torch, 128 * MIB)
    with memory.MemoryTracker("cuda:0") as tracker:
        yield equal("earlier memory is no allocation", tracker.stats["total_allocations"], 0)
        with tracker.phase("allocate"):
            tensor = block(torch, GIB)
        ends = [tracker.get_events(f"phase_{end}")[0].memory_allocated for end in ("enter", "exit")]
        yield equal("growth in a phase", ends[1] - ends[0], tensor.numel())
        torch.cuda.reset_peak_memory_stats(0)
        block(torch, 2 * GIB)  # It lives for microseconds.
        reserved = torch.cuda.memory_reserved(0)
        wait_until(lambda: (tracker.get_statistics()["current_device_used"] or 0) > reserved)
        stats, (free, total) = tracker.get_statistics(), torch.cuda.mem_get_info(0)
    allocated = torch.cuda.memory_allocated(0)
    yield equal("allocated", stats["current_memory_allocated"], allocated)
    yield equal("reserved", stats["current_memory_reserved"], reserved)
    yield equal("a brief peak", stats["peak_memory"], torch.cuda.max_memory_allocated(0))
    for key, theirs in (("device_total", total), ("current_device_free", free)):
        yield key, stats[key], f"{theirs}, within 64 MiB", abs(stats[key] - theirs) <= 64 * MIB
    hidden = stats["current_device_used"] - reserved
    yield "memory outside the allocator", hidden, "the context: over 50 MiB", hidden > 50 * MIB
    del earlier


def check_alert(torch, memory):
    block(torch, MIB)
    tracker, heard = memory.MemoryTracker(0), []
    tracker.set_threshold("memory_critical_percent", percent_after(torch, GIB))
    tracker.add_alert_callback(heard.append)
    with tracker:
        tensor = block(torch, 2 * GIB)
        wait_until(lambda: tracker.get_events("critical"))
        time.sleep(0.5)
    del tensor
    yield equal("critical alerts", [event.event_type for event in heard].count("critical"), 1)


def check_watchdog(torch, memory):
    block(torch, MIB)
    tracker = memory.MemoryTracker(0)
    share = percent_after(torch, GIB) / 100
    watchdog = memory.MemoryWatchdog(tracker, True, share, 1.0)
    block(torch, 2 * GIB)
    cached = torch.cuda.memory_reserved(0)
    with tracker:
        wait_until(lambda: tracker.get_events("cleanup"))
        freed, fall = watchdog.freed_bytes, cached - torch.cuda.memory_reserved(0)
        yield "freed by the watchdog", freed, f"{fall}, 2 GiB or more", freed == fall >= 2 * GIB
        watchdog.auto_cleanup = False
        gc.disable()
        try:
            garbage = [block(torch, GIB)]
            garbage.append(garbage)
            del garbage
            yield equal("freed from a cycle", watchdog.force_cleanup(aggressive=True), GIB)
        finally:
            gc.enable()


def check_bundle(torch, memory):
    with tempfile.TemporaryDirectory() as folder:
        options = {"enable_oom_flight_recorder": True, "enable_native_cuda_history": True}
        tracker = memory.MemoryTracker(0, oom_dump_dir=folder, **options)
        try:
            with tracker, tracker.capture_oom("check"):
                model = torch.nn.Module()
                model.register_buffer("table", block(torch, 64 * MIB))
                block(torch, 4 * torch.cuda.get_device_properties(0).total_memory)
        except torch.cuda.OutOfMemoryError:
            pass
        (bundle,) = Path(folder).iterdir()
        files = {path.stem: json.loads(path.read_text()) for path in bundle.glob("*.json")}
        snapshot = pickle.loads((bundle / "cuda_allocator_snapshot.pickle").read_bytes())
    manifest = files["manifest"]
    yield equal("a real OOM's reason", manifest["reason"], "torch.cuda.OutOfMemoryError")
    yield equal("its session", tracker.get_session_summary().status, "interrupted")
    yield equal("files of the history", len(manifest["native_history_files"]), 8)
    yield equal("problems with them", files["cuda_native_debug_metadata"]["warnings"], [])
    actions = {entry["action"] for entry in snapshot["device_traces"][0]}
    yield "actions in the trace", sorted(actions), "alloc and oom", {"alloc", "oom"} <= actions
    found = files["cuda_allocation_attribution"]["attributed_allocations"]
    named = [
        (x["size_bytes"], __file__ in x["allocated_at"]) for x in found if "table" in x["names"]
    ]
    yield equal("a named tensor, with its line", named, [(64 * MIB, True)])
    yield equal("the history is off again", torch._C._cuda_isHistoryEnabled(), False)


def checks():
    """Yields (what, ours, expected, passed)."""
    for check in (
        check_no_initialisation,
        check_figures,
        check_alert,
        check_watchdog,
        check_bundle,
    ):
        try:
            import torch

            from jobgauge import memory

            gc.collect()
            torch.cuda.empty_cache()
            yield from check(torch, memory)
        except Exception:
            last_lines = " | ".join(traceback.format_exc().splitlines()[-6:])
            yield check.__name__, last_lines, "no exception", False


if __name__ == "__main__":
    for row in checks():
        print(json.dumps(dict(zip(("what", "ours", "expected", "passed"), row, strict=True))))
