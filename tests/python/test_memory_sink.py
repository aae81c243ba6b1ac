"""The rolling sink."""

import contextlib
import json
import os
import re
import shutil
import subprocess
import threading
from pathlib import Path

import pytest

from harness import started, wait_until
from jobgauge.memory import MemoryTracker, TelemetrySinkConfig
from memory_help import Dial, play, read, records, records_so_far, script, statuses, turn

FOREVER = """
    config = TelemetrySinkConfig("sink", flush_every_events=1)
    MemoryTracker(telemetry_sink_config=config, rank={rank}, world_size=9).start_tracking()
    if os.fork() == 0:  # a worker that outlives it
        print("forked", flush=True)
        os.read(0, 1)
        os._exit(0)
    os.read(0, 1)
"""


def sinking(rank=0, **settings):
    config = TelemetrySinkConfig("sink", **settings)
    options = {"sampling_interval": 600, "rank": rank, "world_size": 9}
    return MemoryTracker(collector=Dial(), telemetry_sink_config=config, **options)


def steps(tracker, count):
    for _ in range(count):
        with tracker.phase("step"):
            pass


def session(count=0, **settings):
    with sinking(**settings) as tracker:
        steps(tracker, count)
    return tracker


def segments():
    return read("sink/manifest.json")["segments"]


def test_it_holds_what_an_export_does_in_segments_of_the_size_asked_for():
    tracker = session(12, rollover_max_events=10)
    tracker.export_events("all.json", "json")
    assert records() == read("all.json")
    assert [(x["event_count"], x["closed"]) for x in segments()] == [
        (10, True),
        (10, True),
        (6, True),
    ]
    assert all(Path("sink", x["filename"]).stat().st_size == x["size_bytes"] for x in segments())
    assert read("sink/manifest.json")["sessions"] == [vars(tracker.get_session_summary())]
    stats = tracker.get_statistics()
    assert (stats["rollover_count"], stats["final_retained_files"]) == (2, 3)
    assert stats["final_retained_bytes"] == sum(x["size_bytes"] for x in segments())


@pytest.mark.parametrize("setting", [{"flush_every_events": 1}, {"flush_every_seconds": 0.05}])
def test_it_flushes_by_count_or_by_time_on_a_thread_of_its_own(monkeypatch, setting):
    threads = set()
    monkeypatch.setattr(
        os, "fsync", lambda descriptor: threads.add(threading.current_thread().name)
    )
    with sinking(**{"flush_every_seconds": 600, **setting}):
        assert wait_until(records_so_far)[0]["event_type"] == "start"
    assert threads == {"jobgauge sink"}


def test_retention_counts_for_each_rank_and_numbers_go_on():
    session(rank=1)
    session()
    tracker = session(20, rollover_max_events=10, retention_max_files=2)
    assert [x["filename"][8:14] for x in segments()] == ["000001", "000006", "000007"]
    assert [x["rank"] for x in read("sink/manifest.json")["sessions"]] == [1, 0]
    assert tracker.get_statistics()["pruned_segment_count"] == 4
    session(40, rollover_max_bytes=10_000, retention_max_total_bytes=30_000)
    assert 10_000 < sum(x["size_bytes"] for x in segments()[1:]) <= 30_000


def test_ranks_share_a_folder_and_only_the_dead_are_interrupted():
    with contextlib.ExitStack() as stack:
        first, second = (
            stack.enter_context(started(script(FOREVER.format(rank=rank)), stdin=subprocess.PIPE))
            for rank in (1, 2)
        )
        assert first.stdout.readline() == "forked\n"
        wait_until(lambda: {record["rank"] for record in records_so_far()} == {1, 2})
        session()
        assert statuses() == ["running", "running", "completed"]
        first.kill()
        first.wait()
        ranks = {x["rank"]: x["session_id"] for x in read("sink/manifest.json")["sessions"]}
        (torn,) = (x["filename"] for x in segments() if x["session_id"] == ranks[1])
        with open(f"sink/{torn}", "a") as file:
            file.write('{"schema_ver')
        second.communicate("")
        first.stdin.close()
    found = {x["rank"]: x["status"] for x in read("sink/manifest.json")["sessions"]}
    assert found == {0: "completed", 1: "interrupted", 2: "completed"}
    assert sum(x["event_count"] for x in segments()) == len(records())
    assert sum(x["event_count"] for x in read("sink/rollups.json")["sessions"]) == len(records())


def test_a_worker_forked_while_a_segment_is_opened_does_not_keep_a_dead_session_running():
    text = """
        import threading
        opened, forked, really_open = threading.Event(), threading.Event(), os.open

        def slowly_open(path, *arguments):
            descriptor = really_open(path, *arguments)
            if "segment-" in str(path):
                opened.set()
                forked.wait()
            return descriptor

        os.open = slowly_open
        os.symlink(".", "link")
        config = TelemetrySinkConfig("link/sink", flush_every_events=1)
        MemoryTracker(telemetry_sink_config=config).start_tracking()
        opened.wait()
        if os.fork() == 0:
            print("forked", flush=True)
        forked.set()
        os.read(0, 1)
        os._exit(0)
    """
    with started(script(text), stdin=subprocess.PIPE) as job:
        assert job.stdout.readline() == "forked\n"
        wait_until(records_so_far)
        job.kill()
        job.wait()
        session()
        assert statuses() == ["interrupted", "completed"]


