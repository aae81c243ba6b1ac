"""A real kernel kills an ordinary user's Python job under Yama, and the report names the line."""

import os

import pytest

from lines import mark_of

MIB = 1 << 20


@pytest.mark.parametrize(
    ("name", "mark"), [("worker", "leak"), ("whole", "leak"), ("sudden", "sudden")]
)
def test_the_victim_is_named_with_the_line_that_grew(guests, name, mark):
    guest = guests["v2"]
    os.utime(guest.folder / f"line-{name}.jg", (1e9, 1e9))  # or it may pass for running
    found = guest.report(f"line-{name}")
    where = found["outcome"]["where"]
    assert found["outcome"]["kind"] == "oom_kill"
    assert where["added_bytes"] > 40 * MIB
    assert where["age_seconds"] < 3
    for place in (where, found["code"]["peak"]):
        assert (
            mark_of(place | {"file": os.path.join(os.path.dirname(__file__), "line_job.py")})
            == mark
        )


def test_the_summary_says_it_under_the_verdict(guests):
    summary = guests["v2"].text("line-worker.err")
    assert "out of memory. It ended after" in summary
    assert " in __getitem__, " in summary.partition("It ended after")[2].split("\n")[1]


def test_the_kernel_logged_no_refusal(guests):
    assert "ptrace attach of" not in guests["v2"].text("line-kernel.log")
