"""Texts that a job adds to its recording."""

import tempfile
from pathlib import Path

import pytest

import spec
from harness import report
from jobgauge._recorder import Recorder

EVENT = 19


def recording_to(path):
    recorder = Recorder([f"--output={path}"])
    recorder.start()
    return recorder


def events_in(path):
    records = spec.records(Path(path).read_bytes())
    return [payload.fields() for kind, payload, _ in records if kind == EVENT]


def test_an_event_arrives_intact_and_only_where_it_was_sent():
    ours, other = recording_to("ours.jg"), recording_to("other.jg")
    text = '\x1b"é\n' * 3200
    assert ours.add_event("greeting", text)
    with pytest.raises(ValueError, match="16000 bytes at most, not 16001"):
        ours.add_event("greeting", text + "!")
    other.stop()
    ours.stop()
    assert not ours.add_event("late", "")
    (event,) = events_in("ours.jg")
    assert (event["name"], event["text"].decode()) == (b"greeting", text)
    assert events_in("other.jg") == []


def test_a_flood_of_events_leaves_the_recording_bounded_and_says_so():
    # In memory, since a recorder that is stopped does not wait long for a busy disk.
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        recorder = recording_to(f"{folder}/flood.jg")
        for _ in range(400):
            recorder.add_event("flood", "x" * 16000)
            recorder.sample_now()
        recorder.stop()
        assert len(events_in(recorder.path)) == 130
        assert "more events than a recording holds" in str(report(recorder.path))
