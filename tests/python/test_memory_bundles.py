"""OOM bundles. Those after a real OOM kill are in tests/system."""

import errno
import gc
import os
import weakref
from pathlib import Path

import pytest

from jobgauge.memory import MemoryTracker, TrackingEvent
from memory_help import Dial, bundles, play, read, turn
from memory_torch import CAPTURED, OutOfMemoryError


class ResourceExhaustedError(Exception):
    pass


def recording(**options):
    return MemoryTracker(collector=Dial(), enable_oom_flight_recorder=True, **options)


def caused_by(cause):
    error = RuntimeError("the step failed")
    error.__cause__ = cause
    return error


@pytest.mark.parametrize(
    ("error", "reason"),
    [
        (OutOfMemoryError(""), "torch.cuda.OutOfMemoryError"),
        (ResourceExhaustedError(), "tensorflow.ResourceExhaustedError"),
        (RuntimeError(CAPTURED["oom"]["value"]["message"]), "message_pattern:cuda out of memory"),
        (RuntimeError("HIP out of memory."), "message_pattern:hip out of memory"),
        (RuntimeError("Failed to allocate 1 GiB"), "message_pattern:failed to allocate"),
        (
            RuntimeError(CAPTURED["oom_host"]["value"]["message"]),
            "message_pattern:can't allocate memory",
        ),
        (RuntimeError("CUBLAS_STATUS_ALLOC_FAILED"), "message_pattern:_status_alloc_failed"),
        (RuntimeError("cudaErrorMemoryAllocation"), "gpu_oom"),
        (MemoryError(), "MemoryError"),
        (OSError(errno.ENOMEM, "mmap"), "ENOMEM"),
        (caused_by(caused_by(MemoryError())), "MemoryError"),
        (ValueError("the shapes differ"), None),
        (ImportError("cannot allocate memory in static TLS block"), None),
    ],
)
def test_what_counts_as_out_of_memory(error, reason):
    path = recording().handle_exception(error)
    assert (path and read(path, "manifest.json")["reason"]) == reason


def test_a_bundle_has_the_last_events_the_traceback_and_the_callers_metadata():
    tracker = recording(oom_buffer_size=4, job_id="j", sampling_interval=60)
    progress, heard = {"step": 1}, []
    tracker.add_alert_callback(heard.append)

    def step():
        progress["step"] = 2
        turn(tracker, 20)
        tracker.clear_events()
        bytearray(1 << 60)

    with pytest.raises(MemoryError), tracker, tracker.capture_oom("training", progress):
        step()
    (bundle,) = bundles()
    assert os.path.samefile(bundle, tracker.last_oom_dump_path)
    manifest, metadata = read(bundle, "manifest.json"), read(bundle, "metadata.json")
    assert sorted(manifest["files"]) == sorted(os.listdir(bundle))
    events = [TrackingEvent(**event) for event in read(bundle, "events.json")]
    kinds = [event.event_type for event in events]
    assert (len(kinds), kinds[-1], manifest["event_count"]) == (4, "error", 4)
    assert "allocation" in kinds
    assert [record["event_type"] for record in read(bundle, "telemetry.json")] == kinds
    assert (metadata["exception_type"], metadata["context"]) == ("MemoryError", "training")
    assert "bytearray(1 << 60)" in metadata["traceback"]
    custom = metadata["custom_metadata"]
    assert (custom["step"], custom["job_id"], custom["sample_used_bytes"]) == (2, "j", 20 << 30)
    assert read(bundle, "environment.json")["pid"] == os.getpid()
    assert heard[-1].metadata["oom_reason"] == "MemoryError"


@pytest.mark.parametrize(
    ("error", "status", "count"),
    [
        (MemoryError(), "interrupted", 1),
        (KeyError(), "interrupted", 0),
        (SystemExit(0), "completed", 0),
    ],
)
def test_a_with_block_that_fails_is_not_completed(error, status, count):
    with pytest.raises(type(error)), recording() as tracker:
        raise error
    assert (tracker.get_session_summary().status, len(bundles())) == (status, count)


def test_an_uncaught_oom_is_dumped_without_any_with():
    play("MemoryTracker(enable_oom_flight_recorder=True).start_tracking(); bytearray(1 << 60)", 1)
    assert [read(bundle, "manifest.json")["reason"] for bundle in bundles()] == ["MemoryError"]


def test_there_is_room_for_a_bundle_when_the_address_space_is_full():
    job = """
        import resource
        with MemoryTracker(enable_oom_flight_recorder=True) as tracker, tracker.phase("fill"):
            size = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
            resource.setrlimit(resource.RLIMIT_AS, (size + (30 << 20),) * 2)
            held = []
            while True:
                held.append(bytearray(20_000))
    """
    play(job, 1)
    (bundle,) = bundles()
    assert read(bundle, "metadata.json")["exception_type"] == "MemoryError"


def test_nothing_is_written_without_the_flight_recorder():
    with pytest.raises(MemoryError), MemoryTracker() as tracker, tracker.capture_oom():
        raise MemoryError
    assert (tracker.handle_exception(MemoryError()), os.listdir()) == (None, [])


def test_a_job_that_retries_gets_its_memory_back_at_once():
    tensors = []

    def step():
        tensor = Dial()
        tensors.append(weakref.ref(tensor))
        raise MemoryError

    gc.disable()
    try:
        with recording() as tracker:
            try:
                with tracker.capture_oom(), tracker.phase("step"):
                    step()
            except MemoryError:
                assert tensors[0]() is not None
            assert tensors[0]() is None
    finally:
        gc.enable()


def test_retention_spares_the_newest_and_those_of_other_ranks():
    theirs = recording(rank=1, world_size=2).handle_exception(MemoryError())
    unfinished = Path("oom_dumps/oom_dump_being_written")
    unfinished.mkdir()
    with recording(oom_max_dumps=2) as tracker:
        ours = [tracker.handle_exception(MemoryError()) for _ in range(4)]
    spared = {theirs, str(unfinished.resolve())}
    assert {str(path.resolve()) for path in bundles()} == {*spared, *ours[2:]}
    large = recording(oom_max_total_mb=1).handle_exception(MemoryError(), None, {"x": "x" * 2**21})
    assert {str(path.resolve()) for path in bundles()} == {*spared, large}
    with recording(oom_max_dumps=0, oom_max_total_mb=0) as tracker:
        for _ in range(6):
            tracker.handle_exception(MemoryError())
    assert len(bundles()) == 9


def test_false_alarms_take_the_place_of_no_bundle():
    with recording(oom_max_dumps=2) as tracker:
        first = tracker.handle_exception(MemoryError())
        tracker._write_provisional()
        second = tracker.handle_exception(MemoryError())
        tracker._write_provisional()
    assert {str(path.resolve()) for path in bundles()} == {first, second}


def test_a_folder_that_cannot_be_written_costs_only_the_bundle(caplog):
    Path("oom_dumps").write_text("")
    with pytest.raises(MemoryError), recording() as tracker, tracker.capture_oom():
        raise MemoryError
    assert tracker.last_oom_dump_path is None
    assert "cannot write an OOM bundle" in caplog.text
