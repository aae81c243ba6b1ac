"""jobgauge.usage beside the real gpu-tracker, with pandas."""

import dataclasses
import importlib
import inspect
import json
import pickle
import subprocess
import sys
import threading
import time
from pathlib import Path

import gpu_tracker
import pandas
import pytest

from harness import wait_until
from jobgauge import usage

KINDS = pytest.mark.parametrize("kind", ["csv", "sqlite"])


def rounded(tree):
    return json.loads(json.dumps(tree), parse_float=lambda text: pytest.approx(float(text)))


def await_writes(path, count):
    def written_at():
        return Path(path).exists() and Path(path).stat().st_mtime_ns

    for _ in range(count):
        before = written_at()
        wait_until(lambda before=before: written_at() != before, seconds=60)


def run(package, kind):
    """Tracks recursive and concurrent calls. Returns the names of the two files."""
    files = f"tracking.{kind}", f"calls.{kind}"

    @package.sub_track("descend", sub_tracking_file=files[1])
    def descend(depth):
        time.sleep(0.05)
        for _ in range(2 if depth else 0):
            descend(depth - 1)

    with package.Tracker(sleep_time=0.1, tracking_file=files[0], disable_logs=True):
        # First, since gpu-tracker fails if two threads make its file at once.
        with package.SubTracker("rest", sub_tracking_file=files[1]):
            await_writes(files[0], 4)
        threads = [threading.Thread(target=descend, args=(2,)) for _ in range(2)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    return files


@pytest.mark.parametrize("module", ["", ".tracker", ".sub_tracker"])
def test_every_name_takes_the_same_arguments(module):
    def arguments(function):
        return [(p.name, p.default) for p in inspect.signature(function).parameters.values()]

    def public(space):
        return {name: thing for name, thing in vars(space).items() if not name.startswith("_")}

    theirs, ours = (importlib.import_module(p + module) for p in ("gpu_tracker", "jobgauge.usage"))
    things = {name: thing for name, thing in public(theirs).items() if callable(thing)}
    assert things
    for name, thing in things.items():
        if dataclasses.is_dataclass(thing):
            assert list(getattr(ours, name).__dataclass_fields__) == list(
                thing.__dataclass_fields__
            )
        else:
            assert arguments(getattr(ours, name)) == arguments(thing)
        for method, function in public(thing).items():
            if inspect.isfunction(function):
                assert arguments(getattr(getattr(ours, name), method)) == arguments(function)


@KINDS
def test_its_analyser_finds_in_our_files_what_ours_does(kind):
    files = run(usage, kind)
    theirs, ours = (package.SubTrackingAnalyzer(*files) for package in (gpu_tracker, usage))
    found = theirs.sub_tracking_results()
    assert ours.sub_tracking_results().to_json() == rounded(found.to_json())
    assert [block.num_calls for block in found.code_block_results] == [14, 1]
    assert found.code_block_results[0].compute_time["min"] >= 0.05

    pairs = ours.load_timestamp_pairs("descend")
    assert rounded(pairs) == [list(pair) for pair in theirs.load_timestamp_pairs("descend")]
    pandas.testing.assert_frame_equal(
        *(analyzer.load_timepoints(pairs).reset_index(drop=True) for analyzer in (ours, theirs))
    )
    pandas.testing.assert_frame_equal(ours.overall_timepoint_results(), found.overall)
    pandas.testing.assert_series_equal(
        ours.read_static_data(), found.static_data, check_names=False
    )


def test_pandas_reads_the_times_of_calls_exactly():
    for _ in range(200):
        with usage.SubTracker("brief", sub_tracking_file="calls.csv"):
            pass
    theirs, ours = (
        package.SubTrackingAnalyzer(None, "calls.csv").load_timestamp_pairs("brief")
        for package in (gpu_tracker, usage)
    )
    assert (len(ours), ours) == (200, theirs)


def test_our_analyser_reads_its_files_even_with_calls_that_overlap():
    found = usage.SubTrackingAnalyzer(*run(gpu_tracker, "csv")).sub_tracking_results()
    assert [block.num_calls for block in found.code_block_results] == [14, 1]
    assert found.overall.loc["main_ram", "max"] > 0


@KINDS
def test_each_compares_the_pickles_of_both(kind):
    files = run(usage, kind)
    results = gpu_tracker.SubTrackingAnalyzer(*files).sub_tracking_results()
    runs = {f"protocol {n}": f"{n}.pkl" for n in (2, 4, 5)}
    for name, path in runs.items():
        Path(path).write_bytes(pickle.dumps(results, int(name[-1])))
    for loaded in usage.TrackingComparison(runs).results_map.values():
        assert loaded.to_json() == results.to_json()
        assert str(loaded) == str(results)

    other = usage.SubTrackingAnalyzer(*files).sub_tracking_results()
    other.overall += 1
    for block in other.code_block_results:
        block.compute_time += 1
        block.resource_usage += 1
    Path("ours.pkl").write_bytes(pickle.dumps(other))
    runs = {"ours": "ours.pkl", "theirs": "4.pkl"}
    theirs, ours = (package.TrackingComparison(runs).compare() for package in (gpu_tracker, usage))
    assert (ours.to_json(), str(ours)) == (theirs.to_json(), str(theirs))

    without_pandas = "import sys; sys.modules['pandas'] = sys.modules['numpy'] = None"
    script = f"""{without_pandas}
from jobgauge.usage import TrackingComparison
print(TrackingComparison({runs}).compare(), end="")
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == str(theirs)


def test_both_see_the_same_allocation_and_print_the_same_labels():
    source = """import os, time
held = b"x" * 300_000_000
def rows():
    return len(open("t.csv").readlines()) if os.path.exists("t.csv") else 0
wanted = max(rows(), 3) + 3
while rows() < wanted: time.sleep(0.05)
"""
    Path("hold.py").write_text(source)
    lines = {}
    for package in ("gpu_tracker", "jobgauge.usage"):
        options = ["-e", f"{sys.executable} hold.py", "--st=0.1", "--ru=megabytes", "-o", "out"]
        subprocess.run([sys.executable, "-m", package, *options, "--tf=t.csv"], check=True)
        Path("t.csv").unlink()
        lines[package] = [line.split(":") for line in Path("out").read_text().splitlines()]
        peak = next(value for label, value in lines[package] if label.strip() == "Total RSS")
        assert 300 < float(peak) < 330
    theirs, ours = ([label for label, _ in found] for found in lines.values())
    assert ours == theirs
