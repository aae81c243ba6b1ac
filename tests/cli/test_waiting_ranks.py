"""Verdicts on real PyTorch jobs that time out, lag, or wait for their data."""

import os
import re
import subprocess

import pytest

from crafted_stacks import output
from hanging import RANKS, finding_in, mark_at, stall_alerts, under_torchrun
from harness import ROOT, RUN, report

PYTHON = str(ROOT / "build/peers/bin/python")


def launch(name, ranks, wrapped, **variables):
    def run():
        how = {"around" if wrapped == "launcher" else "each": RUN}
        with under_torchrun(name, ranks, python=PYTHON, **how) as command:
            subprocess.run(command, env=os.environ | variables, capture_output=True, check=False)

    return run


def alone(name):
    return lambda: subprocess.run([*RUN, PYTHON, RANKS, name], capture_output=True, check=True)


def names(found):
    return [finding["name"] for finding in found["findings"]]


def check_timeout(rank, words):
    found = report()
    outcome, finding = found["outcome"], finding_in(found)
    assert not stall_alerts(found)
    assert (outcome["rank"], mark_at(outcome["where"])) == (rank, "stuck")
    assert (finding["ranks"], mark_at(finding["place"])) == ([rank], "stuck")
    assert re.search(words, finding["message"])
    assert not {"cores-unused", "straggler"} & set(names(found))
    assert found["advice"]["cpus"] >= found["allocation"]["cpus"]
    assert f"held up by rank {rank}" in output("report")
    assert re.search(rf"\n  Rank {rank}\b.*\n.*\n(      .*\n)*    > \S*ranks.py", output("stacks"))


def test_a_timeout_under_one_recorder(recorded):
    recorded(launch("stuck_in_queue", 3, "launcher", TIMEOUT="8"))
    check_timeout(2, r"rank 2 is at ranks.py:\d+ in Queue.get; the other 2 wait in all_reduce at")


def test_a_timeout_with_a_recorder_for_each_rank(recorded):
    recorded(launch("skipped_all_reduce", 3, "ranks", TIMEOUT="8"))
    check_timeout(2, "rank 2 waits in barrier at .*; the other 2 wait in all_reduce at")


def test_a_timeout_in_backward(recorded):
    recorded(launch("stuck_before_backward", 2, "ranks", TIMEOUT="8"))
    check_timeout(1, "rank 1 is at .*, asleep; rank 0 waits in backward at")


def test_a_rank_that_paused_is_not_blamed_for_anothers_crash(recorded):
    recorded(launch("crash_after_a_pause", 2, "ranks", SECONDS_OF_WORK="5"))
    found = report()
    assert (found["outcome"]["rank"], finding_in(found)) == (0, None)


def check_straggler():
    finding = finding_in(report(), "straggler")
    assert (finding["ranks"], mark_at(finding["place"])) == ([2], "lags")
    seconds = re.match(r"Rank 2 on \S+ held up the others for ([\d.]+) s", finding["message"])[1]
    assert float(seconds) == pytest.approx(60 * 0.06, rel=0.25)


def test_a_straggler_under_one_recorder(recorded):
    recorded(launch("lagging", 3, "launcher"))
    check_straggler()


def test_a_straggler_with_a_recorder_for_each_rank(recorded):
    recorded(launch("lagging", 3, "ranks"))
    check_straggler()
    assert [straggler["rank"] for straggler in report()["stragglers"]] == [2]


def test_even_ranks_have_no_straggler(recorded):
    recorded(launch("even", 2, "launcher"))
    assert not finding_in(report(), "straggler")


def check_data_wait(words, suggestion):
    found = report()
    finding = finding_in(found, "data-wait")
    assert mark_at(finding["place"]) == "loads"
    share = re.match(
        rf"The loop at ranks.py:\d+ spent (\d+)% .* loader, {words}", finding["message"]
    )
    assert int(share[1]) == pytest.approx(84, abs=8)
    assert suggestion in finding["suggestion"]
    assert "cores-unused" not in names(found)


def test_a_loop_that_waits_for_its_workers(recorded):
    recorded(alone("slow_loader"))
    check_data_wait("whose workers were at", "need no more cores")


def test_a_loop_that_loads_for_itself(recorded):
    recorded(alone("slow_loader_without_workers"))
    check_data_wait("which was at", "num_workers")


def test_a_loop_that_waits_for_its_own_queue(recorded):
    recorded(alone("slow_queue"))
    check_data_wait("whose workers were at", "need no more cores")


def test_a_loader_that_keeps_up(recorded):
    recorded(alone("quick_loader"))
    assert not finding_in(report(), "data-wait")
