"""Real PyTorch jobs that hang. What depends on the clock is in tests/soak/peers."""

import os
import sys

from hanging import RANKS, caught, finding_in, mark_at, under_torchrun, watched

SOON = watched(0.5)


def blame(found):
    finding = finding_in(found)
    return finding["ranks"], mark_at(finding["place"])


def test_a_skipped_all_reduce_under_one_recorder():
    words = r"rank 1 waits in barrier at ranks.py:\d+; rank 0 waits in all_reduce at ranks.py:\d+"
    with under_torchrun("skipped_all_reduce", 2, around=SOON) as command:
        assert blame(caught(command, words)) == ([1], "stuck")


def test_a_stuck_rank_with_a_recorder_for_each():
    words = r"rank 1 is at ranks.py:\d+ in Queue.get; rank 0 waits in all_reduce at ranks.py:\d+"
    with under_torchrun("stuck_in_queue", 2, each=SOON) as command:
        assert blame(caught(command, words)) == ([1], "stuck")


def test_a_loaders_worker_on_a_lock():
    words = "a worker .* in __getitem__, waiting for a lock; its parent waits in DataLoader"
    command = [*SOON, sys.executable, RANKS, "worker_on_a_lock"]
    found = caught(command, words, env=os.environ | {"SECONDS_OF_WORK": "9999"})
    assert blame(found) == ([], "stuck")
