"""jobgauge.memory against the real stormlog, PyTorch and pandas."""

import dataclasses
import inspect
import json
import time
from collections import OrderedDict
from pathlib import Path

import pandas
import pytest
import torch
from stormlog import device_collectors, phases, query, session, telemetry, telemetry_rollups
from stormlog import telemetry_sink as their_sink
from stormlog import tracker as theirs

from jobgauge import memory as ours
from jobgauge.memory import _attribution, _cuda_history

MIB, GIB = 1 << 20, 1 << 30


class Collector(device_collectors.DeviceMemoryCollector):
    """Written for stormlog, with stormlog's classes."""

    gib = 10

    def name(self):
        return "card"

    def is_available(self):
        return True

    def capabilities(self):
        supported = ("allocator_allocated", "allocator_reserved", "device_used", "device_total")
        flags = {f"supports_{name}": True for name in supported}
        return device_collectors.DeviceMemoryCapabilities("card", "test.card", "a test", **flags)

    def sample(self):
        size = self.gib * GIB
        return device_collectors.DeviceMemorySample(
            size, size, size, None, 100 * GIB, None, None, 0
        )


def run(module, config):
    """The same script for both: a phase, an alert and an OOM."""
    name, collector = module.__name__, Collector()
    tracker = module.MemoryTracker(
        collector=collector,
        sampling_interval=0.02,
        enable_oom_flight_recorder=True,
        oom_dump_dir=f"{name}-dumps",
        telemetry_sink_config=config(
            Path(f"{name}-sink"), rollover_max_events=5, retention_max_files=999
        ),
    )
    with tracker, tracker.phase("train", metadata={"epoch": 1}), tracker.phase("step"):
        collector.gib = 96
        deadline = time.monotonic() + 20
        while not tracker.get_events("critical") and time.monotonic() < deadline:
            time.sleep(0.02)
        tracker.handle_exception(
            torch.OutOfMemoryError("CUDA out of memory."), "step", {"batch": 8}
        )
    tracker.export_events(f"{name}.json", "json")
    tracker.export_events(f"{name}.csv")
    return tracker


@pytest.fixture(autouse=True)
def _own_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def both():
    return run(ours, ours.TelemetrySinkConfig), run(theirs, their_sink.TelemetrySinkConfig)


def read(*path):
    return json.loads(Path(*path).read_text())


def missing(mine, original, path=""):
    """The keys, at any depth, that only the original has."""
    if isinstance(original, list) and isinstance(mine, list) and original and mine:
        return missing(mine[0], original[0], path)
    if not isinstance(original, dict):
        return []
    lacking = [f"{path}/{key}" for key in original if key not in mine]
    return lacking + [
        found
        for key in original
        if key in mine
        for found in missing(mine[key], original[key], f"{path}/{key}")
    ]


def parameters(function):
    return [(x.name, x.kind, x.default) for x in inspect.signature(function).parameters.values()]


@pytest.mark.parametrize(
    "original",
    [
        theirs.MemoryTracker,
        theirs.MemoryWatchdog,
        theirs.TrackingEvent,
        their_sink.TelemetrySinkConfig,
        device_collectors.DeviceMemorySample,
        device_collectors.DeviceMemoryCapabilities,
    ],
)
def test_arguments_and_defaults_are_the_same(original):
    mine = getattr(ours, original.__name__)
    assert parameters(mine) == parameters(original)
    for name, method in inspect.getmembers(original, inspect.isfunction):
        if not name.startswith("_"):
            assert parameters(getattr(mine, name)) == parameters(method), name


def test_attributes_keys_and_figures_are_the_same(both):
    mine, original = both
    public = {name for name in dir(original) if not name.startswith("_")}
    assert public - set(dir(mine)) == set()
    assert mine.thresholds == original.thresholds
    stats, their_stats = mine.get_statistics(), original.get_statistics()
    assert missing(stats, their_stats) == []
    for key in ("peak_memory", "device_total", "memory_utilization_percent", "memory_capabilities"):
        assert stats[key] == their_stats[key]
    assert missing(mine.get_memory_timeline(), original.get_memory_timeline()) == []
    watchdogs = ours.MemoryWatchdog(mine), theirs.MemoryWatchdog(original)
    assert missing(*(watchdog.get_cleanup_stats() for watchdog in watchdogs)) == []
    assert session.SessionSummary(**vars(mine.get_session_summary())).status == "completed"
    for kind in {event.event_type for event in original.get_events()}:
        events = (dataclasses.asdict(tracker.get_events(kind)[-1]) for tracker in both)
        assert missing(*events) == [], kind


def test_bundles_have_the_same_keys(both):
    paths = [tracker.last_oom_dump_path for tracker in both]
    for name in read(paths[1], "manifest.json")["files"]:
        assert missing(*(read(path, name) for path in paths)) == [], name
    assert len({read(path, "manifest.json")["reason"] for path in paths}) == 1
    assert (
        telemetry.load_telemetry_events(Path(paths[0], "telemetry.json"))[-1].event_type == "error"
    )