def test_ranks_that_roll_over_at_the_same_time_lose_nothing():
    options = {"rollover_max_events": 7, "retention_max_files": 99, "flush_every_events": 1}
    threads = [
        threading.Thread(target=session, args=[20], kwargs=options | {"rank": x}) for x in range(4)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert statuses() == ["completed"] * 4
    assert sum(x["event_count"] for x in segments()) == len(records()) == 4 * 42


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[:90], b"line "),
        (lambda text: b"", b"Expecting value"),
        (lambda text: b"\x80" + text, b"utf-8"),
        (lambda text: b"[]", b"not a JSON object"),
        (lambda text: text.replace(b'"completed"', b"7"), b"status cannot be 7"),
        (lambda text: text.replace(b'"filename"', b'"name"'), b"an entry lacks keys"),
    ],
)
def test_a_damaged_manifest_is_kept_named_and_rebuilt(caplog, damage, cause):
    session(3, rollover_max_events=5)
    before, path = read("sink/manifest.json"), Path("sink/manifest.json")
    path.write_bytes(damaged := damage(path.read_bytes()))
    session()
    assert (statuses(), segments()[:2]) == (["completed"] * 2, before["segments"])
    assert [kept.read_bytes() for kept in Path("sink").glob("*.damaged-*")] == [damaged]
    assert "manifest.json is damaged" in caplog.text
    assert cause.decode() in caplog.text


def test_a_manifest_from_an_editor_is_read_and_names_no_file_outside(caplog):
    session()
    Path("precious").write_text("")
    manifest = read("sink/manifest.json")
    manifest["segments"].insert(0, {"filename": "../precious", "closed": True})
    text = json.dumps(manifest, indent=2).replace("\n", "\r\n")
    Path("sink/manifest.json").write_text(text, encoding="utf-8-sig")
    session(retention_max_files=1)
    assert (Path("precious").exists(), len(segments()), caplog.text) == (True, 1, "")


def test_a_sink_that_cannot_be_written_is_said_once_and_tracking_goes_on(caplog):
    Path("sink").write_text("")
    with sinking() as tracker:
        wait_until(lambda: tracker.get_session_summary().status == "incomplete")
        steps(tracker, 60)
    assert len(tracker.get_events("phase_exit")) == 60
    assert tracker.get_session_summary().status == "incomplete"
    assert caplog.text.count("cannot write to") == 1


def test_a_full_disk_leaves_whole_lines_and_an_incomplete_session():
    done = play("""
        import resource
        config = TelemetrySinkConfig("sink", flush_every_events=1)
        with MemoryTracker(telemetry_sink_config=config) as tracker:
            resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
            for _ in range(30):
                tracker.enter_phase("step").close()
                time.sleep(0.002)
    """)
    assert "File too large" in done.stderr
    assert statuses() == ["incomplete"]
    assert len(records()) == segments()[0]["event_count"] < 30


@pytest.mark.parametrize(("count", "status"), [(2, "completed"), (50, "incomplete")])
def test_with_a_buffer_it_retries_and_counts_what_did_not_fit(count, status):
    Path("sink").write_text("")
    backoff = {"failure_backoff_seconds": 0.02, "failure_backoff_max_seconds": 0.05}
    with sinking(max_buffer_bytes=20_000, flush_every_events=1, **backoff) as tracker:
        steps(tracker, count)
        failures = tracker.get_statistics()["flush_failures"]
        wait_until(lambda: tracker.get_statistics()["flush_failures"] > failures + 1)
        os.remove("sink")
        wait_until(records_so_far)
    dropped = tracker.get_statistics()["dropped_records"]
    assert (statuses(), len(records()) + dropped) == ([status], 2 * count + 2)


def test_a_folder_that_is_deleted_comes_back():
    with sinking(flush_every_events=1) as tracker:
        wait_until(records_so_far)
        shutil.rmtree("sink")
        steps(tracker, 1)
    assert [record["event_type"] for record in records()] == ["phase_enter", "phase_exit", "stop"]


def test_rollups_have_the_peaks_and_alerts():
    with sinking() as tracker:
        turn(tracker, 97)
        turn(tracker, 20)
    (rollup,) = read("sink/rollups.json")["sessions"]
    assert rollup["counters"]["device_used_bytes"]["value"] == 97 << 30
    assert rollup["alerts"]["event_type_counts"] == {"warning": 1, "critical": 1}
    assert [window["event_count"] for window in rollup["windows"]] == [len(records())]
    shutil.rmtree("sink")
    session(write_rollups=False)
    assert not Path("sink/rollups.json").exists()


@pytest.mark.parametrize(
    ("edit", "line"),
    [(lambda text: text.replace(b"\n", b"\r"), 1), (lambda text: text + b"\nnotes\nmore\n", None)],
)
def test_an_edited_segment_is_kept_and_its_first_bad_line_is_named(edit, line, caplog):
    with sinking():
        pass
    segment = Path("sink/segment-000001.jsonl")
    line = line or segment.read_bytes().count(b"\n") + 2
    segment.write_bytes(edited := edit(segment.read_bytes()))
    Path("sink/manifest.json").unlink()
    with sinking():
        pass
    assert set(re.findall(r"segment-000001\.jsonl, line (\d+)", caplog.text)) == {str(line)}
    assert segment.read_bytes() == edited
