"""`jobgauge stacks`, on crafted recordings."""

import re
import time

import pytest

import spec
from collecting import record
from crafted_stacks import (
    IDLE,
    LIB,
    SECOND,
    TORCH,
    as_json,
    output,
    process,
    stack,
    write,
    write_rank,
)
from harness import ROOT, jobgauge
from spec import FORK, MAIN, RUNNING, WAITING, Threads

MODULE = "/job/train.py:90 <module>"
REDUCING = stack(MODULE, "/job/train.py:52 step", f"{TORCH}/distributed.py:7 all_reduce")
LOADING = stack(MODULE, "/job/io/data.py:40 load")
POOL = Threads(IDLE, WAITING, 30)


def odd_ranks():
    found = as_json("stacks", "runs")["stacks"]
    return [rank for each in found if each["differs"] for rank in each["ranks"]]


def test_one_rank_of_64_leaps_out():
    for rank in range(64):
        main = Threads(LOADING if rank == 17 else REDUCING, MAIN | (RUNNING if rank < 3 else 0))
        write_rank(rank, 64, [process(main, POOL, pid=100 + rank)], pid=100 + rank)
    lines = re.sub(r"seen (.* ago|just now)", "seen T", output("stacks", "runs")).splitlines()
    assert lines[1:] == [
        "  Rank 17 on node2 differs: it is at data.py:40 in load, "
        "and 63 others at train.py:52 in step.",
        "",
        "  Rank 17 on node2: python3 (pid 117)",
        "  Main thread, waiting; seen T",
        "    > io/data.py:40 in load",
        "      train.py:90 in <module>",
        "",
        "  Ranks 0-16, 18-63: 63 python3 processes (pids 100, 101, 102, 103 and 59 more)",
        "  63 main threads, 3 running, 60 waiting; seen T",
        "      torch/distributed.py:7 in all_reduce",
        "    > train.py:52 in step",
        "      train.py:90 in <module>",
        "",
        "  Not shown without --all: 1920 idle threads of libraries.",
    ]
    assert f"{LIB}/queue.py:171 in get" in output("stacks", "--all", "--job", "77", "runs")
    odd, usual, idle = as_json("stacks", "runs")["stacks"]
    assert (odd["file"], odd["line"], odd["ranks"]) == ("/job/io/data.py", 40, [17])
    assert [(each["pid"], each["host"]) for each in odd["processes"]] == [(117, "node2")]
    assert (usual["threads"], usual["running_threads"], usual["differs"]) == (63, 3, False)
    assert [frame["function"] for frame in usual["stack"]] == ["all_reduce", "step", "<module>"]
    assert (idle["idle"], idle["threads"], len(idle["ranks"])) == (True, 1920, 64)


def polling(rank):
    return process(stack(MODULE, f"/job/train.py:{60 + rank % 3} wait"))


def busy_worker(rank):
    return process(Threads(stack(MODULE, f"/job/d.py:{rank + 1} get"), MAIN | FORK), pid=101)


@pytest.mark.parametrize(
    ("usual", "odd"),
    [
        (lambda rank: [polling(rank)], [process(LOADING)]),
        (lambda rank: [process(REDUCING), busy_worker(rank)], [process(LOADING)]),
        (
            lambda rank: [process(REDUCING), busy_worker(rank)],
            [process(stack(f"{LIB}/threading.py:1590 _shutdown"))],
        ),
        (lambda _: [process(REDUCING)], [process(REDUCING, Threads(LOADING, WAITING))]),
        (lambda _: [process(REDUCING)], [process(REDUCING, has_ended=1)]),
        (
            lambda _: [process(REDUCING)],
            [process(stack("/job/train.py:95 <module>") + REDUCING[1:])],
        ),
    ],
    ids=["polling", "busy workers", "exiting", "another thread", "ended", "another caller"],
)
def test_ways_to_differ(usual, odd):
    for rank in range(12):
        write_rank(rank, 12, odd if rank == 5 else usual(rank))
    assert odd_ranks() == [5]
    assert output("stacks", "runs").splitlines()[1].startswith("  Rank 5 on node0 differs: ")


def test_no_rank_differs_if_they_are_evenly_split_or_agree():
    for stacks in ([LOADING, REDUCING] * 3, [LOADING] * 6):
        for rank, each in enumerate(stacks):
            write_rank(rank, 6, [process(each)])
        assert odd_ranks() == []


def test_a_launchers_worker_differs_but_the_launcher_does_not():
    launcher = process(stack("/job/launch.py:9 <module>"))
    workers = [process(LOADING if pid == 204 else REDUCING, pid=pid) for pid in range(200, 208)]
    write("a.jg", spec.CodeWriter().latest(0, [launcher, *workers]), running=True)
    assert [each["pid"] for each in as_json("stacks", "a.jg")["stacks"] if each["differs"]] == [204]
    assert "python3 (pid 204) differs" in output("stacks", "a.jg")


