"""A tracker on a GPU, and the watchdog, against the fake driver and a stand-in for PyTorch."""

import gc
import os
import pickle

import pytest

from harness import MIB, wait_until
from jobgauge.memory import MemoryTracker, MemoryWatchdog
from memory_help import GIB, Dial, alerts, be_patient, bundles, hold, read, turn
from memory_torch import (
    CAPTURED,
    CONTEXT,
    TOTAL,
    OutOfMemoryError,
    install_driver,
    install_torch,
    withdraw_figures,
)


@pytest.fixture(autouse=True)
def _no_figures_left():
    yield
    withdraw_figures()


@pytest.fixture
def torch(monkeypatch):
    install_driver(monkeypatch)
    return install_torch(monkeypatch)


def once_used(tracker, size):
    """The statistics, when the driver has caught up."""
    wait_until(lambda: tracker.get_statistics()["current_device_used"] == size)
    return tracker.get_statistics()


def test_the_allocators_figures_stand_beside_the_drivers(torch):
    captured = CAPTURED["2_gib_then_half_freed"]
    with MemoryTracker() as tracker:
        assert tracker.get_statistics()["current_memory_allocated"] == 0
        assert not torch.cuda.is_initialized()
        torch.cuda.cards[0].captured = captured["value"]
        with open("gpus", "a") as scenario:
            size = captured["driver_bytes"] // MIB
            scenario.write(f"0.used={size}\n0.compute={os.getpid()}:{size}\n")
        torch.cuda.init()
        stats = once_used(tracker, captured["driver_bytes"])
    assert (stats["current_memory_allocated"], stats["current_memory_reserved"]) == (GIB, 2 * GIB)
    assert (stats["peak_memory"], stats["device_total"]) == (2 * GIB, pytest.approx(TOTAL, abs=MIB))
    assert stats["current_device_free"] == stats["device_total"] - captured["driver_bytes"]
    last = tracker.get_events()[-1]
    assert (last.backend, last.device_id, last.active_memory, last.inactive_memory) == (
        "cuda",
        0,
        GIB,
        0,
    )


def test_what_was_there_before_is_no_allocation_and_an_earlier_peak_is_not_ours(torch):
    torch.empty(9 * GIB)
    model = torch.empty(3 * GIB)
    with MemoryTracker(sampling_interval=60) as tracker:
        stats = once_used(tracker, CONTEXT + 12 * GIB)
    assert (stats["peak_memory"], stats["total_allocations"]) == (model.numel(), 0)
    assert tracker.get_alerts() == []


@pytest.mark.parametrize("is_initialized", [False, True])
def test_a_gpu_is_found_by_its_uuid_whatever_its_number(monkeypatch, is_initialized):
    install_driver(monkeypatch, 2)
    torch = install_torch(monkeypatch, numbers=(1, 0))
    torch.cuda.initialized = is_initialized
    with MemoryTracker("cuda:1", sampling_interval=0.02) as tracker:
        tensors = torch.empty(GIB, 0), torch.empty(2 * GIB, 1)
        once_used(tracker, CONTEXT + 2 * GIB)
        wait_until(
            lambda: tracker.get_statistics()["current_memory_allocated"] == tensors[1].numel()
        )
    assert tracker.get_events()[-1].device_id == 1
    with pytest.raises(ValueError, match="from 0 to 1"):
        MemoryTracker(2)


def test_by_default_the_jobs_other_gpus_are_heard_too(monkeypatch):
    be_patient(monkeypatch)
    install_driver(monkeypatch, 2)
    torch = install_torch(monkeypatch, numbers=(0, 1))
    with MemoryTracker() as tracker:
        tensor = torch.empty(135 * GIB, 1)
        (alert,) = wait_until(lambda: tracker.get_events("critical"))
        devices = tracker.get_statistics()["devices"]
    assert (alert.device_id, alert.device_used) == (1, CONTEXT + tensor.numel())
    assert (devices["gpu1"]["allocated"], devices["gpu0"]["allocated"]) == (135 * GIB, 0)


def test_stranded_memory_is_fragmentation_and_an_idle_cache_is_not(monkeypatch):
    install_driver(monkeypatch, 2)
    torch = install_torch(monkeypatch, numbers=(0, 1))
    half_freed = CAPTURED["2_gib_then_half_freed"]["value"]
    for card, stranded in zip(torch.cuda.cards, (0, GIB), strict=True):
        torch.empty(2 * GIB, card.index)
        card.captured = half_freed | {"inactive_split_bytes.all.current": stranded}
    with MemoryTracker() as tracker:
        wait_until(tracker.get_alerts, seconds=40)
    (alert,) = tracker.get_alerts()
    assert (alert.device_id, alert.metadata["fragmentation"]) == (1, 0.5)


def test_a_neighbour_that_fills_the_gpu_raises_the_alert(torch):
    torch.cuda.cards[0].others = 120 * GIB
    tensor = torch.empty(MIB)
    with MemoryTracker(0) as tracker:
        wait_until(lambda: alerts(tracker))
    (alert,) = tracker.get_alerts()
    assert (alert.memory_allocated, round(alert.metadata["usage_percent"])) == (tensor.numel(), 86)


def test_without_a_framework_the_driver_tells_the_jobs_share(monkeypatch):
    install_driver(monkeypatch)
    assert MemoryTracker().backend == "cpu"
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    with open("gpus", "a") as scenario:
        scenario.write(f"0.used=900\n0.compute={os.getpid()}:600\n")
    for device in (None, "cuda"):
        with MemoryTracker(device) as tracker:
            stats = once_used(tracker, 900 * MIB)
        assert (stats["backend"], stats["current_memory_allocated"]) == ("cuda", 600 * MIB)


