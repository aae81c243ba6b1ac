"""Whom a stall is laid at, among many ranks and in recordings made to order."""

import pytest

from crafted_stacks import as_json, output
from crafted_stalls import ALL_REDUCE, BARRIER, OTHER_QUEUE, QUEUE, RECEIVE, write_hung_ranks
from hanging import finding_in

SCREEN_LINES = 50


def test_1024_hung_ranks_take_one_screen():
    write_hung_ranks([QUEUE if rank == 2 else ALL_REDUCE for rank in range(1024)])
    blame = (
        "rank 2 is at train.py:41 in Queue.get; the other 1023 wait in all_reduce at train.py:57."
    )
    for command in "report", "stacks":
        text = output(command, "runs")
        assert blame in text
        assert len(text.splitlines()) <= SCREEN_LINES
    odd, usual = (group for group in as_json("stacks", "runs")["stacks"] if not group["idle"])
    assert (odd["ranks"], odd["differs"], len(usual["ranks"])) == ([2], True, 1023)


@pytest.mark.parametrize(
    ("places", "ranks", "words"),
    [
        ([QUEUE, QUEUE, QUEUE, ALL_REDUCE], [0, 1, 2], "ranks 0-2 are at train.py:41 in Queue.get"),
        ([BARRIER, ALL_REDUCE, ALL_REDUCE], [0], "rank 0 waits in barrier at train.py:70"),
        ([BARRIER, BARRIER, ALL_REDUCE], [2], "rank 2 waits in all_reduce at train.py:57"),
        ([ALL_REDUCE, BARRIER], [1], "rank 1 waits in barrier"),
        ([RECEIVE, BARRIER], [0], "rank 0 waits in recv"),
        (
            [QUEUE, BARRIER, ALL_REDUCE, ALL_REDUCE],
            [0],
            "in Queue.get; 2 others wait in all_reduce",
        ),
        ([QUEUE, OTHER_QUEUE, ALL_REDUCE], [0, 1], "in Queue.get, and 1 more is elsewhere; rank 2"),
        ([ALL_REDUCE] * 3, [], "ranks 0-2 wait in all_reduce at train.py:57."),
    ],
)
def test_the_odd_ones_are_blamed(places, ranks, words):
    write_hung_ranks(places)
    finding = finding_in(as_json("report", "runs"))
    assert finding["ranks"] == ranks
    assert words in finding["message"]


def test_a_job_that_hangs_until_its_time_limit_is_not_given_more():
    write_hung_ranks([QUEUE, ALL_REDUCE], time_limit=True)
    found = as_json("report", "runs")
    assert (found["outcome"]["kind"], found["outcome"]["rank"]) == ("time_limit", 0)
    assert (found["advice"]["seconds"], found["advice"]["cpus"]) == (3600, 8)


def test_ranks_that_are_all_alike_leave_the_outcome_without_one():
    write_hung_ranks([QUEUE, QUEUE])
    assert as_json("report", "runs")["outcome"]["rank"] is None


def test_an_alert_always_has_its_finding():
    write_hung_ranks([QUEUE, ALL_REDUCE], has_stacks=False)
    assert finding_in(as_json("report", "runs"))["message"] == "No progress."