def test_waiting_workers_are_idle_only_beside_the_users_code():
    start = ["<string>:1 <module>", f"{LIB}/multiprocessing/spawn.py:122 spawn_main"]
    worker = process(stack(*start, f"{TORCH}/worker.py:9 loop"), pid=101)
    for main, is_idle in ((LOADING, True), (stack(f"{TORCH}/serve.py:3 main"), False)):
        write("a.jg", spec.CodeWriter().latest(0, [process(main), worker]), running=True)
        assert [each["idle"] for each in as_json("stacks", "a.jg")["stacks"]] == [False, is_idle]


@pytest.mark.parametrize("seen", [60, 59.99999])
def test_a_stack_from_the_last_moment_has_no_age(seen):
    write("a.jg", spec.CodeWriter().latest(0, [process(REDUCING, seen=seen)]), seconds=60)
    assert "; seen at the end\n" in output("stacks", "a.jg")


def test_only_the_processes_that_were_there_last_are_shown():
    old = [process(LOADING, pid=pid, seen=pid / 10, has_ended=1) for pid in range(200, 400)]
    last = [process(REDUCING, pid=pid, seen=59.5, has_ended=1) for pid in (100, 500)]
    write("a.jg", spec.CodeWriter().latest(0, old + last), seconds=60)
    found = as_json("stacks", "a.jg")
    assert [each["pid"] for (group,) in [found["stacks"]] for each in group["processes"]] == [
        100,
        500,
    ]
    assert (found["earlier_processes"], found["stacks"][0]["age_seconds"]) == (200, 0.5)
    assert "0.50 s before the end" in output("stacks", "a.jg")
    assert "200 python3 processes" in output("stacks", "--all", "a.jg")


def test_a_job_is_shown_by_its_last_step():
    for rank in range(2):
        earlier = int((time.time() - 100) * SECOND)
        write_rank(rank, 2, [process(LOADING)], step="0", running=False, unix_us=earlier)
        write_rank(rank, 2, [process(REDUCING)], step="1")
    found = as_json("stacks", "--job", "77", "runs")
    assert [each["function"] for each in found["stacks"]] == ["step"]


def test_a_silent_recorder_makes_its_stacks_old():
    code = spec.CodeWriter().latest(0, [process(LOADING)])
    write(
        "a.jg",
        code,
        running=True,
        unix_us=int((time.time() - 109) * SECOND),
        interval_us=600 * SECOND,
    )
    assert as_json("stacks", "a.jg")["stacks"][0]["age_seconds"] >= 100


def test_long_stacks_are_folded_around_the_users_frames():
    library = [f"{TORCH}/nn.py:{line} call" for line in range(1, 11)]
    start = [MODULE, f"{LIB}/multiprocessing/process.py:314 _bootstrap"]
    frames = [*start, *library, *["/job/train.py:5 walk"] * 50, "/job/train.py:6 walk", *library]
    write("a.jg", spec.CodeWriter().latest(0, [process(stack(*frames))]))
    assert [line.strip() for line in output("stacks", "a.jg").splitlines()[4:]] == [
        *(f"torch/nn.py:{line} in call" for line in (10, 9, 8)),
        "... 6 frames of libraries",
        "torch/nn.py:1 in call",
        "> train.py:6 in walk",
        "train.py:5 in walk",
        "... 49 frames at the same line",
        "... 10 frames of libraries",
        "... 2 frames that started this worker",
    ]
    assert len(output("stacks", "-a", "a.jg").splitlines()) == 4 + len(frames)


def test_ranks_without_stacks_or_recordings_are_named():
    for rank in range(4):
        write_rank(rank, 6, [] if rank == 2 else [process(REDUCING)])
    notes = as_json("stacks", "runs")["notes"]
    assert notes == ["Rank 2 has no Python stacks.", "Ranks 4-5 have no recording."]


def test_it_says_why_there_are_no_stacks():
    def why(path):
        found = as_json("stacks", path)
        assert found["stacks"] == []
        assert found["notes"][0] in output("stacks", path)
        folded = jobgauge("export", "--format", "folded", path)
        assert (folded.returncode, folded.stdout) == (0, "")
        assert found["notes"][0] in folded.stderr
        return found["notes"][0]

    jobgauge("run", "-o", "shell.jg", "true")
    assert "no Python was seen" in why("shell.jg")
    jobgauge("run", "-o", "absent.jg", "./no-such-program")
    assert "no Python was seen" in why("absent.jg")
    jobgauge("run", "--no-stacks", "-o", "off.jg", "python3", "-S", "-c", "pass")
    assert "was recorded with --no-stacks" in why("off.jg")
    assert "1.0 recorded none" in why(ROOT / "tests/compatibility/recordings/python")
    note = "The stacks of pid 7 were not read: it runs Python 3.8, and jobgauge reads 3.9 to 3.14."
    write("old.jg", record(spec.NOTE, time_us=0, topic="stacks", text=note))
    assert why("old.jg") == note