@pytest.mark.parametrize("path", ["jobgauge.memory.json", "jobgauge.memory-sink"])
def test_its_loader_reads_our_export_and_our_sink(path):
    tracker = run(ours, ours.TelemetrySinkConfig)
    (loaded,) = telemetry.load_telemetry_sessions(path, permissive_legacy=False)
    assert (loaded.summary.status, loaded.warnings) == ("completed", [])
    assert [(x.event_type, x.allocator_allocated_bytes) for x in loaded.events] == [
        (x.event_type, x.memory_allocated) for x in tracker.get_events()
    ]
    spans = phases.PhaseReplayIndex.from_events(loaded.events).spans_for(
        session_id=loaded.summary.session_id
    )
    assert {span.path for span in spans} == {("train",), ("train", "step")}


def test_its_queries_and_pandas_read_our_csv():
    tracker = run(ours, ours.TelemetrySinkConfig)
    kinds = [event.event_type for event in tracker.get_events()]
    (loaded,) = query._load_csv_sessions(Path("jobgauge.memory.csv"))
    assert (loaded.warnings, [event.event_type for event in loaded.events]) == ([], kinds)
    assert pandas.read_csv("jobgauge.memory.csv")["allocator_allocated_bytes"].max() == 96 * GIB


def test_our_rollups_are_what_it_would_make_of_our_sink():
    run(ours, ours.TelemetrySinkConfig)
    sink = Path("jobgauge.memory-sink").resolve()
    (mine,) = telemetry_rollups.read_telemetry_rollups(sink).sessions
    sessions, manifest = (
        telemetry.load_telemetry_sessions(sink),
        their_sink.read_telemetry_sink_manifest(sink),
    )
    (expected,) = telemetry_rollups.build_telemetry_rollups(sessions, manifest).sessions
    assert dataclasses.asdict(mine) == dataclasses.asdict(expected)


def test_each_carries_on_in_the_others_sink():
    for module in (theirs, ours, theirs, ours):
        config = their_sink.TelemetrySinkConfig(Path("sink"))
        with module.MemoryTracker(collector=Collector(), telemetry_sink_config=config):
            pass
    loaded = telemetry.load_telemetry_sessions("sink")
    assert [(x.summary.status, x.events[-1].event_type) for x in loaded] == [
        ("completed", "stop")
    ] * 4


def test_pytorch_on_the_cpu_is_tracked_and_its_failed_allocation_is_captured(monkeypatch):
    monkeypatch.setattr("jobgauge.memory._tracking.FRESH_TIMEOUT_SECONDS", 10)
    config = ours.TelemetrySinkConfig("sink")
    tracker = ours.MemoryTracker(enable_oom_flight_recorder=True, telemetry_sink_config=config)

    def train():
        with tracker.phase("load"):
            data = torch.ones(200 * MIB, dtype=torch.uint8)
        return data, torch.empty(1 << 60, dtype=torch.uint8)

    with pytest.raises(RuntimeError, match="allocate memory"), tracker:
        train()
    assert tracker.device == ours.MemoryTracker(torch.device("cpu")).device == torch.device("cpu")
    ends = [tracker.get_events(f"phase_{end}")[0].memory_allocated for end in ("enter", "exit")]
    assert ends[1] - ends[0] == pytest.approx(200 * MIB, abs=10 * MIB)
    assert "torch.empty(1 << 60" in read(tracker.last_oom_dump_path, "metadata.json")["traceback"]
    (loaded,) = telemetry.load_telemetry_sessions("sink")
    assert (loaded.summary.status, loaded.events[0].collector) == (
        "interrupted",
        "stormlog.cpu_tracker",
    )


def test_real_tensors_are_named():
    """Other tests' models may be alive, so its layers have names of their own."""
    layers = OrderedDict(mixer=torch.nn.Linear(3, 5), scaler=torch.nn.BatchNorm1d(5))
    model = torch.nn.Sequential(layers)
    batch = {"images": torch.ones(4, 3), "sparse": torch.eye(2).to_sparse()}
    model(batch["images"]).sum().backward()
    found = _attribution.find_storages(torch, "cpu")
    shapes = {name: x["tensors"][0]["shape"] for x in found for name in x["names"]}
    names = ("mixer.weight", "mixer.weight.grad", "scaler.running_mean", "images")
    assert [shapes[name] for name in names] == [[5, 3], [5, 3], [5], [4, 3]]


def test_pytorchs_own_views_of_a_snapshot_go_into_the_bundle(monkeypatch):
    sizes = {"size": 64 * MIB, "address": 4096, "addr": 4096, "stream": 0, "frames": []}
    block = sizes | {"requested_size": 64 * MIB, "state": "active_allocated"}
    segment = sizes | {"total_size": 64 * MIB, "allocated_size": 64 * MIB, "blocks": [block]}
    trace = [sizes | {"action": "alloc"}, sizes | {"action": "oom", "device_free": 0}]
    snapshot = {"segments": [segment], "device_traces": [trace]}
    monkeypatch.setattr(torch.cuda.memory, "_snapshot", lambda: snapshot)
    names, _ = _cuda_history._write(torch, 0, Path())
    assert (len(names), read("cuda_native_debug_metadata.json")["warnings"]) == (8, [])
    assert "raise OutOfMemoryError" in Path("cuda_allocator_trace.txt").read_text()
