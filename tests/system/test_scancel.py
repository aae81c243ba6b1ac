"""Signals from a real Slurm reach the job once. tests/soak repeats this, and compares with bare."""

from launching import count_under_slurm


def test_each_way_of_scancel():
    counts = count_under_slurm(2, "wrapped")
    assert (len(counts), set(counts.values())) == (4, {2}), counts
