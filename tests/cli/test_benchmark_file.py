"""`export --format snakemake`. tests/peers holds it against a file of the real Snakemake."""

from pathlib import Path

import pytest

import spec
from collecting import PEAK, head, record
from harness import MIB, SANITIZED, jobgauge

SECOND = 1_000_000


def write(name, seconds, exit_code=0, **totals):
    """A job that held 1.5 MiB, and has only these other series."""
    data = head(name) + record(PEAK, source="processes")
    for index, metric in enumerate(totals, 1):
        data += spec.series(index, metric.encode(), b"tree", b"", kind=1)
    end = int(seconds * SECOND)
    data += spec.key_sample(0, MIB, *(0 for _ in totals))
    data += spec.key_sample(end, 3 * MIB // 2, *totals.values())
    Path(name).write_bytes(data + record(spec.END, time_us=end, exit_code=exit_code))
    return name


def export(*paths):
    done = jobgauge("export", "--format", "snakemake", *paths, program=SANITIZED)
    assert done.returncode == 0, done.stderr
    return [line.split("\t") for line in done.stdout.splitlines()], done.stderr


def test_each_job_has_a_row_in_snakemakes_units():
    known = write("a.jg", 80, cpu_time=120, disk_read=3 * MIB, disk_written=MIB // 4)
    rows, warnings = export(known, write("b.jg", 2))
    assert [" ".join(row) for row in rows] == [
        "s h:m:s max_rss max_vms max_uss max_pss io_in io_out mean_load cpu_time",
        "80.00 0:01:20 1.50 NA NA 1.50 3.00 0.25 150.00 120.00",
        "2.00 0:00:02 1.50 NA NA 1.50 NA NA NA NA",
    ]
    assert ({len(row) for row in rows}, warnings) == ({10}, "")


@pytest.mark.parametrize(
    ("seconds", "shown"),
    [
        (59.9, "0:00:59"),
        (86399, "23:59:59"),
        (86400, "1 day, 0:00:00"),
        (176523, "2 days, 1:02:03"),
    ],
)
def test_the_time_is_written_as_python_would(seconds, shown):
    (_, row), _ = export(write("a.jg", seconds))
    assert row[1] == shown


def test_a_failed_job_gets_its_row_and_a_warning():
    rows, warnings = export(write("good.jg", 1), write("bad.jg", 1, exit_code=1))
    assert len(rows) == 3
    assert "bad.jg: its row may be too low" in warnings
    assert "good.jg" not in warnings