def test_without_a_driver_the_allocator_serves(monkeypatch):
    torch = install_torch(monkeypatch)
    with MemoryTracker() as tracker:
        tensor = torch.empty(135 * GIB)
        assert once_used(tracker, tensor.numel())["device_total"] == TOTAL
        assert "memory-critical" in alerts(tracker)


def test_a_bundle_has_the_allocators_history_and_names_the_tensors(torch):
    tracker = MemoryTracker(
        enable_oom_flight_recorder=True,
        enable_native_cuda_history=True,
        native_history_max_entries=9,
    )
    model = torch.nn.Module(weight=torch.empty(2 * GIB))
    batch = {"<b>images": torch.empty(GIB)}

    def step():
        assert torch.cuda.history["max_entries"] == 9
        return model, batch, torch.empty(400 * GIB)

    with pytest.raises(OutOfMemoryError), tracker, tracker.capture_oom():
        step()
    (bundle,) = bundles()
    manifest = read(bundle, "manifest.json")
    assert (torch.cuda.history, manifest["native_history_enabled"]) == (None, True)
    assert sorted(manifest["files"]) == sorted(os.listdir(bundle))
    assert (
        len(pickle.loads((bundle / "cuda_allocator_snapshot.pickle").read_bytes())["segments"]) == 2
    )
    found = read(bundle, "cuda_allocation_attribution.json")["attributed_allocations"]
    assert [(x["names"], x["size_bytes"]) for x in found] == [
        (["layer.weight"], 2 * GIB),
        (["<b>images"], GIB),
    ]
    page = (bundle / "cuda_allocator_state_history_annotated.html").read_text()
    assert "&lt;b&gt;images" in page
    assert "train.py:7 in &lt;module&gt;" in page
    # The stand-in has none of PyTorch's own views.
    assert read(bundle, "cuda_native_debug_metadata.json")["warning_count"] == 1


def test_the_jobs_own_history_stays_on(torch):
    torch.cuda.memory._record_memory_history("all", max_entries=5)
    tracker = MemoryTracker(enable_oom_flight_recorder=True, enable_native_cuda_history=True)
    with tracker.capture_oom():
        pass
    assert torch.cuda.history == {"max_entries": 5}


def cleanups(tracker):
    found = tracker.get_events("cleanup")
    return [(event.metadata["aggressive"], event.metadata["freed_bytes"]) for event in found]


def test_the_watchdog_honours_both_thresholds_and_reports_what_it_freed(monkeypatch):
    install_driver(monkeypatch, 2)
    torch = install_torch(monkeypatch, numbers=(0, 1))
    tracker = MemoryTracker(1, sampling_interval=0.02)
    watchdog = MemoryWatchdog(tracker, cleanup_threshold=0.5, aggressive_cleanup_threshold=0.7)
    torch.empty(60 * GIB, 1)
    gc.disable()
    try:
        with tracker:
            once_used(tracker, CONTEXT + 60 * GIB)
            assert cleanups(tracker) == []
            tensor = torch.empty(20 * GIB, 1)
            assert wait_until(lambda: cleanups(tracker)) == [(False, 60 * GIB)]
            garbage = [tensor]
            garbage.append(garbage)
            del garbage, tensor
            tensor = torch.empty(90 * GIB, 1)
            assert wait_until(lambda: cleanups(tracker)[1:]) == [(True, 20 * GIB)]
            once_used(tracker, CONTEXT + tensor.numel())
    finally:
        gc.enable()
    assert torch.cuda.calls == [("empty_cache", 1), ("synchronize", 1), ("empty_cache", 1)]
    stats = watchdog.get_cleanup_stats()
    assert (stats["cleanup_count"], stats["freed_bytes"]) == (2, 80 * GIB)


def test_the_watchdog_waits_between_cleanups_unless_it_is_forced():
    with MemoryTracker(collector=Dial(), sampling_interval=60) as tracker:
        idle, watchdog = MemoryWatchdog(tracker, auto_cleanup=False), MemoryWatchdog(tracker)
        watchdog.force_cleanup()
        assert watchdog.last_cleanup_time == 0
        turn(tracker, 91)
        wait_until(lambda: len(cleanups(tracker)) == 2)
        turn(tracker, 92)
    assert (watchdog.cleanup_count, idle.cleanup_count) == (2, 0)
    assert watchdog.last_cleanup_time > 0


def test_a_cleanup_that_fails_is_counted_and_is_an_error_event(torch):
    tensor, tracker = torch.empty(GIB), MemoryTracker()
    torch.cuda.synchronize = lambda index: tensor.missing
    watchdog = MemoryWatchdog(tracker)
    assert (watchdog.force_cleanup(aggressive=True), watchdog.cleanup_count) == (None, 1)
    assert "cleanup failed" in tracker.get_alerts()[0].context


def test_on_the_host_an_aggressive_cleanup_collects_garbage():
    watchdog = MemoryWatchdog(MemoryTracker("cpu"))
    watchdog.force_cleanup(aggressive=True)  # of what other tests have left
    gc.disable()
    try:
        garbage = [hold(80)]
        garbage.append(garbage)
        del garbage
        assert watchdog.force_cleanup() < 70 * MIB
        assert watchdog.force_cleanup(aggressive=True) == pytest.approx(80 * MIB, abs=8 * MIB)
    finally:
        gc.enable()
