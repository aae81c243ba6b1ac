"""`jobgauge compare` by place, on crafted recordings."""

import random

import pytest

import spec
from crafted_stacks import SECOND, as_json, output, stack, write
from harness import MIB
from spec import MAIN, RUNNING, Growth, Time


def write_steps(path, seconds, mib=None, unplaced_mib=10):
    """A job that is at each frame in turn. Both arguments are by frame."""
    writer, code, now = spec.CodeWriter(), b"", 0
    for frames, each in seconds.items():
        length = int(each * SECOND)
        code += writer.window(now, length, [Time(stack(*frames.split(";")), MAIN, 100, length)])
        now += length
    builders = [Growth(stack(frame), 100, each << 10, 1) for frame, each in (mib or {}).items()]
    peak = (sum((mib or {}).values()) + unplaced_mib) * MIB
    code += writer.peak(0, peak >> 10, Growth(), builders)
    write(path, code, seconds=now // SECOND + 1, peak=peak)


def changes(kind="time"):
    """Each as the two lines and the difference."""
    key, unit = ("seconds", 1) if kind == "time" else ("added_bytes", MIB)
    return [
        (
            *(each[side] and each[side]["line"] for side in "ab"),
            round(each[key]["difference"] / unit),
        )
        for each in as_json("compare", "a.jg", "b.jg")["code"][kind]
    ]


def lines(file, seconds):
    return {f"{file}:{line} <module>": each for line, each in seconds.items()}


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ({10: 5, 11: 9}, {13: 5, 14: 9}, []),
        ({10: 5, 11: 9}, {11: 5, 12: 9}, []),
        ({10: 5, 11: 9}, {13: 5, 14: 20}, [(11, 14, 11)]),
        ({10: 4, 11: 12}, {10: 12, 11: 3}, [(11, 11, -9), (10, 10, 8)]),
        ({10: 5, 11: 9}, {10: 5, 11: 30, 12: 9}, [(None, 11, 30)]),
        ({10: 5, 11: 30, 12: 9}, {10: 5, 11: 9}, [(11, None, -30)]),
        ({5: 0.02, 10: 5}, {10: 15, 12: 0.02}, [(10, 10, 10)]),
        ({10: 0.02, 11: 5, 12: 5}, {10: 20, 11: 5, 12: 5}, [(10, 10, 20)]),
        ({1: 5, 2: 0.02, 3: 9, 4: 0.02}, {1: 5, 2: 0.02, 3: 0.02, 4: 9}, []),
        ({10: 100, 11: 100}, {10: 104, 11: 97}, []),
    ],
)
def test_lines_are_matched_across_edits(before, after, expected):
    write_steps("a.jg", lines("/old/train.py", before))
    write_steps("b.jg", lines("/old/train.py", after))
    assert changes() == expected


@pytest.mark.parametrize("other", ["/new/place/train.py", "train.py", "/old/faster.py"])
def test_a_file_may_be_moved_or_renamed(other):
    write_steps("a.jg", lines("/old/train.py", {10: 5, 11: 9}))
    write_steps("b.jg", lines(other, {13: 5, 14: 20}))
    assert changes() == [(11, 14, 11)]


def test_the_lines_of_unrelated_scripts_are_not_paired():
    write_steps("a.jg", lines("/download.py", {2: 10}))
    write_steps("b.jg", lines("/fit.py", {7: 4}))
    assert changes() == [(2, None, -10), (None, 7, 4)]
    write_steps("b.jg", lines("/faster.py", {2: 4}))
    assert changes() == [(2, 2, -6)]


def test_a_line_with_one_sample_does_not_shift_the_others():
    write_steps("a.jg", lines("/t.py", {1: 0.03, 10: 0.3, 11: 0.3}))
    write_steps("b.jg", lines("/t.py", {10: 0.03, 11: 0.07}))
    assert sorted(changes()) == [(10, 10, 0), (11, 11, 0)]


def test_files_of_one_name_are_kept_apart():
    write_steps("a.jg", {"/old/data/util.py:5 run": 5, "/old/model/util.py:9 run": 20})
    write_steps("b.jg", {"/new/data/util.py:6 run": 20, "/new/model/util.py:8 run": 20})
    assert changes() == [(5, 6, 15)]


def test_a_line_is_known_by_what_it_calls():
    read, fit = "/env/site-packages/p.py:1 read", "/env/site-packages/p.py:2 fit"
    write_steps("a.jg", {f"/a.py:1 main;{read}": 5, f"/a.py:2 main;{fit}": 10})
    write_steps("b.jg", {f"/a.py:1 main;{fit}": 6})
    assert changes() == [(1, None, -5), (2, 1, -4)]


def test_text_has_both_tables():
    write_steps("a.jg", {"/x/t.py:3 load": 5, "/x/t.py:7 fit": 4}, {"/x/t.py:3 load": 100})
    write_steps("b.jg", {"/y/t.py:4 load": 10}, {"/y/t.py:4 load": 400})
    assert output("compare", "a.jg", "b.jg").split("\n\n")[2:] == [
        "  Time by line                      A        B     B - A    Change\n"
        "  t.py:4 in load (A: t.py:3)   5.00 s   10.0 s   +5.00 s   +100.0%\n"
        "  t.py:7 in fit (only A)       4.00 s      0 s   -4.00 s   -100.0%",
        "  Peak memory by line                A         B      B - A    Change\n"
        "  t.py:4 in load (A: t.py:3)   100 MiB   400 MiB   +300 MiB   +300.0%\n",
    ]
    assert "no line of Python that clearly differs" in output("compare", "a.jg", "a.jg")


def test_memory_that_the_samples_missed_is_no_difference():
    seconds = {"/t.py:1 f": 1}
    write_steps("a.jg", seconds, {"/t.py:3 load": 100, "/t.py:8 merge": 500})
    write_steps("b.jg", seconds, {"/t.py:3 load": 103}, unplaced_mib=510)
    assert changes("peak") == []
    write_steps("b.jg", seconds, {"/t.py:3 load": 103})
    assert changes("peak") == [(8, None, -500)]


def write_sampled(path, shares, seed):
    """Ten seconds of a fast loop, sampled as often as the recorder does at that age."""
    draw, writer, code = random.Random(seed), spec.CodeWriter(), b""
    for window in range(100):
        hits = draw.choices(range(len(shares)), shares, k=4)
        rows = [Time(stack(f"/t.py:{hit + 1} f"), MAIN | RUNNING, 100, 25_000) for hit in hits]
        code += writer.window(window * 100_000, 100_000, rows)
    write(path, code)


def test_sampling_noise_is_no_difference():
    shares = [30, 20, 20, 10, 10, 5, 3, 1, 1]
    write_sampled("a.jg", shares, 0)
    for seed in range(1, 8):
        write_sampled("b.jg", shares, seed)
        assert changes() == []
        write_sampled("b.jg", [*shares[:3], 70, *shares[4:]], seed)
        found = changes()
        assert found[0][:2] == (4, 4)
        assert all(a == b for a, b, _ in found)


def test_a_job_without_stacks_is_not_compared_by_line():
    write_steps("a.jg", {"/t.py:1 f": 5}, {"/t.py:1 f": 500})
    write("b.jg", b"")
    assert as_json("compare", "a.jg", "b.jg")["code"] is None
    assert "B has no Python stacks" in output("compare", "a.jg", "b.jg")
