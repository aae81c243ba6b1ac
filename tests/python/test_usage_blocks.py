"""SubTracker and sub_track: what they write, however they are entered."""

import asyncio
import contextlib
import csv
import json
import multiprocessing
import os
import sys
import threading
from pathlib import Path

import pytest

from harness import jobgauge
from jobgauge.usage import SubTracker, SubTrackingAnalyzer, sub_track

KINDS = pytest.mark.parametrize("path", ["calls.csv", "calls.sqlite"])
NAMES = [
    *("=1+1", "@SUM(A1)", "-x", "007", "1e5", "3/4", "12", " padded ", "", "'", "''", "'=1'"),
    *("x'; DROP TABLE data; --", 'a,"b";c', "two\nlines", "naïve 名", "NA", "code_block_name"),
]


def calls(path, name="x"):
    return sorted(SubTrackingAnalyzer(None, path).load_timestamp_pairs(name))


def rows(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


def test_default_names_and_file():
    @sub_track()
    def double(n):
        return 2 * n

    with SubTracker() as block:
        line = sys._getframe().f_lineno - 1
    with SubTracker(code_block_attribute="step"):
        assert double(4) == 8
    here = os.path.relpath(__file__)
    assert (block.sub_tracking_file, block.process_id) == (f"{os.getpid()}.csv", os.getpid())
    assert [(row["code_block_name"], row["position"]) for row in rows(block.sub_tracking_file)] == [
        (f"{here}:{line}", "0"),
        (f"{here}:{line}", "1"),
        (f"{here}:step", "0"),
        (f"{__file__}:double", "0"),
        (f"{__file__}:double", "1"),
        (f"{here}:step", "1"),
    ]


@KINDS
def test_any_name_comes_back(path):
    for name in NAMES:
        with SubTracker(name, sub_tracking_file=path):
            pass
    analyzer = SubTrackingAnalyzer(None, path)
    assert analyzer.load_code_block_names() == sorted(NAMES)
    assert [len(analyzer.load_timestamp_pairs(name)) for name in NAMES] == [1] * len(NAMES)


def test_a_spreadsheet_sees_no_formula_or_number_to_rewrite():
    for name in ("=1+1", "007", "12", "fit"):
        with SubTracker(name, sub_tracking_file="calls.csv"):
            pass
    cells = [row["code_block_name"] for row in rows("calls.csv")[::2]]
    assert cells == ["'=1+1'", "'007'", "12", "fit"]


@KINDS
def test_recursion_and_exceptions(path):
    @sub_track("x", sub_tracking_file=path)
    def descend(depth):
        return descend(depth - 1) if depth else 1 / 0

    with pytest.raises(ZeroDivisionError):
        descend(3)
    stops = [stop for _, stop in calls(path)]
    assert len(stops) == 4
    assert stops == sorted(stops, reverse=True)


@KINDS
def test_threads_whose_calls_cross(path):
    block = SubTracker("x", sub_tracking_file=path)
    entered, may_leave = threading.Event(), threading.Event()

    def second():
        with contextlib.ExitStack() as stack:
            stack.enter_context(block)
            entered.set()
            may_leave.wait()

    thread = threading.Thread(target=second)
    with contextlib.ExitStack() as stack:
        stack.enter_context(block)
        thread.start()
        entered.wait()
    may_leave.set()
    thread.join()
    first, other = calls(path)
    assert first[0] < other[0] < first[1] < other[1]


def test_tasks_whose_calls_cross():
    @sub_track("x", sub_tracking_file="calls.csv")
    async def step():
        await asyncio.sleep(0)

    async def both():
        await asyncio.gather(step(), step())

    asyncio.run(both())
    first, other = calls("calls.csv")
    assert first[0] < other[0] < first[1] < other[1]


def in_workers(function):
    workers = [multiprocessing.get_context("fork").Process(target=function) for _ in range(3)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
        assert worker.exitcode == 0
    return [worker.pid for worker in workers]


@KINDS
def test_forked_workers_share_a_file_and_replace_an_old_one_once(path):
    Path(path).write_text("of an earlier run")
    step = sub_track("x", sub_tracking_file=path, overwrite=True)(int)
    in_workers(lambda: [step() for _ in range(30)])
    step()
    assert len(calls(path)) == 91


def test_forked_workers_have_files_of_their_own_by_default():
    for pid in in_workers(sub_track("x")(int)):
        assert [row["process_id"] for row in rows(f"{pid}.csv")] == [str(pid)] * 2


def test_a_fork_inside_a_block_does_not_end_it_twice():
    with SubTracker("x", sub_tracking_file="calls.csv"):
        child = os.fork()
    if child == 0:
        os._exit(0)
    os.waitpid(child, 0)
    assert [row["position"] for row in rows("calls.csv")] == ["0", "1"]


def test_wrong_arguments():
    Path("old.csv").write_text("kept")
    with pytest.raises(FileExistsError, match="overwrite"), SubTracker("x", None, "old.csv"):
        pass
    assert Path("old.csv").read_text() == "kept"
    with pytest.raises(FileNotFoundError, match="no folder"), SubTracker("x", None, "no/a.csv"):
        pass
    with pytest.raises(ValueError, match=r"\.csv or \.sqlite"):
        sub_track(sub_tracking_file="calls.txt")
    with pytest.raises(TypeError, match=r"@sub_track\(\)"):
        sub_track(print)


@KINDS
def test_a_file_that_is_removed_is_begun_again(path):
    block = SubTracker("x", sub_tracking_file=path)
    with block:
        os.remove(path)
        with block:
            pass
    assert len(calls(path)) == 1


def test_a_full_disk_leaves_whole_rows_and_a_running_job():
    script = """
import resource
from jobgauge.usage import SubTracker
resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))
for _ in range(50):
    with SubTracker("x", sub_tracking_file="calls.csv"):
        pass
"""
    done = jobgauge("-c", script, program=sys.executable)
    assert (done.returncode, done.stderr.count("cannot write")) == (0, 1)
    assert Path("calls.csv").read_text().endswith("\n")
    assert 0 < len(calls("calls.csv")) < 50


def test_blocks_are_phases_of_a_recording():
    script = "from jobgauge.usage import sub_track\nfor _ in 'abc': sub_track('fit')(int)()"
    jobgauge("run", "--", sys.executable, "-c", script)
    found = json.loads(jobgauge("report", "--json").stdout)
    assert [(phase["name"], phase["count"]) for phase in found["phases"]] == [("fit", 3)]
