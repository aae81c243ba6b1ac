"""The verdicts on readings that were taken in the trials of tests/soak/peers."""

import pytest

from leak_readings import load, replay
from leak_suite import CASES


def trials_of(*groups):
    trials = [trial for group in groups for trial in load(group)]
    return pytest.mark.parametrize("trial", trials, ids=lambda trial: trial["name"])


@trials_of("suite", "churn", "dask", "histories", "training")
def test_the_verdict_is_the_one_that_passed_the_trial(trial):
    verdict = replay(trial)
    assert [verdict.leaks, verdict.kind] == trial["verdict"], verdict
    assert verdict.calls == len(trial["steps"][0])
    amount = verdict.count_per_call or verdict.bytes_per_call or 0
    assert trial["size"] is None or amount == pytest.approx(trial["size"], rel=0.2), verdict


def test_every_case_of_the_suite_has_readings_with_its_true_verdict():
    kept = {trial["name"]: trial["verdict"] for trial in load("suite")}
    for one in CASES:
        assert kept[one.__name__] == [one.kind is not None, one.kind]
